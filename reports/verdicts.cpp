// Verdicts and causes: their rules and their names.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "kernels/core/text.hpp"
#include "reports/comparison.hpp"
#include "reports/output.hpp"

namespace hone::internal::reports {
namespace {

// A benchmark so noisy that it would miss this is never called the same.
constexpr double kMostDetectable = 0.3;

// "resnet50 is 7% slower", "2 networks are over their limits", or nothing.
std::string news_of_networks(const std::vector<Finding>& findings) {
  std::map<std::string, double> slower;
  std::set<std::string> over;
  bool are_totals = true;
  for (const Finding& each : findings) {
    if (each.is_layer() || !(each.is_regression() || each.is_over_limit())) continue;
    std::string name = printable(each.network_name());
    if (each.is_total() && (name.ends_with("/nchw") || name.ends_with("/nhwc")))
      name.resize(name.rfind('/'));
    if (each.is_regression()) slower[name] = std::max(slower[name], each.ratio.ratio);
    if (each.is_over_limit()) over.insert(name);
    are_totals = are_totals && each.is_total();
  }
  const char* const noun = are_totals ? "workload" : "network";
  std::vector<std::string> parts;
  if (slower.size() == 1) {
    parts.push_back(
        fmt::format("{} is {}", slower.begin()->first, change_in_words(slower.begin()->second)));
  } else if (!slower.empty()) {
    parts.push_back(counted(std::ssize(slower), noun) + " are slower");
  }
  if (!over.empty()) {
    parts.push_back(over.size() == 1 ? *over.begin() + " is over its limit"
                                     : counted(std::ssize(over), noun) + " are over their limits");
  }
  return join(parts, ", ");
}

}  // namespace

std::string change_in_words(double ratio) {
  return ratio >= 3   ? fmt::format("{:.1f} times as slow", ratio)
         : ratio >= 1 ? fmt::format("{:.0f}% slower", (ratio - 1) * 100)
                      : fmt::format("{:.0f}% faster", (1 / ratio - 1) * 100);
}

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, kVerdicts> kNames{
      "wrong", "slower", "failed", "vanished", "inconclusive", "faster", "new", "same"};
  return kNames[static_cast<std::size_t>(verdict)];
}

std::string_view to_string(Cause cause) {
  constexpr std::array<std::string_view, 9> kNames{
      "", "model", "driver", "choice", "source", "machine", "compiler", "drift", "unknown"};
  return kNames[static_cast<std::size_t>(cause)];
}

std::string Finding::name() const {
  return fmt::format("{}/{}/{}", to_string(setup.backend), problem, to_string(purpose));
}

double detectable_in(const Gain& ratio, double min_effect) {
  return std::max(ratio.ratio / ratio.low - 1, min_effect);
}

Verdict verdict_on(const Gain& ratio, double min_effect) {
  if (ratio.ratio > 1 + min_effect) return ratio.low > 1 ? Verdict::slower : Verdict::inconclusive;
  if (ratio.ratio < 1 / (1 + min_effect)) {
    return ratio.high < 1 ? Verdict::faster : Verdict::inconclusive;
  }
  return detectable_in(ratio, min_effect) <= std::max(kMostDetectable, min_effect)
             ? Verdict::same
             : Verdict::inconclusive;
}

