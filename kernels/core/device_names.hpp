// A device's name, where its system gives one that is missing, shared or not always the same. Names
// that were stored before are read through this too, so their choices still apply.
#pragma once

#include <string>
#include <string_view>

namespace hone::internal {

// An Arm CPU is named after the cores in its traits, as "Cortex-A55 + Cortex-A76". An Adreno gets
// the model that its driver's version has. Any other name is left as it is.
std::string full_name(std::string name, std::string_view traits, std::string_view driver);

// Of a design such as "midr-412fd050".
bool is_in_order(std::string_view design);

}  // namespace hone::internal
