// The one scheduler of CPU kernels. A kernel is a function over a window of units of its output,
// ordered so that the config's split dimension is outermost. The window is cut into `grain` pieces
// for each of `threads` threads. A thread does its own pieces first, so that it meets the same data
// on every run, and then takes those that others have not begun. On unlike cores, a thread's
// pieces are as long as its core is fast.
#pragma once

#include <functional>
#include <vector>

#include "kernels/backends/cpu/device.hpp"
#include "kernels/backends/cpu/estimate.hpp"
#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

struct Piece {
  Index begin = 0;
  Index end = 0;
  int slot = 0;  // Below the config's threads, and used by one thread at a time.
};

class Schedule {
 public:
  // With `cost`, the pieces are of equal cost rather than of equal length.
  Schedule(CpuDevice& device, const Config& config, Index units,
           const std::function<double(Index unit)>& cost = {});

  template <typename Body>
  void run(const Body& body) const {
    dispatch([](const void* context, Piece piece) { (*static_cast<const Body*>(context))(piece); },
             &body);
  }

 private:
  using Function = void (*)(const void* context, Piece piece);

  void dispatch(Function function, const void* context) const;

  Executor* executor_;
  int threads_;
  std::vector<Index> cuts_;
};

// Calls `body(outer, first, last)` for each stretch of a piece of a window whose rows are `inner`
// units long.
template <typename Body>
void for_each_stretch(Piece piece, Index inner, const Body& body) {
  for (Index outer = piece.begin / inner; outer * inner < piece.end; ++outer) {
    body(outer, std::max<Index>(piece.begin - outer * inner, 0),
         std::min(piece.end - outer * inner, inner));
  }
}

// Adds the axes `threads` and `grain`, and `cores` on a CPU with unlike cores. `units` is the size
// of a config's window. `most_grain` bounds the default, for a kernel that pays for each piece.
void add_threading(Space& space, const Problem& problem, const CpuDevice& device,
                   std::function<Index(const Config&)> units, Index most_grain = 8);

// The threads that the default config uses: one for a problem too small to repay a second.
Index default_threads(const Problem& problem, const CpuDevice& device);

// Floats of scratch for one thread, rounded so that no two threads share a cache line.
Index slot_floats(Index floats);

template <typename Type, typename... Parts>
KernelResult make_kernel(Parts&&... parts) {
  return std::unique_ptr<Kernel>(std::make_unique<Type>(std::forward<Parts>(parts)...));
}

// The Algorithm of a CPU variant, from functions that take the device as what it is.
Algorithm algorithm(Space (*space)(const Problem&, const CpuDevice&),
                    KernelResult (*prepare)(const Problem&, const Config&, CpuDevice&,
                                            const Constants&));

}  // namespace hone::internal::cpu
