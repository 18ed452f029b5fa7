// A comparison for a terminal: the headline, the networks, and then what changed.
#include <algorithm>

#include "kernels/core/text.hpp"
#include "reports/formats.hpp"
#include "reports/wording.hpp"

namespace hone::internal::reports {
namespace {

using Findings = std::vector<const Finding*>;

// How many of each are shown.
struct Room {
  std::size_t networks = 8;
  std::size_t layers = 6;
  std::size_t stories = 2;
  std::size_t steps = 5;
  std::size_t units = 3;
};

std::span<const Finding* const> first_of(const Findings& findings, std::size_t most) {
  return std::span(findings).first(std::min(findings.size(), most));
}

std::string table_of(const Findings& findings, std::size_t most, const Cells& headings,
                     Cells (*cells_of)(const Finding&)) {
  Table table(headings);
  for (const Finding* finding : first_of(findings, most)) table.add(cells_of(*finding));
  return table.text() +
         (findings.size() > most ? fmt::format("\nand {} more", findings.size() - most) : "");
}

std::string paragraph_on(const Finding& finding, std::size_t most_steps) {
  std::string text =
      fmt::format("{}{}{}\n  {}", printable(finding.unit), finding.unit.empty() ? "" : ": ",
                  title_of(finding), story_of(finding));
  for (const StepChange& step :
       std::span(finding.steps).first(std::min(finding.steps.size(), most_steps))) {
    const Cells cells = step_cells(step);
    text += fmt::format("\n  {:>9}  {:<6}  {}", cells[0], cells[1], cells[2]);
  }
  if (finding.steps.size() > most_steps) {
    text += fmt::format(
        "\n  and {}", counted(static_cast<Index>(finding.steps.size() - most_steps), "more step"));
  }
  return finding.is_layer() ? text + "\n  " + printable(finding.command) : text;
}

std::string lines_on(const std::vector<UnitState>& units, std::size_t most) {
  Cells lines;
  Index finished = 0;
  for (const UnitState& unit : units) {
    if (units.size() > most && unit.state() == "finished") {
      ++finished;
    } else {
      lines.push_back(fmt::format("{}: {}", printable(unit.run->unit), story_of(unit)));
    }
  }
  if (finished > 0) lines.push_back(counted(finished, "unit") + " finished");
  return join(lines, "\n");
}

}  // namespace

std::string as_table(const Comparison& comparison, bool all) {
  const Room room = all ? Room{SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX} : Room{};
  Findings shown;
  for (const Finding& finding : comparison.findings) shown.push_back(&finding);
  if (!all) shown = without_repeats(comparison);
  std::ranges::stable_partition(shown, [](const Finding* each) { return needs_attention(*each); });

  Findings networks;
  Findings layers;
  for (const Finding* each : shown) {
    if (all || is_news(*each) || (!each->is_layer() && each->purpose == Purpose::tuned)) {
      (each->is_layer() ? layers : networks).push_back(each);
    }
  }
  Cells paragraphs{comparison.headline() + ".\n" + tally_of(comparison)};
  std::size_t stories = 0;
  const auto tell = [&](const Findings& findings) {
    for (const Finding* each : findings) {
      if ((needs_attention(*each) || !each->steps.empty()) && stories++ < room.stories) {
        paragraphs.push_back(paragraph_on(*each, room.steps));
      }
    }
  };
  if (!networks.empty()) {
    paragraphs.push_back(table_of(networks, room.networks, network_headings(), network_cells));
    tell(networks);
  }
  if (!layers.empty()) {
    paragraphs.push_back(table_of(layers, room.layers, benchmark_headings(), benchmark_cells));
    tell(layers);
  }
  Cells ending;
  if (!comparison.units.empty()) ending.push_back(lines_on(comparison.units, room.units));
  if (std::min(networks.size(), room.networks) + std::min(layers.size(), room.layers) <
          comparison.findings.size() ||
      stories > room.stories) {
    ending.emplace_back("--all shows the rest");
  }
  if (!ending.empty()) paragraphs.push_back(join(ending, "\n"));
  return join(paragraphs, "\n\n");
}

}  // namespace hone::internal::reports
