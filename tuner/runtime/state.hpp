// What the public handles hold.
#pragma once

#include <array>
#include <map>
#include <mutex>

#include "hone/hone.hpp"
#include "kernels/backends/cpu/thread_pool.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {

struct Ports;
struct SharedNetwork;

struct ProblemState : Problem {
  explicit ProblemState(Problem problem);

  // As the public class gives them: a constant that the operator lacks has an empty shape.
  std::vector<Shape> input_shapes;
  std::array<Shape, 2> constant_shapes;
};

struct DatabaseState {
  std::vector<Choices> layers;
  std::vector<std::string> warnings;
};

// In each of these, a member may refer to those above it.
struct DeviceState {
  std::unique_ptr<cpu::Executor> executor;  // The app's, if it has one.
  std::unique_ptr<Device> device;
  Catalog catalog = builtin_variants();
  std::shared_ptr<const DatabaseState> database;  // Null for none.
  bool allows_code = false;

  std::mutex missed_mutex;
  std::map<std::string, Index> missed;  // Lines, and how often each was prepared.

  std::mutex networks_mutex;
  std::map<const Ports*, std::weak_ptr<SharedNetwork>> networks;  // Those that have sessions.

  std::span<const Choices> layers() const;
  hone::Selection select(const Candidates& candidates) const;
  void miss(const Problem& problem, Index count);
};

hone::Selection published(const Selection& selection);

struct BufferState {
  std::shared_ptr<DeviceState> owner;
  std::unique_ptr<Buffer> buffer;

  // Two buffers may wrap the same memory. On a GPU they then have one handle, and on the CPU, where
  // the handle is zero, addresses that overlap.
  std::uintptr_t handle = 0;
  std::uintptr_t address = 0;
};

struct OperatorState {
  std::shared_ptr<DeviceState> owner;
  hone::Problem problem;
  hone::Selection selection;
  Prepared prepared;
  std::unique_ptr<Buffer> workspace;  // Null if it is shared, or none is needed.
  std::vector<BufferView> inputs;     // Here so that a run allocates nothing.
};

// The one friend of the public classes.
struct Access {
  template <typename Handle, typename State>
  static Handle make(State state) {
    Handle handle;
    handle.state_ = std::move(state);
    return handle;
  }

  template <typename Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  static const BufferState* buffer(View view) { return view.buffer_; }
  static Index offset(View view) { return view.offset_; }
};

// What a public call returns in place of throwing std::bad_alloc, which an app with its own copy of
// libc++ couldn't catch by that type. The message is short enough to allocate nothing.
inline Status out_of_memory() { return {Code::failure, "out of memory"}; }

// Refuses a number cast to an enum that has no such value.
Status check_known(Layout layout, DataType dtype);

}  // namespace hone::internal
