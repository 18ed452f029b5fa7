#include "reports/replay.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "reports/estimates.hpp"

namespace hone::internal::reports {
namespace {

constexpr std::size_t kNoiseNights = 30;

// A gain becomes the baseline once it has lasted this long. Were that luck, its end would look like
// a regression.
constexpr std::size_t kNightsOfExplainedGain = 2;
constexpr std::size_t kNightsOfGain = 6;

// A change may first fall on a lucky night, so it stays under suspicion for this many.
constexpr std::size_t kNightsOfSuspicion = 3;

// The share of its time that a run must wait for a core to count as crowded. Calibrations don't
// show that, since they slip between another program's turns.
constexpr double kCrowded = 0.1;

// How much of a change in the handover can show. A short layer is little but a handover.
constexpr double kHandoverInNetwork = 0.15;
constexpr double kHandoverInLayer = 0.5;

// A few nights say little of a benchmark's noise, so they are weighed with its device's, which
// counts as so many nights. Until the device has any, it is taken to be that of a shared machine.
constexpr int kWeightOfDevice = 5;
constexpr int kFreedomOfDevice = 15;
constexpr std::array kUnknownNoise{0.05, 0.03};  // Of a layer and of a network.
constexpr double kLeastNoise = 0.005;

// The chance, on one night, that some interval of a unit's doesn't hold. Benchmarks in which
// something changed are the suspects, and share a chance of their own.
constexpr double kRisk = 0.01;
constexpr double kRiskOfSuspects = 0.05;

// Of the misses on one side of a baseline.
struct Residuals {
  double squares = 0;
  int nights = 0;
  double largest = 0;

  double variance_given(double prior) const {
    return (squares + kWeightOfDevice * prior) / (nights + kWeightOfDevice);
  }
};

using Sides = std::array<Residuals, 2>;  // Above and below.

template <typename Value>
void push(std::vector<Value>& window, Value value, std::size_t length) {
  if (window.size() == length) window.erase(window.begin());
  window.push_back(value);
}

bool is_unchanged(const Point& a, const Point& b) {
  return a.subject == b.subject && a.setup == b.setup;
}

double miss_of(const JudgedPoint& night) {
  return std::clamp(night.level - night.baseline, -night.margin.below, night.margin.above);
}

// One series, as far as it has been replayed.
class SeriesState {
 public:
  Sides misses() const {
    Sides sides;
    for (const double miss : misses_) {
      const bool is_above = miss >= 0;  // It is as often one as the other, so this has no branch.
      sides[0].squares += static_cast<double>(is_above) * miss * miss;
      sides[1].squares += static_cast<double>(!is_above) * miss * miss;
      sides[0].largest = std::max(sides[0].largest, miss);
      sides[0].nights += static_cast<int>(is_above);
    }
    sides[1].nights = static_cast<int>(misses_.size()) - sides[0].nights;
    return sides;
  }

  bool is_suspect(const Point& point) const {
    return !recent_.empty() && !is_unchanged(*nights[before(point)].point, point);
  }

  double change_at(const Point& point) const {
    return levels_.empty() ? 0 : std::log(point.seconds) - baseline_;
  }

  // A rise of less than `accident` counts only once it has come twice running.
  void add(const Point& point, Margin margin, double machine, double min_effect, double accident) {
    const double level = std::log(point.seconds);
    const double change = change_at(point);
    JudgedPoint night{&point, level, level - change, margin, machine};
    night.opened = nights.size();
    bool is_hindered = false;
    bool is_in_doubt = false;
    if (!levels_.empty()) {
      const Point& last = *nights[recent_.back()].point;
      night.verdict = judge(change, margin, MachineEffect::between(last, point, machine).change,
                            min_effect, night.is_machine);
      if (night.verdict == Verdict::slower && streak_.empty() && change < accident &&
          nights.back().level - nights.back().baseline < change / 2) {
        night.verdict = Verdict::inconclusive;
        is_in_doubt = true;
      }
      night.before = night.is_machine ? recent_.back() : before(point);
      // On a machine that is always crowded, a crowded night is an ordinary one.
      is_hindered =
          last.run->waiting < kCrowded && (night.is_machine || point.run->waiting >= kCrowded);
    }
    const Verdict held = streak_.empty() ? Verdict::same : nights[streak_[0]].verdict;
    // A regression is fixed once the time is nearer the baseline than its own level.
    if (held == Verdict::slower && change > (streak_level() - night.baseline) / 2 &&
        change > std::log1p(min_effect) / 2) {
      night.verdict = Verdict::slower;
      night.is_machine = false;
    }
    if (night.verdict != held) end_streak(point);
    if (night.verdict == Verdict::slower || night.verdict == Verdict::faster) {
      streak_.push_back(nights.size());
      night.opened = streak_[0];
    }
    nights.push_back(night);
    if (!is_in_doubt || point.is_accepted) learn(night, is_hindered);
  }

  std::vector<JudgedPoint> nights;

