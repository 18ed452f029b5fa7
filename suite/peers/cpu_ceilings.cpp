#include <cstring>
#include <set>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/backends/cpu/simd/targets.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "suite/peers/peer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "suite/peers/cpu_ceilings.cpp"
#include <hwy/foreach_target.h>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

// Gives the operations done. There are enough chains to fill every pipe, and they settle at 2.
double multiply_and_add(Index rounds) {
  constexpr int kChains = kIsa == Isa::neon ? 16 : 12;
  volatile float half = 0.5F;
  const Vector factor = splat(half);
  const Vector addend = factor + factor;
  Vector chains[kChains];
  HONE_UNROLL
  for (Vector& chain : chains) chain = splat(half);
  for (Index round = 0; round < rounds; ++round) {
    HONE_UNROLL
    for (Vector& chain : chains) chain = hn::MulAdd(chain, factor, addend);
  }
  HONE_UNROLL
  for (const Vector& chain : chains) half = hn::GetLane(chain);
  return 2.0 * rounds * kChains * kLanes;
}

void copy_vectors(const void* from, void* to, Index bytes) {
  for (Index i = 0; i < bytes / 4; i += kLanes) {
    store(load(static_cast<const float*>(from) + i), static_cast<float*>(to) + i);
  }
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {
namespace {

using peers::Peer;

Schedule even_schedule(CpuDevice& device, Index threads, Index grain, Index units) {
  return {device, Config{.parameters = {{"threads", threads}, {"grain", grain}}}, units};
}

Result<std::vector<Peer>> fma_peak(const Problem& problem, CpuDevice& device) {
  // Each thread's share lasts a millisecond or so, to hide its start, and is cut finely, so that a
  // slow core doesn't hold up the rest.
  constexpr Index kRounds = 10'000;
  constexpr Index kGrain = 48;
  const auto kernel = HONE_FOR_ISA(device.isa(), multiply_and_add);
  const Index threads = device.info().threads;
  const double scale = problem.flops() / (kernel(1) * kRounds * threads * kGrain);
  HONE_ASSIGN(peers::Sampler sample,
              peers::sampler_of(device, [kernel, schedule = even_schedule(device, threads, kGrain,
                                                                          threads * kGrain)] {
                schedule.run([&](Piece) { kernel(kRounds); });
                return Status{};
              }));
  return std::vector<Peer>{{"FMA peak", [sample = std::move(sample), scale]() -> Result<double> {
                              HONE_ASSIGN(const double seconds, sample());
                              return seconds * scale;
                            }}};
}

Result<std::vector<Peer>> copies(const Problem& problem, CpuDevice& device) {
  const Index lines = divide_up(problem.bytes() / 2, kCacheLine);
  HONE_ASSIGN(const std::shared_ptr<HostBuffer> source, HostBuffer::allocate(lines * kCacheLine));
  HONE_ASSIGN(const std::shared_ptr<HostBuffer> target, HostBuffer::allocate(lines * kCacheLine));
  std::memset(source->data(), 0x3c, source->bytes());
  const Moves moves = moves_for(device.isa());
  using Copy = void (*)(const void*, void*, Index);
  const std::pair<std::string_view, Copy> ways[] = {
      {"memcpy", [](const void* from, void* to, Index bytes) { std::memcpy(to, from, bytes); }},
      {"vector loop", HONE_FOR_ISA(device.isa(), copy_vectors)},
      {"streaming stores", moves.stream}};
  std::vector<Peer> all;
  const int most = device.info().threads;
  for (const int threads : std::set{lines < 16384 ? 1 : most, most}) {
    for (const auto& [name, way] : ways) {
      const auto run = [=, copy = way,
                        schedule = even_schedule(device, threads,
                                                 threads > 1 && lines >= 65536 ? 4 : 1, lines)] {
        schedule.run([&](Piece piece) {
          const Index at = piece.begin * kCacheLine;
          copy(source->data() + at, target->data() + at, piece.end * kCacheLine - at);
          moves.fence();
        });
        return Status{};
      };
      HONE_ASSIGN(peers::Sampler sample, peers::sampler_of(device, run));
      all.push_back({"copy", std::move(sample), fmt::format("{}, threads={}", name, threads)});
    }
  }
  return all;
}

}  // namespace
}  // namespace hone::internal::cpu

namespace hone::internal::peers {

PeerSource cpu_ceilings() {
  return [](const Problem& problem, Device& device) -> Result<std::vector<Peer>> {
    if (device.info().backend != Backend::cpu) return std::vector<Peer>{};
    auto& processor = static_cast<cpu::CpuDevice&>(device);
    return problem.op().moves_data() ? cpu::copies(problem, processor)
                                     : cpu::fma_peak(problem, processor);
  };
}

}  // namespace hone::internal::peers
#endif
