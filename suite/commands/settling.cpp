#include "suite/commands/settling.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ranges>
#include <thread>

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

bool Settling::is_slow(const Setup& device,
                       std::span<const Measurement* const> measurements) const {
  std::vector<std::pair<Purpose, double>> changes;
  for (const Measurement* each : measurements) {
    if (!is_calibration(each->purpose) || each->setup != device || each->seconds <= 0) continue;
    if (const Usual* usual = usual_of(*each))
      changes.emplace_back(each->purpose, std::log(each->seconds / usual->seconds));
  }
  return reports::machine_change_of(changes) > std::log(kSettledLayer);
}

double Settling::share_spent() const { return (monotonic_seconds() - start_) / seconds_; }

std::vector<std::size_t> Settling::next_round(std::span<const Measurement* const> measurements) {
  if (start_ == 0) start_ = monotonic_seconds();
  std::vector<std::size_t> open;
  if (!(share_spent() < 1)) return open;
  std::map<Backend, const Setup*> devices;
  for (const Measurement* each : measurements) devices[each->setup.backend] = &each->setup;
  for (const auto& [backend, setup] : devices) {
    const Setup& device = *setup;
    if (share_spent() > kShareWhenQuiet && !is_slow(device, measurements)) continue;
    const std::size_t before = open.size();
    for (const bool of_calibrations : {false, true}) {
      for (std::size_t i = 0; i < measurements.size(); ++i) {
        const Measurement& each = *measurements[i];
        if (!each.samples.empty() && each.subject.outcome == Outcome::ok && each.setup == device &&
            is_calibration(each.purpose) == of_calibrations &&
            (!of_calibrations || open.size() > before) && is_open(each)) {
          open.push_back(i);
        }
      }
    }
  }
  if (!open.empty()) {
    std::this_thread::sleep_for(
        std::chrono::duration<double>(round_at_ + kRoundSeconds - monotonic_seconds()));
  }
  round_at_ = monotonic_seconds();
  return open;
}

}  // namespace hone::internal
