// How an optimised graph runs on a device. A rule decides everything: convolutions run in NHWC,
// steps fuse where the estimate says that it pays, and each runs on its default config. A plan is
// the departures from that rule.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernels/graph/candidate_cache.hpp"
#include "kernels/graph/graph.hpp"

namespace hone::internal {

// What a graph or a device has no use for is ignored, so any plan will do for any network.
struct NetworkPlan {
  std::map<std::string, bool> fusions;    // Whether to fuse, by the key of the fused problem.
  std::set<Index> in_nchw;                // Convolutions, by their places in the optimised graph.
  std::map<std::string, Config> configs;  // By the key of the problem.

  // Products that may use f16 arithmetic but need not, by their places. It is a matter of accuracy,
  // so a search for speed leaves it as it is.
  std::set<Index> in_f32;
  NetworkPlan by_rule() const { return {.in_f32 = in_f32}; }

  // "plan default", or "plan fuse KEY; split KEY; nchw 3; f32 5; run KEY with CONFIG". Parsing
  // passes over an entry that it can't read.
  std::string text() const;
  static NetworkPlan parse(std::string_view text);

  std::string summary() const;  // "default", or "fusions=1 layouts=0 configs=12"

  // Legal and complete: the plan's, or else the default.
  Config config_for(const Candidates& candidates) const;

  bool operator==(const NetworkPlan&) const = default;
};

// A fusion that the device can run, which was offered while a plan was applied.
struct FusionOption {
  bool is_fused = false;
  bool by_rule = false;
};
using FusionOptions = std::map<std::string, FusionOption>;

// The graph that runs: laid out, with the conversions between layouts as steps, and fused.
Graph apply_plan(const Graph& optimised, const NetworkPlan& plan, CandidateCache& candidates,
                 FusionOptions* options = nullptr);

// With no device: the keys of the steps that the rule can give, fused and apart.
std::set<std::string> keys_that_may_run(const Graph& optimised);

// The problems and the edges. Neither weights nor names are in it, so retraining leaves it as it
// is.
std::string structure_of(const Graph& optimised);

}  // namespace hone::internal
