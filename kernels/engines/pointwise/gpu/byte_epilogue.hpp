// What a launch needs for byte_epilogue.cl.
#pragma once

#include <cstring>

#include "kernels/backends/gpu/plan.hpp"

namespace hone::internal::gpu {

inline constexpr Index kVectorBytes = 16;

// Writes a word or a float as one of a vector's four.
template <typename Word>
void put_word(std::span<std::byte> packed, Index vector, Index lane, Word word) {
  static_assert(sizeof(Word) == 4);
  std::memcpy(&packed[vector * kVectorBytes + 4 * lane], &word, sizeof(word));
}

// Adds the constants of a quantised problem: the epilogue's, and then so many vectors that `pack`
// fills. Those start at OWN_CONSTANTS.
using QuantisedPacker =
    std::function<void(const HostConstants&, const Quantisation&, std::span<std::byte>)>;
Region add_quantised_constants(Plan& plan, const Problem& problem, Index vectors,
                               QuantisedPacker pack);

// Binds those constants, and a part of the output that is stored `width` elements at a time.
void bind_quantised(Launch& launch, const Problem& problem, const Region& constants,
                    const Region& output, Index width);

}  // namespace hone::internal::gpu
