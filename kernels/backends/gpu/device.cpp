#include "kernels/backends/gpu/device.hpp"

#include <algorithm>

#include "kernels/backends/gpu/estimate.hpp"
#include "kernels/backends/gpu/source.hpp"
#include "kernels/core/prepared.hpp"

namespace hone::internal::gpu {
namespace {

constexpr std::size_t kRememberedPrograms = 128;

// Programs index with 32 bits, and compute a little past the ends of their windows.
constexpr Index kLargestWindow = Index{1} << 30;

bool touches_target(const Dispatch& user, const Dispatch& writer) {
  const Dispatch::Window& target = writer.windows[static_cast<int>(Role::target)];
  return std::ranges::any_of(user.windows, [&](const Dispatch::Window& each) {
    return overlap(target.start, target.bytes, each.start, each.bytes);
  });
}

}  // namespace

bool Barriers::precedes(const Dispatch& next) {
  const auto is_hazard = [&](const Dispatch* earlier) {
    return touches_target(next, *earlier) || touches_target(*earlier, next);
  };
  const bool waits = count_ == pending_.size() ||
                     std::ranges::any_of(std::span(pending_).first(count_), is_hazard);
  if (waits) count_ = 0;
  pending_[count_++] = &next;
  return waits;
}

Status Replay::run(std::span<const Command> commands) {
  for (const Command& each : commands) HONE_TRY(device_.dispatch(*each.program, each.dispatch));
  return {};
}

Result<std::unique_ptr<Replay>> GpuDevice::make_replay(std::span<const Command> /*commands*/) {
  return std::make_unique<Replay>(*this);
}

GpuDevice::GpuDevice(DeviceInfo info, Limits limits, const DeviceOptions& options)
    : info_(std::move(info)), limits_(limits), cache_(options.program_cache) {
  info_.max_workspace = options.max_workspace;
  info_.strict_math = options.strict_math;
  info_.rates = rates_of(limits_);
  if (info_.has("arm_dot")) limits_.dot = Limits::Dot::arm;
  if (info_.has("dot")) limits_.dot = Limits::Dot::khronos;
  if (info_.has("dp4a")) limits_.dot = Limits::Dot::nvidia;
  limits_.window_bytes = std::min({limits_.window_bytes, info_.max_buffer, kLargestWindow});
  if (!options.minimum_limits) return;
  limits_.dot = Limits::Dot::none;
  for (Index Limits::* limit :
       {&Limits::group_size, &Limits::groups, &Limits::shared_bytes, &Limits::window_bytes,
        &Limits::image_height, &Limits::iterations}) {
    limits_.*limit = std::min(limits_.*limit, Limits{}.*limit);
  }
}

Status GpuDevice::rehearse(Program& program, Dispatch rehearsal) {
  std::vector<std::unique_ptr<Buffer>> scratch;
  for (Dispatch::Window& window : rehearsal.windows) {
    if (window.bytes == 0) continue;
    HONE_ASSIGN(scratch.emplace_back(), allocate(window.bytes));
    window.start = {scratch.back().get()};
  }
  HONE_TRY(dispatch(program, rehearsal));
  return finish();
}

Result<std::shared_ptr<Program>> GpuDevice::compile(const std::string& text,
                                                    const Dispatch* rehearsal) {
  HONE_TRY(check_process(provenance_, info_.backend));
  {
    const std::scoped_lock lock(programs_mutex_);
    if (const auto known = programs_.find(text); known != programs_.end()) return known->second;
  }
  const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", info_.name, info_.traits, info_.driver,
                                      kOpenClOptions, text);
  const std::optional<std::string> binary = cache_.find(key);
  Result<std::shared_ptr<Program>> program = failure("not cached");
  if (binary) program = load(*binary);
  if (!program) {
    ++compilations_;
    HONE_ASSIGN(program, build(text));
    // A program that fails its rehearsal stays out of the cache, and a real run reports why.
    if (cache_.is_enabled() && (rehearsal == nullptr || rehearse(**program, *rehearsal).ok())) {
      cache_.store(key, (*program)->binary());
    }
  }
  const std::scoped_lock lock(programs_mutex_);
  if (programs_.size() >= kRememberedPrograms) {
    std::erase_if(programs_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  programs_.emplace(text, *program);
  return program;
}

Status check_process(const Provenance& driver, Backend backend) {
  if (!driver.is_inherited()) return {};
  return unavailable(
      "{} can't be used after fork, since the parent had started it; fork before opening a GPU "
      "device, or exec in the child",
      to_string(backend));
}

Status check_range(BufferView view, Index bytes) {
  if (view.offset >= 0 && view.offset <= view.buffer->bytes() - bytes) return {};
  return bad_input("{} bytes at offset {} don't fit in a buffer of {}", bytes, view.offset,
                   view.buffer->bytes());
}

Result<int> choose_device(const std::vector<DeviceInfo>& devices, const DeviceOptions& options) {
  if (!options.index) {
    return static_cast<int>(std::ranges::min_element(devices, {}, &DeviceInfo::is_software) -
                            devices.begin());
  }
  if (*options.index >= 0 && *options.index < std::ssize(devices)) return *options.index;
  return unavailable("there is no {} device {}; the last is {}", to_string(devices[0].backend),
                     *options.index, devices.size() - 1);
}

}  // namespace hone::internal::gpu
