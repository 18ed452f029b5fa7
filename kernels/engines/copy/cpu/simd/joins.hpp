// Rows that are each several runs, from different places. They are written in order, which memory
// takes faster than one run of every row and then the next.
#pragma once

#include <span>

#include "kernels/backends/cpu/topology.hpp"

namespace hone::internal::cpu {

struct JoinedRun {
  const std::byte* source;  // Of the first row's. Null for zeros.
  Index step;               // In bytes, to the next row's.
  Index bytes;
};

// The rows start `pitch` bytes apart. With `streams`, the runs that are whole cache lines go past
// the caches, and need Moves::fence().
using Join = void (*)(std::span<const JoinedRun> runs, Index rows, std::byte* target, Index pitch,
                      bool streams);
Join join_for(Isa isa);

}  // namespace hone::internal::cpu
