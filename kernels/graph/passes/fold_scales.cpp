// A scale and a shift for each channel, such as a batch normalisation, go into the weights and the
// bias of the product or the normalisation before them, even with a permute between. A quantised
// product that gives floats has scales to take the weights' part.
#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>

#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

// Where a step's channels lie.
struct Channels {
  Index count;
  Index inner;  // Output elements from one channel to the next.

  // The weights are groups x repeats x (count / groups) x run.
  Index groups = 1;
  Index repeats = 1;
  Index run = 1;
  std::size_t scaled = 0;  // Which of the step's constants they are.
};

std::optional<Channels> channels_of(const Step& step) {
  const Problem& problem = step.problem;
  const bool has_scales = problem.is_quantised() && problem.output().dtype == DataType::f32;
  if ((!has_scales && (step.constants.size() != 2 || !is_float(problem.dtype()))) ||
      problem.layout() != Layout::nchw || !problem.activation().is_identity()) {
    return std::nullopt;
  }
  const Shape& output = problem.output().shape;
  const Shape& weights = problem.constants()[0].shape;
  const Index count = problem.constants()[1].elements();
  const auto after = [&](Index axis) {
    return element_count({output.begin() + axis + 1, output.end()});
  };
  if (has_scales) return Channels{.count = count, .inner = after(1), .scaled = 2};
  if (is_step_of(step, "conv"))
    return Channels{count, after(1), 1, 1, element_count(weights) / count};
  if (is_step_of(step, "gemm")) return Channels{count, 1, 1, weights[0]};
  if (is_step_of(step, "group_norm")) return Channels{count, after(1)};
  if (is_step_of(step, "layer_norm")) {
    return Channels{count, after(problem.attributes().list("axes").back())};
  }
  if (!is_step_of(step, "deconv")) return std::nullopt;
  const Index groups = problem.attributes().integer("groups");
  return Channels{count, after(1), groups, weights[0] / groups, weights[2] * weights[3]};
}

// Whether an input that broadcasts to `whole` has one element, or one for each channel.
bool follows_channels(const Shape& input, const Shape& whole, const Channels& channels) {
  if (element_count(input) == 1) return true;
  Index inner = 1;
  for (std::size_t axis = whole.size(); axis-- > 0; inner *= whole[axis]) {
    const bool is_channel =
        inner >= channels.inner && inner * whole[axis] <= channels.inner * channels.count;
    if (input[axis] != (is_channel ? whole[axis] : 1)) return false;
  }
  return element_count(input) == channels.count;
}

// One pointwise step, as a function of its input `variable`. The others are constants.
struct Scaling {
  Expression expression;
  std::size_t variable;
  std::vector<Tensor> inputs;

  // It has no functions, and the variable comes once, so it is affine unless it divides by that.
  bool is_affine() const {
    const std::string text = expression.text();
    if (text.find_first_not_of("xyz+-*/().0123456789e") != std::string::npos ||
        std::ranges::count(text, "xyz"[variable]) != 1) {
      return false;
    }
    const auto at = [&](double value) {
      std::array values{1.3, 1.7, 2.3};
      values[variable] = value;
      return expression(values);
    };
    const double slope = at(1) - at(0);
    return std::isfinite(slope) && slope != 0 &&
           std::abs((at(1e6) - at(0)) / slope / 1e6 - 1) < 1e-6;
  }

  // Leaves the weights as they are.
  bool only_shifts() const {
    const std::string text = expression.text();
    std::array values{0.0, 0.0, 0.0};
    const double base = expression(values);
    values[variable] = 1;
    return text.find_first_of("*/") == std::string::npos && expression(values) > base;
  }
};

struct Folding {
  Channels channels;
  Tensor weights;
  std::optional<Tensor> bias;
  std::vector<Scaling> scalings;

  // Takes a value for each channel through all the scalings.
  Result<std::vector<double>> scaled(std::vector<double> values) const {
    for (const Scaling& scaling : scalings) {
      std::vector<std::vector<float>> constants(scaling.inputs.size());
      for (std::size_t i = 0; i < constants.size(); ++i) {
        if (i == scaling.variable) continue;
        HONE_ASSIGN(const SharedBytes loaded, scaling.inputs[i].load());
        constants[i] = decode(loaded.bytes, scaling.inputs[i].dtype);
      }
      for (std::size_t channel = 0; channel < values.size(); ++channel) {
        std::array<double, Formula::kMostInputs> at{};
        for (std::size_t i = 0; i < constants.size(); ++i) {
          at[i] =
              i == scaling.variable ? values[channel] : constants[i][channel % constants[i].size()];
        }
        values[channel] = scaling.expression(at);
      }
    }
    return values;
  }

