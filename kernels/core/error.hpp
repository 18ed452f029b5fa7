// Making and passing on errors inside hone.
#pragma once

#include <fmt/core.h>

#include "hone/status.hpp"

namespace hone::internal {

template <Code kCode>
struct ErrorMaker {
  template <typename... Args>
  Status operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return {kCode, fmt::format(format, std::forward<Args>(args)...)};
  }
};

// Called like fmt::format: `return bad_input("width {} is odd", width);`.
inline constexpr ErrorMaker<Code::failure> failure;
inline constexpr ErrorMaker<Code::bad_input> bad_input;
inline constexpr ErrorMaker<Code::wrong_output> wrong_output;
inline constexpr ErrorMaker<Code::unavailable> unavailable;

}  // namespace hone::internal

// Returns from the calling function if a Status is an error.
#define HONE_TRY(expression)                                                              \
  do {                                                                                    \
    if (::hone::Status hone_status = (expression); !hone_status.ok()) return hone_status; \
  } while (false)

// `HONE_ASSIGN(auto value, result)` takes a Result's value, or returns its error.
#define HONE_ASSIGN(target, ...) HONE_ASSIGN_AT(__COUNTER__, target, __VA_ARGS__)
#define HONE_ASSIGN_AT(count, ...) HONE_ASSIGN_AS(count, __VA_ARGS__)
#define HONE_ASSIGN_AS(count, target, ...)                            \
  auto hone_result_##count = (__VA_ARGS__);                           \
  if (!hone_result_##count.ok()) return hone_result_##count.status(); \
  target = *std::move(hone_result_##count)  // NOLINT(bugprone-macro-parentheses): a declaration
