#include "kernels/graph/plan.hpp"

#include <iterator>

#include "kernels/core/text.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/graph/passes.hpp"

namespace hone::internal {
namespace {

constexpr std::string_view kPlanHead = "plan ";
constexpr std::string_view kWith = " with ";

void add_plan_entry(NetworkPlan& plan, std::string_view verb, std::string_view rest) {
  if (verb == "fuse" || verb == "split") {
    plan.fusions[std::string(rest)] = verb == "fuse";
  } else if (const std::optional<Index> place = parse_integer(rest); place && verb == "nchw") {
    plan.in_nchw.insert(*place);
  } else if (place && verb == "f32") {
    plan.in_f32.insert(*place);
  } else if (const std::size_t with = rest.find(kWith); with != rest.npos && verb == "run") {
    if (Result<Config> config = Config::parse(rest.substr(with + kWith.size()))) {
      plan.configs[std::string(rest.substr(0, with))] = *std::move(config);
    }
  }
}

}  // namespace

std::string NetworkPlan::text() const {
  std::vector<std::string> entries;
  entries.reserve(fusions.size() + in_nchw.size() + configs.size());
  for (const auto& [key, fuses] : fusions) entries.push_back((fuses ? "fuse " : "split ") + key);
  for (const Index place : in_nchw) entries.push_back(fmt::format("nchw {}", place));
  for (const Index place : in_f32) entries.push_back(fmt::format("f32 {}", place));
  for (const auto& [key, config] : configs) {
    entries.push_back(fmt::format("run {}{}{}", key, kWith, config.text()));
  }
  return fmt::format("{}{}", kPlanHead, entries.empty() ? "default" : join(entries, "; "));
}

NetworkPlan NetworkPlan::parse(std::string_view text) {
  NetworkPlan plan;
  if (!text.starts_with(kPlanHead)) return plan;
  for (std::string_view entry : split(text.substr(kPlanHead.size()), ';')) {
    if (entry.starts_with(' ')) entry.remove_prefix(1);
    const std::size_t gap = entry.find(' ');
    if (gap != entry.npos) add_plan_entry(plan, entry.substr(0, gap), entry.substr(gap + 1));
  }
  return plan;
}

std::string NetworkPlan::summary() const {
  if (*this == NetworkPlan{}) return "default";
  return fmt::format("fusions={} layouts={} configs={}{}", fusions.size(), in_nchw.size(),
                     configs.size(), in_f32.empty() ? "" : fmt::format(" f32={}", in_f32.size()));
}

Config NetworkPlan::config_for(const Candidates& candidates) const {
  const auto named = configs.find(candidates.problem().key());
  if (named == configs.end()) return candidates.default_config();
  const Result<Config> legal = candidates.check(named->second);
  return legal ? *legal : candidates.default_config();
}

Graph apply_plan(const Graph& optimised, const NetworkPlan& plan, CandidateCache& candidates,
                 FusionOptions* options) {
  const Fuses rule = fusion_rule(candidates);
  return fuse(lay_out(kept_in_f32(optimised, plan.in_f32), Layout::nhwc, plan.in_nchw),
              [&](const Problem& fused, std::span<const Problem> parts) {
                if (!candidates.of(fused)) return false;
                const bool by_rule = rule(fused, parts);
                const auto named = plan.fusions.find(fused.key());
                const bool is_fused = named != plan.fusions.end() ? named->second : by_rule;
                if (options != nullptr) (*options)[fused.key()] = {is_fused, by_rule};
                return is_fused;
              });
}

// One fusion may build on another, so what is offered depends on the earlier answers. The graph is
// fused with every answer yes, and then with no for each fused operator in turn.
std::set<std::string> keys_that_may_run(const Graph& optimised) {
  const Graph laid_out = lay_out(optimised);
  std::set<std::string> keys;
  for (const Step& step : laid_out.steps) keys.insert(step.problem.key());
  std::set<std::string_view> seen;
  for (std::vector<std::string_view> pending{""}; !pending.empty();) {
    const std::string_view refused = pending.back();
    pending.pop_back();
    const Graph whole = fuse(laid_out, [&](const Problem& fused, std::span<const Problem>) {
      keys.insert(fused.key());
      if (seen.insert(fused.op().name).second) pending.push_back(fused.op().name);
      return fused.op().name != refused;
    });
    for (const Step& step : whole.steps) keys.insert(step.problem.key());
  }
  if (const std::set<Index> places = half_math_steps(optimised); !places.empty()) {
    keys.merge(keys_that_may_run(kept_in_f32(optimised, places)));
  }
  return keys;
}

std::string structure_of(const Graph& optimised) {
  std::string text;
  const auto add = [&](TensorId id) {
    const bool is_constant = id != kNoTensor && optimised.tensors[id].is_constant();
    text += ' ';
    text += is_constant ? "constant" : std::to_string(id);
  };
  for (const Step& step : optimised.steps) {
    text += step.problem.key();
    for (const auto* ids : {&step.inputs, &step.outputs}) {
      for (const TensorId id : *ids) add(id);
    }
    text += '\n';
  }
  for (const auto* ports : {&optimised.inputs, &optimised.outputs}) {
    for (const Port& port : *ports) add(port.tensor);
    text += '\n';
  }
  return text;
}

}  // namespace hone::internal
