// Normalisations that exporters spell out become one step.
//
//   (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon)      layer_norm
//   x / sqrt(mean(x^2) + epsilon)                               layer_norm rms=1
//   x * m + (bias - mean(x) * m), where m = weights / sqrt(...)  layer_norm, as TensorFlow has it
//   an instance norm of an image whose groups are reshaped to channels   group_norm
//
// The weights and the bias that follow are for fold_scales().
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/core/syntax.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

// Matches backwards from one step.
class NormMatch {
 public:
  NormMatch(const Graph& graph, const Edges& edges) : graph_(graph), edges_(edges) {}

  struct Norm {
    TensorId input = kNoTensor;
    Shape shape;
    Shape axes;
    double epsilon = 0;
    bool is_rms = false;
    std::vector<TensorId> constants;
  };

  std::optional<Norm> ending_in(TensorId result) const {
    for (const auto& [top, bottom] : sides(result, '/')) {
      if (auto norm = deviation(bottom, false); norm && is_centred(top, *norm)) return norm;
    }
    for (const auto& [top, factor] : sides(result, '*')) {
      if (auto norm = deviation(factor, true); norm && is_centred(top, *norm)) return norm;
    }
    for (const auto& [scaled, shift] : sides(result, '+')) {
      for (const auto& [input, factor] : sides(scaled.tensor, '*')) {
        if (auto norm = with_constants(input, factor, shift)) return norm;
      }
    }
    return std::nullopt;
  }

 private:
  using Input = Formula::Input;

  const Step* writer(TensorId id) const {
    const bool is_written = id < std::ssize(edges_.writers) && edges_.writers[id] != Edges::kNone;
    return is_written ? &graph_.steps[edges_.writers[id]] : nullptr;
  }

  std::optional<Formula> formula(TensorId id) const {
    std::optional<Formula> found = writer(id) != nullptr ? Formula::of(*writer(id)) : std::nullopt;
    const auto has_its_type = [&](const Input& input) { return input.dtype == found->to; };
    return found && is_float(found->to) && std::ranges::all_of(found->inputs, has_its_type)
               ? found
               : std::nullopt;
  }

  // The operands of `id = a op b`, in both orders if that is the same.
  std::vector<std::pair<Input, Input>> sides(TensorId id, char op) const {
    const std::optional<Formula> found = formula(id);
    if (!found || found->expression.text() != std::string{'x', op, 'y'}) return {};
    std::vector<std::pair<Input, Input>> orders{{found->inputs[0], found->inputs[1]}};
    if (op == '+' || op == '*') orders.emplace_back(found->inputs[1], found->inputs[0]);
    return orders;
  }

  // The mean that `read` is, with its axes kept.
  const Step* mean(const Input& read) const {
    const Step* step = writer(read.tensor);
    const bool is_mean = step != nullptr && is_step_of(*step, "reduce") &&
                         step->problem.attributes().word("mode") == "mean" &&
                         step->problem.layout() == Layout::nchw;
    return is_mean && step->problem.output().shape == read.shape ? step : nullptr;
  }

  bool is_mean_of(const Input& read, const Norm& norm) const {
    const Step* step = mean(read);
    return step != nullptr && step->inputs[0] == norm.input &&
           step->problem.input().shape == norm.shape &&
           step->problem.attributes().list("axes") == norm.axes;
  }

  bool is_input_of(const Input& read, const Norm& norm) const {
    return read.tensor == norm.input && read.shape == norm.shape;
  }

  bool is_centred(const Input& read, const Norm& norm) const {
    if (norm.is_rms) return is_input_of(read, norm);
    return read.shape == norm.shape &&
           std::ranges::any_of(sides(read.tensor, '-'), [&](const auto& each) {
             return is_input_of(each.first, norm) && is_mean_of(each.second, norm);
           });
  }

  // The norm whose standard deviation `read` is, or with `is_inverse` one over that.
  std::optional<Norm> deviation(Input read, bool is_inverse) const {
    constexpr int kLongest = 4;
    Expression root = Formula::variable(0);
    for (int length = 0; mean(read) == nullptr; ++length) {
      const std::optional<Formula> link = formula(read.tensor);
      if (length == kLongest || !link || !link->is_unary()) return std::nullopt;
      const Result<Expression> longer = root.with(std::array{link->expression});
      if (!longer) return std::nullopt;
      root = *longer;
      read.tensor = link->inputs[0].tensor;
    }
    const auto variance_at = [&](double x) { return std::pow(root({&x, 1}), is_inverse ? -2 : 2); };
    const double epsilon = variance_at(0);
    for (const double x : {1e-12, 1e-6, 1e-3, 1.0, 37.0, 1e12}) {
      const bool fits = root({&x, 1}) > 0 && std::abs(variance_at(x) / (x + epsilon) - 1) < 1e-9;
      if (!fits) return std::nullopt;
    }
    const Step& variance = *mean(read);
    const std::optional<Formula> square = formula(variance.inputs[0]);
    if (!square ||
        (square->expression.text() != "x*x" && square->expression.text() != "pow(x,2)")) {
      return std::nullopt;
    }
    Norm norm{square->inputs[0].tensor, variance.problem.input().shape,
              variance.problem.attributes().list("axes"), epsilon, true};
    for (const auto& [whole, centre] : sides(norm.input, '-')) {
      Norm centred{whole.tensor, norm.shape, norm.axes, epsilon};
      if (is_input_of(whole, centred) && is_mean_of(centre, centred)) return centred;
    }
    return norm;
  }

