// lookup_benchmark NEW.db
//
// Fills a database with 30,000 choices for generated convolutions on this CPU, each of which beat
// its default, and times the lookups of 200 others, which all have to find their nearest.
#include "tuner/runtime/lookup.hpp"

#include <algorithm>
#include <random>

#include "kernels/backends/devices.hpp"
#include "kernels/core/files.hpp"
#include "kernels/core/syntax.hpp"
#include "results/store.hpp"
#include "tuner/benchmarks/harness.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kStoredChoices = 30'000;
constexpr std::size_t kLookups = 200;

Result<Problem> draw_convolution(std::mt19937& random) {
  const auto channels = [&] { return 4 * (1 + random() % 128); };
  const auto side = [&] { return 7 + random() % 106; };
  const unsigned pad = random() % 3;
  return parse_problem(fmt::format(
      "conv input=1x{}x{}x{} out={} kernel={} pad={} stride={} layout={}", channels(), side(),
      side(), channels(), 2 * pad + 1, pad, 1 + random() % 2, random() % 2 == 0 ? "nchw" : "nhwc"));
}

}  // namespace

Status run_benchmark(std::span<char*> arguments) {
  if (arguments.size() != 1 || is_regular_file(arguments[0]))
    return bad_input("usage: lookup_benchmark NEW.db");
  const Catalog catalog = builtin_variants();
  HONE_ASSIGN(const auto device, open_device(Backend::cpu));
  const Setup setup = Setup::of(device->info());
  HONE_ASSIGN(Store store, Store::open(arguments[0], Store::Access::create));
  std::mt19937 random(1);
  for (std::size_t i = 0; i < kStoredChoices; ++i) {
    HONE_ASSIGN(const Problem problem, draw_convolution(random));
    if (i == 0) HONE_TRY(store.add(setup, problem.key(), {}));  // It turns the write-ahead log on.
    HONE_TRY(store.choose(setup, {problem.key(), "indirect threads=1", "any", 1e-3, 2e-3}));
  }
  HONE_ASSIGN(const Choices choices, store.choices());
  std::vector<double> times;
  while (times.size() <= kLookups) {
    HONE_ASSIGN(const Problem problem, draw_convolution(random));
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, *device));
    const double start = monotonic_seconds();
    const Selection found = lookup({&choices, 1}, device->info(), candidates);
    if (found.source == ChoiceSource::nearest) times.push_back((monotonic_seconds() - start) * 1e3);
  }
  std::sort(times.begin() + 1, times.end());
  fmt::print(
      "among {} choices: {:.3f} ms for the first, which makes the index\n"
      "then a median of {:.3f} ms, and at most {:.3f} ms\n",
      choices.rows().size(), times[0], times[kLookups / 2], times.back());
  return {};
}

}  // namespace hone::internal
