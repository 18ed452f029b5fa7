#include "kernels/backends/cpu/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace hone::internal::cpu {
namespace {

// For one core, in a cycle.
constexpr double kOperationRate = 2;
constexpr double kByteRate = 10;

constexpr double kCoresToSaturate = 8;  // The shared cache and the memory.

// In cycles.
constexpr double kCall = 300;
constexpr double kHandOver = 1000;  // For each doubling of the threads.

}  // namespace

void add_estimate(Space& space, const Problem& problem, const CpuDevice& device,
                  std::function<Work(const Config&)> work) {
  space.estimate([work = std::move(work), operands = problem.bytes(),
                  clock = device.clock()](const Config& config) {
    const auto [operations, bytes, passes] = work(config);
    const auto threads = static_cast<double>(config.number("threads"));
    return (operations / (kOperationRate * threads) +
            (operands + bytes) / (kByteRate * std::min(threads, kCoresToSaturate)) +
            passes * (kCall + kHandOver * std::log2(threads))) /
           clock;
  });
}

// A load and a store, which each take a cycle where they miss the first cache.
double copying(Isa isa, double elements) { return 4 * elements / lanes_of(isa); }

// And a round of shuffles, at one a cycle, for each doubling of the lanes.
double transposing(Isa isa, double elements) {
  return copying(isa, elements) + 2 * std::log2(lanes_of(isa)) * elements / lanes_of(isa);
}

Rates rates_of(Isa isa, int threads, double clock) {
  return {.flops = 2 * kOperationRate * lanes_of(isa) * threads * clock,
          .bytes = kByteRate * std::min<double>(threads, kCoresToSaturate) * clock,
          .launch = kCall / clock};
}

}  // namespace hone::internal::cpu