 private:
  // The latest recent night that differs from `point`, or else the latest.
  std::size_t before(const Point& point) const {
    const auto found = std::find_if(recent_.rbegin(), recent_.rend(), [&](std::size_t place) {
      return !is_unchanged(*nights[place].point, point);
    });
    return found != recent_.rend() ? *found : recent_.back();
  }

  double streak_level() const {
    std::vector<double> levels;
    for (std::size_t i = streak_.size() - std::min(streak_.size(), kBaselineRuns);
         i < streak_.size(); ++i) {
      levels.push_back(nights[streak_[i]].level);
    }
    return median(levels);
  }

  // What came and went while nothing changed was noise. It counts for just half its margin, so that
  // one accident doesn't blind the benchmark for a month.
  void end_streak(const Point& now) {
    if (!streak_.empty() && is_unchanged(*nights[streak_[0]].point, now)) {
      push(misses_, miss_of(nights[streak_[0]]) / 2, kNoiseNights);
    }
    streak_.clear();
  }

  // Makes these nights the baseline, less the last, which learn() goes on to add.
  void start_afresh(const std::vector<std::size_t>& places) {
    levels_.clear();
    for (std::size_t i = 0; i + 1 < places.size(); ++i) levels_.push_back(nights[places[i]].level);
    recent_.clear();
    streak_.clear();
    hindered_.clear();
  }

  void learn(const JudgedPoint& night, bool is_hindered) {
    const std::size_t place = nights.size() - 1;
    if (is_hindered && streak_.empty()) {
      hindered_.push_back(place);
    } else {
      hindered_.clear();
    }
    if (night.point->is_accepted) {
      start_afresh({});
    } else if (night.verdict == Verdict::faster &&
               streak_.size() >=
                   (is_suspect(*night.point) ? kNightsOfExplainedGain : kNightsOfGain)) {
      start_afresh(streak_);
    } else if (hindered_.size() > kBaselineRuns) {
      // This is how the machine now is, and it has a noise of its own.
      start_afresh(hindered_);
      misses_ = levels_;
      for (double& miss : misses_) miss -= median(levels_);
    } else if (!streak_.empty() || is_hindered) {
      return;
    } else if (!levels_.empty() && !is_suspect(*night.point)) {
      push(misses_, miss_of(night), kNoiseNights);
    }
    push(levels_, night.level, kBaselineRuns);
    baseline_ = median(levels_);
    push(recent_, place, kNightsOfSuspicion);
  }

  std::vector<double> levels_;         // Of the baseline's nights.
  double baseline_ = 0;                // Their median.
  std::vector<double> misses_;         // How far each recent ordinary night was from its baseline.
  std::vector<std::size_t> streak_;    // The latest nights, if all were slower or all faster.
  std::vector<std::size_t> recent_;    // The last few nights of the baseline.
  std::vector<std::size_t> hindered_;  // The latest nights, if the machine was slow on all.
};

// Networks are far steadier than layers, and far fewer, so each kind has its own noise and risk.
enum class Family { layer, network, calibration };

struct Entry {
  SeriesState* track;
  const Point* point;
  Purpose purpose;
  Family family;
  bool is_suspect = false;
  Sides misses;
};

class Replay {
 public:
  explicit Replay(double min_effect) : min_effect_(min_effect) {}

  void add_run(std::vector<Entry>& run) {
    counts_ = {};
    for (Entry& entry : run) {
      entry.is_suspect = entry.track->is_suspect(*entry.point);
      entry.misses = entry.track->misses();
      if (entry.family != Family::calibration) ++counts_[class_of(entry)];
    }
    for (std::vector<double>& known : tonight_) known.clear();
    const auto setup_of = [](const Entry& entry) { return entry.point->setup; };
    for (auto first = run.begin(); first != run.end();) {
      const auto end = std::partition(
          first, run.end(),
          [&, own = setup_of(*first)](const Entry& e) { return setup_of(e) == own; });
      live_on_device({first, end});
      first = end;
    }
  }

 private:
  static std::size_t pool_of(const Entry& entry) { return entry.family == Family::network ? 1 : 0; }
  static std::size_t class_of(const Entry& entry) {
    return 2 * pool_of(entry) + (entry.is_suspect ? 1 : 0);
  }

