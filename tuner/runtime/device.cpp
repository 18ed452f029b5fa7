#include "kernels/backends/cpu/device.hpp"

#include <bit>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/backends/gles/device.hpp"
#include "kernels/backends/opencl/device.hpp"
#include "kernels/core/files.hpp"
#include "tuner/runtime/state.hpp"

namespace hone {
namespace {

using internal::Access;
using internal::bad_input;
using internal::BufferState;
using internal::DeviceState;
using internal::out_of_memory;
using Opened = Result<std::unique_ptr<internal::Device>>;

class AppExecutor final : public internal::cpu::Executor {
 public:
  explicit AppExecutor(ThreadPool pool) : pool_(std::move(pool)) {}
  void run(int threads, Task task, void* context) override { pool_(threads, task, context); }

 private:
  ThreadPool pool_;
};

template <typename Open>
Result<Device> open_with(const DeviceOptions& options, Open open) try {
  if (options.max_workspace_bytes < 0) {
    return bad_input("max_workspace_bytes is {}, but can't be negative",
                     options.max_workspace_bytes);
  }
  auto state = std::make_shared<DeviceState>();
  state->database = Access::state(options.database);
  state->allows_code = options.allow_code;
  if (options.thread_pool) state->executor = std::make_unique<AppExecutor>(options.thread_pool);
  const internal::DeviceOptions settings{.index = options.index,
                                         .max_workspace = options.max_workspace_bytes,
                                         .strict_math = options.strict_math,
                                         .threads = options.threads,
                                         .cores = options.cores,
                                         .program_cache = options.program_cache};
  HONE_ASSIGN(state->device, open(settings, state->executor.get()));
  return Access::make<Device>(std::move(state));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Buffer> buffer_of(const std::shared_ptr<DeviceState>& owner,
                         Result<std::unique_ptr<internal::Buffer>> made) {
  auto state = std::make_unique<BufferState>();
  state->owner = owner;
  HONE_ASSIGN(state->buffer, std::move(made));
  const Backend backend = owner->device->info().backend;
  if (backend == Backend::cpu) {
    state->address =
        std::bit_cast<std::uintptr_t>(internal::cpu::address_of({state->buffer.get()}));
  } else if (backend == Backend::opencl) {
    if constexpr (HONE_OPENCL) {
      state->handle = std::bit_cast<std::uintptr_t>(internal::opencl::memory_of(*state->buffer));
    }
  } else if constexpr (HONE_GLES) {
    state->handle = internal::gles::name_of(*state->buffer);
  }
  return Access::make<Buffer>(std::move(state));
}

Status wrong_backend(std::string_view call, Backend actual) {
  return bad_input("{} doesn't suit a device of the {} backend", call, internal::to_string(actual));
}

}  // namespace

Selection internal::published(const Selection& selection) {
  using Source = hone::Selection::Source;
  static_assert(static_cast<Source>(ChoiceSource::fallback) == Source::fallback);
  return {selection.config.text(), static_cast<Source>(selection.source), selection.reason,
          selection.seconds()};
}

std::span<const internal::Choices> DeviceState::layers() const {
  return database != nullptr ? database->layers : std::span<const Choices>{};
}

Selection DeviceState::select(const Candidates& candidates) const {
  return published(lookup(layers(), device->info(), candidates));
}

void DeviceState::miss(const internal::Problem& problem, Index count) {
  // A key omits NCHW, but a line without a layout would be tuned in both.
  const bool needs_layout = problem.has_layout() && problem.layout() == Layout::nchw;
  const std::scoped_lock lock(missed_mutex);
  missed[problem.key() + (needs_layout ? " layout=nchw" : "")] += count;
}

Result<Device> Device::open(Backend backend, const DeviceOptions& options) try {
  if (backend < Backend::cpu || backend > Backend::gles) {
    return bad_input("{} is not a backend", static_cast<int>(backend));
  }
  return open_with(options, [&](const auto& settings, internal::cpu::Executor* executor) {
    return backend == Backend::cpu ? internal::cpu::open_device(settings, executor)
                                   : internal::open_device(backend, settings);
  });
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Device> Device::from_opencl([[maybe_unused]] void* context, [[maybe_unused]] void* queue,
                                   const DeviceOptions& options) {
  return open_with(options, [&](const auto& settings, auto* /*executor*/) -> Opened {
    if constexpr (HONE_OPENCL) return internal::opencl::adopt_device(context, queue, settings);
    return internal::open_device(Backend::opencl, settings);  // Says that it is not built in.
  });
}

Result<Device> Device::from_current_gles(const DeviceOptions& options) {
  return open_with(options, [&](const auto& settings, auto* /*executor*/) -> Opened {
    if constexpr (HONE_GLES) return internal::gles::adopt_device(settings);
    return internal::open_device(Backend::gles, settings);
  });
}

Backend Device::backend() const { return state_->device->info().backend; }
const std::string& Device::name() const { return state_->device->info().name; }

std::int64_t Device::alignment() const {
  return std::max<std::int64_t>(state_->device->info().alignment, sizeof(float));
}

Result<Buffer> Device::allocate(std::int64_t bytes) try {
  const std::int64_t limit = state_->device->info().max_buffer;
  if (bytes < 1 || bytes > limit) {
    return bad_input("a buffer on {} has from 1 byte to the limit of {}, not {}", name(), limit,
                     bytes);
  }
  return buffer_of(state_, state_->device->allocate(bytes));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Buffer> Device::wrap_host(void* memory, std::int64_t bytes) try {
  if (backend() != Backend::cpu) return wrong_backend("wrap_host", backend());
  if (memory == nullptr || bytes < 1) return bad_input("wrap_host got no memory");
  return buffer_of(state_, std::unique_ptr<internal::Buffer>(
                               std::make_unique<internal::cpu::HostBuffer>(memory, bytes)));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Buffer> Device::wrap_opencl([[maybe_unused]] void* memory) try {
  if constexpr (HONE_OPENCL) {
    if (backend() == Backend::opencl) {
      return buffer_of(state_, internal::opencl::wrap_buffer(*state_->device, memory));
    }
  }
  return wrong_backend("wrap_opencl", backend());
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Buffer> Device::wrap_gles([[maybe_unused]] unsigned name) try {
  if constexpr (HONE_GLES) {
    if (backend() == Backend::gles) {
      return buffer_of(state_, internal::gles::wrap_buffer(*state_->device, name));
    }
  }
  return wrong_backend("wrap_gles", backend());
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

const std::string& Device::warning() const { return state_->device->info().warning; }

Result<Selection> Device::select(const Problem& problem) const try {
  HONE_ASSIGN(const auto candidates,
              internal::Candidates::of(state_->catalog, *Access::state(problem), *state_->device));
  return state_->select(candidates);
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Result<Operator> Device::prepare(const Problem& problem, const Weights& weights,
                                 const PrepareOptions& options) try {
  const internal::Problem& inner = *Access::state(problem);
  HONE_ASSIGN(const auto candidates,
              internal::Candidates::of(state_->catalog, inner, *state_->device));
  internal::Selection found;
  if (options.config.empty()) {
    found = lookup(state_->layers(), state_->device->info(), candidates);
  } else {
    HONE_ASSIGN(found.config, internal::Config::parse(options.config));
  }
  const internal::Constants constants{weights.weights, weights.bias};
  HONE_ASSIGN(internal::Prepared prepared, options.config.empty()
                                               ? prepare_selected(found, candidates, constants)
                                               : candidates.prepare(found.config, constants));
  Selection selection = options.config.empty() ? internal::published(found)
                                               : Selection{.source = Selection::Source::given,
                                                           .reason = "the app named it"};
  selection.config = prepared.config().text();
  std::unique_ptr<internal::Buffer> workspace;
  if (!options.shared_workspace && prepared.footprint().workspace > 0) {
    HONE_ASSIGN(workspace, state_->device->allocate(prepared.footprint().workspace));
  }

  if (options.config.empty() && selection.source != Selection::Source::exact)
    state_->miss(inner, 1);
  return Access::make<Operator>(std::make_unique<internal::OperatorState>(internal::OperatorState{
      state_, problem, std::move(selection), std::move(prepared), std::move(workspace),
      std::vector<internal::BufferView>(inner.inputs().size())}));
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

Status Device::finish() try { return state_->device->finish(); } catch (const std::bad_alloc&) {
  return out_of_memory();
}

std::string Device::missed() const {
  const std::scoped_lock lock(state_->missed_mutex);
  std::string text;
  for (const auto& [line, count] : state_->missed) {
    text += count == 1 ? line + "\n" : fmt::format("{} count={}\n", line, count);
  }
  return text;
}

Status Device::write_missed(const std::string& path) const try {
  return internal::write_file_atomically(path, missed());
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

}  // namespace hone
