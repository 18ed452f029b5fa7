#include <algorithm>
#include <chrono>
#include <thread>

#include "suite/peers/peer.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal::peers {
namespace {

// Long enough for sleeping threads to wake and spread over the cores, and for caches to fill.
constexpr double kWarmSeconds = 0.010;
constexpr double kTimedSeconds = 0.015;

// Longer than hone's or OpenMP's threads spin before they sleep.
constexpr auto kRest = std::chrono::milliseconds(15);

}  // namespace

Result<Sampler> sampler_of(Device& device, std::function<Status()> run) {
  HONE_ASSIGN(Stopwatch stopwatch, Stopwatch::warm(device, std::move(run)));
  const bool has_threads = device.info().backend == Backend::cpu;
  return Sampler([stopwatch = std::move(stopwatch), has_threads]() mutable -> Result<double> {
    std::vector<double> samples;
    for (const double seconds : {kWarmSeconds, kTimedSeconds}) {
      samples.clear();
      for (const double end = monotonic_seconds() + seconds;
           samples.empty() || monotonic_seconds() < end;) {
        HONE_ASSIGN(samples.emplace_back(), stopwatch.sample());
      }
    }
    if (has_threads) std::this_thread::sleep_for(kRest);
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
  });
}

}  // namespace hone::internal::peers
