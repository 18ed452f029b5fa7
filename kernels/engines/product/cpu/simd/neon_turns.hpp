// One turn of the inner loop of NEON's matrix products. NEON multiplies by one lane of a register,
// so one load from each row of A serves as many steps of depth as it has lanes.
//
// There are two orders of the same work. An out-of-order core gets the fewest instructions: one
// load for each row of B. An in-order core would stall on that, so there each vector of B is loaded
// while the one before it is multiplied. It is in assembly, since a compiler would undo either.
#pragma once

#include <arm_neon.h>

#include <utility>

#include "kernels/backends/cpu/simd/targets.hpp"

#define HONE_NEON_INLINE [[gnu::always_inline]] inline

namespace hone::internal::cpu::neon {

enum class Multiplication { f32, f16, sdot, smlal, pairs };

// Of A, in a vector.
constexpr int steps_of(Multiplication kind) {
  return kind == Multiplication::f16 || kind == Multiplication::smlal ? 8 : 4;
}

// Of B, for one vector of sums.
constexpr int bytes_of(Multiplication kind) { return kind == Multiplication::smlal ? 8 : 16; }

// The assembly reads memory that the compiler doesn't know of, so a loop of it starts with this.
HONE_NEON_INLINE void begin_turns() { asm volatile("" ::: "memory"); }

template <Multiplication kKind, int kLane, typename Sum>
HONE_NEON_INLINE void multiply(Sum& sum, uint8x16_t b, uint8x16_t a) {
  auto raw = sum.raw;
  if constexpr (kKind == Multiplication::f32) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(raw) : "w"(b), "w"(a), "i"(kLane));
  } else if constexpr (kKind == Multiplication::f16) {
    asm volatile(HONE_ARM_EXTENSIONS "fmla %0.8h, %1.8h, %2.h[%3]"
                 : "+w"(raw)
                 : "w"(b), "x"(a), "i"(kLane));
  } else if constexpr (kKind == Multiplication::sdot) {
    asm volatile(HONE_ARM_EXTENSIONS "sdot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(raw)
                 : "w"(b), "w"(a), "i"(kLane));
  } else {
    asm volatile("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(raw) : "w"(b), "x"(a), "i"(kLane));
  }
  sum.raw = raw;
}

// Dot::pairs, as integer_dots.hpp describes it. Each stage is done for every row, so that none
// waits for the one before.
template <typename Sum, int kRows, int kVectors>
HONE_NEON_INLINE void multiply_pairs(Sum (&sums)[kRows][kVectors], int v, uint8x16_t b,
                                     const uint8x16_t (&rows)[kRows]) {
  int16x8_t products[kRows];
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) {
    asm volatile("smull2 %0.8h, %1.16b, %2.16b" : "=w"(products[r]) : "w"(b), "w"(rows[r]));
  }
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) {
    asm volatile("smlsl %0.8h, %1.8b, %2.8b" : "+w"(products[r]) : "w"(b), "w"(rows[r]));
  }
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) {
    auto raw = sums[r][v].raw;
    asm volatile("sadalp %0.4s, %1.8h" : "+w"(raw) : "w"(products[r]));
    sums[r][v].raw = raw;
  }
}

// Complements the lower half of a row of A, and later moves pair `i ^ kStep` of each half to `i`.
template <int kStep>
HONE_NEON_INLINE void arrange_pairs(uint8x16_t& row) {
  if constexpr (kStep == 0) {
    const uint8x16_t lower = vcombine_u8(vdup_n_u8(0xff), vdup_n_u8(0));
    asm volatile("eor %0.16b, %0.16b, %1.16b" : "+w"(row) : "w"(lower));
  } else if constexpr (kStep == 2) {
    asm volatile("rev64 %0.8h, %0.8h" : "+w"(row));
  } else {
    asm volatile("rev32 %0.8h, %0.8h" : "+w"(row));
  }
}

template <int kBytes = 16>
HONE_NEON_INLINE uint8x16_t load_at(const void* base, Index offset) {
  uint8x16_t vector;
  if constexpr (kBytes == 16) {
    asm volatile("ldr %q0, [%1, %2]" : "=w"(vector) : "r"(base), "r"(offset));
  } else {
    asm volatile("ldr %d0, [%1, %2]" : "=w"(vector) : "r"(base), "r"(offset));
  }
  return vector;
}

// Well before the load that needs the result.
HONE_NEON_INLINE void advance(Index& offset, Index step) {
  asm volatile("add %0, %0, %1" : "+r"(offset) : "rI"(step));
}

