// One problem's operands on a device, for running and checking any number of its configs.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/prepared.hpp"
#include "kernels/verify/reference.hpp"

namespace hone::internal {

class Fixture {
 public:
  // A multiple of every device's alignment.
  static constexpr Index kGuardBytes = 4096;

  // Ask this before making operands: Linux grants allocations that it can't back.
  static Status check_host_memory(const Problem& problem);

  // Every buffer gets a zone of `guard_bytes` on each side of its tensor. Zero suits a tool that
  // watches the ends of allocations.
  static Result<Fixture> create(const Problem& problem, Device& device, Operands operands,
                                Index guard_bytes = kGuardBytes);

  Constants constants() const;

  // Arguments for `prepared`, growing the workspace if it needs that. They last until it next
  // grows, so ask first for each of the kernels that are to be interleaved.
  Result<Arguments> arguments(const Prepared& prepared);

  // Runs once, and gives the outputs in logical order.
  Result<std::vector<Bytes>> run(Prepared& prepared);

  // Runs twice, over an output, workspace and guard zones poisoned first with NaNs, which survive a
  // product with zero, and then with huge numbers, which survive an activation. Gives the error as
  // Reference::compare does. A touched guard zone or input is wrong output too, and is mended.
  Result<double> check(Prepared& prepared, const Reference& reference);

 private:
  Fixture(const Problem& problem, Device& device, Operands operands, Index guard_bytes);

  struct Region {
    std::unique_ptr<Buffer> buffer;
    Index bytes = 0;  // Between the guard zones.
  };

  Result<Region> allocate(Index bytes);
  Status upload_inputs();
  Status fill(const Region& region, Index bytes, std::byte value);
  Status check_guards(const Region& region, Index bytes, std::byte value, std::string_view what);
  Status check_inputs();
  Result<Bytes> read(const Region& region);

  Problem problem_;
  Device* device_;
  Operands operands_;  // The inputs are in their layouts.
  Index guard_bytes_;
  std::vector<Region> inputs_;
  std::vector<BufferView> input_views_;
  std::vector<Region> outputs_;
  std::vector<BufferView> output_views_;
  Region workspace_;
};

}  // namespace hone::internal
