#include "tuner/benchmarks/harness.hpp"

#include <cstdio>

#include "kernels/backends/devices.hpp"
#include "kernels/verify/fixture.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// Where the weights land in memory is luck, so each config is prepared several times.
constexpr int kPreparations = 5;
constexpr int kRounds = 12;  // With each.

Status run_rounds(const Candidates& candidates, Device& device, Fixture& fixture,
                  const std::array<Config, 3>& configs, Samples& samples) {
  std::vector<Prepared> kernels;
  Arguments arguments;
  for (const Config& config : configs) {
    HONE_ASSIGN(Prepared prepared, candidates.prepare(config, fixture.constants()));
    HONE_ASSIGN(arguments, fixture.arguments(prepared));
    kernels.push_back(std::move(prepared));
  }
  std::vector<Stopwatch> watches;
  for (Prepared& kernel : kernels) {
    HONE_ASSIGN(Stopwatch watch, Stopwatch::warm(device, kernel, arguments));
    watches.push_back(std::move(watch));
  }
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < 3; ++i) {
      const int which = (round / 2 + (round % 2 == 0 ? i : 2 - i)) % 3;  // All six orders in turn.
      HONE_ASSIGN(samples[which].emplace_back(), watches[which].sample_after_other_work());
    }
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Device>> open_setup(const Setup& setup) {
  HONE_ASSIGN(std::unique_ptr<Device> device,
              open_device(setup.backend, {.threads = setup.threads}));
  if (Setup::of(device->info()) != setup) return unavailable("{} is not here", setup.name);
  return device;
}

void leave_out(Choices& choices, std::string_view key) {
  choices.keep_if([layer = layer_of(key)](const Setup&, const Choice& choice) {
    return layer_of(choice.problem) != layer;
  });
}

Result<Samples> interleave(const Candidates& candidates, Device& device,
                           const std::array<Config, 3>& configs) {
  const Problem& problem = candidates.problem();
  HONE_ASSIGN(Fixture fixture, Fixture::create(problem, device, random_operands(problem, 1)));
  Samples samples;
  for (int i = 0; i < kPreparations; ++i) {
    HONE_TRY(run_rounds(candidates, device, fixture, configs, samples));
  }
  return samples;
}

}  // namespace hone::internal

int main(int count, char** words) {
  const hone::Status status = hone::internal::run_benchmark({words + 1, words + count});
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return static_cast<int>(status.code());
}
