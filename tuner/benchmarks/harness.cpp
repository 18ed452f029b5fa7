#include "tuner/benchmarks/harness.hpp"

#include <cstdio>

#include "kernels/devices.hpp"
#include "kernels/verify/fixture.hpp"
#include "tuner/search/timing.hpp"

namespace hone::internal {
namespace {

constexpr int kRounds = 60;

std::string without_layout(std::string_view key) {
  constexpr std::string_view kLayout = " layout=nhwc";
  std::string text(key);
  const std::size_t at = text.find(kLayout);
  return at == std::string::npos ? text : text.erase(at, kLayout.size());
}

}  // namespace

Result<std::unique_ptr<Device>> open_setup(const Setup& setup) {
  HONE_ASSIGN(std::unique_ptr<Device> device,
              open_device(setup.backend, {.threads = setup.threads}));
  if (Setup::of(device->info()) != setup) return unavailable("{} is not here", setup.name);
  return device;
}

void leave_out(Choices& choices, std::string_view key) {
  choices.keep_if([layer = without_layout(key)](const Setup&, const Choice& choice) {
    return without_layout(choice.problem) != layer;
  });
}

Result<Samples> interleave(const Candidates& candidates, Device& device,
                           const std::array<Config, 3>& configs) {
  const Problem& problem = candidates.problem();
  HONE_ASSIGN(Fixture fixture, Fixture::create(problem, device, random_operands(problem, 1)));
  std::vector<Prepared> kernels;
  Arguments arguments;
  for (const Config& config : configs) {
    HONE_ASSIGN(Prepared prepared, candidates.prepare(config, fixture.weights()));
    HONE_ASSIGN(arguments, fixture.arguments(prepared));
    kernels.push_back(std::move(prepared));
  }
  std::vector<Stopwatch> watches;
  for (Prepared& kernel : kernels) {
    HONE_ASSIGN(Stopwatch watch, Stopwatch::warm(device, kernel, arguments));
    watches.push_back(std::move(watch));
  }
  Samples samples;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < 3; ++i) {
      const int which = (round / 2 + (round % 2 == 0 ? i : 2 - i)) % 3;  // All six orders in turn.
      HONE_ASSIGN(samples[which].emplace_back(), watches[which].sample_after_other_work());
    }
  }
  return samples;
}

}  // namespace hone::internal

int main(int count, char** words) {
  const hone::Status status = hone::internal::run_benchmark({words + 1, words + count});
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return static_cast<int>(status.code());
}
