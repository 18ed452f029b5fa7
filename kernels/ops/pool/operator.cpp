// The largest value or the average of each window. Without a kernel, the window is the whole image.
#include <cmath>

#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {
namespace {

Result<Index> output_size(std::string_view axis, Index input, Index kernel, Index stride,
                          Index before, Index after) {
  const Index padded = input + before + after;
  if (kernel < 1 || kernel > padded || padded > kMaxElements) {
    return bad_input("the kernel's {} is {}, but the padded input's is {}", axis, kernel, padded);
  }
  if (std::max(before, after) < kernel) return (padded - kernel) / stride + 1;
  return bad_input("each pad must be less than the kernel's {} of {}", axis, kernel);
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape input = attributes.list("input");
  HONE_TRY(require_image(input));
  const Size2 image{input[2], input[3]};
  const Size2 kernel = attributes.is_default("kernel") ? image : attributes.pair("kernel");
  const Size2 stride = attributes.pair("stride");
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
                                              pad.top, pad.bottom));
  HONE_ASSIGN(const Index width,
              output_size("width", image.width, kernel.width, stride.width, pad.left, pad.right));
  if (attributes.word("mode") == "global") HONE_TRY(attributes.set("mode", "average"));
  if (attributes.word("mode") == "max" || pad == Padding{}) attributes.set("count_pad", Index{0});
  if (is_global) {
    attributes.set("kernel", Index{0});
    attributes.set("stride", 1);
  }
  return Signature{{storage.input(input), storage.output({input[0], input[1], height, width})}};
}

Arithmetic reference(const Problem& problem) {
  return [p = Pooling::of(problem, Layout::nchw)](auto operands, Index output) {
    const float* plane = &operands[0][output / p.output.area() * p.input.area()];
    const Index top = output / p.output.width % p.output.height * p.stride.height - p.pad.top;
    const Index left = output % p.output.width * p.stride.width - p.pad.left;
    Sum sum;
    double largest = -HUGE_VAL;
    Index pixels = 0;
    for (Index y = std::max<Index>(top, 0); y < std::min(top + p.kernel.height, p.input.height);
         ++y) {
      for (Index x = std::max<Index>(left, 0); x < std::min(left + p.kernel.width, p.input.width);
           ++x) {
        sum.add(plane[y * p.input.width + x]);
        largest = std::max<double>(largest, plane[y * p.input.width + x]);
        ++pixels;
      }
    }
    const double divisor = p.counts_pad ? p.kernel.area() : pixels;
    return p.is_max ? Sum{largest} : Sum{sum.value / divisor, sum.squares / (divisor * divisor)};
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "pool",
          .attributes = {{"input", Kind::list},
                         {"kernel", Kind::pair, "0", 0},
                         {"stride", Kind::pair, "1"},
                         {"pad", Kind::padding, "0", 0},
                         {"mode", Kind::word, "max", 0, {"max", "average", "global"}},
                         {"count_pad", Kind::integer, "0", 0}},
          .signature = signature,
          .arithmetic = reference};
}

}  // namespace hone::internal::pool
