// A device owns memory and runs kernels in the order given. Work may be asynchronous until
// finish() or read(). A device outlives its buffers and kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

inline constexpr Index kDefaultMaxWorkspace = Index{256} << 20;

struct DeviceOptions {
  std::optional<int> index;  // Among the backend's devices. Without it, hardware before software.
  Index max_workspace = kDefaultMaxWorkspace;  // Bounds workspace plus growth in weights.
  bool strict_math = false;  // Leaves out the variants that spread; see Space::spreads.

  // CPU.
  int threads = 0;         // The most that a config may use. Zero for one on each allowed core.
  std::vector<int> cores;  // Those allowed. Empty for all that the process may use.
  std::string isa;         // An instruction set to use in place of the best one.

  // GPU.
  std::string program_cache;    // A folder for compiled programs. Empty for none.
  bool minimum_limits = false;  // Lowers the limits to the least that GLES 3.1 promises.
};

// What the whole device does at best. A backend derives them from its clock and its width.
struct Rates {
  double flops = 1e11;  // A second, like the bytes.
  double bytes = 3e10;
  double launch = 0;  // The seconds that any kernel takes.
};

struct DeviceInfo {
  Backend backend = Backend::cpu;
  int index = 0;
  std::string name;

  // What tells hardware of one name apart: core kinds and instruction set, or vendor, compute units
  // and version. With the backend and the name, it is the device class. It doesn't change with the
  // driver, the options, the cores that are online, or the extensions that hone knows of.
  std::string traits;
  std::string driver;  // Empty on the CPU.

  bool is_software = false;             // A GPU interface that runs on the CPU.
  std::string isa;                      // CPU: avx512, avx2, neon or scalar.
  std::vector<std::string> extensions;  // Arithmetic beyond the baseline of `isa` or of the API.
  int threads = 0;                      // CPU: the most that a config may use.
  std::string cores;  // CPU: how many cores of each kind are allowed, fastest first: "4+4".

  Index memory = 0;            // In bytes, like those below.
  Index max_buffer = 0;        // The largest single allocation.
  Index alignment = 1;         // A view's offset is a multiple of this, and of its element's size.
  Index buffer_alignment = 1;  // At any other offset, a user's OpenCL kernel gets a copy.
  Index max_workspace = kDefaultMaxWorkspace;
  bool strict_math = false;
  Rates rates;
  std::string warning;  // That it is not the device that its user expects.

  bool has(std::string_view extension) const {
    return std::find(extensions.begin(), extensions.end(), extension) != extensions.end();
  }
};

class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual Index bytes() const = 0;
};

struct BufferView {
  Buffer* buffer = nullptr;
  Index offset = 0;  // In bytes.
};

class Sequence;
struct KernelCall;

class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  // The contents start undefined.
  virtual Result<std::unique_ptr<Buffer>> allocate(Index bytes) = 0;

  // Both come after all earlier work and are complete on return. They take any range of bytes that
  // lies within the buffer.
  virtual Status write(BufferView target, std::span<const std::byte> bytes) = 0;
  virtual Status read(BufferView source, std::span<std::byte> bytes) = 0;

  // Waits for all earlier work. A lost device gives Code::unavailable.
  virtual Status finish() = 0;

  // Of kernels of this device; see sequence.hpp. By default it only runs them in turn.
  virtual Result<std::unique_ptr<Sequence>> make_sequence(std::span<const KernelCall> calls);
};

}  // namespace hone::internal
