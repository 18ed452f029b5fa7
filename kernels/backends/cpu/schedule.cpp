#include "kernels/backends/cpu/schedule.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/thread_pool.hpp"
#include "kernels/core/float_mode.hpp"

namespace hone::internal::cpu {
namespace {

// The next piece that a thread's share has to give. It starts undefined, so that a run pays only
// for the shares that it uses.
struct alignas(kCacheLine) Share {
  Index next;
};

std::vector<Value> thread_counts(const CpuDevice& device) {
  const Index limit = device.info().threads;
  std::set<Index> counts{limit};
  for (Index count = 1; count < limit; count *= 2) counts.insert(count);
  for (const CpuDevice::CoreSet& set : device.core_sets()) {
    counts.insert(std::min(limit, std::ssize(set.cores)));
  }
  return {counts.begin(), counts.end()};
}

// A rough time on one core, over the few microseconds that it takes to hand work to another.
Index worthwhile_pieces(const Problem& problem) {
  const double microseconds = problem.flops() / 50e3 + problem.bytes() / 30e3;
  return static_cast<Index>(std::clamp(microseconds / 4, 1.0, 1e6));
}

}  // namespace

Schedule::Schedule(CpuDevice& device, const Config& config, Index units,
                   const std::function<double(Index)>& cost)
    : executor_(&device.executor(config.word("cores"))),
      threads_(static_cast<int>(std::min(config.number("threads"), units))) {
  const Index pieces = std::min(threads_ * config.number("grain"), units);
  // Where each piece ends, by the speeds of the threads whose own the pieces are.
  std::vector<double> ends;
  for (int slot = 0; slot < threads_; ++slot) {
    while (std::ssize(ends) < pieces * (slot + 1) / threads_) {
      ends.push_back((ends.empty() ? 0 : ends.back()) + executor_->speed_of(slot));
    }
  }
  cuts_.push_back(0);
  if (!cost || pieces == 1) {
    for (Index piece = 1; piece < pieces; ++piece) {
      cuts_.push_back(static_cast<Index>(units * ends[piece - 1] / ends.back()));
    }
  } else {
    double total = 0;
    for (Index unit = 0; unit < units; ++unit) total += cost(unit);
    double passed = 0;
    for (Index unit = 0; unit < units; ++unit) {
      const double own = cost(unit);
      while (std::ssize(cuts_) < pieces &&
             passed + own / 2 >= total * ends[cuts_.size() - 1] / ends.back()) {
        cuts_.push_back(unit);
      }
      passed += own;
    }
  }
  cuts_.resize(pieces + 1, units);
}

void Schedule::dispatch(Function function, const void* context) const {
  struct Job {
    Function function;
    const void* context;
    const Index* cuts;
    Index pieces;
    int threads;
    std::array<Share, kMaxThreads> shares;

    Index first_of(int share) const { return pieces * share / threads; }

    void work(int slot) {
      const FloatMode mode;  // The thread may be an app's.
      for (int i = 0; i < threads; ++i) {
        const int share = (slot + i) % threads;
        const Index end = first_of(share + 1);
        Index* next = &shares[share].next;
        while (__atomic_load_n(next, __ATOMIC_RELAXED) < end) {
          const Index piece = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
          if (piece < end && cuts[piece] < cuts[piece + 1]) {
            function(context, {cuts[piece], cuts[piece + 1], slot});
          }
        }
      }
    }
  };
  Job job;
  job.function = function;
  job.context = context;
  job.cuts = cuts_.data();
  job.pieces = std::ssize(cuts_) - 1;
  job.threads = threads_;
  for (int share = 0; share < threads_; ++share) job.shares[share].next = job.first_of(share);
  executor_->run(threads_, [](void* self, int slot) { static_cast<Job*>(self)->work(slot); }, &job);
}

Index default_threads(const Problem& problem, const CpuDevice& device) {
  return std::min<Index>(worthwhile_pieces(problem), device.info().threads);
}

void add_threading(Space& space, const Problem& problem, const CpuDevice& device,
                   std::function<Index(const Config&)> units, Index most_grain) {
  const Index threads = default_threads(problem, device);
  const bool has_unlike_cores = device.core_sets().size() > 1;
  // The more threads, the likelier that one is slow and the others should finish its share.
  if (threads == 1 || !has_unlike_cores) most_grain = std::min(most_grain, threads);
  space.launch_axis("threads", thread_counts(device), threads);
  // Where the window is small, the grain gives way, and not a tile that was chosen for its speed.
  if (space.refusal()) return;
  Config preferred{.parameters = {{"grain", 1}}};
  for (const Axis& axis : space.axes()) preferred.parameters.push_back({axis.name, axis.preferred});
  const Index spare = std::max<Index>((2 * units(preferred) - 1) / preferred.number("threads"), 1);
  most_grain = std::min<Index>(most_grain, std::bit_floor(static_cast<std::uint64_t>(spare)));
  space
      .launch_axis("grain", {1, 2, 4, 8},
                   std::min(worthwhile_pieces(problem) / threads, most_grain))
      .require("one thread takes the window whole, so its grain is 1",
               [](const Config& c) { return c.number("threads") > 1 || c.number("grain") == 1; })
      .require("the window has too few units for so many pieces",
               [units = std::move(units)](const Config& c) {
                 return c.number("threads") * c.number("grain") < 2 * units(c);
               });
  if (!has_unlike_cores) return;
  std::vector<Value> names;
  for (const CpuDevice::CoreSet& set : device.core_sets()) names.emplace_back(set.name);
  const bool fastest_suffice = threads <= std::ssize(device.core_sets()[0].cores);
  space.launch_axis("cores", names, fastest_suffice ? names.front() : names.back())
      .require("has more threads than cores", [sets = device.core_sets()](const Config& c) {
        const auto set = std::ranges::find(sets, c.word("cores"), &CpuDevice::CoreSet::name);
        return set->name == "all" || c.number("threads") <= std::ssize(set->cores);
      });
}

Index slot_floats(Index floats) {
  constexpr Index kLine = kCacheLine / sizeof(float);
  return round_up(floats, kLine) + kLine;
}

Algorithm algorithm(Space (*space)(const Problem&, const CpuDevice&),
                    KernelResult (*prepare)(const Problem&, const Config&, CpuDevice&,
                                            const Constants&)) {
  return {[space](const Problem& problem, const Device& device) {
            return space(problem, static_cast<const CpuDevice&>(device));
          },
          [prepare](const Problem& problem, const Config& config, Device& device,
                    const Constants& constants) {
            return prepare(problem, config, static_cast<CpuDevice&>(device), constants);
          }};
}

}  // namespace hone::internal::cpu
