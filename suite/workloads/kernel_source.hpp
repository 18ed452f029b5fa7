// The source of a user's kernel, as one text that needs no other file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// By the file's extension.
std::optional<Backend> backend_of_source(const std::string& path);

// UTF-8 with plain line ends, however an editor saved it.
Result<std::string> read_text_file(const std::string& path, std::string_view kind);

// What it includes from its own folder is put in, and #line keeps the numbers in a compiler's
// messages. A shader's first line is its #version.
Result<std::string> read_source(const std::filesystem::path& path, Backend backend);

}  // namespace hone::internal
