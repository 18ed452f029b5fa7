// A function of one tensor becomes the `act` of the step that writes it.
#include <array>

#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {

Graph fuse_activations(Graph graph) {
  Edges edges(graph);
  for (Step& step : graph.steps) {
    if (step.outputs.size() != 1 || !step.problem.attributes().declares("act")) continue;
    // A quantised step's is of the reals that its bytes stand for.
    if (step.problem.is_quantised() && step.problem.output().dtype != DataType::f32) continue;
    for (Index reader = 0; (reader = edges.readers[step.outputs[0]]) >= 0;) {
      const std::optional<Formula> after = Formula::of(graph.steps[reader]);
      if (!after || !after->is_unary() || after->to != step.problem.output().dtype) break;
      const Result<Expression> both =
          after->expression.with(std::array{step.problem.activation().expression()});
      if (!both) break;
      Result<Problem> fused =
          with_attributes(step.problem, {{"act", both->text()}, {"slope", "0.1"}});
      if (!fused) break;
      step.problem = *std::move(fused);
      absorb(step, graph.steps[reader], edges);
    }
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
