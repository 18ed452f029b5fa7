#include "kernels/core/prepared.hpp"

#include <algorithm>

#include "kernels/core/float_mode.hpp"

namespace hone::internal {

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

Prepared::Prepared(std::unique_ptr<Kernel> kernel, const Problem& problem, Config config,
                   Footprint footprint, const DeviceInfo& device)
    : kernel_(std::move(kernel)),
      config_(std::move(config)),
      footprint_(footprint),
      workspace_{footprint.workspace, std::max<Index>(device.alignment, sizeof(float))} {
  for (const Operand& each : problem.operands()) {
    if (each.role == Operand::Role::constant) continue;
    const Index size = element_bytes(each.dtype);
    (each.role == Operand::Role::input ? inputs_ : outputs_)
        .push_back({each.extent(), std::max(device.alignment, size), each.within * size,
                    each.within > 0 ? each.shape[1] * size : 0});
  }
}

Status Prepared::check(const Arguments& arguments) const {
  const auto& [inputs, outputs, workspace] = arguments;
  if (inputs.size() != inputs_.size()) {
    return bad_input("the problem takes {} inputs, but got {}", inputs_.size(), inputs.size());
  }
  if (outputs.size() != outputs_.size()) {
    return bad_input("the problem gives {} outputs, but got {}", outputs_.size(), outputs.size());
  }
  if (workspace_.size > 0) {
    HONE_TRY(check_view("the workspace", workspace, workspace_.size, workspace_.alignment));
  }
  // Whether a view overlaps the workspace, or one of the first `count` outputs.
  const auto is_written = [&](BufferView view, const Need& need, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const Need& other = outputs_[i];
      if (!overlap(view, need.size, arguments.outputs[i], other.size)) continue;
      // They may be different channels of one tensor.
      if (need.pitch == 0 || need.pitch != other.pitch) return true;
      const Index apart =
          ((view.offset - arguments.outputs[i].offset) % need.pitch + need.pitch) % need.pitch;
      if (apart < other.pixel || apart + need.pixel > need.pitch) return true;
    }
    return overlap(view, need.size, arguments.workspace, workspace_.size);
  };
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    HONE_TRY(check_view("the output", outputs[i], outputs_[i].size, outputs_[i].alignment));
    if (is_written(outputs[i], outputs_[i], i)) {
      return bad_input("the output overlaps the workspace{}", i > 0 ? " or another output" : "");
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    HONE_TRY(check_view("an input", inputs[i], inputs_[i].size, inputs_[i].alignment));
    if (is_written(inputs[i], inputs_[i], outputs.size())) {
      return bad_input("input {} overlaps the output or the workspace", i);
    }
  }
  return {};
}

Status Prepared::run(const Arguments& arguments) {
  HONE_TRY(check(arguments));
  const FloatMode mode;
  return kernel_->run(arguments);
}

}  // namespace hone::internal
