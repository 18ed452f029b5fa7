#include <algorithm>

#include "kernels/engines/copy/gpu/copy.hpp"
#include "suite/peers/peer.hpp"

namespace hone::internal::peers {
namespace {

using namespace gpu;

// The buffers that a ceiling reads and writes.
struct CopyBuffers {
  std::shared_ptr<Buffer> source;
  std::shared_ptr<Buffer> target;

  // The source holds floats between 0 and 1 that vary, since zeros can be faster.
  static Result<CopyBuffers> of(Device& device, Index bytes) {
    CopyBuffers buffers;
    HONE_ASSIGN(buffers.source, device.allocate(bytes));
    HONE_ASSIGN(buffers.target, device.allocate(bytes));
    std::vector<float> values(std::min<Index>(bytes / 4, 1 << 20));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 1021) / 1024;
    const std::span piece = std::as_bytes(std::span(values));
    for (Index at = 0; at < bytes; at += std::ssize(piece)) {
      HONE_TRY(device.write({buffers.source.get(), at},
                            piece.first(std::min(std::ssize(piece), bytes - at))));
    }
    return buffers;
  }

  Result<Sampler> sampler(GpuDevice& device, const Plan& plan) const {
    HONE_ASSIGN(const std::shared_ptr<Kernel> kernel, prepare(plan, device, {}));
    return sampler_of(device, [kernel, buffers = *this] {
      const BufferView input{buffers.source.get()};
      const BufferView output{buffers.target.get()};
      return kernel->run({{&input, 1}, {&output, 1}});
    });
  }
};

Region floats(Region::Place place, Index count) { return {.place = place, .end = count}; }

Result<std::vector<Peer>> fma_peak(const Problem& problem, GpuDevice& device) {
  constexpr Index kChains = 16;
  constexpr Index kRepeats = 16;
  constexpr Index kTurns = 128;
  const Index size = std::min<Index>(device.limits().group_size, 128);
  const Index count = device.limits().compute_units * (device.info().is_software ? 2 : 48) * size;
  Plan plan;
  plan.add(Launch::over("kernels/backends/gpu/fma_peak.cl", count, size))
      .define("CHAINS", kChains)
      .define("REPEATS", kRepeats)
      .pass("TURNS", kTurns)
      .bind(Role::source, floats(Region::Place::input, count))
      .bind(Role::target, floats(Region::Place::output, count));
  HONE_ASSIGN(const CopyBuffers buffers, CopyBuffers::of(device, count * 4));
  HONE_ASSIGN(Sampler sample, buffers.sampler(device, plan));
  const double scale = problem.flops() / (2.0 * count * kChains * kRepeats * kTurns);
  return std::vector<Peer>{{"FMA peak", [sample = std::move(sample), scale]() -> Result<double> {
                              HONE_ASSIGN(const double seconds, sample());
                              return seconds * scale;
                            }}};
}

// The API's own copy may be far slower than a kernel's, so both run.
Result<std::vector<Peer>> copies(const Problem& problem, GpuDevice& device) {
  const Index bytes = round_up(problem.bytes() / 2, kWidestVector);
  HONE_ASSIGN(const CopyBuffers buffers, CopyBuffers::of(device, bytes));
  std::vector<Peer> all;
  HONE_ASSIGN(Sampler own, sampler_of(device, [&device, buffers, bytes] {
                return device.copy({buffers.source.get()}, {buffers.target.get()}, bytes);
              }));
  all.push_back({"copy", std::move(own), "the API's"});
  const Index count = bytes / 4;
  const Index window = device.limits().usable_window() / 4;
  for (const Index tile : {1, 4}) {
    Plan plan;
    for (Index first = 0; first < count; first += window) {
      add_copy(plan,
               {{0, first, first, {{std::min(window, count - first), 1, 1}}},
                floats(Region::Place::input, count),
                floats(Region::Place::output, count)},
               {.tile = tile, .group_size = std::min<Index>(device.limits().group_size, 256)});
    }
    HONE_ASSIGN(Sampler sample, buffers.sampler(device, plan));
    all.push_back({"copy", std::move(sample), fmt::format("a kernel, tile={}", tile)});
  }
  return all;
}

}  // namespace

PeerSource gpu_ceilings() {
  return [](const Problem& problem, Device& device) -> Result<std::vector<Peer>> {
    if (device.info().backend == Backend::cpu) return std::vector<Peer>{};
    auto& gpu = static_cast<GpuDevice&>(device);
    return problem.op().moves_data() ? copies(problem, gpu) : fma_peak(problem, gpu);
  };
}

}  // namespace hone::internal::peers
