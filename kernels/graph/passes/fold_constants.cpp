// A step that reads only constants becomes one. Its reference computes it when it is loaded.
#include <algorithm>

#include "kernels/graph/edges.hpp"
#include "kernels/graph/evaluate.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {

Graph fold_constants(Graph graph) {
  return fold_constants_but(std::move(graph), [](const Step& /*step*/) { return false; });
}

Graph fold_constants_but(Graph graph, bool (*stays)(const Step&)) {
  struct Folded {
    Graph graph;
    std::vector<Index> writers;
  };
  // In one nested initialiser, GCC 12 would free the tensors twice if memory ran out after them.
  const auto folded = std::make_shared<Folded>();
  folded->graph.tensors = graph.tensors;
  folded->writers.assign(graph.tensors.size(), Edges::kNone);
  const auto is_constant = [&](TensorId id) { return graph.tensors[id].is_constant(); };
  for (Step& step : graph.steps) {
    if (!std::ranges::all_of(step.inputs, is_constant) || stays(step)) continue;
    for (const TensorId id : step.outputs) {
      folded->writers[id] = std::ssize(folded->graph.steps);
      Tensor& tensor = graph.tensors[id];
      tensor =
          Tensor::constant(tensor.dtype, tensor.elements, [folded, id]() -> Result<SharedBytes> {
            HONE_ASSIGN(const auto values,
                        evaluate_tensors(folded->graph, folded->writers, {&id, 1}));
            return values[0];
          });
    }
    folded->graph.steps.push_back(step);
    step.outputs.clear();
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
