// A user's kernel's choices as a C header, for an app that launches the kernel itself.
#pragma once

#include "kernels/custom/user_kernel.hpp"
#include "results/records.hpp"

namespace hone::internal {

inline constexpr std::string_view kHeaderMark = "/* Written by `hone db export`.";

struct KernelChoice {
  Problem problem;
  const Setup* setup;
  const Choice* choice;
  Config config;  // One that the kernel offers.
};

// There is at least one choice.
Result<std::string> c_header(const UserKernel& kernel, std::vector<KernelChoice> choices);

}  // namespace hone::internal
