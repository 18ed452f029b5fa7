// Convolutions and pools. One spatial axis becomes the width of an image that is one row high.
#include <algorithm>

#include "kernels/core/quantisation.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

// A window along one spatial axis.
struct Sweep {
  Index size = 1;  // Of the input.
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;
  Index after = 0;

  Index reach() const { return (kernel - 1) * dilation + 1; }

  // Only SAME_UPPER puts an odd one at the end. A negative total lengthens a deconv's output, which
  // runtimes do at its end.
  void share_pad(Index total, bool is_upper) {
    const Index shared = std::max<Index>(total, 0);
    before = is_upper ? shared / 2 : shared - shared / 2;
    after = total - before;
  }
};

using Sweeps = std::vector<Sweep>;

Shape checked_list(std::string_view name, Shape numbers, std::size_t count, Index least) {
  const auto fits = [&](Index each) { return each >= least && each <= kMaxElements; };
  if (numbers.size() == count && std::ranges::all_of(numbers, fits)) return numbers;
  refuse("{} is {}, but takes {} numbers from {} to {}", name, quote(to_string(numbers)), count,
         least, kMaxElements);
}

std::string auto_pad_of(const Node& node) {
  return node.word("auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
}

// With `auto_pad` applied as a Conv or a pool does.
Sweeps sweeps_of(const Node& node, const Shape& kernel) {
  const std::size_t axes = node[0].of_rank(3, kMaxAxes).rank() - 2;
  const auto list = [&](std::string_view name, std::size_t count, Index fallback, Index least) {
    return checked_list(name, node.integers(name, Shape(count, fallback)), count, least);
  };
  checked_list("the kernel", kernel, axes, 1);
  const Shape strides = list("strides", axes, 1, 1);
  const Shape dilations = list("dilations", axes, 1, 1);
  const std::string mode = auto_pad_of(node);
  const Shape pads = mode == "NOTSET" ? list("pads", 2 * axes, 0, -kMaxElements) : Shape(2 * axes);
  Sweeps sweeps;
  for (std::size_t i = 0; i < axes; ++i) {
    Sweep& s = sweeps.emplace_back(
        Sweep{node[0].shape[i + 2], kernel[i], strides[i], dilations[i], pads[i], pads[axes + i]});
    check_shape({s.reach()});
    if (!mode.starts_with("SAME")) continue;
    const Index last = (divide_up(s.size, s.stride) - 1) * s.stride;
    s.share_pad(std::max<Index>(last + s.reach() - s.size, 0), mode == "SAME_UPPER");
  }
  return sweeps;
}

// `line` lacks what the sweeps give. They are the last one or two axes of `x`.
Value windowed(Builder& b, const std::string& line, const Value& x, const Sweeps& sweeps,
               const Values& constants = {}) {
  const Sweep y = sweeps.size() == 2 ? sweeps[0] : Sweep{};
  const Sweep& s = sweeps.back();
  const Index first = x.rank() - std::ssize(sweeps);
  Value result = b.step(
      fmt::format("{} input={}x{}x{}x{} kernel={}x{} stride={}x{} dilation={}x{} pad={}x{}x{}x{}",
                  line, x.shape[0], x.elements(1, first), y.size, s.size, y.kernel, s.kernel,
                  y.stride, s.stride, y.dilation, s.dilation, y.before, s.before, y.after, s.after),
      {x}, constants);
  if (sweeps.size() == 1) result.shape.erase(result.shape.begin() + 2);
  return result;
}

// The pads of a ConvTranspose follow from its output's shape, if that is given or implied.
std::string deconvolution_line(const Node& node, Sweeps& sweeps, Index groups) {
  const std::size_t axes = sweeps.size();
  const Shape extra =
      checked_list("output_padding", node.integers("output_padding", Shape(axes)), axes, 0);
  Shape wanted = node.integers("output_shape");
  // Some exporters put the batch and the channels first.
  if (wanted.size() == axes + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty()) checked_list("output_shape", wanted, axes, 1);
  const std::string mode = auto_pad_of(node);
  for (std::size_t i = 0; i < axes && (!wanted.empty() || mode.starts_with("SAME")); ++i) {
    Sweep& s = sweeps[i];
    const Index output = wanted.empty() ? s.size * s.stride : wanted[i];
    s.share_pad((s.size - 1) * s.stride + extra[i] + s.reach() - output, mode == "SAME_UPPER");
  }
  return fmt::format("deconv out={} groups={} output_pad={}x{}", node[1].shape[1] * groups, groups,
                     axes == 2 ? extra[0] : 0, extra.back());
}

Values convolution(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Value weights = b.as_weights(node[1]);
  if (weights.rank() != x.rank() || x.rank() < 3) {
    refuse("its input {} and weights {} must have one rank, of at least 3", to_string(x.shape),
           to_string(weights.shape));
  }
  if (x.rank() > 4) skip("it is {}-D, and hone's are 1-D or 2-D", x.rank() - 2);
  const Shape kernel = part_of(weights.shape, 2, x.rank());
  if (node.integers("kernel_shape", kernel) != kernel) {
    refuse("kernel_shape is {}, but the weights' kernel is {}",
           quote(to_string(node.integers("kernel_shape"))), to_string(kernel));
  }
  Sweeps sweeps = sweeps_of(node, kernel);
  const Index groups = checked_list("group", {node.integer("group", 1)}, 1, 1)[0];
  const bool is_transposed = node.type == "ConvTranspose";
  if (x.shape[1] != (is_transposed ? weights.shape[0] : weights.shape[1] * groups)) {
    refuse("its weights {} don't suit its input {} with group {}", to_string(weights.shape),
           to_string(x.shape), groups);
  }
  if (!weights.is_constant) skip("its weights are not constants, so they can't be packed");
  const std::string line = is_transposed
                               ? deconvolution_line(node, sweeps, groups)
                               : fmt::format("conv out={} groups={}", weights.shape[0], groups);
  const Value bias = node.has_input(2) ? b.as_weights(node[2]) : Value{};
  Value y = windowed(b, line, x, sweeps, {weights, bias.is_constant ? bias : Value{}});
  if (node.has_input(2) && !bias.is_constant) y = b.add(y, bias.along(1, y.rank()));
  return {fused_activation(b, node, node.has_input(3) ? b.add(y, node[3]) : y)};
}

// ceil_mode is more padding at the end, unless the last window would start in the padding.
Index ceiling_pad(const Sweep& s) {
  const Index end = s.size + s.before;
  const Index room = end + s.after - s.reach();
  const Index last = (divide_up(room + s.stride, s.stride) - 1) * s.stride;
  return last < end ? last - room : 0;
}

// A maximum, or an average, over many axes is one over each in turn.
Value pooled(Builder& b, const std::string& line, Value x, const Sweeps& sweeps) {
  if (sweeps.size() <= 2) return windowed(b, line, x, sweeps);
  for (Index axis = 2; axis < x.rank(); ++axis) {
    const Index inner = x.elements(axis + 1, x.rank());
    const Value rows = x.as({1, x.elements(0, axis), x.shape[axis], inner});
    const Value result = windowed(b, line, rows, {sweeps[axis - 2], {inner}});
    x.shape[axis] = result.shape[2];
    x = result.as(x.shape);
  }
  return x;
}

Values pool(Builder& b, const Node& node) {
  const Value& given = node[0].of_rank(3, kMaxAxes);
  if (node.wants(1)) skip("it gives indices too");
  const Shape kernel = node.type.starts_with("Global") ? part_of(given.shape, 2, given.rank())
                                                       : node.integers("kernel_shape");
  Sweeps sweeps = sweeps_of(node, kernel);
  const bool is_norm = node.type.ends_with("LpPool");
  const bool is_max = node.type.ends_with("MaxPool");
  const Number p = is_norm ? node.integer("p", 2) : 1;
  const bool takes_bytes = is_max && (given.type == Type::u8 || given.type == Type::i8) &&
                           element_count(kernel) <= kMostIntegerTerms;
  Value x = is_norm ? b.pointwise("pow(abs(x)," + literal(p) + ")", {given}, Type::f32)
                    : b.cast(given, is_real(given.type) || takes_bytes ? given.type : Type::f32);
  bool counts_pad = is_norm || node.flag("count_include_pad");
  Shape before{0, 0};
  Shape after{0, 0};
  bool has_more = false;
  bool has_idle_window = false;
  for (Sweep& s : sweeps) {
    before.push_back(s.before);
    after.push_back(s.after);
    const Index more = node.flag("ceil_mode") ? ceiling_pad(s) : 0;
    has_more |= more > 0;
    s.after += more;
    has_idle_window |= std::max(s.before, s.after) >= s.reach();
  }
  if (has_idle_window && !counts_pad) skip("a window is all padding");
  // An average counts the padding that is written, but not what ceil_mode adds.
  if (counts_pad && (has_idle_window || (has_more && !is_norm))) {
    x = b.pad(x, before, after);
    for (std::size_t i = 0; i < sweeps.size(); ++i) {
      sweeps[i].size = x.shape[i + 2];
      sweeps[i].before = 0;
      sweeps[i].after -= after[i + 2];
    }
    counts_pad = is_norm;
  }
  const Value y =
      pooled(b, fmt::format("pool mode={} count_pad={:d}", is_max ? "max" : "average", counts_pad),
             x, sweeps);
  if (!is_norm) return {b.cast(y, given.type)};
  return {b.pointwise(fmt::format("pow(x*{},{})", literal(element_count(kernel)), literal(1 / p)),
                      {y}, given.type)};
}

}  // namespace

Rules window_rules() {
  return {
      {"Conv", "auto_pad dilations group kernel_shape pads strides", convolution},
      {"com.microsoft.FusedConv",
       "auto_pad dilations group kernel_shape pads strides activation activation_params",
       convolution},
      {"ConvTranspose",
       "auto_pad dilations group kernel_shape pads strides output_padding output_shape",
       convolution},
      {"MaxPool AveragePool LpPool GlobalMaxPool GlobalAveragePool GlobalLpPool",
       "auto_pad ceil_mode count_include_pad dilations kernel_shape p pads storage_order strides",
       pool}};
}

}  // namespace hone::internal::importer
