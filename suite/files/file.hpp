// Whole files. Errors name the path.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

bool is_regular_file(const std::string& path);

// Takes pipes too. `kind` is for the message about `max_bytes`: "a model".
Result<std::string> read_file(const std::string& path, Index max_bytes, std::string_view kind);

// Writes the parts, one after another. A regular file is replaced only once all of them are
// written, so a failure leaves it as it was.
Status write_file(const std::string& path, const std::vector<std::string_view>& parts);

}  // namespace hone::internal
