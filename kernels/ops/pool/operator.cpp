// The largest value or the average of each window. Without a kernel, the window is the whole image.
#include <cmath>

#include "kernels/core/quantisation.hpp"
#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {
namespace {

Result<Index> output_size(std::string_view axis, Index input, Index kernel, Index stride,
                          Index dilation, Index before, Index after) {
  const Index padded = input + before + after;
  const Index extent = kernel < 1 ? kernel : (kernel - 1) * dilation + 1;
  if (kernel < 1 || extent > padded || padded > kMaxElements) {
    return bad_input("the kernel's {} is {}, but the padded input's is {}", axis, extent, padded);
  }
  if (std::max(before, after) >= extent) {
    return bad_input("each pad must be less than the kernel's {} of {}", axis, extent);
  }
  const Index output = (padded - extent) / stride + 1;
  // Taps that are further apart than the input is long can miss it, in a pattern that soon repeats.
  for (Index i = 0; dilation > input && i < std::min(output, input + 1); ++i) {
    if (Pooling::clip(i * stride - before, kernel, dilation, input).count > 0) continue;
    return bad_input("a dilation of {} steps over the input's {} of {}", dilation, axis, input);
  }
  return output;
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape input = attributes.list("input");
  HONE_TRY(require_image(input));
  const Size2 image{input[2], input[3]};
  const Size2 kernel = attributes.is_default("kernel") ? image : attributes.pair("kernel");
  const Size2 stride = attributes.pair("stride");
  const Size2 dilation = attributes.pair("dilation");
  const Padding pad = attributes.padding("pad");
  const bool is_global = kernel == image && pad == Padding{};
  if (!is_global && (attributes.word("mode") == "global" || attributes.is_default("kernel"))) {
    return bad_input(
        "a global pool takes no kernel or pad; give mode=max or average, and a kernel");
  }
  if (attributes.integer("count_pad") > 1) return bad_input("count_pad takes 0 or 1");
  if (element_count({kernel.height, kernel.width}) > kMaxElements) {
    return bad_input("the kernel is past the limit of {} elements", kMaxElements);
  }
  HONE_ASSIGN(const Index height, output_size("height", image.height, kernel.height, stride.height,
                                              dilation.height, pad.top, pad.bottom));
  HONE_ASSIGN(const Index width, output_size("width", image.width, kernel.width, stride.width,
                                             dilation.width, pad.left, pad.right));
  if (attributes.word("mode") == "global") HONE_TRY(attributes.set("mode", "average"));
  if (attributes.word("mode") == "max" || pad == Padding{}) attributes.set("count_pad", Index{0});
  if (is_global) {
    attributes.set("kernel", Index{0});
    attributes.set("stride", 1);
    attributes.set("dilation", 1);
  }
  return Signature{{storage.input(input), storage.output({input[0], input[1], height, width})}};
}

Arithmetic reference(const Problem& problem) {
  return [p = Pooling::of(problem, Layout::nchw)](auto operands, Index output) {
    const float* plane = &operands[0][output / p.output.area() * p.input.area()];
    const auto [top, rows] = p.rows(output / p.output.width % p.output.height);
    const auto [left, columns] = p.columns(output % p.output.width);
    Sum sum;
    double largest = -HUGE_VAL;
    for (Index y = 0; y < rows; ++y) {
      const float* row = plane + (top + y * p.dilation.height) * p.input.width + left;
      for (Index x = 0; x < columns; ++x) {
        const double value = row[x * p.dilation.width];
        sum.add(value);
        if (value > largest || std::isnan(value)) largest = value;
      }
    }
    const double divisor = p.divisor(rows * columns);
    return p.is_max ? Sum{largest} : Sum{sum.value / divisor, sum.squares / (divisor * divisor)};
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {
      .name = "pool",
      .attributes = with_quantisation({{"input", Kind::list},
                                       {"kernel", Kind::pair, "0", 0},
                                       {"stride", Kind::pair, "1"},
                                       {"pad", Kind::padding, "0", 0},
                                       {"mode", Kind::word, "max", 0, {"max", "average", "global"}},
                                       {"count_pad", Kind::integer, "0", 0},
                                       {"dilation", Kind::pair, "1"},
                                       within_attribute()}),
      .signature = signature,
      .arithmetic = reference,
      .takes_quantised = true};
}

}  // namespace hone::internal::pool