Cause cause_between(const Point& before, const Point& after, Purpose purpose, std::string& detail) {
  Cause cause = Cause::unknown;
  std::vector<std::string> changes;
  const auto add = [&](Cause each, std::string words) {
    cause = std::min(cause, each);
    changes.push_back(std::move(words));
  };
  const MeasuredConfig& was = *before.subject;
  const MeasuredConfig& is = *after.subject;
  if (before.setup->driver != after.setup->driver) {
    add(Cause::driver,
        fmt::format("the driver went from {} to {}", before.setup->driver, after.setup->driver));
  }
  const bool has_steps = !structure_in(is).empty();
  if (has_steps && !structure_in(was).empty() && structure_in(was) != structure_in(is)) {
    add(Cause::model, "the model changed");
  } else if (has_steps && was.config != is.config) {
    add(purpose == Purpose::tuned ? Cause::choice : Cause::source,
        "its steps or their configs changed");
  } else if (has_steps && was.source_hash != is.source_hash) {
    add(Cause::source, "the source of its steps changed");
  } else if (was.config != is.config) {
    // Only the source decides which config is the default.
    add(purpose == Purpose::tuned ? Cause::choice : Cause::source,
        fmt::format("the {} went from {} to {}", purpose == Purpose::tuned ? "choice" : "default",
                    was.config, is.config));
  }
  if (!has_steps && was.source_hash != is.source_hash &&
      split(was.config, ' ')[0] == split(is.config, ' ')[0]) {
    add(Cause::source, fmt::format("the source of {} changed", split(is.config, ' ')[0]));
  }
  if (before.run->compiler != after.run->compiler) {
    add(Cause::compiler,
        fmt::format("the compiler went from {} to {}", before.run->compiler, after.run->compiler));
  }
  if (changes.empty()) changes.emplace_back("its source, config and driver are unchanged");
  if (before.run->governor != after.run->governor) {
    changes.push_back(
        fmt::format("the governor went from {} to {}", before.run->governor, after.run->governor));
  }
  if (before.run->commit != after.run->commit) {
    changes.push_back(fmt::format("commits {}..{}", before.run->commit, after.run->commit));
  }
  detail = join(changes, "; ");
  return cause;
}

std::string bench_command_for(const std::string& problem, Backend backend,
                              const std::string& config, const std::string& options) {
  if (is_network_or_total(problem)) {  // The database doesn't have its file's path.
    return fmt::format("hone {} --backend {}{}",
                       problem.starts_with(kTotalPrefix)
                           ? "bench WORKLOAD"
                           : "bench MODEL --benchmark_filter=/network/",
                       to_string(backend), options.empty() ? "" : " " + options);
  }
  return fmt::format("hone bench {}{} --backend {}{}{}", shell_quote(problem),
                     problem.find(" layout=") == std::string::npos ? " --layout nchw" : "",
                     to_string(backend), config.empty() ? "" : " --config " + shell_quote(config),
                     options.empty() ? "" : " " + options);
}

void Comparison::sort() {
  std::ranges::stable_sort(findings, {}, [](const Finding& each) {
    return std::tuple(each.verdict, each.is_accepted, each.is_layer(),
                      !each.is_layer() && each.purpose != Purpose::tuned,
                      -std::abs(std::log(each.ratio.ratio)));
  });
}

std::string Comparison::headline() const {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count_if(
        findings, [&](const Finding& each) { return each.verdict == verdict && !each.is_total(); });
  };
  std::vector<std::string> parts;
  if (count(Verdict::wrong) > 0) parts.push_back(counted(count(Verdict::wrong), "wrong result"));
  const Index regressions = std::ranges::count_if(findings, &Finding::is_regression);
  parts.push_back(regressions > 0 ? counted(regressions, "regression") : "No regressions");
  const std::string lead = news_of_networks(findings);
  if (regressions == 0 && (parts.size() > 1 || !lead.empty())) parts.back()[0] = 'n';
  if (2 * count(Verdict::inconclusive) > std::ranges::count(findings, false, &Finding::is_total))
    parts.emplace_back("most benchmarks inconclusive");
  for (const Verdict verdict : {Verdict::failed, Verdict::vanished}) {
    if (count(verdict) == 0) continue;
    parts.push_back(counted(count(verdict), "benchmark") + " " + std::string(to_string(verdict)));
  }
  for (const std::string_view state : {"dead", "failed", "unfinished", "silent"}) {
    const Index found = std::ranges::count(units, state, &UnitState::state);
    if (found > 0) parts.push_back(counted(found, "device") + " " + std::string(state));
  }
  return (lead.empty() ? "" : lead + ": ") + join(parts, ", ");
}

Code Comparison::code() const {
  const auto has = [&](Verdict verdict) {
    return std::ranges::count(findings, verdict, &Finding::verdict) > 0;
  };
  const auto has_unit = [&](std::string_view state) {
    return std::ranges::count(units, state, &UnitState::state) > 0;
  };
  if (has(Verdict::wrong)) return Code::wrong_output;
  if (std::ranges::any_of(findings, &Finding::is_regression) ||
      std::ranges::any_of(findings, &Finding::is_over_limit)) {
    return Code::regression;
  }
  if (has_unit("dead")) return Code::unavailable;
  return has(Verdict::failed) || has_unit("failed") ? Code::failure : Code::ok;
}

}  // namespace hone::internal::reports
