#include "suite/commands/compare_options.hpp"

#include <cstdlib>

#include "kernels/core/text.hpp"
#include "suite/cli/options.hpp"

namespace hone::internal {

void CompareArguments::declare(std::vector<Option>& declared) {
  const Setter set_effect = [this](const std::string& text) -> Status {
    char* rest = nullptr;
    options.min_effect = std::strtod(text.c_str(), &rest) / 100;
    // A bare 0.05 could mean either.
    if ((std::string_view(rest) == "%" || std::string_view(rest) == " %" ||
         (*rest == 0 && options.min_effect >= 0.01)) &&
        options.min_effect > 0 && options.min_effect <= 10) {
      return {};
    }
    return bad_input("{} is not a percentage, such as 5% or 0.5%", quote(text));
  };
  declared.insert(
      declared.end(),
      {{"--baseline", "LABEL", "Compare with the runs of this label (each unit's recent runs)",
        &options.old_label},
       {"--unit", "NAME", "Only this unit; may be repeated", &options.units},
       {"--min-effect", "PERCENT", "The least change that counts (5%)", set_effect},
       limit_option()});
}

Option CompareArguments::limit_option() {
  const Setter add = [this](const std::string& text) -> Status {
    const std::size_t equals = text.rfind('=');
    reports::TimeLimit limit{text.substr(0, std::min(equals, text.size()))};
    limit.name.erase(limit.name.find_last_not_of(' ') + 1);
    // A bare 8 could mean seconds or milliseconds.
    if (equals == std::string::npos || limit.name.empty() ||
        text.find_first_not_of("0123456789. ", equals + 1) == std::string::npos) {
      return bad_input("{} is not a name and a time with its unit, such as resnet50=8ms",
                       quote(text));
    }
    HONE_TRY(duration_setter(limit.seconds)(text.substr(equals + 1)));
    limits.push_back(std::move(limit));
    return {};
  };
  return {"--limit", "NAME=TIME", "Fail if this network's median run takes longer; may be repeated",
          add,       false,       true};
}

Result<Judgement> CompareArguments::judge(Store& store) const {
  HONE_ASSIGN(History history, store.history(options.scope()));
  HONE_ASSIGN(reports::Comparison comparison, reports::compare(history, options));
  std::vector<std::pair<Backend, std::string>> networks;
  for (const Series& series : history.series) {
    if (is_network_or_total(series.problem))
      networks.emplace_back(series.setup().backend, series.problem);
  }
  HONE_TRY(reports::check_limits(limits, networks));
  HONE_TRY(reports::describe_networks(store, limits, comparison));
  return Judgement{std::move(history), std::move(comparison)};
}

}  // namespace hone::internal
