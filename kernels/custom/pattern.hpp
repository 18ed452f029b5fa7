// A line of a workload with sizes left open: `matmul m={M} n={N} k={K}`.
#pragma once

#include <optional>

#include "kernels/core/problem.hpp"

namespace hone::internal::custom {

// The names in braces, each once, in order.
std::vector<std::string> names_in(std::string_view pattern);

// With each `{NAME}` replaced by its size.
std::string filled_in(std::string pattern, std::span<const std::string> names,
                      std::span<const Index> sizes);

// The sizes that make the pattern exactly this problem, if any do.
std::optional<Shape> sizes_matching(const std::string& pattern, std::span<const std::string> names,
                                    const Problem& problem);

}  // namespace hone::internal::custom