// Loads neighbouring vectors with one instruction, and moves `from` on by `step` bytes.
template <int kBytes, int kCount>
HONE_NEON_INLINE void load_row(uint8x16_t (&row)[4], const char*& from, Index step) {
  register uint8x16_t first asm("v28");
  register uint8x16_t second asm("v29");
  register uint8x16_t third asm("v30");
  register uint8x16_t fourth asm("v31");
#define HONE_LOAD_ROW(last, ...)                                            \
  asm volatile(".if %c[bytes] == 16\n ld1 {v28.16b" last                    \
               ".16b}, [%[at]], %[step]\n"                                  \
               ".else\n ld1 {v28.8b" last ".8b}, [%[at]], %[step]\n .endif" \
               : [at] "+r"(from), __VA_ARGS__                               \
               : [step] "r"(step), [bytes] "i"(kBytes))
  if constexpr (kCount == 2) HONE_LOAD_ROW("-v29", "=w"(first), "=w"(second));
  if constexpr (kCount == 3) HONE_LOAD_ROW("-v30", "=w"(first), "=w"(second), "=w"(third));
  if constexpr (kCount == 4) {
    HONE_LOAD_ROW("-v31", "=w"(first), "=w"(second), "=w"(third), "=w"(fourth));
  }
#undef HONE_LOAD_ROW
  row[0] = first;
  row[1] = second;
  if constexpr (kCount > 2) row[2] = third;
  if constexpr (kCount > 3) row[3] = fourth;
}

// Adds the steps from byte `k` of each row of A. B has a row for each, `stride` bytes apart, which
// start `offset` bytes from `b`. It moves `k`, and one of those two, past them.
template <Multiplication kKind, bool kInOrder, typename Sum, typename Element, int kRows,
          int kVectors>
HONE_NEON_INLINE void add_turn(Sum (&sums)[kRows][kVectors], const Element* const (&a)[kRows],
                               Index& k, const char*& b, Index& offset, Index stride) {
  constexpr int kBytes = bytes_of(kKind);
  constexpr bool kLoadsAhead = kInOrder || kVectors == 1;
  uint8x16_t next{};
  if constexpr (kLoadsAhead) next = load_at<kBytes>(b, offset);
  if constexpr (kVectors == 1) advance(offset, stride);
  uint8x16_t rows[kRows];
  // In order, the later rows of A are loaded among the first multiplications.
  constexpr int kEarly = kInOrder && kKind != Multiplication::pairs ? std::min(kRows, 4) : kRows;
  const auto load_a = [&](int r) __attribute__((always_inline)) {
    rows[r] = load_at(a[r], k);
    if (r + 1 == kRows) advance(k, 16);
  };
  HONE_UNROLL
  for (int r = 0; r < kEarly; ++r) load_a(r);

  const auto add_step = [&]<int kLane>() __attribute__((always_inline)) {
    if constexpr (kKind == Multiplication::pairs) {
      HONE_UNROLL
      for (uint8x16_t& row : rows) arrange_pairs<kLane>(row);
    }
    uint8x16_t columns[4];
    HONE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      if constexpr (kLoadsAhead) {
        columns[v % 4] = next;
        if (v + 1 < kVectors || kLane + 1 < steps_of(kKind)) {
          next = load_at<kBytes>(b + Index{(v + 1) % kVectors} * kBytes, offset);
        }
        if ((v + 2) % kVectors == 0 && (kVectors > 1 || kLane + 1 < steps_of(kKind)))
          advance(offset, stride);
      } else if (v % 4 == 0) {
        constexpr Index kFour = Index{4} * kBytes;
        load_row<kBytes, std::min(kVectors, 4)>(columns, b,
                                                v + 4 < kVectors ? kFour : stride - v / 4 * kFour);
      }
      if constexpr (kKind == Multiplication::pairs) {
        multiply_pairs(sums, v, columns[v % 4], rows);
      } else {
        HONE_UNROLL
        for (int r = 0; r < kRows; ++r) {
          multiply<kKind, kLane>(sums[r][v], columns[v % 4], rows[r]);
          if (kLane == 0 && v == 0 && r + kEarly < kRows) load_a(r + kEarly);
        }
      }
    }
  };
  [&]<int... kLane>(std::integer_sequence<int, kLane...>) __attribute__((always_inline)) {
    (add_step.template operator()<kLane>(), ...);
  }(std::make_integer_sequence<int, steps_of(kKind)>{});
}

// The turns from byte `k` of each row of A up to byte `end`, of which there is at least one. Gives
// the row of B after them. `each_turn` is for prefetching.
template <Multiplication kKind, typename Sum, typename Element, int kRows, int kVectors>
HONE_NEON_INLINE const void* add_turns(Sum (&sums)[kRows][kVectors],
                                       const Element* const (&a)[kRows], Index k, Index end,
                                       const void* first, Index stride, bool in_order,
                                       const auto& each_turn) {
  const auto* b = static_cast<const char*>(first);
  Index offset = 0;
  if (kVectors > 1 && in_order) {
    do {
      add_turn<kKind, true>(sums, a, k, b, offset, stride);
      each_turn();
    } while (k != end);
  } else {
    do {
      add_turn<kKind, false>(sums, a, k, b, offset, stride);
      each_turn();
    } while (k != end);
  }
  return b + offset;
}

}  // namespace hone::internal::cpu::neon
