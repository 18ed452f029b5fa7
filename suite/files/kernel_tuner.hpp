// Kernel Tuner's cache files: the configs of one kernel that were tried at one size on one device.
#pragma once

#include "kernels/custom/user_kernel.hpp"
#include "results/trial.hpp"

namespace hone::internal {

struct TunerCache {
  // It may lack its closing braces, as that of a run which was cut short does. A config that broke
  // the restrictions is left out.
  static Result<TunerCache> read(const std::string& path);

  // Each config once, of those of `trials` that ran the kernel as it is now.
  static TunerCache of(const UserKernel& kernel, const Problem& problem, std::string device,
                       std::span<const Trial> trials);

  std::string text() const;

  std::string device;
  std::string function;
  Shape sizes;
  std::vector<UserKernel::Parameter> parameters;

  // Each has a value of every parameter. Its trial has no config.
  std::vector<std::pair<Config, Trial>> results;
};

}  // namespace hone::internal
