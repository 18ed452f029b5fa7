#include "suite/commands/calibrations.hpp"

#include <array>
#include <cstring>
#include <map>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/core/syntax.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr std::array<std::pair<Purpose, const char*>, 3> kCeilings{{
    {Purpose::compute, "gemm m=512 n=512 k=512"},
    {Purpose::cache, "flatten input=1x65536"},
    {Purpose::memory, "flatten input=1x16777216"},
}};

Result<peers::Peer> fastest_ceiling(const Problem& problem, Device& device) {
  peers::PeerSource source = peers::cpu_ceilings();
#if HONE_OPENCL || HONE_GLES
  if (device.info().backend != Backend::cpu) source = peers::gpu_ceilings();
#endif
  HONE_ASSIGN(const std::vector<peers::Peer> ways, source(problem, device));
  std::map<double, const peers::Peer*> timed;
  for (int round = 0; round < 2; ++round) {
    for (const peers::Peer& way : ways) {
      HONE_ASSIGN(const double seconds, way.sample());
      timed[seconds] = &way;
    }
  }
  return *timed.begin()->second;
}

// In each round, every thread adds to the block that its neighbour had in the round before.
Result<peers::Peer> handover_kernel(cpu::CpuDevice& device, Index bytes) {
  constexpr Index kRounds = 100;
  const Index threads = device.info().threads;
  HONE_ASSIGN(std::shared_ptr<cpu::HostBuffer> blocks, cpu::HostBuffer::allocate(bytes * threads));
  std::memset(blocks->data(), 0, blocks->bytes());
  const auto schedule = std::make_shared<cpu::Schedule>(
      device, Config{.parameters = {{"threads", threads}, {"grain", 1}}}, threads);
  const auto sample = [=]() -> Result<double> {
    double start = 0;
    for (Index round = 0; round < 2 * kRounds; ++round) {
      if (round == kRounds) start = monotonic_seconds();  // By now all the threads are awake.
      schedule->run([&](cpu::Piece piece) {
        std::uint8_t* const block =
            cpu::bytes_of({blocks.get(), (piece.begin + round) % threads * bytes});
        for (Index i = 0; i < bytes; i += cpu::kCacheLine) ++block[i];
      });
    }
    return (monotonic_seconds() - start) / kRounds;
  };
  return peers::Peer{.sample = sample, .detail = "between threads"};
}

}  // namespace

std::vector<Calibration> calibrations_of(Device& device, bool has_networks) {
  std::vector<Calibration> all;
  all.reserve(kCeilings.size() + 1);
  for (const auto& [purpose, line] : kCeilings) {
    all.push_back({purpose, line, fastest_ceiling(*parse_problem(line), device)});
  }
  if (has_networks && device.info().backend == Backend::cpu && device.info().threads > 1) {
    all.push_back({Purpose::handover, "flatten input=1x16384",
                   handover_kernel(static_cast<cpu::CpuDevice&>(device), Index{64} << 10)});
  }
  return all;
}

}  // namespace hone::internal
