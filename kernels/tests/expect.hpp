// Unwrapping results in tests.
#pragma once

#include <boost/test/unit_test.hpp>

#include "hone/status.hpp"

namespace hone::internal {

// Ends the test with the error's message, if there is one.
template <typename T>
T must(Result<T> result) {
  BOOST_REQUIRE_MESSAGE(result.ok(), result.status().message());
  return *std::move(result);
}

inline void expect_error(const Status& status, Code code, const std::string& words) {
  BOOST_CHECK_MESSAGE(status.code() == code && status.message().find(words) != std::string::npos,
                      "expected an error with '" << words << "', got '" << status.message() << "'");
}

}  // namespace hone::internal