  std::optional<Norm> with_constants(const Input& input, const Input& factor,
                                     const Input& shift) const {
    for (const auto& [inverse, weights] : sides(factor.tensor, '*')) {
      std::optional<Norm> norm = deviation(inverse, true);
      if (!norm || norm->is_rms || !is_input_of(input, *norm) || factor.shape != norm->shape ||
          shift.shape != norm->shape || !is_along_axes(weights, *norm)) {
        continue;
      }
      for (const auto& [bias, product] : sides(shift.tensor, '-')) {
        for (const auto& [centre, same] : sides(product.tensor, '*')) {
          if (same != factor || product.shape != norm->shape || !is_mean_of(centre, *norm) ||
              !is_along_axes(bias, *norm)) {
            continue;
          }
          norm->constants = {weights.tensor, bias.tensor};
          return norm;
        }
      }
    }
    return std::nullopt;
  }

  bool is_along_axes(const Input& read, const Norm& norm) const {
    Shape along(norm.shape.size(), 1);
    for (const Index axis : norm.axes) along[axis] = norm.shape[axis];
    return graph_.tensors[read.tensor].is_constant() && read.shape == along;
  }

  const Graph& graph_;
  const Edges& edges_;
};

void make_layer_norm(Graph& graph, Step& step, NormMatch::Norm norm) {
  const DataType dtype = step.problem.output().dtype;
  Result<Problem> problem = parse_problem(fmt::format(
      "layer_norm input={} axes={} epsilon={} rms={:d} dtype={}", to_string(norm.shape),
      to_string(norm.axes), static_cast<float>(norm.epsilon), norm.is_rms, to_string(dtype)));
  if (!problem || problem->output().shape != step.problem.output().shape) return;
  if (const Index count = problem->constants()[0].elements(); norm.constants.empty()) {
    const auto ones = [=] { return SharedBytes::of(encode(std::vector(count, 1.0F), dtype)); };
    norm.constants = {graph.add(Tensor::constant(dtype, count, ones)), kNoTensor};
  }
  step.problem = *std::move(problem);
  step.inputs = {norm.input};
  step.constants = std::move(norm.constants);
}

// Restates a group_norm over the image that its reader sees, which has several channels for each of
// its own.
void split_channels(Graph& graph, Step& step, const Shape& image) {
  const Shape own = step.problem.input().shape;
  if (image.size() != 4 || image[0] != own[0] || image[1] == own[1] || image[1] % own[1] != 0 ||
      element_count(image) != element_count(own) || step.problem.layout() != Layout::nchw) {
    return;
  }
  Result<Problem> problem = with_attributes(step.problem, {{"input", to_string(image)}});
  if (!problem) return;
  step.problem = *std::move(problem);
  for (TensorId& id : step.constants) {
    if (id == kNoTensor) continue;
    const auto repeated = [tensor = graph.tensors[id], count = image[1]]() -> Result<SharedBytes> {
      HONE_ASSIGN(const SharedBytes loaded, tensor.load());
      const std::vector<float> few = decode(loaded.bytes, tensor.dtype);
      std::vector<float> all(count);
      for (Index i = 0; i < count; ++i) all[i] = few[i / (count / tensor.elements)];
      return SharedBytes::of(encode(all, tensor.dtype));
    };
    id = graph.add(Tensor::constant(step.problem.dtype(), image[1], repeated));
  }
}

}  // namespace

Graph recognise_norms(Graph graph) {
  const Edges edges(graph);
  const NormMatch match(graph, edges);
  for (Step& step : graph.steps) {
    const Index reader = edges.readers[step.outputs[0]];
    if (is_step_of(step, "group_norm") && reader >= 0) {
      split_channels(graph, step, graph.steps[reader].problem.input().shape);
    } else if (std::optional<NormMatch::Norm> norm = match.ending_in(step.outputs[0])) {
      make_layer_norm(graph, step, *std::move(norm));
    }
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
