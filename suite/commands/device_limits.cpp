#include "suite/commands/device_limits.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/verify/network_operands.hpp"
#include "suite/peers/peer.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// A larger working set is given this one's rate.
constexpr Index kLargestProbe = Index{64} << 20;

// Of the fastest way that the device has to do `line` with nothing else in the way.
Result<double> ceiling_seconds(const std::string& line, Device& device, int rounds) {
  peers::PeerSource source = peers::cpu_ceilings();
#if HONE_OPENCL || HONE_GLES
  if (device.info().backend != Backend::cpu) source = peers::gpu_ceilings();
#endif
  HONE_ASSIGN(const Problem problem, parse_problem(line));
  HONE_ASSIGN(const std::vector<peers::Peer> ways, source(problem, device));
  double least = std::numeric_limits<double>::infinity();
  for (int round = 0; round < rounds; ++round) {
    for (const peers::Peer& way : ways) {
      HONE_ASSIGN(const double seconds, way.sample());
      least = std::min(least, seconds);
    }
  }
  return least;
}

// Reading, writing or copying, whichever is fastest: a step may do mostly one of them. The C
// library's routines use the widest vectors that pay.
Result<double> cpu_bandwidth(cpu::CpuDevice& device, Index bytes) {
  using Way = void (*)(std::byte*, Index);
  static constexpr std::array<Way, 3> kWays{
      [](std::byte* own, Index size) { own[0] = std::byte{std::memchr(own, 9, size) != nullptr}; },
      [](std::byte* own, Index size) { std::memset(own, 1, size); },
      [](std::byte* own, Index size) { std::memcpy(own + size / 2, own, size / 2); }};
  const Index threads = device.info().threads;
  const Index share = round_up(divide_up(bytes, threads), 2 * cpu::kCacheLine);
  const Index repeats = divide_up(Index{4} << 20, share);  // To hide the start of the threads.
  HONE_ASSIGN(const auto buffer, cpu::HostBuffer::allocate(share * threads));
  std::memset(buffer->data(), 1, buffer->bytes());
  const cpu::Schedule schedule(device, {.parameters = {{"threads", threads}, {"grain", 1}}},
                               threads);
  double least = std::numeric_limits<double>::infinity();
  for (const Way way : kWays) {
    const volatile Way opaque = way;  // So that no repeat is optimised away.
    for (int round = 0; round < 4; ++round) {
      const double start = monotonic_seconds();
      schedule.run([&](cpu::Piece piece) {
        for (Index i = 0; i < repeats; ++i) opaque(buffer->data() + piece.begin * share, share);
      });
      least = std::min(least, monotonic_seconds() - start);
    }
  }
  return static_cast<double>(share * threads * repeats) / least;
}

Result<double> gpu_bandwidth(Device& device, Index bytes) {
  HONE_ASSIGN(const double seconds,
              ceiling_seconds(fmt::format("flatten input=1x{}", bytes / 8), device, 1));
  return static_cast<double>(bytes) / seconds;
}

// From a network that is a chain of steps of one element each.
Result<double> launch_seconds(const Catalog& catalog, Device& device) {
  constexpr int kSteps = 64;
  HONE_ASSIGN(const Problem negation, parse_problem("pointwise input=1 expr=-x"));
  Graph chain;
  TensorId last = chain.add(Tensor{});
  chain.inputs = {{"x", {1}, last}};
  for (int step = 0; step < kSteps; ++step) last = chain.add(negation, {last});
  chain.outputs = {{"y", {1}, last}};
  HONE_ASSIGN(auto network, PreparedNetwork::make(chain, catalog, device));
  HONE_ASSIGN(Session session, Session::make(std::move(network)));
  HONE_ASSIGN(const PortBuffers ports, PortBuffers::make(chain, device, seeded_inputs(chain)));
  HONE_ASSIGN(Stopwatch watch, Stopwatch::warm(device, [&] {
                return session.run(ports.inputs(), ports.outputs());
              }));
  double least = watch.latest();
  for (int round = 0; round < 10; ++round) {
    HONE_ASSIGN(const double seconds, watch.sample());
    least = std::min(least, seconds);
  }
  return least / kSteps;
}

}  // namespace

Status DeviceLimits::measure(const Catalog& catalog, Device& device, Index most_bytes) {
  HONE_ASSIGN(const double product, ceiling_seconds("gemm m=500 n=1000 k=1000", device, 3));
  flops = std::max(flops, 1e9 / product);
  const bool is_cpu = device.info().backend == Backend::cpu;
  if (!is_cpu) {
    HONE_ASSIGN(const double seconds, launch_seconds(catalog, device));
    launch = launch > 0 ? std::min(launch, seconds) : seconds;
  }
  // A GPU's small copies show its launches more than its caches, so it gets all the sizes.
  const Index largest = std::min(is_cpu ? most_bytes : device.info().max_buffer, kLargestProbe);
  Index bytes = is_cpu ? Index{16} << 10 : Index{1} << 20;
  for (std::size_t level = 0; level == 0 || bytes <= largest; ++level, bytes *= is_cpu ? 2 : 4) {
    HONE_ASSIGN(const double rate, is_cpu
                                       ? cpu_bandwidth(static_cast<cpu::CpuDevice&>(device), bytes)
                                       : gpu_bandwidth(device, bytes));
    if (level == bandwidths.size()) bandwidths.push_back({bytes});
    for (Bandwidth& smaller : std::span(bandwidths).first(level + 1)) {
      smaller.rate = std::max(smaller.rate, rate);
    }
  }
  return {};
}

DeviceLimits::Limit DeviceLimits::of(const LeastWork& work) const {
  // A cache ends somewhere between two sizes, so the bytes between them get the faster rate.
  double moving = 0;
  for (std::size_t level = 0; level < bandwidths.size(); ++level) {
    const Index from = level > 0 ? bandwidths[level].bytes : 0;
    const Index to = level + 1 < bandwidths.size() ? bandwidths[level + 1].bytes : work.bytes;
    moving += static_cast<double>(std::max<Index>(std::min(to, work.bytes) - from, 0)) /
              bandwidths[level].rate;
  }
  return std::ranges::max({Limit{work.flops / (flops * work.rate), "arithmetic"},
                           Limit{moving, "bandwidth"}, Limit{launch, "launch"}},
                          {}, &Limit::seconds);
}

}  // namespace hone::internal
