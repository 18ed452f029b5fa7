// A plan made ready on a device: its constants uploaded, and its launches compiled and cut into
// dispatches.
#pragma once

#include "kernels/backends/gpu/plan.hpp"

namespace hone::internal::gpu {

class PlannedKernel final : public Kernel {
 public:
  explicit PlannedKernel(GpuDevice& device) : device_(device) {}

  // The constants come first, in the plan's order.
  Status upload(const Plan::Constant& constant, const HostConstants& given);
  Status add(const Launch& launch);

  std::size_t size() const { return steps_.size(); }

  // One of the dispatches of a run. It is fixed if each argument that it uses has a buffer.
  Command command(std::size_t index, const Arguments& arguments) const;

  Status run(const Arguments& arguments) override;

 private:
  struct Stored {
    std::unique_ptr<Buffer> buffer;
    std::unique_ptr<Image> image;
  };

  struct Step {
    std::shared_ptr<Program> program;
    std::array<Region, kRoles> regions;
    Dispatch dispatch;
  };

  BufferView view_of(const Region& region, const Arguments& arguments) const;

  GpuDevice& device_;
  std::vector<Stored> constants_;
  std::vector<Step> steps_;
};

}  // namespace hone::internal::gpu
