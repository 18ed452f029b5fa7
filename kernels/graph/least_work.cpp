#include "kernels/graph/least_work.hpp"

#include <algorithm>
#include <map>

#include "kernels/geometry/broadcast.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal {
namespace {

// Along one axis: the pairs of a tap and one of `count` places that land within `extent`.
double taps_inside(Index count, Index extent, Index kernel, Index stride, Index dilation,
                   Index pad) {
  double pairs = 0;
  for (Index tap = 0; tap < kernel; ++tap) {
    const Index start = tap * dilation - pad;
    const auto places_before = [&](Index end) {
      return std::min(divide_up(std::max<Index>(end - start, 0), stride), count);
    };
    pairs += static_cast<double>(places_before(extent) - places_before(0));
  }
  return pairs;
}

// For one image and one pair of channels.
double plain_products(const Convolution& c) {
  const auto along = [&](Index Size2::* axis, Index pad) {
    const Size2& from = c.transposed ? c.input : c.output;
    const Size2& to = c.transposed ? c.output : c.input;
    return taps_inside(from.*axis, to.*axis, c.kernel.*axis, c.stride.*axis, c.dilation.*axis, pad);
  };
  return along(&Size2::height, c.pad.top) * along(&Size2::width, c.pad.left);
}

// Likewise, with `side` outputs to the side of a tile. A deconv is one conv for each phase.
double winograd_products(const Convolution& c, Index side) {
  const auto along = [&](Index Size2::* axis) {
    const Index phases = c.stride.*axis;
    const Index taps = divide_up(c.kernel.*axis, phases);
    return static_cast<double>(phases * divide_up(c.output.*axis / phases, side) *
                               (side + taps - 1));
  };
  return along(&Size2::height) * along(&Size2::width);
}

double least_flops(const Problem& problem, const Config& config) {
  const std::string_view op = problem.op().name;
  if (op == "resize") return 0;  // Its count is of whole windows, but its axes can be done apart.
  if (op != "conv" && op != "deconv") return problem.flops();
  const Convolution c = Convolution::of(problem);
  const Index side = problem.is_quantised()
                         ? 2
                         : config.number(config.find("outputs") != nullptr ? "outputs" : "tile");
  const bool is_winograd = config.variant.find("winograd") != std::string::npos && side > 0;
  return 2.0 * c.batch * c.group_channels() * c.out_channels *
         (is_winograd ? winograd_products(c, side) : plain_products(c));
}

Index bytes_read(const Problem& problem, std::size_t input) {
  const Operand& operand = problem.input(input);
  const std::string_view op = problem.op().name;
  if (problem.op().moves_data() || op == "resize") {
    return std::min(operand.bytes(), Problem::bytes_of(problem.outputs()));
  }
  const Attributes& attributes = problem.attributes();
  if (input > 0 || (op != "conv" && op != "pool") || attributes.pair("kernel").area() == 0) {
    return operand.bytes();
  }
  // Windows that are farther apart than they are wide skip pixels.
  const Size2 kernel = attributes.pair("kernel");
  const Shape& output = problem.output().shape;
  const Shape& shape = operand.shape;
  return operand.bytes() / (shape[2] * shape[3]) * std::min(shape[2], output[2] * kernel.height) *
         std::min(shape[3], output[3] * kernel.width);
}

// With how many times as many products its instruction makes in a cycle as one for f32 does.
std::pair<std::string_view, double> arithmetic_of(const Problem& problem, const Config& config) {
  static const std::map<std::string_view, double> kDots{{"widening", 2}, {"i8mm", 8}, {"amx", 32}};
  if (problem.op().moves_data()) return {"", 1};
  if (config.variant == "integer_matrix") return {"int8", 32};
  if (problem.is_quantised() || problem.op().name == "table") {
    const auto dot = kDots.find(config.word("dot"));
    return {"int8", dot != kDots.end() ? dot->second : 4};
  }
  if (config.variant == "matrix") return {"f16", 16};
  // On the CPU, this variant has blocks, and multiplies in f32 unless it says otherwise.
  if (config.variant == "halves" &&
      (config.find("block_depth") == nullptr || config.word("math") == "f16"))
    return {"f16", 2};
  return {has_float(problem.operands()) ? "f32" : "i32", 1};
}

}  // namespace

LeastWork LeastWork::of(const Problem& problem, const Config& config) {
  LeastWork work{least_flops(problem, config),
                 Problem::bytes_of(problem.constants()) + Problem::bytes_of(problem.outputs())};
  for (std::size_t i = 0; i < problem.inputs().size(); ++i) work.bytes += bytes_read(problem, i);
  std::tie(work.math, work.rate) = arithmetic_of(problem, config);
  return work;
}

}  // namespace hone::internal
