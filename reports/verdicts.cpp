// Verdicts and causes: their rules and their names.
#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/core/text.hpp"
#include "reports/comparison.hpp"
#include "reports/output.hpp"

namespace hone::internal::reports {
namespace {

// A benchmark so noisy that it would miss this is never called the same.
constexpr double kMostDetectable = 0.3;

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, kVerdicts> kNames{
      "wrong", "slower", "failed", "vanished", "inconclusive", "faster", "new", "same"};
  return kNames[static_cast<std::size_t>(verdict)];
}

std::string_view to_string(Cause cause) {
  constexpr std::array<std::string_view, 8> kNames{"",        "driver",   "choice", "source",
                                                   "machine", "compiler", "drift",  "unknown"};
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
  if (was.config != is.config) {
    // Only the source decides which config is the default.
    add(purpose == Purpose::tuned ? Cause::choice : Cause::source,
        fmt::format("the {} went from {} to {}", purpose == Purpose::tuned ? "choice" : "default",
                    was.config, is.config));
  }
  if (was.source_hash != is.source_hash && split(was.config, ' ')[0] == split(is.config, ' ')[0]) {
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
  if (problem.starts_with(kNetworkPrefix)) {  // The database doesn't have the model's path.
    return fmt::format("hone bench MODEL --benchmark_filter=/network/ --backend {}{}",
                       to_string(backend), options.empty() ? "" : " " + options);
  }
  return fmt::format("hone bench {}{} --backend {}{}{}", shell_quote(problem),
                     problem.find(" layout=") == std::string::npos ? " --layout nchw" : "",
                     to_string(backend), config.empty() ? "" : " --config " + shell_quote(config),
                     options.empty() ? "" : " " + options);
}

void Comparison::sort() {
  std::ranges::stable_sort(findings, {}, [](const Finding& each) {
    return std::tuple(each.verdict, each.is_accepted, -std::abs(std::log(each.ratio.ratio)));
  });
}

std::string Comparison::headline() const {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(findings, verdict, &Finding::verdict);
  };
  std::vector<std::string> parts;
  if (count(Verdict::wrong) > 0) parts.push_back(counted(count(Verdict::wrong), "wrong result"));
  const Index regressions = std::ranges::count_if(findings, &Finding::is_regression);
  parts.push_back(regressions > 0 ? counted(regressions, "regression") : "No regressions");
  if (!parts[0].starts_with('N') && regressions == 0) parts.back()[0] = 'n';
  if (2 * count(Verdict::inconclusive) > std::ssize(findings))
    parts.emplace_back("most benchmarks inconclusive");
  for (const Verdict verdict : {Verdict::failed, Verdict::vanished}) {
    if (count(verdict) == 0) continue;
    parts.push_back(counted(count(verdict), "benchmark") + " " + std::string(to_string(verdict)));
  }
  for (const std::string_view state : {"dead", "failed", "unfinished", "silent"}) {
    const Index found = std::ranges::count(units, state, &UnitState::state);
    if (found > 0) parts.push_back(counted(found, "device") + " " + std::string(state));
  }
  return join(parts, ", ");
}

Code Comparison::code() const {
  const auto has = [&](Verdict verdict) {
    return std::ranges::count(findings, verdict, &Finding::verdict) > 0;
  };
  const auto has_unit = [&](std::string_view state) {
    return std::ranges::count(units, state, &UnitState::state) > 0;
  };
  if (has(Verdict::wrong)) return Code::wrong_output;
  if (std::ranges::any_of(findings, &Finding::is_regression)) return Code::regression;
  if (has_unit("dead")) return Code::unavailable;
  return has(Verdict::failed) || has_unit("failed") ? Code::failure : Code::ok;
}

}  // namespace hone::internal::reports
