// database_benchmark FOLDER
//
// Fills new databases in FOLDER with generated rows for this CPU, up to a million trials and 10,000
// choices, and times merging, exporting, opening and looking up.
#include <algorithm>
#include <fstream>

#include "kernels/backends/devices.hpp"
#include "kernels/core/syntax.hpp"
#include "results/store.hpp"
#include "tuner/benchmarks/harness.hpp"
#include "tuner/runtime/lookup.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr int kProblems = 10'000;
constexpr int kTrialsEach = 100;

std::string line_of(int problem) {
  return fmt::format("conv input=1x{}x56x56 out={} kernel=3 pad=1", 16 + problem % 100,
                     16 + problem / 100);
}

Status fill(const std::string& path, int first, int end, const Catalog& catalog, Device& device) {
  if (std::ifstream(path).is_open()) return bad_input("{} exists; name an empty folder", path);
  HONE_ASSIGN(Store store, Store::open(path, Store::Access::create));
  const Setup setup = Setup::of(device.info());
  for (int i = first; i < end; ++i) {
    HONE_ASSIGN(const Problem problem, parse_problem(line_of(i)));
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, device));
    const Config& config = candidates.default_config();
    const std::string& hash = candidates.find(config.variant)->variant->source_hash;
    std::vector<Trial> trials(kTrialsEach,
                              {config.text(), hash, "guided", Outcome::ok, "", {1.5e-3}});
    for (int trial = 0; trial < kTrialsEach; ++trial) trials[trial].tried_at = trial;
    HONE_TRY(store.add(setup, problem.key(), trials));
    HONE_TRY(store.choose(setup, {problem.key(), config.text(), hash, 1e-3, 1e-3, {}, 1}));
  }
  return {};
}

// Prints the median of `repeats` times, each over `calls` calls.
template <typename Work>
Status report(const std::string& what, int repeats, int calls, Work work) {
  std::vector<double> times;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const double start = monotonic_seconds();
    for (int call = 0; call < calls; ++call) HONE_TRY(work());
    times.push_back((monotonic_seconds() - start) / calls);
  }
  std::ranges::sort(times);
  fmt::print("{:12.4f} ms  {}\n", times[times.size() / 2] * 1e3, what);
  return {};
}

}  // namespace

Status run_benchmark(std::span<char*> arguments) {
  if (arguments.size() != 1) return bad_input("usage: database_benchmark FOLDER");
  const auto path = [&](const auto& name) { return fmt::format("{}/{}.db", arguments[0], name); };
  const Catalog catalog = builtin_variants();
  HONE_ASSIGN(const auto device, open_device(Backend::cpu));
  std::vector<std::string> parts;
  for (int part = 0; part < 4; ++part) {
    parts.push_back(path(fmt::format("part{}", part)));
    HONE_TRY(
        fill(parts.back(), part * kProblems / 4, (part + 1) * kProblems / 4, catalog, *device));
  }
  for (const std::size_t count : {1, 2, 4}) {
    const std::size_t rows = count * kProblems * kTrialsEach / 4;
    HONE_TRY(report(fmt::format("merge {} trials", rows), 1, 1, [&] {
      return Store::merge(path(rows), std::span(parts).first(count)).status();
    }));
  }
  const std::string whole = path(kProblems * kTrialsEach);
  HONE_ASSIGN(const Choices choices, Choices::open(whole));
  HONE_ASSIGN(const std::string bytes, Store::snapshot(choices));
  HONE_TRY(report("read the choices beside a million trials", 21, 1,
                  [&] { return Choices::open(whole).status(); }));
  HONE_TRY(report("make an export of 10,000 choices", 5, 1,
                  [&] { return Store::snapshot(choices).status(); }));
  HONE_TRY(report(fmt::format("open that export, of {} bytes", bytes.size()), 21, 1,
                  [&] { return Choices::from_memory(std::as_bytes(std::span(bytes))).status(); }));
  for (const ChoiceSource source : {ChoiceSource::exact, ChoiceSource::nearest}) {
    const bool is_exact = source == ChoiceSource::exact;
    HONE_ASSIGN(const Problem problem, parse_problem(line_of(is_exact ? 4848 : kProblems + 48)));
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, *device));
    HONE_TRY(report(fmt::format("look up: {}", to_string(source)), 21, is_exact ? 1000 : 1, [&] {
      const Selection found = lookup({&choices, 1}, device->info(), candidates);
      return found.source == source ? Status{} : failure("got {}", to_string(found.source));
    }));
  }
  return {};
}

}  // namespace hone::internal
