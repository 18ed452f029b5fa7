// A kernel with what its callers need to know of it. The tuner times this object, and apps run it.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/variant.hpp"

namespace hone::internal {

// Refuses a view that is missing, has fewer than `bytes`, or is misaligned.
Status check_view(std::string_view what, BufferView view, Index bytes, Index alignment);
bool overlap(BufferView a, Index a_bytes, BufferView b, Index b_bytes);

class Prepared {
 public:
  Prepared(std::unique_ptr<Kernel> kernel, const Problem& problem, Config config,
           Footprint footprint, const DeviceInfo& device);

  const Config& config() const { return config_; }
  const Footprint& footprint() const { return footprint_; }
  const Kernel& kernel() const { return *kernel_; }

  // Refuses a view that is missing, too small, misaligned, or overlaps one that is written.
  Status run(const Arguments& arguments);

 private:
  // What a view must offer, in bytes.
  struct Need {
    Index size = 0;
    Index alignment = 1;
    Index pitch = 0;  // Within a wider tensor: from pixel to pixel,
    Index pixel = 0;  // and its own part of that.
  };

  Status check(const Arguments& arguments) const;

  std::unique_ptr<Kernel> kernel_;
  Config config_;
  Footprint footprint_;
  std::vector<Need> inputs_;
  std::vector<Need> outputs_;
  Need workspace_;
};

}  // namespace hone::internal
