// Whole files. Errors name the path.
#pragma once

#include <string>
#include <string_view>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

bool is_regular_file(const std::string& path);
bool is_same_file(const std::string& a, const std::string& b);

// Takes pipes too. `kind` is for the message about `max_bytes`: "a model".
Result<std::string> read_file(const std::string& path, Index max_bytes, std::string_view kind);

// A reader sees all of the old file or all of the new. A path that can't be made gives
// Code::bad_input.
Status write_file_atomically(const std::string& path, std::string_view bytes);

// A regular file, or the one that a symbolic link names, is replaced atomically. A device or a pipe
// is written to.
Status write_output(const std::string& path, std::string_view bytes);

}  // namespace hone::internal
