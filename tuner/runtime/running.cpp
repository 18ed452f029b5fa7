// Buffers, and the operators and sessions that run on them.
#include <algorithm>
#include <bit>

#include "kernels/core/text.hpp"
#include "tuner/runtime/network_state.hpp"

namespace hone {
namespace {

using internal::Access;
using internal::bad_input;
using internal::BufferState;
using internal::Index;
using internal::out_of_memory;

bool is_on(const BufferState& buffer, Backend backend) {
  return buffer.owner->device->info().backend == backend;
}

// A tensor's bytes, in terms that hold across buffers that wrap the same memory.
struct Extent {
  View view;
  Index bytes;

  std::uintptr_t start() const { return Access::buffer(view)->address + Access::offset(view); }
  bool exists() const { return Access::buffer(view) != nullptr && bytes > 0; }

  // One that doesn't fit is refused for that, whatever lies beyond its buffer.
  bool fits() const {
    return exists() && Access::offset(view) >= 0 &&
           Access::offset(view) <= Access::buffer(view)->buffer->bytes() - bytes;
  }

  bool overlaps(const Extent& other) const {
    return fits() && other.fits() &&
           Access::buffer(view)->handle == Access::buffer(other.view)->handle &&
           start() < other.start() + other.bytes && other.start() < start() + bytes;
  }
};

// What runs it checks the rest: that each view is there, large enough and aligned in its buffer.
Result<internal::BufferView> bind(const internal::DeviceState& device, const Extent& extent,
                                  Index element_bytes) {
  if (!extent.exists()) return internal::BufferView{};
  const BufferState& buffer = *Access::buffer(extent.view);
  if (buffer.owner.get() != &device) return bad_input("a buffer belongs to another device");
  if (buffer.address % element_bytes != 0) {
    return bad_input("a buffer's address is not a multiple of {}", element_bytes);
  }
  return internal::BufferView{buffer.buffer.get(), Access::offset(extent.view)};
}

Status check_count(std::string_view kind, std::span<const Port> ports, std::size_t count) {
  if (count == ports.size()) return {};
  return bad_input("the network has {} {}s, but got {}", ports.size(), kind, count);
}

// A model may give one output twice, and then its name is bound twice.
Status put_in_order(std::string_view kind, std::span<const Port> ports,
                    std::span<const Session::Binding> bindings, std::span<View> views) {
  HONE_TRY(check_count(kind, ports, bindings.size()));
  std::ranges::fill(views, View());
  for (const auto& [name, view] : bindings) {
    std::size_t i = 0;
    while (i < ports.size() && (ports[i].name != name || Access::buffer(views[i]) != nullptr)) ++i;
    if (i == ports.size()) {
      const bool is_known = std::ranges::count(ports, name, &Port::name) > 0;
      return bad_input("the {} {} is {}", kind, internal::quote(name),
                       is_known ? "given twice" : "not one of the network's");
    }
    views[i] = view;
  }
  return {};
}

}  // namespace

Buffer::Buffer() = default;
Buffer::Buffer(Buffer&& other) noexcept = default;
Buffer& Buffer::operator=(Buffer&& other) noexcept = default;
Buffer::~Buffer() = default;

std::int64_t Buffer::bytes() const { return state_->buffer->bytes(); }

Status Buffer::write(std::span<const std::byte> bytes, std::int64_t offset) try {
  return state_->owner->device->write({state_->buffer.get(), offset}, bytes);
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Status Buffer::read(std::span<std::byte> bytes, std::int64_t offset) const try {
  return state_->owner->device->read({state_->buffer.get(), offset}, bytes);
} catch (const std::bad_alloc&) {
  return out_of_memory();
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

Status Operator::run(std::span<const View> inputs, View output, View workspace) try {
  const internal::Problem& inner = *Access::state(state_->problem);
  if (inputs.size() != inner.inputs().size()) {
    return bad_input("the problem takes {} inputs, but got {}", inner.inputs().size(),
                     inputs.size());
  }
  const Extent result{output, inner.output().extent()};
  const Extent scratch{workspace, workspace_bytes()};
  HONE_ASSIGN(const internal::BufferView written,
              bind(*state_->owner, result, internal::element_bytes(inner.output().dtype)));
  internal::Arguments arguments{state_->inputs, {&written, 1}, {state_->workspace.get()}};
  if (scratch.exists()) {
    HONE_ASSIGN(arguments.workspace, bind(*state_->owner, scratch, sizeof(float)));
  }
  if (result.overlaps(scratch)) return bad_input("the output overlaps the workspace");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Extent input{inputs[i], inner.input(i).extent()};
    HONE_ASSIGN(state_->inputs[i],
                bind(*state_->owner, input, internal::element_bytes(inner.input(i).dtype)));
    if (input.overlaps(result) || input.overlaps(scratch)) {
      return bad_input("input {} overlaps the output or the workspace", i);
    }
  }
  return state_->prepared.run(arguments);
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Session::Session() = default;
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const std::vector<Port>& Session::inputs() const { return state_->shared->ports->inputs; }
const std::vector<Port>& Session::outputs() const { return state_->shared->ports->outputs; }
const std::vector<Session::Step>& Session::steps() const { return state_->shared->steps; }
std::int64_t Session::arena_bytes() const { return state_->shared->prepared->arena_bytes(); }
std::int64_t Session::shared_bytes() const { return state_->shared->prepared->constant_bytes(); }

Status Session::run(std::span<const View> inputs, std::span<const View> outputs) try {
  HONE_TRY(check_count("input", this->inputs(), inputs.size()));
  HONE_TRY(check_count("output", this->outputs(), outputs.size()));
  const std::size_t count = inputs.size();
  const auto port = [&](std::size_t i) -> const Port& {
    return i < count ? this->inputs()[i] : this->outputs()[i - count];
  };
  const auto extent = [&](std::size_t i) {
    return Extent{i < count ? inputs[i] : outputs[i - count], port(i).bytes};
  };
  const auto title = [&](std::size_t i) {
    return fmt::format("{} {}", i < count ? "input" : "output", internal::quote(port(i).name));
  };
  const std::span views(state_->views);
  for (std::size_t i = 0; i < views.size(); ++i) {
    const Result<internal::BufferView> bound =
        bind(*state_->owner, extent(i), internal::element_bytes(port(i).dtype));
    if (!bound) return bound.status().at(title(i));
    views[i] = *bound;
    for (std::size_t other = 0; i >= count && other < i; ++other) {
      if (extent(i).overlaps(extent(other))) {
        return bad_input("{} overlaps {}", title(i), title(other));
      }
    }
  }
  return state_->session.run(views.first(count), views.subspan(count));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Status Session::run_named(std::span<const Binding> inputs, std::span<const Binding> outputs) try {
  const std::span<View> read = std::span(state_->named).first(this->inputs().size());
  const std::span<View> written = std::span(state_->named).subspan(read.size());
  HONE_TRY(put_in_order("input", this->inputs(), inputs, read));
  HONE_TRY(put_in_order("output", this->outputs(), outputs, written));
  return run(read, written);
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

}  // namespace hone
