#include "reports/formats.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <map>

#include "kernels/core/text.hpp"

namespace hone::internal::reports {
namespace {

using Cells = std::vector<std::string>;

std::string time_cell(double seconds) { return seconds > 0 ? format_seconds(seconds) : "-"; }

std::string verdict_cell(const Finding& finding) {
  return std::string(to_string(finding.verdict)) + (finding.is_accepted ? " (accepted)" : "");
}

Cells headings() {
  return {"verdict", ">ratio", "interval", ">detects", ">old",
          ">new",    "cause",  "unit",     "benchmark"};
}

Cells cells_of(const Finding& finding) {
  const auto& [ratio, low, high] = finding.ratio;
  const bool has_ratio = finding.has_ratio();
  return {verdict_cell(finding),
          has_ratio ? fmt::format("{:.3f}", ratio) : "-",
          has_ratio ? fmt::format("{:.2f} to {:.2f}", low, high) : "-",
          has_ratio ? fmt::format("{:.0f}%", finding.detectable * 100) : "-",
          time_cell(finding.old_seconds),
          time_cell(finding.new_seconds),
          std::string(to_string(finding.cause)),
          printable(finding.unit),
          printable(finding.name() + (finding.mode.empty() ? "" : " " + finding.mode))};
}

bool needs_attention(const Finding& finding) {
  return finding.verdict <= Verdict::failed && !finding.is_accepted;
}

std::string story_of(const Finding& finding) {
  if (finding.verdict != Verdict::slower) return printable(finding.detail);
  return printable(fmt::format("{:.0f}% slower{}{}{}", (finding.ratio.ratio - 1) * 100,
                               finding.since.empty() ? "" : " since " + finding.since,
                               finding.detail.empty() ? "" : ": ", finding.detail));
}

std::string story_of(const UnitState& unit) {
  const Run& run = *unit.run;
  return printable(fmt::format(
      "{} in {} at {}{}", unit.is_silent ? "silent; it last ran" : unit.state(), run.label,
      format_date(run.started_at), run.message.empty() ? "" : ": " + run.message));
}

std::string tally(const Comparison& comparison) {
  std::map<Verdict, Index> counts;
  for (const Finding& finding : comparison.findings) ++counts[finding.verdict];
  Cells parts;
  for (const auto& [verdict, count] : counts)
    parts.push_back(fmt::format("{} {}", count, to_string(verdict)));
  return counted(std::ssize(comparison.findings), "benchmark") + (parts.empty() ? "" : ": ") +
         join(parts, ", ");
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&#~!$@").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string markdown_table(const std::vector<const Finding*>& findings) {
  std::string text = "|";
  std::string rule = "|";
  for (const std::string& heading : headings()) {
    text += fmt::format(" {} |", heading.substr(heading.starts_with('>') ? 1 : 0));
    rule += heading.starts_with('>') ? "--:|" : "---|";
  }
  text += "\n" + rule + "\n";
  for (const Finding* finding : findings) {
    for (const std::string& cell : cells_of(*finding)) text += "| " + markdown_text(cell) + " ";
    text += "|\n";
  }
  return text;
}

std::string xml_text(std::string_view raw) {
  std::string text = printable(raw);
  for (const auto& [from, to] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
    boost::replace_all(text, from, to);
  }
  return text;
}

struct Suite {
  std::string cases;
  std::map<std::string_view, Index> counts;

  // `element` is "failure", "error", "skipped" or empty.
  void add(const std::string& unit, const std::string& name, double seconds,
           std::string_view element, const std::string& message, const std::string& body = "") {
    ++counts["tests"];
    ++counts[element];
    cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.9f}")", xml_text(unit),
                         xml_text(name), seconds);
    cases += element.empty() ? "/>\n"
                             : fmt::format("><{0} message=\"{1}\">{2}</{0}></testcase>\n", element,
                                           xml_text(message), xml_text(body));
  }
};

Json text_or_null(std::string_view text) { return text.empty() ? Json() : text; }

}  // namespace

std::string as_table(const Comparison& comparison) {
  Table table(headings());
  std::string stories;
  for (const Finding& finding : comparison.findings) {
    const Cells cells = cells_of(finding);
    table.add(cells);
    if (!needs_attention(finding)) continue;
    stories += fmt::format("\n{}{}{}\n  {}\n  {}\n", cells[7], cells[7].empty() ? "" : ": ",
                           cells[8], story_of(finding), printable(finding.command));
  }
  std::string text = comparison.findings.empty() ? "" : table.text() + "\n" + stories + "\n";
  for (const UnitState& unit : comparison.units)
    text += fmt::format("{}: {}\n", printable(unit.run->unit), story_of(unit));
  return fmt::format("{}{}. {}.", text, comparison.headline(), tally(comparison));
}

