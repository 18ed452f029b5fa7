// Pointwise steps that together are a function of one tensor become one step, under the name of an
// activation if they spell one out.
//
// Exporters spell each activation in many ways, so an expression is known by its values, not by its
// form. That is safe for one of at most two continuous functions, which has no room for a bump
// between the places where it is compared.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

bool is_plain_and_continuous(std::string_view text) {
  constexpr std::array<std::string_view, 12> kContinuous{
      "clip", "erf",  "exp",   "hardsigmoid", "max",      "min",
      "pow",  "relu", "relu6", "sigmoid",     "softplus", "tanh"};
  int calls = 0;
  for (std::size_t open = 0; (open = text.find('(', open + 1)) != std::string_view::npos;) {
    const std::size_t start = text.find_last_of("+-*/(,", open - 1) + 1;
    if (start == open) continue;
    if (std::ranges::count(kContinuous, text.substr(start, open - start)) == 0) return false;
    ++calls;
  }
  return calls == 1 || calls == 2;
}

bool agree_everywhere(const Expression& a, const Expression& b) {
  const auto agree_at = [&](double x) {
    const double expected = b({&x, 1});
    return std::abs(a({&x, 1}) - expected) <= 1e-6 * std::abs(expected) + 2e-7;
  };
  double size = 1.0 / 64;
  while (size < 1e38) {
    if (!agree_at(size) || !agree_at(-size)) return false;
    size *= size < 16 ? 1.25 : size;
  }
  return agree_at(0) && agree_at(1e38) && agree_at(-1e38);
}

}  // namespace

Graph recognise_activations(Graph graph) {
  std::vector<Expression> activations;
  for (const char* name : {"relu", "relu6", "sigmoid", "silu", "gelu", "gelu_tanh", "hardswish",
                           "hardsigmoid", "mish"}) {
    activations.push_back(*Expression::parse(fmt::format("{}(x)", name)));
  }
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    std::vector<Index> taken;
    std::optional<Formula> formula = with_producers(graph, edges, place, taken);
    if (!formula || !formula->is_unary() || !formula->computes_floats()) continue;
    if (is_plain_and_continuous(formula->expression.text())) {
      const auto known = std::ranges::find_if(activations, [&](const Expression& each) {
        return agree_everywhere(formula->expression, each);
      });
      if (known != activations.end()) formula->expression = *known;
    }
    if (formula->store_in(graph.steps[place])) take_nodes(graph, place, taken);
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
