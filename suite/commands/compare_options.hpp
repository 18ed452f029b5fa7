// The options that `compare` and `report` share.
#pragma once

#include <cstdlib>

#include "kernels/core/text.hpp"
#include "reports/comparison.hpp"
#include "suite/cli/command.hpp"

namespace hone::internal {

inline void declare_compare_options(reports::CompareOptions& comparing,
                                    std::vector<Option>& options) {
  const Setter set_effect = [&comparing](const std::string& text) -> Status {
    char* rest = nullptr;
    comparing.min_effect = std::strtod(text.c_str(), &rest) / 100;
    // A bare 0.05 could mean either.
    if ((std::string_view(rest) == "%" || std::string_view(rest) == " %" ||
         (*rest == 0 && comparing.min_effect >= 0.01)) &&
        comparing.min_effect > 0 && comparing.min_effect <= 10) {
      return {};
    }
    return bad_input("{} is not a percentage, such as 5% or 0.5%", quote(text));
  };
  options.insert(
      options.end(),
      {{"--baseline", "LABEL", "Compare with the runs of this label (each unit's recent runs)",
        &comparing.old_label},
       {"--unit", "NAME", "Only this unit; may be repeated", &comparing.units},
       {"--min-effect", "PERCENT", "The least change that counts (5%)", set_effect}});
}

}  // namespace hone::internal
