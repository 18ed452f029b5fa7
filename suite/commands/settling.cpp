#include "suite/commands/settling.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>
#include <thread>
#include <utility>

#include "kernels/backends/devices.hpp"
#include "reports/estimates.hpp"
#include "reports/replay.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// How far above its usual time a benchmark may be and count as settled.
constexpr double kSettledLayer = 1.03;
constexpr double kSettledNetwork = 1.015;

// A network with fewer runs behind it has no usual time that can be trusted.
constexpr std::size_t kLeastRuns = 3;

constexpr double kShareWhenQuiet = 0.1;

// What helps is to span more time, so quick rounds are spaced out.
constexpr double kRoundSeconds = 0.1;

}  // namespace

Settling::Settling(const History& history, const Run& run, double seconds) : seconds_(seconds) {
  for (const Series& series : history.series) {
    if (series.last_run().mode != run.mode) continue;
    std::vector<double> times;
    const Point* last = nullptr;
    for (const Point& point : std::views::reverse(series.points)) {
      if (point.seconds <= 0 || point.run->state != RunState::finished) continue;
      if (last == nullptr) last = &point;
      if (times.size() == kBaselineRuns ||
          structure_in(*point.subject) != structure_in(*last->subject))
        break;
      times.push_back(point.seconds);
    }
    if (last == nullptr) continue;
    usual_.insert(
        {{series.problem, series.purpose},
         {last->setup, reports::median(times), structure_in(*last->subject), times.size()}});
  }
}

const Settling::Usual* Settling::usual_of(const Measurement& measurement) const {
  const auto [first, end] = usual_.equal_range({measurement.problem, measurement.purpose});
  for (const auto& [key, usual] : std::ranges::subrange(first, end)) {
    if (is_same_device(*usual.setup, measurement.setup)) return &usual;
  }
  return nullptr;
}

bool Settling::is_open(const Measurement& measurement) const {
  const Usual* const usual = usual_of(measurement);
  if (!is_network_or_total(measurement.problem)) {
    return usual != nullptr && measurement.seconds > usual->seconds * kSettledLayer;
  }
  return usual == nullptr || usual->runs < kLeastRuns ||
         usual->structure != structure_in(measurement.subject) ||
         measurement.seconds > usual->seconds * kSettledNetwork;
}

// Cores move to and fro, so of the handover only the latest sample counts.
bool Settling::is_slow(std::span<const Measurement* const> measurements) const {
  std::vector<std::pair<Purpose, double>> changes;
  for (const Measurement* each : measurements) {
    const Usual* const usual = usual_of(*each);
    if (!is_calibration(each->purpose) || usual == nullptr) continue;
    const double seconds =
        each->purpose == Purpose::handover ? each->samples.back() : each->seconds;
    changes.emplace_back(each->purpose, std::log(seconds / usual->seconds));
  }
  return reports::machine_change_of(changes, false) > std::log(kSettledLayer);
}

double Settling::share_spent() const { return (monotonic_seconds() - start_) / seconds_; }

std::vector<std::size_t> Settling::next_round(std::span<const Measurement* const> measurements) {
  if (start_ == 0) start_ = round_at_ = monotonic_seconds();
  std::vector<std::size_t> open;
  for (const Backend backend : kAllBackends) {
    std::vector<std::size_t> places;
    std::vector<const Measurement*> own;
    for (std::size_t i = 0; i < measurements.size(); ++i) {
      const Measurement& each = *measurements[i];
      if (each.setup.backend != backend || each.samples.empty() ||
          each.subject.outcome != Outcome::ok)
        continue;
      own.push_back(&each);
      if (is_open(each) || each.purpose == Purpose::handover) places.push_back(i);
    }
    if (!is_slow(own)) quiet_[backend] += monotonic_seconds() - round_at_;
    const auto is_benchmark = [&](std::size_t i) {
      return !is_calibration(measurements[i]->purpose);
    };
    if (share_spent() < 1 && quiet_[backend] < kShareWhenQuiet * seconds_ &&
        std::ranges::any_of(places, is_benchmark)) {
      open.insert(open.end(), places.begin(), places.end());
    }
  }
  const double last = std::exchange(round_at_, monotonic_seconds());
  if (!open.empty())
    std::this_thread::sleep_for(
        std::chrono::duration<double>(kRoundSeconds - (round_at_ - last - rest_)));
  rest_ = monotonic_seconds() - round_at_;
  return open;
}

}  // namespace hone::internal
