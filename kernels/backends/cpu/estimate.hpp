// A CPU variant counts its work, and this turns the count into seconds.
#pragma once

#include <functional>

#include "kernels/backends/cpu/device.hpp"
#include "kernels/core/problem.hpp"
#include "kernels/core/space.hpp"

namespace hone::internal::cpu {

// Of a whole run, over all its threads.
struct Work {
  double operations = 0;  // Instructions, on a vector or a scalar. A core does two a cycle.
  double bytes = 0;       // That miss the first cache, beyond one pass over each operand.
  int passes = 1;         // Times that the threads are handed work.
};

inline Work operator+(const Work& a, const Work& b) {
  return {a.operations + b.operations, a.bytes + b.bytes, a.passes + b.passes};
}

// Declares the estimate of a space that has, or will have, the axis `threads`.
void add_estimate(Space& space, const Problem& problem, const CpuDevice& device,
                  std::function<Work(const Config&)> work);

// Operations to move so many elements: in runs, converted or not, and through a transpose.
double copying(Isa isa, double elements);
double transposing(Isa isa, double elements);

Rates rates_of(Isa isa, int threads, double clock);

}  // namespace hone::internal::cpu
