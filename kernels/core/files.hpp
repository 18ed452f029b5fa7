// Writing a file so that a reader sees all of the old one or all of the new.
#pragma once

#include <string>
#include <string_view>

#include "kernels/core/error.hpp"

namespace hone::internal {

// Errors name the path. One that can't be made gives Code::bad_input.
Status write_file_atomically(const std::string& path, std::string_view bytes);

}  // namespace hone::internal
