#include "reports/formats.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <map>

#include "kernels/core/text.hpp"
#include "reports/wording.hpp"

namespace hone::internal::reports {
namespace {

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&#~!$@").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string markdown_table(const std::vector<const Finding*>& findings, const Cells& headings,
                           Cells (*cells_of)(const Finding&)) {
  std::string text = "|";
  std::string rule = "|";
  for (const std::string& heading : headings) {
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

std::string markdown_stories(const std::vector<const Finding*>& findings) {
  std::string text;
  for (const Finding* finding : findings) {
    if (!needs_attention(*finding) && finding->steps.empty()) continue;
    text += fmt::format("\n**{}**: {}\n\n", markdown_text(printable(finding->name())),
                        markdown_text(story_of(*finding)));
    for (const StepChange& step : finding->steps) {
      text += fmt::format("1. {}\n", markdown_text(join(step_cells(step), " ")));
    }
    if (finding->is_layer()) text += fmt::format("    {}\n", printable(finding->command));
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
Json known(bool is_known, double value) { return is_known ? Json(value) : Json(); }
Json positive(double value) { return known(value > 0, value); }

std::vector<Json::Field> fields_of(const Finding& finding) {
  const bool has_ratio = finding.has_ratio();
  return {{"unit", text_or_null(finding.unit)},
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
          {"old_seconds", positive(finding.old_seconds)},
          {"new_seconds", positive(finding.new_seconds)},
          {"cause", text_or_null(to_string(finding.cause))},
          {"detail", text_or_null(finding.detail)},
          {"since", text_or_null(finding.since)},
          {"accepted", finding.is_accepted},
          {"command", finding.command}};
}

Json step_as_json(const StepChange& change) {
  const std::vector<std::string>& nodes = change.step.nodes;
  return Json::object({{"problem", change.step.problem},
                       {"old_problem", text_or_null(change.old_problem)},
                       {"nodes", Json::row({nodes.begin(), nodes.end()})},
                       {"cause", to_string(change.cause)},
                       {"old_count", change.old_count},
                       {"new_count", change.new_count},
                       {"old_seconds", change.old_seconds},
                       {"new_seconds", change.new_seconds},
                       {"added_seconds", change.added()}});
}

}  // namespace

std::string as_markdown(const Comparison& comparison) {
  std::string text =
      fmt::format("### {}\n\n{}\n\n", markdown_text(comparison.headline()), tally_of(comparison));
  for (const UnitState& unit : comparison.units) {
    text += fmt::format("- Unit {}: {}\n", markdown_text(printable(unit.run->unit)),
                        markdown_text(story_of(unit)));
  }
  std::vector<const Finding*> networks;
  std::vector<const Finding*> news;
  std::vector<const Finding*> rest;
  for (const Finding* finding : without_repeats(comparison)) {
    if (!finding->is_layer()) networks.push_back(finding);
  }
  for (const Finding& finding : comparison.findings) {
    if (finding.is_layer()) (is_news(finding) ? news : rest).push_back(&finding);
  }
  if (!networks.empty()) text += "\n" + markdown_table(networks, network_headings(), network_cells);
  text += markdown_stories(networks);
  if (!news.empty()) text += "\n" + markdown_table(news, benchmark_headings(), benchmark_cells);
  text += markdown_stories(news);
  if (rest.empty()) return text;
  return fmt::format("{}\n<details><summary>{}</summary>\n\n{}\n</details>", text,
                     counted(std::ssize(rest), "other benchmark"),
                     markdown_table(rest, benchmark_headings(), benchmark_cells));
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
        finding.is_regression() || finding.is_over_limit() ? "failure"
        : needs_attention(finding)                         ? "error"
        : finding.verdict == Verdict::vanished || finding.verdict == Verdict::inconclusive
            ? "skipped"
            : "";
    const std::string story = story_of(finding);
    std::string body;
    for (const StepChange& step : finding.steps) body += join(step_cells(step), " ") + "; ";
    body += finding.command;
    suites[finding.unit].add(finding.unit, title_of(finding), finding.new_seconds, element,
                             verdict_of(finding) + (story.empty() ? "" : ": " + story), body);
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

Json as_json(const Finding& finding) { return Json::object(fields_of(finding)); }

Json network_as_json(const Finding& finding) {
  const NetworkRecord none;
  const NetworkRecord& record = finding.network ? *finding.network : none;
  std::vector<Json> steps(finding.steps.size());
  std::ranges::transform(finding.steps, steps.begin(), step_as_json);
  std::vector<Json::Field> fields = fields_of(finding);
  fields.insert(fields.end(),
                {{"name", finding.network_name()},
                 {"structure", text_or_null(structure_in(*finding.point->subject))},
                 {"median_seconds", positive(record.median_seconds)},
                 {"p99_seconds", positive(record.p99_seconds)},
                 {"first_seconds", positive(record.first_seconds)},
                 {"peak_bytes", record.peak_bytes > 0 ? Json(record.peak_bytes) : Json()},
                 {"error", record.error ? Json(*record.error) : Json()},
                 {"limit_seconds", positive(record.limit_seconds)},
                 {"over_limit", finding.is_over_limit()},
                 {"steps", Json::row(steps)}});
  return Json::object(fields);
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
  std::vector<Json> units;
  std::vector<Json> networks;
  std::vector<Json> benchmarks;
  units.reserve(comparison.units.size());
  for (const UnitState& unit : comparison.units) units.push_back(as_json(unit));
  for (const Finding& finding : comparison.findings) {
    if (!finding.is_layer()) networks.push_back(network_as_json(finding));
    if (!finding.is_total()) benchmarks.push_back(as_json(finding));
  }
  return Json::object(
      {{"headline", comparison.headline()},
       {"regressions", std::ranges::count_if(comparison.findings, &Finding::is_regression)},
       {"units", Json::list(units)},
       {"networks", Json::list(networks)},
       {"benchmarks", Json::list(benchmarks)}});
}

}  // namespace hone::internal::reports
