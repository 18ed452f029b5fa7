#include "suite/bench/network_samples.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "reports/estimates.hpp"
#include "tuner/worker/step_timing.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {

NetworkSamples::NetworkSamples(const Graph& planned, std::span<const ChosenStep> chosen,
                               CandidateCache& candidates)
    : is_cpu_(candidates.device().info().backend == Backend::cpu) {
  std::map<std::string_view, std::size_t> places;
  for (const auto& [layer, selection] : chosen) {
    const Config& config = selection.config;
    places[layer.problem.key()] = steps_->size();
    steps_->push_back(
        {layer.problem.key(), layer.count, config.text(),
         (*candidates.of(layer.problem))->find(config.variant)->variant->source_hash});
    work_.push_back(LeastWork::of(layer.problem, config));
  }
  for (const Step* step : steps_that_run(planned, candidates.device().info())) {
    std::vector<std::string>& nodes =
        (*steps_)[places_.emplace_back(places.at(step->problem.key()))].nodes;
    nodes.insert(nodes.end(), step->nodes.begin(), step->nodes.end());
  }
  fastest_.assign(places_.size(), {HUGE_VAL, HUGE_VAL, HUGE_VAL});
}

Status NetworkSamples::observe(NetworkFixture& fixture) {
  if (!is_cpu_ && runs_.size() < stepwise_runs_) {
    const double start = monotonic_seconds();
    HONE_TRY(fixture.run());
    HONE_TRY(fixture.ports().device().finish());
    runs_.push_back(monotonic_seconds() - start);
    return {};
  }
  HONE_ASSIGN(const std::vector<double> times, time_steps(fixture.session(), fixture.ports()));
  if (times.size() != fastest_.size()) return failure("its plan couldn't be prepared as chosen");
  for (std::size_t i = 0; i < times.size(); ++i) {
    fastest_[i].back() = std::min(fastest_[i].back(), times[i]);
    std::ranges::sort(fastest_[i]);
  }
  ++stepwise_runs_;
  if (is_cpu_) runs_.push_back(std::reduce(times.begin(), times.end()));
  return {};
}

std::vector<double> NetworkSamples::quiet_times() const {
  std::vector<double> times(fastest_.size());
  std::ranges::transform(fastest_, times.begin(), [&](const Fastest& own) {
    return own[std::min(stepwise_runs_, own.size()) - 1];
  });
  return times;
}

std::optional<double> NetworkSamples::quiet_seconds() const {
  if (!is_cpu_ || stepwise_runs_ == 0 || fastest_.empty()) return {};
  const std::vector<double> times = quiet_times();
  return std::reduce(times.begin(), times.end());
}

NetworkRecord NetworkSamples::record(double seconds) const {
  NetworkRecord record{reports::median(runs_),
                       reports::quantile_of(runs_, 0.99),
                       first_seconds,
                       peak_bytes,
                       error,
                       0,
                       steps_,
                       std::vector<double>(steps_->size())};
  const std::vector<double> times = quiet_times();
  const double floor = is_cpu_ ? 0 : seconds / static_cast<double>(4 * times.size());
  const double wait = is_cpu_ ? 0 : wait_within(times, seconds, floor);
  for (std::size_t i = 0; i < times.size(); ++i) {
    record.step_seconds[places_[i]] +=
        std::max(times[i] - wait, floor) / static_cast<double>((*steps_)[places_[i]].count);
  }
  return record;
}

}  // namespace hone::internal
