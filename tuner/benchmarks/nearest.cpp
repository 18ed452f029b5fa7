// nearest_benchmark TUNED.db
//
// Leaves each layer out of a database in turn, and times what an app would then get beside the
// layer's own choice and its default.
#include <cmath>

#include "kernels/core/syntax.hpp"
#include "tuner/benchmarks/harness.hpp"
#include "tuner/confirm/statistics.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

Status measure_on(Device& device, const Choices& choices) {
  const Catalog catalog = builtin_variants();
  std::array<double, 2> logarithms{};
  int count = 0;
  fmt::print("{}: {}, as shares of the tuned speed\nleft out  default\n",
             to_string(device.info().backend), device.info().name);
  for (const Choices::Row& row : choices.rows()) {
    if (row.choice.is_plan()) continue;
    if (choices.setup_of(row) != Setup::of(device.info())) continue;
    HONE_ASSIGN(const Problem problem, parse_problem(row.choice.problem));
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, device));
    const std::optional<Selection> own = own_choice({&choices, 1}, device.info(), candidates);
    if (!own) continue;
    Choices others = choices;
    leave_out(others, problem.key());
    const Selection got = lookup({&others, 1}, device.info(), candidates);
    HONE_ASSIGN(
        const Samples samples,
        interleave(candidates, device, {own->config, got.config, candidates.default_config()}));
    const std::array shares{paired_gain(samples[0], samples[1]).ratio,
                            paired_gain(samples[0], samples[2]).ratio};
    for (const std::size_t i : {0, 1}) logarithms[i] += std::log(shares[i]);
    ++count;
    fmt::print("{:8.3f} {:8.3f}  {}: {}\n", shares[0], shares[1], problem.key(), got.reason);
  }
  fmt::print("{:8.3f} {:8.3f}  geometric mean of {} problems\n", std::exp(logarithms[0] / count),
             std::exp(logarithms[1] / count), count);
  return {};
}

}  // namespace

Status run_benchmark(std::span<char*> arguments) {
  if (arguments.size() != 1) return bad_input("usage: nearest_benchmark TUNED.db");
  HONE_ASSIGN(const Choices choices, Choices::open(arguments[0]));
  for (const Setup& setup : choices.setups()) {
    HONE_ASSIGN(const auto device, open_setup(setup));
    HONE_TRY(measure_on(*device, choices));
  }
  return {};
}

}  // namespace hone::internal
