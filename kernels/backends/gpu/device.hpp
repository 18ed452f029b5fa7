// What the engines need of OpenCL or GLES.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "kernels/backends/gpu/architecture.hpp"
#include "kernels/backends/gpu/program_cache.hpp"
#include "kernels/core/device.hpp"
#include "kernels/core/fork.hpp"

namespace hone::internal::gpu {

// A program's buffers. They are as many as GLES 3.1 promises, and only the target is written.
enum class Role { source, second, constants, target };
inline constexpr int kRoles = 4;

inline constexpr int kParameters = 32;
inline constexpr Index kImageWidth = 2048;      // In texels of four floats.
inline constexpr Index kWindowAlignment = 256;  // The most that GLES may ask for.

// llvmpipe ends a shader's loops silently after 65,535 iterations in all.
inline constexpr Index kSafeIterations = 60'000;

struct Limits {
  Index group_size = 128;
  Index groups = 65'535;  // In one dispatch.
  Index shared_bytes = Index{16} << 10;
  Index window_bytes = Index{128} << 20;  // What a dispatch can reach of one buffer.
  Index image_height = 2048;              // Zero without images.
  Index iterations = kSafeIterations;     // Of all the loops of one invocation.

  // For estimates.
  double clock = 1e9;  // In hertz.
  Index compute_units = 8;
  Index unit_shared_bytes = Index{64} << 10;  // What the groups on one unit have between them.
  bool has_fast_shared_memory = false;
  bool has_narrow_stores = false;    // Of less than a word, without atomics.
  bool may_refuse_launches = false;  // Of a program that it has built.

  // The instruction for a dot product of four bytes, as narrow_arithmetic.cl numbers them.
  enum class Dot { none, khronos, arm, nvidia } dot = Dot::none;

  Architecture architecture = Architecture::other;
  bool is_mobile() const { return architecture != Architecture::other; }

  // Whether a window holds this many bytes wherever they start.
  Index usable_window() const { return window_bytes - 2 * kWindowAlignment; }
};

class Program {
 public:
  virtual ~Program() = default;
  virtual std::string binary() const = 0;  // Empty if the driver gives none.

  // A kernel that needs many registers may take smaller groups than its device does.
  Index most_group_size = std::numeric_limits<Index>::max();
  std::atomic<bool> has_launched{false};
};

class Image {
 public:
  virtual ~Image() = default;
};

struct Dispatch {
  struct Window {
    BufferView start;  // No buffer where the program doesn't use the role.
    Index bytes = 0;

    bool operator==(const Window& other) const {
      return start.buffer == other.start.buffer && start.offset == other.start.offset &&
             bytes == other.bytes;
    }
  };
  std::array<Window, kRoles> windows;
  bool reads_image = false;
  const Image* image = nullptr;
  Index groups = 0;
  Index group_size = 0;
  std::array<std::int32_t, kParameters> parameters{};
};

// Where a list of dispatches needs barriers: before one that writes what another since the last
// barrier touches, or touches what that one writes.
class Barriers {
 public:
  // Takes the next dispatch, which must outlive this, and says whether a barrier comes before it.
  bool precedes(const Dispatch& next);

 private:
  std::array<const Dispatch*, 32> pending_{};  // A longer stretch gets a barrier anyway.
  std::size_t count_ = 0;
};

// A dispatch of a sequence.
struct Command {
  Program* program = nullptr;
  Dispatch dispatch;
  bool is_fixed = true;  // Otherwise its windows may differ from run to run.
};

class GpuDevice;
class BoundLaunch;
struct UserLaunch;

// Enqueues one list of commands over and over. This one only dispatches them in turn.
class Replay {
 public:
  explicit Replay(GpuDevice& device) : device_(device) {}
  virtual ~Replay() = default;

  // `commands` are those that it was made for.
  virtual Status run(std::span<const Command> commands);

 protected:
  GpuDevice& device() const { return device_; }

 private:
  GpuDevice& device_;
};

class GpuDevice : public Device {
 public:
  const DeviceInfo& info() const final { return info_; }
  const Limits& limits() const { return limits_; }

  // From memory, the cache folder or the compiler, in that order. `text` is from program_text().
  //
  // With a `rehearsal`, it fails if the device wouldn't launch that. Some drivers tell only by
  // doing so, and some finish compiling then, which the cache should keep. For those it runs once,
  // on scratch buffers.
  Result<std::shared_ptr<Program>> compile(const std::string& text,
                                           const Dispatch* rehearsal = nullptr);

  // For a device that was picked and not asked for. `refusal` is why another one didn't open.
  void warn_if_software(const std::string& refusal);

  // How many programs went to the compiler.
  Index compilations() const { return compilations_; }

  // Both only enqueue, after all earlier work.
  virtual Status dispatch(Program& program, const Dispatch& dispatch) = 0;
  virtual Status copy(BufferView source, BufferView target, Index bytes) = 0;

  Result<std::unique_ptr<Sequence>> make_sequence(std::span<const KernelCall> calls) final;
  virtual Result<std::unique_ptr<Replay>> make_replay(std::span<const Command> commands);

  // Of a program from compile(). It fails if the two don't suit each other.
  virtual Result<std::unique_ptr<BoundLaunch>> bind(const UserLaunch& launch);

  // `texels` are whole rows of kImageWidth.
  virtual Result<std::unique_ptr<Image>> make_image(std::span<const float> texels) = 0;

 protected:
  // Applies the options to what the driver reported.
  GpuDevice(DeviceInfo info, Limits limits, const DeviceOptions& options);

  virtual Result<std::shared_ptr<Program>> build(const std::string& text) = 0;
  virtual Result<std::shared_ptr<Program>> load(const std::string& binary) = 0;

  // For a destructor, since programs need their context.
  void forget_programs() { programs_.clear(); }

 private:
  Status rehearse(Program& program, Dispatch rehearsal);
  Result<std::shared_ptr<Program>> find_or_build(const std::string& text, std::string& cache_key);

  Provenance provenance_;
  DeviceInfo info_;
  Limits limits_;
  ProgramCache cache_;
  std::atomic<Index> compilations_{0};
  std::mutex programs_mutex_;
  std::unordered_map<std::string, std::shared_ptr<Program>> programs_;
};

// A driver's threads and its link to the GPU stay with the process that started it, and in a forked
// child its calls hang. So there every call fails with this, and destructors leave its objects be.
Status check_process(const Provenance& driver, Backend backend);

Status check_range(BufferView view, Index bytes);

// The place in `devices` of the one that the options ask for.
Result<int> choose_device(const std::vector<DeviceInfo>& devices, const DeviceOptions& options);

}  // namespace hone::internal::gpu
