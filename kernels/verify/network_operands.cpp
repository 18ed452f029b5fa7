#include "kernels/verify/network_operands.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/core/text.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/graph/passes/quantising.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

// The fewest rows among the tables that an input indexes, after any moves and casts. Zero for none.
Index rows_indexed_by(const Graph& graph, TensorId input) {
  std::vector<bool> holds(graph.tensors.size());
  holds[input] = true;
  Index rows = 0;
  for (const Step& step : graph.steps) {
    const Problem& problem = step.problem;
    if (problem.op().name == "gather" && holds[step.inputs[1]]) {
      const Index own = problem.input().shape[problem.attributes().integer("axis")];
      rows = rows == 0 ? own : std::min(rows, own);
    }
    const bool is_cast =
        problem.op().name == "pointwise" && problem.attributes().text("expr") == "x";
    if (problem.op().moves_data() || is_cast) holds[step.outputs[0]] = holds[step.inputs[0]];
  }
  return rows;
}

Result<double> compare_floats(std::span<const float> got, std::span<const float> expected,
                              double tolerance) {
  double scale = 0;
  for (const float value : expected) {
    if (std::isfinite(value)) scale = std::max<double>(scale, std::abs(value));
  }
  double largest = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i]))) continue;
    const double error = std::abs(static_cast<double>(got[i]) - expected[i]) / scale;
    if (std::isnan(error) || error > tolerance) {
      return wrong_output("element {} is {}, but should be {}", i, got[i], expected[i]);
    }
    largest = std::max(largest, error);
  }
  return largest;
}

Result<double> compare_integers(std::span<const std::byte> got, std::span<const std::byte> expected,
                                std::size_t size, double tolerance) {
  Index wrong = 0;
  for (std::size_t at = 0; at < got.size(); at += size) {
    wrong += std::ranges::equal(got.subspan(at, size), expected.subspan(at, size)) ? 0 : 1;
  }
  const std::size_t count = got.size() / size;
  const double share = wrong > 0 ? static_cast<double>(wrong) / static_cast<double>(count) : 0;
  if (share <= tolerance) return share;
  return wrong_output("{} of its {} elements differ", wrong, count);
}

Result<double> compare_elements(const Bytes& got, const Bytes& expected, DataType dtype,
                                double tolerance) {
  return is_float(dtype) ? compare_floats(decode(got, dtype), decode(expected, dtype), tolerance)
                         : compare_integers(got, expected, element_bytes(dtype), tolerance);
}

// In root mean square. No bytes are zeros.
double distance(const Bytes& got, const Bytes& expected, DataType dtype) {
  const std::vector<float> right = decode(expected, dtype);
  std::vector<float> own = decode(got, dtype);
  own.resize(right.size());
  double squares = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (std::isfinite(right[i])) squares += std::pow(double{own[i]} - right[i], 2);
  }
  return std::sqrt(squares / static_cast<double>(own.size()));
}

constexpr std::string_view kRound = "round(";

std::optional<std::size_t> output_scale_of(const Step& step) {
  const std::span constants = step.problem.constants();
  const auto found = std::ranges::find(constants, "output_scale", &Operand::name);
  return found != constants.end() ? std::optional<std::size_t>(found - constants.begin())
                                  : std::nullopt;
}

bool rounds_to_bytes(const Step& step) {
  return output_scale_of(step) ||
         (is_step_of(step, "pointwise") && is_byte(step.problem.output().dtype) &&
          step.problem.attributes().text("expr").find(kRound) != std::string::npos);
}

}  // namespace

std::vector<Bytes> seeded_inputs(const Graph& graph) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same each time
  std::vector<Bytes> inputs;
  for (const Port& port : graph.inputs) {
    const Tensor& tensor = graph.tensors[port.tensor];
    Index bound = is_float(tensor.dtype) ? 0 : rows_indexed_by(graph, port.tensor);
    if (tensor.dtype == DataType::u8 || tensor.dtype == DataType::i8) {
      bound = std::min<Index>(bound > 0 ? bound : 256, tensor.dtype == DataType::u8 ? 256 : 128);
    }
    std::vector<float> values(tensor.elements);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double share = std::ldexp(random() >> 40, -24);
      if (is_float(tensor.dtype)) {
        values[i] = static_cast<float>(kUnitVariance * (2 * share - 1));
      } else if (bound > 0) {
        values[i] = static_cast<float>(std::floor(share * static_cast<double>(bound)));
      } else {
        values[i] = i == 0 || share < 0.8 ? 1 : 0;
      }
    }
    inputs.push_back(encode(values, tensor.dtype));
  }
  return inputs;
}

