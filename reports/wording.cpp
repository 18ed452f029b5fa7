#include "reports/wording.hpp"

#include <cmath>
#include <map>
#include <set>

#include "kernels/core/text.hpp"
#include "reports/output.hpp"

namespace hone::internal::reports {
namespace {

std::string time_cell(double seconds) { return seconds > 0 ? format_seconds(seconds) : "-"; }

std::string tally_of(const std::map<Verdict, Index>& counts, std::string_view noun) {
  Cells parts;
  Index all = 0;
  for (const auto& [verdict, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(verdict)));
    all += count;
  }
  return fmt::format("{}{}{}.", counted(all, noun), parts.empty() ? "" : ": ", join(parts, ", "));
}

}  // namespace

std::string verdict_of(const Finding& finding) {
  return fmt::format("{}{}{}", to_string(finding.verdict), finding.is_accepted ? " (accepted)" : "",
                     finding.is_over_limit() ? ", over its limit" : "");
}

std::string title_of(const Finding& finding) {
  return printable(finding.name() + (finding.mode.empty() ? "" : " " + finding.mode));
}

Cells benchmark_headings() {
  return {"verdict", ">ratio", "interval", ">detects", ">old",
          ">new",    "cause",  "unit",     "benchmark"};
}

Cells benchmark_cells(const Finding& finding) {
  const auto& [ratio, low, high] = finding.ratio;
  const bool has_ratio = finding.has_ratio();
  return {verdict_of(finding),
          has_ratio ? fmt::format("{:.3f}", ratio) : "-",
          has_ratio ? fmt::format("{:.2f} to {:.2f}", low, high) : "-",
          has_ratio ? fmt::format("{:.0f}%", finding.detectable * 100) : "-",
          time_cell(finding.old_seconds),
          time_cell(finding.new_seconds),
          std::string(to_string(finding.cause)),
          printable(finding.unit),
          title_of(finding)};
}

Cells network_headings() {
  return {"verdict", ">change", ">time", ">median", ">p99",
          ">ready",  ">memory", "cause", "unit",    "network"};
}

Cells network_cells(const Finding& finding) {
  const NetworkRecord none;
  const NetworkRecord& record = finding.network ? *finding.network : none;
  return {verdict_of(finding),
          finding.has_ratio() ? fmt::format("{:+.1f}%", (finding.ratio.ratio - 1) * 100) : "-",
          time_cell(finding.new_seconds),
          time_cell(record.median_seconds),
          time_cell(record.p99_seconds),
          time_cell(record.first_seconds),
          record.peak_bytes > 0 ? format_bytes(record.peak_bytes) : "-",
          std::string(to_string(finding.cause)),
          printable(finding.unit),
          title_of(finding)};
}

std::string story_of(const Finding& finding) {
  Cells parts;
  if (finding.has_changed()) {
    parts.push_back(fmt::format("{}{}{}{}", change_in_words(finding.ratio.ratio),
                                finding.since.empty() ? "" : " since " + finding.since,
                                finding.detail.empty() ? "" : ": ", finding.detail));
  } else if (!finding.detail.empty()) {
    parts.push_back(finding.detail);
  }
  if (finding.is_over_limit()) {
    parts.push_back(fmt::format("its median of {} is over its limit of {}",
                                format_seconds(finding.network->median_seconds),
                                format_seconds(finding.network->limit_seconds)));
  }
  return printable(join(parts, "; "));
}

std::string story_of(const UnitState& unit) {
  const Run& run = *unit.run;
  return printable(fmt::format(
      "{} in {} at {}{}", unit.is_silent ? "silent; it last ran" : unit.state(), run.label,
      format_date(run.started_at), run.message.empty() ? "" : ": " + run.message));
}

Cells step_cells(const StepChange& change) {
  const std::vector<std::string>& nodes = change.step.nodes;
  Cells notes;
  if (change.old_count == 0 || change.new_count == 0) {
    notes.emplace_back(change.old_count == 0 ? "new" : "gone");
  } else if (change.old_count != change.new_count) {
    notes.push_back(
        fmt::format("runs {}, was {}", counted(change.new_count, "time"), change.old_count));
  }
  if (!change.old_problem.empty()) notes.push_back("was " + change.old_problem);
  if (!nodes.empty()) {
    notes.push_back(nodes[0] +
                    (nodes.size() > 1 ? fmt::format(" and {} more", nodes.size() - 1) : ""));
  }
  return {(change.added() < 0 ? "-" : "+") + format_seconds(std::abs(change.added())),
          change.cause == Cause::unknown ? "" : std::string(to_string(change.cause)),
          printable(change.step.problem + (notes.empty() ? "" : " (" + join(notes, "; ") + ")"))};
}

std::string tally_of(const Comparison& comparison) {
  std::map<Verdict, Index> networks;
  std::map<Verdict, Index> totals;
  std::map<Verdict, Index> benchmarks;
  for (const Finding& finding : comparison.findings) {
    if (!finding.is_total()) ++benchmarks[finding.verdict];
    if (finding.is_layer() || finding.purpose != Purpose::tuned) continue;
    ++(finding.is_total() ? totals : networks)[finding.verdict];
  }
  return (networks.empty() ? "" : tally_of(networks, "network") + " ") +
         (totals.empty() ? "" : tally_of(totals, "workload") + " ") +
         tally_of(benchmarks, "benchmark");
}

bool needs_attention(const Finding& finding) {
  return (finding.verdict <= Verdict::failed && !finding.is_accepted) || finding.is_over_limit();
}

bool is_news(const Finding& finding) {
  return finding.verdict <= Verdict::vanished || finding.verdict == Verdict::faster ||
         finding.is_over_limit();
}

std::vector<const Finding*> without_repeats(const Comparison& comparison) {
  const auto key_of = [](const Finding& each) {
    return std::tuple(each.point->run, each.point->setup, each.point->subject,
                      std::string_view(each.problem), each.verdict);
  };
  std::set<decltype(key_of(Finding{}))> tuned;
  for (const Finding& each : comparison.findings) {
    if (each.point != nullptr && each.purpose == Purpose::tuned) tuned.insert(key_of(each));
  }
  std::vector<const Finding*> kept;
  for (const Finding& each : comparison.findings) {
    const bool repeats =
        each.point != nullptr && each.purpose == Purpose::untuned && tuned.contains(key_of(each));
    if (!repeats) kept.push_back(&each);
  }
  return kept;
}

}  // namespace hone::internal::reports
