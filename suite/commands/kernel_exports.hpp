// What `hone db export` writes for a user's kernel, by the extension of its output: a C header of
// the choices, or a cache file of the trials for Kernel Tuner.
#pragma once

#include "results/choices.hpp"

namespace hone::internal {

bool is_kernel_export(const std::string& output, const std::vector<std::string>& workloads,
                      const Choices& choices);

// `choices` are of the database at `path`, and `workloads` are the kernels' files.
Result<std::string> kernel_export(const std::string& path, const std::string& output,
                                  const std::vector<std::string>& workloads,
                                  const Choices& choices);

}  // namespace hone::internal
