// What the passes share: making problems, and pointwise steps in a form that can be edited.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/core/expression.hpp"
#include "kernels/graph/edges.hpp"
#include "kernels/graph/passes.hpp"

namespace hone::internal {

// `problem` with some attributes spelt anew, and perhaps another type. It fails where the result is
// past a limit, and a pass then leaves the step alone.
using AttributeChanges = std::vector<std::pair<std::string_view, std::string>>;
Result<Problem> with_attributes(const Problem& problem, const AttributeChanges& changes,
                                std::optional<DataType> dtype = {});

inline bool is_step_of(const Step& step, std::string_view op) {
  return step.problem.op().name == op;
}

// `step` writes what `last` did, and covers its nodes. `last` is left for remove_unused().
void absorb(Step& step, Step& last, Edges& edges);

// As fold_constants(), but it leaves the steps that `stays`.
Graph fold_constants_but(Graph graph, bool (*stays)(const Step&));

// A `pointwise` or an `add` of floats, unless it broadcasts in NHWC.
struct Formula {
  static constexpr std::size_t kMostInputs = 3;

  struct Input {
    TensorId tensor;
    Shape shape;  // Of the output's rank.
    DataType dtype;
    bool operator==(const Input&) const = default;
  };

  static std::optional<Formula> of(const Step& step);
  static Expression variable(std::size_t index);

  bool is_unary() const { return inputs.size() == 1; }
  bool broadcasts() const;
  bool computes_floats() const;

  // With `inner` in place of input `index`, which is what `inner` writes. Inputs that are the same
  // become one. Nothing if the result is too large, or would compute anything else.
  std::optional<Formula> with(std::size_t index, Formula inner) const;

  // Makes `step` compute this, if a problem can.
  bool store_in(Step& step) const;

  Expression expression;
  std::vector<Input> inputs;
  Shape shape;
  DataType to;
};

// The formula of the step at `place`, with those of the pointwise steps that only it reads in place
// of its inputs. `taken` gets the places of those steps.
std::optional<Formula> with_producers(const Graph& graph, const Edges& edges, Index place,
                                      std::vector<Index>& taken);

// The step at `place` covers the nodes of those at `taken` too, which come before its own.
void take_nodes(Graph& graph, Index place, const std::vector<Index>& taken);

}  // namespace hone::internal
