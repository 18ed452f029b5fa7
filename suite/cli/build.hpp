// Where this program came from. cmake/describe_build.cmake writes the definitions.
#pragma once

#include <string_view>

namespace hone::internal {

std::string_view built_commit();  // Empty outside a git checkout.
std::string_view built_with();    // "GNU 12.2.0"

}  // namespace hone::internal
