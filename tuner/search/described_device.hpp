// A device that is known only by its description, for work on spaces and stored times.
#pragma once

#include "kernels/core/device.hpp"
#include "results/records.hpp"

namespace hone::internal {

class DescribedDevice final : public Device {
 public:
  explicit DescribedDevice(const Setup& setup)
      : info_{.backend = setup.backend,
              .name = setup.name,
              .traits = setup.traits,
              .driver = setup.driver,
              .isa = setup.backend == Backend::cpu ? setup.traits.substr(0, setup.traits.find(' '))
                                                   : "",
              .threads = setup.threads,
              .cores = setup.cores,
              .memory = Index{1} << 40,
              .max_buffer = Index{1} << 40} {}

  const DeviceInfo& info() const override { return info_; }
  Result<std::unique_ptr<Buffer>> allocate(Index /*bytes*/) override { return absent(); }
  Status write(BufferView /*target*/, std::span<const std::byte> /*bytes*/) override {
    return absent();
  }
  Status read(BufferView /*source*/, std::span<std::byte> /*bytes*/) override { return absent(); }
  Status finish() override { return absent(); }

 private:
  Status absent() const { return unavailable("{} is not here", info_.name); }

  DeviceInfo info_;
};

}  // namespace hone::internal
