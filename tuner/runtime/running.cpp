// Buffers, and the operators that run on them.
#include <bit>

#include "tuner/runtime/state.hpp"

namespace hone {
namespace {

using internal::Access;
using internal::bad_input;
using internal::BufferState;
using internal::Index;

bool is_on(const BufferState& buffer, Backend backend) {
  return buffer.owner->device->info().backend == backend;
}

// A tensor's bytes, in terms that hold across buffers that wrap the same memory.
struct Extent {
  View view;
  Index bytes;

  std::uintptr_t start() const { return Access::buffer(view)->address + Access::offset(view); }
  bool exists() const { return Access::buffer(view) != nullptr && bytes > 0; }

  bool overlaps(const Extent& other) const {
    return exists() && other.exists() &&
           Access::buffer(view)->handle == Access::buffer(other.view)->handle &&
           start() < other.start() + other.bytes && other.start() < start() + bytes;
  }
};

// Prepared::run checks the rest: that each view is there, large enough and aligned in its buffer.
Result<internal::BufferView> bind(const internal::OperatorState& state, const Extent& extent,
                                  Index element_bytes) {
  if (!extent.exists()) return internal::BufferView{};
  const BufferState& buffer = *Access::buffer(extent.view);
  if (buffer.owner != state.owner) return bad_input("a buffer belongs to another device");
  if (buffer.address % element_bytes != 0) {
    return bad_input("a buffer's address is not a multiple of {}", element_bytes);
  }
  return internal::BufferView{buffer.buffer.get(), Access::offset(extent.view)};
}

}  // namespace

Buffer::Buffer() = default;
Buffer::Buffer(Buffer&& other) noexcept = default;
Buffer& Buffer::operator=(Buffer&& other) noexcept = default;
Buffer::~Buffer() = default;

std::int64_t Buffer::bytes() const { return state_->buffer->bytes(); }

Status Buffer::write(std::span<const std::byte> bytes, std::int64_t offset) {
  return state_->owner->device->write({state_->buffer.get(), offset}, bytes);
}

Status Buffer::read(std::span<std::byte> bytes, std::int64_t offset) const {
  return state_->owner->device->read({state_->buffer.get(), offset}, bytes);
}

void* Buffer::host_memory() const { return std::bit_cast<void*>(state_->address); }

void* Buffer::opencl_memory() const {
  return is_on(*state_, Backend::opencl) ? std::bit_cast<void*>(state_->handle) : nullptr;
}

unsigned Buffer::gles_name() const { return is_on(*state_, Backend::gles) ? state_->handle : 0; }

View::View(const Buffer& buffer, std::int64_t offset)
    : buffer_(Access::state(buffer).get()), offset_(offset) {}

Operator::Operator() = default;
Operator::Operator(Operator&& other) noexcept = default;
Operator& Operator::operator=(Operator&& other) noexcept = default;
Operator::~Operator() = default;

const Problem& Operator::problem() const { return state_->problem; }
const Selection& Operator::selection() const { return state_->selection; }
std::int64_t Operator::workspace_bytes() const { return state_->prepared.footprint().workspace; }

Status Operator::run(std::span<const View> inputs, View output, View workspace) {
  const internal::Problem& inner = *Access::state(state_->problem);
  if (inputs.size() != inner.inputs().size()) {
    return bad_input("the problem takes {} inputs, but got {}", inner.inputs().size(),
                     inputs.size());
  }
  const Extent result{output, inner.output().bytes()};
  const Extent scratch{workspace, workspace_bytes()};
  HONE_ASSIGN(const internal::BufferView written,
              bind(*state_, result, internal::element_bytes(inner.output().dtype)));
  internal::Arguments arguments{state_->inputs, {&written, 1}, {state_->workspace.get()}};
  if (scratch.exists()) {
    HONE_ASSIGN(arguments.workspace, bind(*state_, scratch, sizeof(float)));
  }
  if (result.overlaps(scratch)) return bad_input("the output overlaps the workspace");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Extent input{inputs[i], inner.input(i).bytes()};
    HONE_ASSIGN(state_->inputs[i],
                bind(*state_, input, internal::element_bytes(inner.input(i).dtype)));
    if (input.overlaps(result) || input.overlaps(scratch)) {
      return bad_input("input {} overlaps the output or the workspace", i);
    }
  }
  return state_->prepared.run(arguments);
}

}  // namespace hone
