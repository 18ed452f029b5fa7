// The CPU as a device: host memory, an instruction set, and threads on the cores allowed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/backends/cpu/thread_pool.hpp"
#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/device.hpp"

namespace hone::internal::cpu {

inline constexpr int kMaxThreads = 256;

class CpuDevice final : public Device {
 public:
  // The cores that a config may keep to: the fastest kind, the fastest two, and so on up to all.
  struct CoreSet {
    std::string name;  // "fastest", "fastest2", ..., "all"
    std::vector<int> cores;
  };

  // With an `executor`, which must outlive the device, hone starts no threads of its own.
  static Result<std::unique_ptr<CpuDevice>> open(const DeviceOptions& options,
                                                 const Topology& topology,
                                                 Executor* executor = nullptr);

  const DeviceInfo& info() const override { return info_; }
  Result<std::unique_ptr<Buffer>> allocate(Index bytes) override;
  Status write(BufferView target, std::span<const std::byte> bytes) override;
  Status read(BufferView source, std::span<std::byte> bytes) override;
  Status finish() override { return {}; }

  // The threads that it uses stay awake through each run.
  Result<std::unique_ptr<Sequence>> make_sequence(std::span<const KernelCall> calls) override;

  Isa isa() const { return isa_; }
  Core core() const { return {isa_, has_in_order_cores_}; }
  double clock() const { return clock_; }
  const std::vector<CoreSet>& core_sets() const { return core_sets_; }

  // For the named set, or for all the cores if there is no such set. Its threads start on first
  // use.
  Executor& executor(std::string_view core_set);

 private:
  ThreadPool& pool_for(std::string_view core_set);

  DeviceInfo info_;
  Isa isa_ = Isa::scalar;
  bool has_in_order_cores_ = false;
  double clock_ = 0;  // In hertz.
  std::vector<CoreSet> core_sets_;
  Executor* app_executor_ = nullptr;
  std::vector<std::unique_ptr<ThreadPool>> pools_;  // One for each core set.
};

Result<std::unique_ptr<Device>> open_device(const DeviceOptions& options,
                                            Executor* executor = nullptr);

}  // namespace hone::internal::cpu