Result<double> compare_outputs(const Graph& graph, const std::vector<Bytes>& outputs,
                               const std::vector<Bytes>& expected,
                               const std::vector<Bytes>& noisy) {
  const bool has_halves = std::ranges::count(graph.tensors, DataType::f16, &Tensor::dtype) > 0 ||
                          !half_math_steps(graph).empty();
  double largest = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Port& port = graph.outputs[i];
    const DataType dtype = graph.tensors[port.tensor].dtype;
    Result<double> error =
        compare_elements(outputs[i], expected[i], dtype, has_halves ? 2e-2 : 1e-3);
    if (!error && std::ranges::any_of(graph.steps, rounds_to_bytes)) {
      const double allowed = noisy.empty() ? distance({}, expected[i], dtype) / 2
                                           : 2 * distance(noisy[i], expected[i], dtype);
      const double own = distance(outputs[i], expected[i], dtype);
      error = own <= allowed
                  ? compare_elements(outputs[i], expected[i], dtype, HUGE_VAL)
                  : wrong_output(
                        "it is off by {:.3g} in root mean square, where rounding explains {:.3g}",
                        own, allowed);
    }
    if (!error) return error.status().at("the output " + quote(port.name));
    largest = std::max(largest, *error);
  }
  return largest;
}

double largest_error(const Graph& graph, const std::vector<Bytes>& outputs,
                     const std::vector<Bytes>& expected) {
  double largest = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Result<double> error = compare_elements(
        outputs[i], expected[i], graph.tensors[graph.outputs[i].tensor].dtype, HUGE_VAL);
    largest = std::max(largest, error ? *error : HUGE_VAL);
  }
  return largest;
}

// Each step is a little too large or too small in turn, which tips about a tenth of its bytes.
std::optional<Graph> with_rounding_noise(Graph graph) {
  float nudge = 0;
  for (Step& step : graph.steps) {
    if (!rounds_to_bytes(step)) continue;
    nudge = nudge > 0 ? -0x1p-8F : 0x1p-8F;
    if (const std::optional<std::size_t> place = output_scale_of(step)) {
      std::vector<float> scale = constant_values(graph.tensors[step.constants[*place]]);
      for (float& value : scale) value *= 1 + nudge;
      if (!scale.empty()) step.constants[*place] = add_constant(graph, DataType::f32, scale);
      continue;
    }
    std::string text = step.problem.attributes().text("expr");
    text.insert(text.rfind(kRound) + kRound.size(), fmt::format("{}*", 1 + nudge));
    if (Result<Problem> nudged = with_attributes(step.problem, {{"expr", text}}))
      step.problem = *std::move(nudged);
  }
  return nudge != 0 ? std::optional(std::move(graph)) : std::nullopt;
}

Result<BufferView> PortBuffers::add(Index bytes) {
  HONE_ASSIGN(buffers_.emplace_back(), device_->allocate(std::max<Index>(bytes, 1)));
  return BufferView{buffers_.back().get()};
}

Result<PortBuffers> PortBuffers::make(const Graph& graph, Device& device,
                                      const std::vector<Bytes>& inputs) {
  PortBuffers ports(device);
  for (const Bytes& input : inputs) {
    HONE_ASSIGN(ports.inputs_.emplace_back(), ports.add(std::ssize(input)));
    HONE_TRY(device.write(ports.inputs_.back(), input));
  }
  for (const Port& port : graph.outputs) {
    ports.output_bytes_.push_back(graph.tensors[port.tensor].bytes());
    HONE_ASSIGN(ports.outputs_.emplace_back(), ports.add(ports.output_bytes_.back()));
  }
  return ports;
}

Index PortBuffers::bytes() const {
  Index total = 0;
  for (const auto& buffer : buffers_) total += buffer->bytes();
  return total;
}

Result<std::vector<Bytes>> PortBuffers::run_and_read(Session& session) const {
  std::vector<Bytes> values;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    // As floats these are NaNs.
    HONE_TRY(device_->write(outputs_[i], values.emplace_back(output_bytes_[i], std::byte{0xff})));
  }
  HONE_TRY(session.run(inputs_, outputs_));
  for (std::size_t i = 0; i < outputs_.size(); ++i) HONE_TRY(device_->read(outputs_[i], values[i]));
  return values;
}

}  // namespace hone::internal
