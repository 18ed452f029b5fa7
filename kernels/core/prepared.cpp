#include "kernels/core/prepared.hpp"

#include <algorithm>

namespace hone::internal {
namespace {

Status check_view(std::string_view what, BufferView view, Index bytes, Index alignment) {
  if (view.buffer == nullptr) return bad_input("{} has no buffer, but needs {} bytes", what, bytes);
  if (view.offset < 0 || view.offset > view.buffer->bytes() - bytes) {
    return bad_input("{} needs {} bytes at offset {}, but its buffer has {}", what, bytes,
                     view.offset, view.buffer->bytes());
  }
  if (view.offset % alignment != 0) {
    return bad_input("{} is at offset {}, which is not a multiple of {}", what, view.offset,
                     alignment);
  }
  return {};
}

bool overlap(BufferView a, Index a_bytes, BufferView b, Index b_bytes) {
  return a.buffer == b.buffer && b_bytes > 0 && a.offset < b.offset + b_bytes &&
         b.offset < a.offset + a_bytes;
}

}  // namespace

Prepared::Prepared(std::unique_ptr<Kernel> kernel, const Problem& problem, Config config,
                   Footprint footprint, const DeviceInfo& device)
    : kernel_(std::move(kernel)),
      config_(std::move(config)),
      footprint_(footprint),
      output_bytes_(problem.bytes_of(problem.output())),
      alignment_(std::max(device.alignment, element_bytes(problem.dtype()))) {
  for (const Shape& input : problem.inputs()) input_bytes_.push_back(problem.bytes_of(input));
}

Status Prepared::check(const Arguments& arguments) const {
  const auto& [inputs, output, workspace] = arguments;
  if (inputs.size() != input_bytes_.size()) {
    return bad_input("the problem takes {} inputs, but got {}", input_bytes_.size(), inputs.size());
  }
  HONE_TRY(check_view("the output", output, output_bytes_, alignment_));
  if (footprint_.workspace > 0) {
    HONE_TRY(check_view("the workspace", workspace, footprint_.workspace,
                        std::max<Index>(alignment_, sizeof(float))));
  }
  if (overlap(output, output_bytes_, workspace, footprint_.workspace)) {
    return bad_input("the output overlaps the workspace");
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    HONE_TRY(check_view("an input", inputs[i], input_bytes_[i], alignment_));
    if (overlap(inputs[i], input_bytes_[i], output, output_bytes_) ||
        overlap(inputs[i], input_bytes_[i], workspace, footprint_.workspace)) {
      return bad_input("input {} overlaps the output or the workspace", i);
    }
  }
  return {};
}

Status Prepared::run(const Arguments& arguments) {
  HONE_TRY(check(arguments));
  return kernel_->run(arguments);
}

}  // namespace hone::internal
