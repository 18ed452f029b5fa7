// A KERNEL argument is a TOML file, or the same as a Declaration, which is how --target sends it.
#pragma once

#include "kernels/custom/user_kernel.hpp"

namespace hone::internal {

// Also true of a kernel's bare source, so that loading it can say what is missing.
bool is_kernel_file(const std::string& path);

Result<std::shared_ptr<const UserKernel>> load_kernel(const std::string& path);
Result<UserKernels> load_kernels(const std::vector<std::string>& paths);

}  // namespace hone::internal