  void live_on_device(std::span<const Entry> entries) {
    std::vector<std::pair<Purpose, double>> calibrations;
    std::array<Sides, 2> pools;
    for (const Entry& entry : entries) {
      if (entry.family == Family::calibration) {
        calibrations.emplace_back(entry.purpose, entry.track->change_at(*entry.point));
        continue;
      }
      for (const int side : {0, 1}) {
        Residuals& pool = pools[pool_of(entry)][side];
        pool.squares += entry.misses[side].squares;
        pool.nights += entry.misses[side].nights;
        pool.largest = std::max(pool.largest, entry.misses[side].largest);
      }
    }
    const std::array machine{machine_change_of(calibrations, true),
                             machine_change_of(calibrations, false)};
    for (const Entry& entry : entries) {
      const Sides& own = entry.misses;
      // Until it has a past, a benchmark's unrest within the night is all that is known of it.
      const double least =
          std::max(own[0].nights + own[1].nights < kWeightOfDevice ? entry.point->spread / 2 : 0,
                   kLeastNoise);
      const double unknown = kUnknownNoise[pool_of(entry)];
      const auto margin_on = [&](int side) {
        const double variance =
            own[side].variance_given(pools[pool_of(entry)][side].variance_given(unknown * unknown));
        return critical(own[side].nights, entry) * std::max(std::sqrt(variance), least);
      };
      // Accidents are far larger than a layer's usual scatter, and what befell one can befall any.
      const double accident =
          entry.family == Family::layer && !entry.is_suspect ? pools[0][0].largest : 0;
      entry.track->add(*entry.point, {margin_on(0), margin_on(1)},
                       entry.family == Family::calibration ? 0 : machine[pool_of(entry)],
                       min_effect_, accident);
    }
  }

  double critical(int nights, const Entry& entry) {
    std::vector<double>& tonight = tonight_[class_of(entry)];
    if (std::ssize(tonight) <= nights) tonight.resize(nights + 1);
    if (tonight[nights] > 0) return tonight[nights];
    const double risk =
        (entry.is_suspect ? kRiskOfSuspects : kRisk) / std::max(counts_[class_of(entry)], 1);
    const auto [known, is_new] = critical_.try_emplace({nights, risk});
    if (is_new) known->second = critical_value(kFreedomOfDevice + nights, risk);
    return tonight[nights] = known->second;
  }

  double min_effect_;
  std::array<int, 4> counts_{};                 // Of tonight's benchmarks, by class_of().
  std::array<std::vector<double>, 4> tonight_;  // Likewise their critical values, by nights.
  std::map<std::pair<int, double>, double> critical_;
};

}  // namespace

Gain ratio_of(double change, Margin margin) {
  return {std::exp(change), std::exp(change - margin.above), std::exp(change + margin.below)};
}

double machine_change_of(std::span<const std::pair<Purpose, double>> calibrations, bool for_layer) {
  std::vector<double> changes;
  double handover = 0;
  for (const auto& [purpose, change] : calibrations) {
    if (purpose != Purpose::handover) {
      changes.push_back(change);
    } else if (std::abs(change) > std::log(kMovedCores)) {
      handover = (for_layer ? kHandoverInLayer : kHandoverInNetwork) * change;
    }
  }
  return (changes.empty() ? 0 : median(changes)) + handover;
}

MachineEffect MachineEffect::between(const Point& before, const Point& after, double calibration) {
  if (after.is_throttled && !before.is_throttled) return {std::numeric_limits<double>::infinity()};
  const double waiting = after.run->waiting;
  if (waiting < kCrowded) return {calibration};
  // A kernel waits for the last of its threads, so it can lose their share twice over.
  const double crowding = -2 * std::log1p(-waiting);
  return crowding > calibration ? MachineEffect{crowding, waiting} : MachineEffect{calibration};
}

std::string MachineEffect::reason() const {
  if (waiting > 0)
    return fmt::format("other work had the cores for {:.0f}% of the run", waiting * 100);
  if (std::isinf(change)) return "the device was throttled, and wouldn't cool down";
  return fmt::format("by its calibration kernels, the machine was {:.0f}% slower too",
                     std::expm1(change) * 100);
}

Verdict judge(double change, Margin margin, double machine_effect, double min_effect,
              bool& is_machine) {
  is_machine = change > std::log1p(min_effect) && machine_effect > std::log1p(min_effect) / 2 &&
               verdict_on(ratio_of(change - machine_effect, margin), min_effect) != Verdict::slower;
  return is_machine ? Verdict::inconclusive : verdict_on(ratio_of(change, margin), min_effect);
}

std::vector<std::vector<JudgedPoint>> replay(std::span<const Series* const> series,
                                             double min_effect) {
  std::vector<SeriesState> tracks(series.size());
  std::map<const Run*, std::vector<Entry>> runs;  // In the history's order.
  for (std::size_t i = 0; i < series.size(); ++i) {
    const Family family = is_calibration(series[i]->purpose)        ? Family::calibration
                          : is_network_or_total(series[i]->problem) ? Family::network
                                                                    : Family::layer;
    tracks[i].nights.reserve(series[i]->points.size());
    for (const Point& point : series[i]->points) {
      // A run that was cut short has too few samples to be held against whole ones.
      if (point.seconds <= 0 || point.run->state != RunState::finished) continue;
      runs[point.run].push_back({&tracks[i], &point, series[i]->purpose, family});
    }
  }
  Replay replayed(min_effect);
  for (auto& [run, entries] : runs) replayed.add_run(entries);
  std::vector<std::vector<JudgedPoint>> nights;
  nights.reserve(tracks.size());
  for (SeriesState& track : tracks) nights.push_back(std::move(track.nights));
  return nights;
}

}  // namespace hone::internal::reports
