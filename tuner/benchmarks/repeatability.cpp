// repeatability_benchmark A.db B.db
//
// Takes two separate tunings, and times both choices and the default of each problem that they
// share, interleaved, on each device here. It compares the two totals, and counts the choices that
// are over 3% slower than their defaults with 95% confidence, after Bonferroni's correction.
#include <array>
#include <cmath>

#include "kernels/core/syntax.hpp"
#include "tuner/benchmarks/harness.hpp"
#include "tuner/confirm/statistics.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

constexpr double kMargin = 1.03;

Status compare_on(Device& device, const std::array<Choices, 2>& tunings) {
  const Catalog catalog = builtin_variants();
  std::vector<std::pair<std::string, Samples>> results;
  for (const Choices::Row& row : tunings[0].rows()) {
    if (row.choice.is_plan()) continue;
    if (tunings[0].setup_of(row) != Setup::of(device.info())) continue;
    HONE_ASSIGN(const Problem problem, parse_problem(row.choice.problem));
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, device));
    const Selection a = lookup({&tunings[0], 1}, device.info(), candidates);
    const Selection b = lookup({&tunings[1], 1}, device.info(), candidates);
    if (a.source != ChoiceSource::exact || b.source != ChoiceSource::exact) {
      fmt::print("left out, as a choice is stale or missing: {}\n", problem.key());
      continue;
    }
    HONE_ASSIGN(Samples samples,
                interleave(candidates, device, {a.config, b.config, candidates.default_config()}));
    results.emplace_back(problem.key(), std::move(samples));
  }
  if (results.empty()) return {};

  // The test is one-sided, so each choice's share of the 5% goes to one tail.
  const double choices = 2.0 * static_cast<double>(results.size());
  const double confidence = 1 - 2 * 0.05 / choices;
  std::array<double, 2> totals{};
  int slower = 0;
  fmt::print("{}: {}\n  A (us)   B (us)    A/B  gain A  gain B\n", to_string(device.info().backend),
             device.info().name);
  for (const auto& [key, samples] : results) {
    const double a = typical_seconds(samples[0]);
    const double b = a / paired_gain(samples[0], samples[1]).ratio;
    const std::array gains{paired_gain(samples[2], samples[0], confidence),
                           paired_gain(samples[2], samples[1], confidence)};
    for (const Gain& gain : gains) slower += gain.high < 1 / kMargin ? 1 : 0;
    totals = {totals[0] + a, totals[1] + b};
    fmt::print("{:8.1f} {:8.1f} {:6.3f} {:7.3f} {:7.3f}  {}\n", a * 1e6, b * 1e6, a / b,
               gains[0].ratio, gains[1].ratio, key);
  }
  fmt::print("totals {:.1f} us and {:.1f} us: {:.2f}% apart\n", totals[0] * 1e6, totals[1] * 1e6,
             100 * (std::max(totals[0] / totals[1], totals[1] / totals[0]) - 1));
  fmt::print("{} of {} choices are clearly over 3% slower than their defaults\n", slower, choices);
  return {};
}

}  // namespace

Status run_benchmark(std::span<char*> arguments) {
  if (arguments.size() != 2) return bad_input("usage: repeatability_benchmark A.db B.db");
  std::array<Choices, 2> tunings;
  HONE_ASSIGN(tunings[0], Choices::open(arguments[0]));
  HONE_ASSIGN(tunings[1], Choices::open(arguments[1]));
  for (const Setup& setup : tunings[0].setups()) {
    HONE_ASSIGN(const auto device, open_setup(setup));
    HONE_TRY(compare_on(*device, tunings));
  }
  return {};
}

}  // namespace hone::internal