  Result<SharedBytes> new_bias() const {
    std::vector<double> values(channels.count);
    if (bias) {
      HONE_ASSIGN(const SharedBytes loaded, bias->load());
      std::ranges::copy(decode(loaded.bytes, bias->dtype), values.begin());
    }
    HONE_ASSIGN(values, scaled(std::move(values)));
    return SharedBytes::of(encode(std::vector<float>(values.begin(), values.end()), weights.dtype));
  }

  Result<SharedBytes> new_weights() const {
    // Far apart, so that a large shift costs the difference no digits.
    constexpr double kSpan = 0x1p30;
    HONE_ASSIGN(const auto low, scaled(std::vector(channels.count, 0.0)));
    HONE_ASSIGN(const auto high, scaled(std::vector(channels.count, kSpan)));
    std::vector<float> scales(channels.count);
    for (Index i = 0; i < channels.count; ++i) {
      scales[i] = static_cast<float>((high[i] - low[i]) / kSpan);
    }
    HONE_ASSIGN(const SharedBytes loaded, weights.load());
    const auto values = std::make_shared<std::vector<float>>(decode(loaded.bytes, weights.dtype));
    const Index width = channels.count / channels.groups;
    float* at = values->data();
    for (Index row = 0; row < channels.groups * channels.repeats; ++row) {
      for (const float scale : std::span(scales).subspan(row / channels.repeats * width, width)) {
        for (Index i = 0; i < channels.run; ++i) *at++ *= scale;
      }
    }
    if (weights.dtype != DataType::f32) return SharedBytes::of(encode(*values, weights.dtype));
    return SharedBytes{std::as_bytes(std::span(*values)), values};
  }
};

// What `reader` does to `tensor`, if it scales and shifts its channels.
std::optional<Scaling> scaling_of(const Graph& graph, const Step& reader, TensorId tensor,
                                  const Channels& channels) {
  const std::optional<Formula> formula = Formula::of(reader);
  if (!formula || formula->to != graph.tensors[tensor].dtype ||
      std::ranges::count(formula->inputs, tensor, &Formula::Input::tensor) != 1) {
    return std::nullopt;
  }
  Scaling scaling{formula->expression};
  for (const Formula::Input& input : formula->inputs) {
    if (input.tensor == tensor) scaling.variable = scaling.inputs.size();
    const Tensor& own = scaling.inputs.emplace_back(graph.tensors[input.tensor]);
    const bool suits =
        input.tensor == tensor
            ? input.shape == formula->shape
            : own.is_constant() && follows_channels(input.shape, formula->shape, channels);
    if (!suits) return std::nullopt;
  }
  return scaling.is_affine() ? std::optional(scaling) : std::nullopt;
}

// Where the channels lie after `reader`, if it is a permute that keeps them as one axis.
std::optional<Channels> permuted_channels(const Step& reader, Channels channels) {
  if (!is_step_of(reader, "permute") || reader.problem.layout() != Layout::nchw)
    return std::nullopt;
  const Operand& input = reader.problem.input();
  const Shape& order = reader.problem.attributes().list("order");
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (input.shape[order[i]] != channels.count || input.strides()[order[i]] != channels.inner) {
      continue;
    }
    channels.inner = reader.problem.output().strides()[i];
    return channels;
  }
  return std::nullopt;
}

}  // namespace

Graph fold_scales(Graph graph) {
  Edges edges(graph);
  for (Step& step : graph.steps) {
    const std::optional<Channels> channels = channels_of(step);
    if (!channels) continue;
    const auto folding = std::make_shared<Folding>(
        Folding{*channels, graph.tensors[step.constants[channels->scaled]]});
    if (step.constants[1] != kNoTensor) folding->bias = graph.tensors[step.constants[1]];
    Step* last = &step;
    Channels seen = *channels;
    for (Index reader = 0; (reader = edges.readers[last->outputs[0]]) >= 0;) {
      if (const std::optional<Channels> moved = permuted_channels(graph.steps[reader], seen)) {
        seen = *moved;
        last = &graph.steps[reader];
        continue;
      }
      std::optional<Scaling> scaling =
          scaling_of(graph, graph.steps[reader], last->outputs[0], seen);
      if (!scaling) break;
      folding->scalings.push_back(*std::move(scaling));
      std::ranges::move(std::exchange(graph.steps[reader].nodes, {}),
                        std::back_inserter(step.nodes));
      absorb(*last, graph.steps[reader], edges);
    }
    if (folding->scalings.empty()) continue;
    const DataType dtype = folding->weights.dtype;
    step.constants[1] = graph.add(
        Tensor::constant(dtype, channels->count, [folding] { return folding->new_bias(); }));
    if (std::ranges::all_of(folding->scalings, &Scaling::only_shifts)) continue;
    step.constants[channels->scaled] = graph.add(Tensor::constant(
        dtype, folding->weights.elements, [folding] { return folding->new_weights(); }));
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