std::string as_markdown(const Comparison& comparison) {
  std::string text = fmt::format("### {}\n\n{}.\n\n", comparison.headline(), tally(comparison));
  for (const UnitState& unit : comparison.units) {
    text += fmt::format("- Unit {}: {}\n", markdown_text(printable(unit.run->unit)),
                        markdown_text(story_of(unit)));
  }
  std::vector<const Finding*> news;
  std::vector<const Finding*> rest;
  for (const Finding& finding : comparison.findings) {
    (finding.verdict <= Verdict::vanished || finding.verdict == Verdict::faster ? news : rest)
        .push_back(&finding);
  }
  if (!news.empty()) text += "\n" + markdown_table(news);
  for (const Finding* finding : news) {
    if (!needs_attention(*finding)) continue;
    text += fmt::format("\n**{}**: {}\n\n    {}\n", markdown_text(printable(finding->name())),
                        markdown_text(story_of(*finding)), printable(finding->command));
  }
  if (rest.empty()) return text;
  return fmt::format("{}\n<details><summary>{}</summary>\n\n{}\n</details>", text,
                     counted(std::ssize(rest), "other benchmark"), markdown_table(rest));
}

std::string as_junit(const Comparison& comparison) {
  std::map<std::string, Suite> suites;
  for (const UnitState& unit : comparison.units) {
    const bool has_erred = unit.state() == "dead" || unit.state() == "failed";
    suites[unit.run->unit].add(unit.run->unit, "device", 0,
                               has_erred ? "error" : (unit.state() == "finished" ? "" : "skipped"),
                               story_of(unit));
  }
  for (const Finding& finding : comparison.findings) {
    const std::string_view element =
        finding.is_regression()    ? "failure"
        : needs_attention(finding) ? "error"
        : finding.verdict == Verdict::vanished || finding.verdict == Verdict::inconclusive
            ? "skipped"
            : "";
    const std::string story = story_of(finding);
    suites[finding.unit].add(finding.unit, cells_of(finding)[8], finding.new_seconds, element,
                             verdict_cell(finding) + (story.empty() ? "" : ": " + story),
                             finding.command);
  }
  std::string text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"hone\">\n";
  for (auto& [unit, suite] : suites) {
    text += fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}  "
        "</testsuite>\n",
        xml_text(unit), suite.counts["tests"], suite.counts["failure"], suite.counts["error"],
        suite.counts["skipped"], suite.cases);
  }
  return text + "</testsuites>";
}

Json as_json(const Finding& finding) {
  const auto known = [](bool is_known, double value) { return is_known ? Json(value) : Json(); };
  const bool has_ratio = finding.has_ratio();
  return Json::object({{"unit", text_or_null(finding.unit)},
                       {"backend", to_string(finding.setup.backend)},
                       {"device", text_or_null(finding.setup.name)},
                       {"problem", finding.problem},
                       {"purpose", to_string(finding.purpose)},
                       {"mode", text_or_null(finding.mode)},
                       {"verdict", to_string(finding.verdict)},
                       {"ratio", known(has_ratio, finding.ratio.ratio)},
                       {"ratio_low", known(has_ratio, finding.ratio.low)},
                       {"ratio_high", known(has_ratio, finding.ratio.high)},
                       {"detectable", known(has_ratio, finding.detectable)},
                       {"old_seconds", known(finding.old_seconds > 0, finding.old_seconds)},
                       {"new_seconds", known(finding.new_seconds > 0, finding.new_seconds)},
                       {"cause", text_or_null(to_string(finding.cause))},
                       {"detail", text_or_null(finding.detail)},
                       {"since", text_or_null(finding.since)},
                       {"accepted", finding.is_accepted},
                       {"command", finding.command}});
}

Json as_json(const UnitState& unit) {
  const Run& run = *unit.run;
  return Json::object({{"unit", run.unit},
                       {"state", unit.state()},
                       {"message", text_or_null(run.message)},
                       {"label", run.label},
                       {"started", format_date(run.started_at)},
                       {"commit", text_or_null(run.commit)},
                       {"compiler", text_or_null(run.compiler)},
                       {"governor", text_or_null(run.governor)},
                       {"clocks", text_or_null(run.clocks)},
                       {"celsius", run.celsius ? Json(*run.celsius) : Json()},
                       {"waiting", run.waiting},
                       {"retaken", run.retaken}});
}

Json as_json(const Comparison& comparison) {
  const auto list_of = [](const auto& items) {
    std::vector<Json> list(items.size());
    std::ranges::transform(items, list.begin(), [](const auto& item) { return as_json(item); });
    return Json::list(list);
  };
  return Json::object(
      {{"headline", comparison.headline()},
       {"regressions", std::ranges::count_if(comparison.findings, &Finding::is_regression)},
       {"units", list_of(comparison.units)},
       {"benchmarks", list_of(comparison.findings)}});
}

}  // namespace hone::internal::reports
