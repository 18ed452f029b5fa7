#include "kernels/backends/gpu/device.hpp"

#include <unistd.h>

#include <algorithm>

#include "kernels/backends/gpu/estimate.hpp"
#include "kernels/backends/gpu/source.hpp"
#include "kernels/backends/gpu/user_launch.hpp"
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

Result<std::unique_ptr<BoundLaunch>> GpuDevice::bind(const UserLaunch& /*launch*/) {
  return unavailable("{} runs only hone's own programs", info_.name);
}

GpuDevice::GpuDevice(DeviceInfo info, Limits limits, const DeviceOptions& options)
    : info_(std::move(info)), limits_(limits), cache_(options.program_cache) {
  info_.max_workspace = options.max_workspace;
  info_.strict_math = options.strict_math;
  limits_.architecture = architecture_of(info_.name);
  // An Adreno says that it has some, but its caches serve tiles better.
  if (limits_.is_mobile()) limits_.has_fast_shared_memory = false;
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

void GpuDevice::warn_if_software(const std::string& refusal) {
  if (!info_.is_software) return;
  std::string reason = refusal.empty() ? "" : "a GPU failed to open: " + refusal;
  for (const char* node :
       {"/dev/dri/renderD128", "/dev/mali0", "/dev/kgsl-3d0", "/dev/nvidiactl"}) {
    if (!reason.empty() || access(node, F_OK) != 0) continue;
    reason = fmt::format(
        "the GPU at {} {}", node,
        access(node, R_OK | W_OK) != 0 ? "may not be opened by this user" : "has no driver for it");
  }
  if (reason.empty()) return;
  info_.warning = fmt::format("{} runs on the CPU, in {}, since {}", to_string(info_.backend),
                              info_.name, reason);
}

// Where memory is too short to rehearse, the real run will tell.
Status GpuDevice::rehearse(Program& program, Dispatch rehearsal) {
  std::vector<std::unique_ptr<Buffer>> scratch;
  for (Dispatch::Window& window : rehearsal.windows) {
    if (window.bytes == 0) continue;
    Result<std::unique_ptr<Buffer>> buffer = allocate(window.bytes);
    if (!buffer) return {};
    window.start = {scratch.emplace_back(*std::move(buffer)).get()};
  }
  Result<std::unique_ptr<Image>> image = std::unique_ptr<Image>();
  if (rehearsal.reads_image && rehearsal.image == nullptr) {
    image = make_image(std::vector<float>(4 * kImageWidth));
    if (!image) return {};
    rehearsal.image = image->get();
  }
  rehearsal.groups = std::min(rehearsal.groups, limits_.groups);
  HONE_TRY(dispatch(program, rehearsal));
  program.has_launched = true;
  return finish();
}

Result<std::shared_ptr<Program>> GpuDevice::compile(const std::string& text,
                                                    const Dispatch* rehearsal) {
  HONE_TRY(check_process(provenance_, info_.backend));
  std::string cache_key;
  HONE_ASSIGN(std::shared_ptr<Program> program, find_or_build(text, cache_key));
  if (rehearsal != nullptr && rehearsal->group_size > program->most_group_size) {
    return failure("a work group of {} is past this kernel's limit of {} on {}",
                   rehearsal->group_size, program->most_group_size, info_.name);
  }
  if (rehearsal != nullptr && !program->has_launched &&
      (limits_.may_refuse_launches || !cache_key.empty())) {
    HONE_TRY(rehearse(*program, *rehearsal));
  }
  if (!cache_key.empty()) cache_.store(cache_key, program->binary());
  return program;
}

// `cache_key` is set if the program is new, and belongs in the cache.
Result<std::shared_ptr<Program>> GpuDevice::find_or_build(const std::string& text,
                                                          std::string& cache_key) {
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
    if (cache_.is_enabled()) cache_key = key;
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
