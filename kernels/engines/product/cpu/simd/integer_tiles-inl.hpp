// The inner loops of integer_dots.cpp, where each instruction set has instructions of its own. They
// are in assembly, so that an extension needs no build of its own and GCC leaves the sums in place.
#if defined(HONE_INTEGER_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_INTEGER_TILES_INL
#undef HONE_INTEGER_TILES_INL
#else
#define HONE_INTEGER_TILES_INL
#endif

#include <cstring>

#include "kernels/engines/pointwise/cpu/simd/bytes-inl.hpp"
#include "kernels/engines/product/cpu/simd/integer_dots.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

// Each lane of `sum` gains the dot product of that lane of the inputs and of the weights.
template <Dot kDot>
HWY_INLINE void add_dot(WordVector& sum, WordVector inputs, WordVector weights) {
#if HWY_TARGET == HWY_SCALAR
  const auto low = [](std::int32_t word) { return static_cast<std::int16_t>(word); };
  const Index both =
      Index{low(inputs.raw)} * low(weights.raw) + Index{inputs.raw >> 16} * (weights.raw >> 16);
  sum.raw = static_cast<std::int32_t>(sum.raw + both);
#elif HWY_TARGET == HWY_NEON
  int32x4_t raw = sum.raw;
  asm(HONE_ARM_EXTENSIONS "sdot %0.4s, %1.16b, %2.16b"
      : "+w"(raw)
      : "w"(inputs.raw), "w"(weights.raw));
  sum = WordVector(raw);
#else
  auto raw = sum.raw;
  if constexpr (kDot == Dot::widening) {
    decltype(raw) products;
    asm("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
        : "+v"(raw), "=&v"(products)
        : "v"(inputs.raw), "v"(weights.raw));
  } else if constexpr (kIsa == Isa::avx2) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(inputs.raw), "x"(weights.raw));
  } else {
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
  }
  sum = WordVector{raw};
#endif
}

#if HWY_TARGET == HWY_NEON

// The halves of two vectors, as a matrix, transposed.
HWY_INLINE void exchange_halves(WordVector& first, WordVector& second) {
  const WordVector lower = hn::ConcatLowerLower(Words{}, second, first);
  second = hn::ConcatUpperUpper(Words{}, second, first);
  first = lower;
}

// smmla takes eight steps of two rows and of two columns. Two rows of sums hold the left and the
// right columns of both, until exchange_halves().
template <int kRows, int kVectors>
HWY_INLINE void add_blocks(WordVector (&sums)[kRows][kVectors],
                           const std::uint8_t* const (&a)[kRows], Index k, const std::uint8_t* b) {
  WordVector pairs[kRows];
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) pairs[r] = load_words(a[r] + k);
  HONE_UNROLL
  for (int r = 0; r < kRows; r += 2) exchange_halves(pairs[r], pairs[r + 1]);
  HONE_UNROLL
  for (int half = 0; half < 2; ++half) {
    WordVector pair[2];
    HONE_UNROLL
    for (int block = 0; block < 2 * kVectors; ++block) {
      if (block % 2 == 0) {
        asm volatile("ldp %q0, %q1, [%2, %3]"
                     : "=w"(pair[0].raw), "=w"(pair[1].raw)
                     : "r"(b), "i"(16 * (half * 2 * kVectors + block)));
      }
      const int32x4_t columns = pair[block % 2].raw;
      HONE_UNROLL
      for (int r = 0; r < kRows / 2; ++r) {
        int32x4_t sum = sums[2 * r + block % 2][block / 2].raw;
        asm volatile(HONE_ARM_EXTENSIONS "smmla %0.4s, %1.16b, %2.16b"
                     : "+w"(sum)
                     : "w"(pairs[2 * r + half].raw), "w"(columns));
        sums[2 * r + block % 2][block / 2] = WordVector(sum);
      }
    }
  }
}

#endif

// Adds DotShape::step steps of depth, from byte `k` of each row. On NEON this is for smmla alone.
template <Dot kDot, int kRows, int kVectors>
HWY_INLINE void add_steps(WordVector (&sums)[kRows][kVectors],
                          const std::uint8_t* const (&a)[kRows], Index k, const std::uint8_t* b) {
#if HWY_TARGET == HWY_NEON
  add_blocks(sums, a, k, b);
#else
  constexpr DotShape kShape = shape_of(kIsa, kDot);
  HONE_UNROLL
  for (int word = 0; word < kShape.step / kShape.group; ++word) {
    WordVector columns[kVectors];
    HONE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const std::uint8_t* const from = b + (word * kVectors + v) * kVectorBytes;
      columns[v] = load_words(from);
    }
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      std::int32_t inputs = 0;
      std::memcpy(&inputs, a[r] + k + 4 * word, sizeof(inputs));
      const WordVector repeated = hn::Set(Words{}, inputs);
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) add_dot<kDot>(sums[r][v], repeated, columns[v]);
    }
  }
#endif
}

// Adds so many taps of a depthwise layer to the spread sums of a vector of bytes. The rest of their
// DotShape::group have weights of zero. NEON's widening multiplications take one tap or two.
template <Dot kDot, int kCount>
HWY_INLINE void add_taps(WordVector (&sums)[4], const std::uint8_t* input, const Index* taps,
                         const std::uint8_t* weights) {
  const auto tap = [&](int i)
                       HWY_ATTR { return load_words(input + taps[std::min(i, kCount - 1)]); };
#if HWY_TARGET == HWY_NEON
  if constexpr (kDot == Dot::widening) {
    WordVector halves[2 * kCount];
    if constexpr (kCount == 2) {
      load_four(weights, halves);
    } else {
      load_sums(weights, halves);
    }
    HONE_UNROLL
    for (int i = 0; i < 2 * kCount; ++i) {
      const WordPair wide = interleave<std::uint8_t>(tap(i / 2), hn::Zero(Words{}));
      const int16x8_t a = vreinterpretq_s16_s32((i % 2 == 0 ? wide.lower : wide.upper).raw);
      const int16x8_t b = vreinterpretq_s16_s32(halves[i].raw);
      WordVector* const own = sums + i % 2 * 2;
      own[0].raw = vmlal_s16(own[0].raw, vget_low_s16(a), vget_low_s16(b));
      own[1].raw = vmlal_high_s16(own[1].raw, a, b);
    }
    return;
  }
#endif
  const WordPair first = interleave<std::uint8_t>(tap(0), tap(1));
  WordPair joined[2] = {interleave<std::uint8_t>(first.lower, hn::Zero(Words{})),
                        interleave<std::uint8_t>(first.upper, hn::Zero(Words{}))};
  if constexpr (kDot != Dot::widening) {
    const WordPair second = interleave<std::uint8_t>(tap(2), tap(3));
    joined[0] = interleave<std::uint16_t>(first.lower, second.lower);
    joined[1] = interleave<std::uint16_t>(first.upper, second.upper);
  }
  WordVector factors[4];
  load_four(weights, factors);
  HONE_UNROLL
  for (int v = 0; v < 4; ++v) {
    add_dot<kDot>(sums[v], v % 2 == 0 ? joined[v / 2].lower : joined[v / 2].upper, factors[v]);
  }
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
