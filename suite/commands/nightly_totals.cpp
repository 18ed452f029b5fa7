#include "suite/commands/nightly_totals.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"
#include "reports/estimates.hpp"

namespace hone::internal {

std::vector<WorkloadTotal> WorkloadTotal::of(const Workload& workload) {
  std::vector<WorkloadTotal> totals;
  if (workload.network_name.empty() || !workload.networks.empty()) return totals;
  for (auto& [layout, layers] : layers_by_layout(workload)) {
    totals.push_back({fmt::format("{}{}{}", kTotalPrefix, workload.network_name,
                                  layout == "any" ? "" : fmt::format("/{}", layout)),
                      std::move(layers)});
  }
  return totals;
}

Measurement WorkloadTotal::from(std::span<const Measurement* const> measured) const {
  Measurement total{measured[0]->setup, key, measured[0]->purpose};
  NetworkRecord record;
  std::vector<MeasuredStep> steps;
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Measurement& layer = *measured[i];
    steps.push_back(
        {layer.problem, layers[i]->count, layer.subject.config, layer.subject.source_hash});
    lines.push_back(fmt::format("{} count={}", layer.problem, layers[i]->count));
    if (layer.subject.outcome != Outcome::ok) continue;
    const auto count = static_cast<double>(layers[i]->count);
    total.seconds += count * layer.seconds;
    total.spread += count * layer.seconds * layer.spread;
    total.is_throttled = total.is_throttled || layer.is_throttled;
    record.median_seconds += count * reports::median(layer.samples);
    record.step_seconds.push_back(layer.seconds);
  }
  std::ranges::sort(lines);  // Their order in the file is no part of the total.
  total.subject = subject_of(digest_of(join(lines, "\n")), steps);
  for (const Measurement* layer : measured) {
    if (layer->subject.outcome == Outcome::ok) continue;
    total.subject.outcome = layer->subject.outcome;
    total.subject.message = fmt::format("{}: {}", layer->problem, layer->subject.message);
    total.spread = 0;
    return total;
  }
  total.spread /= total.seconds;
  record.steps = std::make_shared<std::vector<MeasuredStep>>(std::move(steps));
  total.network = std::move(record);
  return total;
}

}  // namespace hone::internal
