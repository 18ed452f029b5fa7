#include "kernels/onnx/window.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

Status check_numbers(std::string_view name, const Shape& numbers, std::size_t count, Index least) {
  const auto fits = [&](Index each) { return each >= least && each <= kMaxElements; };
  if (numbers.size() == count && std::ranges::all_of(numbers, fits)) return {};
  return bad_input("{} is {}, but takes {} numbers from {} to {}", name, quote(to_string(numbers)),
                   count, least, kMaxElements);
}

}  // namespace

Result<NodeWindow> NodeWindow::of(const Node& node, const Shape& kernel) {
  const Shape& input = node.shape(0);
  if (input.size() < 3) return bad_input("its input {} has no spatial axis", to_string(input));
  if (input.size() > 4) return skipped("it is {}-D, and hone's are 1-D or 2-D", input.size() - 2);
  const std::size_t axes = input.size() - 2;
  NodeWindow window{.input = input,
                    .kernel = kernel,
                    .pad = node.integers("pads", Shape(2 * axes)),
                    .auto_pad = node.text("auto_pad", "NOTSET"),
                    .is_row = axes == 1};
  HONE_TRY(check_numbers("the kernel", kernel, axes, 1));
  HONE_TRY(check_numbers("pads", window.pad, 2 * axes, -kMaxElements));
  if (node.integers("kernel_shape", kernel) != kernel) {
    return bad_input("kernel_shape is {}, but the weights' kernel is {}",
                     quote(to_string(node.integers("kernel_shape"))), to_string(kernel));
  }
  HONE_ASSIGN(window.stride, window.sides(node, "strides", 1, 1));
  HONE_ASSIGN(window.dilation, window.sides(node, "dilations", 1, 1));
  if (window.is_row) {
    window.input = {input[0], input[1], 1, input[2]};
    window.kernel = {1, kernel[0]};
    window.pad = {0, window.pad[0], 0, window.pad[1]};
  }
  if (window.auto_pad == "VALID") {
    window.pad = Shape(4);
  } else if (window.auto_pad != "NOTSET" && window.auto_pad != "SAME_UPPER" &&
             window.auto_pad != "SAME_LOWER") {
    return bad_input("auto_pad {} is not one of NOTSET, VALID, SAME_UPPER, SAME_LOWER",
                     quote(window.auto_pad));
  }
  return window;
}

Result<Shape> NodeWindow::sides(const Node& node, std::string_view name, Index fallback,
                                Index least) const {
  const std::size_t axes = is_row ? 1 : 2;
  Shape numbers = node.integers(name, Shape(axes, fallback));
  HONE_TRY(check_numbers(name, numbers, axes, least));
  if (is_row) numbers.insert(numbers.begin(), fallback);
  return numbers;
}

void NodeWindow::share_pad(int axis, Index total) {
  // A negative total lengthens a deconv's output, which runtimes do at its end.
  const Index shared = std::max<Index>(total, 0);
  pad[axis] = auto_pad == "SAME_UPPER" ? shared / 2 : shared - shared / 2;
  pad[axis + 2] = total - pad[axis];
}

void NodeWindow::pad_forward() {
  if (!pads_to_same()) return;
  for (const int axis : {0, 1}) {
    const Index size = input[axis + 2];
    const Index last = (divide_up(size, stride[axis]) - 1) * stride[axis];
    share_pad(axis, std::max<Index>(last + reach(axis) - size, 0));
  }
}

std::string NodeWindow::text() const {
  return fmt::format("input={} kernel={} stride={} pad={} dilation={}", to_string(input),
                     to_string(kernel), to_string(stride), to_string(pad), to_string(dilation));
}

Result<ImportedNode> NodeWindow::as(const Node& node, const std::string& line) const {
  HONE_ASSIGN(ImportedNode imported, node.as(line));
  if (is_row) imported.output.erase(imported.output.begin() + 2);
  if (!imported.problem.constants().empty()) imported.channel_axis = 1;
  return imported;
}

}  // namespace hone::internal
