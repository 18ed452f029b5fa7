#include "kernels/engines/product/cpu/simd/integer_dots.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"
#include "kernels/engines/product/cpu/simd/amx.hpp"

#if defined(__aarch64__)
#include "kernels/engines/product/cpu/simd/neon_turns.hpp"
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/integer_dots.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/product/cpu/simd/integer_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// It may write up to a vector past the last row.
template <bool kWidens>
void copy_rows(const ByteRows& given) {
  ByteRows r = given;
  if (r.from_pitch == r.count) r.count *= std::exchange(r.rows, 1);
  constexpr Index kElement = kWidens ? 2 : 1;
  constexpr Index kCount = kVectorBytes / kElement;
  const WordVector flip = repeated_byte(r.flip);
  const Index whole = r.count - r.count % kVectorBytes;
  const FirstBytes rest(r.count - whole);
  const auto put = [](WordVector bytes, std::uint8_t* to, Index count) HWY_ATTR {
    if constexpr (!kWidens) return store_words(bytes, to);
#if HWY_TARGET == HWY_SCALAR
    const WordPair wide = interleave<std::uint8_t>(bytes, hn::Zero(Words{}));
#else
    const hn::Repartition<std::int16_t, Words> tag;
    const auto lanes = hn::BitCast(ByteLanes{}, bytes);
    const WordPair wide{
        hn::BitCast(Words{}, hn::PromoteTo(tag, hn::LowerHalf(lanes))),
        hn::BitCast(Words{}, hn::PromoteTo(tag, hn::UpperHalf(hn::Half<ByteLanes>{}, lanes)))};
#endif
    store_words(wide.lower, to);
    if (count > kCount) store_words(wide.upper, to + kVectorBytes);
  };
  for (Index row = 0; row < r.rows; ++row, r.from += r.from_pitch, r.to += r.count * kElement) {
    Index i = 0;
    for (; kIsa == Isa::neon && !kWidens && i + 4 * kVectorBytes <= whole; i += 4 * kVectorBytes) {
      WordVector four[4];
      load_four(r.from + i, four);
      HONE_UNROLL
      for (int v = 0; v < 4; ++v) store_words(hn::Xor(four[v], flip), r.to + i + v * kVectorBytes);
    }
    for (; i < whole; i += kVectorBytes) {
      put(hn::Xor(load_words(r.from + i), flip), r.to + i * kElement, kVectorBytes);
    }
    if (whole == r.count) continue;
    put(hn::Xor(rest.load(r.from + whole), flip), r.to + whole * kElement, r.count - whole);
  }
}

// Walks through IntegerProduct::next.
struct Fetching {
  const std::uint8_t* at;
  Index step;
};

template <Dot kDot, int kRows, int kVectors>
HWY_INLINE void add_segment(WordVector (&sums)[kRows][kVectors],
                            const std::uint8_t* const (&a)[kRows], ByteSegment segment,
                            const std::uint8_t*& b, [[maybe_unused]] bool in_order,
                            Fetching& fetching) {
  constexpr Index kStep = shape_of(kIsa, kDot).step * shape_of(kIsa, kDot).element;
  const auto fetch = [&]() HWY_ATTR {
    __builtin_prefetch(fetching.at, 0, 2);
    fetching.at += fetching.step;
  };
  Index k = segment.offset;
#if HWY_TARGET == HWY_NEON
  if constexpr (kDot != Dot::i8mm) {
    using enum neon::Multiplication;
    constexpr auto kKind = kDot == Dot::widening ? smlal : (kDot == Dot::pairs ? pairs : sdot);
    b = static_cast<const std::uint8_t*>(neon::add_turns<kKind>(
        sums, a, k, k + segment.length, b, Index{kVectors} * bytes_of(kKind), in_order, fetch));
  } else
#endif
  {
    do {
      fetch();
      add_steps<kDot>(sums, a, k, b);
      b += kStep * kVectors * kLanes;
    } while ((k += kStep) != segment.offset + segment.length);
  }
}

// smmla has two rows' sums in each vector, so this is done before it and after it.
template <Dot kDot, int kRows, int kVectors>
HWY_INLINE void exchange_rows([[maybe_unused]] WordVector (&sums)[kRows][kVectors]) {
#if HWY_TARGET == HWY_NEON
  if constexpr (kDot == Dot::i8mm) {
    HONE_UNROLL
    for (int i = 0; i < kRows / 2 * kVectors; ++i) {
      exchange_halves(sums[i / kVectors * 2][i % kVectors],
                      sums[i / kVectors * 2 + 1][i % kVectors]);
    }
  }
#endif
}

template <Dot kDot, int kRows, int kVectors>
HWY_NOINLINE void multiply_integer_tiles(const IntegerProduct& given, Index first, Index end,
                                         bool in_order, Fetching& walk) {
  static constexpr std::int32_t kZeros[kVectors * kLanes] = {};
  const IntegerProduct p = given;  // No store can then be thought to change it.
  const std::int32_t* const starts = p.starts != nullptr ? p.starts : kZeros;
  Fetching fetching = walk;
#if HWY_TARGET == HWY_NEON
  neon::begin_turns();
#endif
  for (Index row = first; row < end; row += kRows) {
    WordVector sums[kRows][kVectors];
    const std::uint8_t* a[kRows];
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      a[r] = p.a + p.a_rows[row + r];
      HONE_UNROLL
      for (WordVector& sum : sums[r]) sum = hn::Zero(Words{});
      if (shape_of(kIsa, kDot).takes_starts) load_sums(starts, sums[r]);
    }
    exchange_rows<kDot>(sums);
    const std::uint8_t* b = p.b;
    for (const ByteSegment segment : p.segments) {
      add_segment<kDot>(sums, a, segment, b, in_order, fetching);
    }
    exchange_rows<kDot>(sums);
    std::int32_t* const to = p.sums + row * kVectors * kLanes;
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        hn::StoreU(sums[r][v], Words{}, to + (r * kVectors + v) * kLanes);
      }
    }
  }
  walk = fetching;
}

template <Dot kDot, bool kInOrder, int kVectors = shape_of(kIsa, kDot).vectors>
void multiply_integers(const IntegerProduct& p) {
  if constexpr (kVectors > 1) {
    if (p.vectors < kVectors) return multiply_integers<kDot, kInOrder, kVectors - 1>(p);
  }
  constexpr DotShape kShape = shape_of(kIsa, kDot);
  constexpr int kRows = kVectors == 1 ? 8 : kShape.rows;  // Enough sums to hide their latency.
  constexpr int kFewest = kDot == Dot::i8mm ? 2 : 1;
  Fetching fetching{p.b, 0};
  if (!p.next.empty()) {
    const Index turns =
        (p.rows / kRows + p.rows % kRows) * p.depth / (kShape.step * kShape.element);
    fetching = {p.next.data(), std::min<Index>(std::ssize(p.next) / (turns + 1), 64)};
  }
  const Index whole = p.rows - p.rows % kRows;
  const Index pairs = p.rows - (p.rows - whole) % 2;
  multiply_integer_tiles<kDot, kRows, kVectors>(p, 0, whole, kInOrder, fetching);
  if (whole < pairs) multiply_integer_tiles<kDot, 2, kVectors>(p, whole, pairs, kInOrder, fetching);
  if (pairs < p.rows)
    multiply_integer_tiles<kDot, kFewest, kVectors>(p, pairs, p.rows, kInOrder, fetching);
}

HWY_INLINE WordVector surplus_of(const Finishing& f, Index column) {
  if (f.weight_sums == nullptr) return hn::Zero(Words{});
  return load_words(f.weight_sums + column) * hn::Set(Words{}, f.zero_point);
}

void subtract_row_sums(const Finishing& f) {
  const Index pitch = round_up(f.columns, kLanes);
  for (Index row = 0; row < f.rows; ++row) {
    const WordVector row_sum = hn::Set(Words{}, f.row_sums[row * kLanes]);
    for (Index i = 0; i < pitch; i += kLanes) {
      std::int32_t* const sums = f.sums + row * pitch + i;
      store_words(load_words(sums) - row_sum * load_words(f.weight_zero_points + i), sums);
    }
  }
}

// To f32 or i32.
void finish_words(const Finishing& f, DataType to) {
  const Index pitch = round_up(f.columns, kLanes);
  for (Index i = 0; i < pitch; i += kLanes) {
    const WordVector surplus = surplus_of(f, i);
    for (Index row = 0; row < f.rows; ++row) {
      const WordVector whole = load_words(f.sums + row * pitch + i) - surplus;
      const Vector bits = to == DataType::i32
                              ? hn::BitCast(Floats{}, whole)
                              : hn::MulAdd(hn::ConvertTo(Floats{}, whole), load(f.factors + i),
                                           load(f.offsets + i));
      store_first(bits, reinterpret_cast<float*>(f.output + row * f.output_step) + i,
                  f.columns - i);
    }
  }
}

// A vector of bytes holds kRows rows, which then follow each other in the output.
template <int kVectors, int kRows>
HWY_NOINLINE void finish_bytes(const Finishing& f, const ByteEpilogue& epilogue, Index first,
                               Index end) {
  WordVector surplus[kVectors];
  Vector factors[kVectors];
  Vector offsets[kVectors];
  HONE_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    surplus[v] = surplus_of(f, v * kLanes);
    factors[v] = load(f.factors + v * kLanes);
    offsets[v] = load(f.offsets + v * kLanes);
  }
  const ByteStore store_bytes(epilogue);
  const FirstBytes part(kRows * f.columns);
  const Finishing own = f;
  for (Index row = first; row < end; row += kRows) {
    Vector steps[4];
    HONE_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int v = i % kVectors;
      const std::int32_t* const from =
          own.sums + (row * kVectors + i % (kRows * kVectors)) * kLanes;
      steps[i] = hn::MulAdd(hn::ConvertTo(Floats{}, load_words(from) - surplus[v]), factors[v],
                            offsets[v]);
    }
    store_bytes(in_plain_order(store_bytes.round(steps)), part,
                own.residual + row * own.residual_step, own.output + row * own.output_step);
  }
}

// The usual case with no test in its loop: a whole vector of bytes, which are only rounded.
HWY_MAYBE_UNUSED HWY_NOINLINE void finish_plainly(const Finishing& given,
                                                  const ByteEpilogue& epilogue) {
  Finishing f = given;
  const ByteStore store_bytes(epilogue);
  Vector factors[4];
  load_four(f.factors, factors);
  for (const std::int32_t* const end = f.sums + f.rows * kVectorBytes; f.sums != end;
       f.sums += kVectorBytes, f.output += f.output_step) {
    WordVector sums[4];
    Vector steps[4];
    load_four(f.sums, sums);
    load_sums(f.offsets, steps);
    HONE_UNROLL
    for (int v = 0; v < 4; ++v) {
      steps[v] = hn::MulAdd(hn::ConvertTo(Floats{}, sums[v]), factors[v], steps[v]);
    }
    store_bytes.plainly(store_bytes.round(steps), f.output);
  }
}

template <int kVectors = 4>
void finish_sums(const Finishing& f, const ByteEpilogue& epilogue) {
  if constexpr (kVectors > 1) {
    if (f.columns <= (kVectors - 1) * kLanes) return finish_sums<kVectors - 1>(f, epilogue);
  }
  if (f.row_sums != nullptr) subtract_row_sums(f);
  if (!is_byte(epilogue.to)) return finish_words(f, epilogue.to);
  if (kIsa == Isa::neon && f.columns == kVectorBytes && f.weight_sums == nullptr &&
      epilogue.is_plain()) {
    return finish_plainly(f, epilogue);
  }
  constexpr int kRows = 4 / kVectors;
  const bool is_one_run = f.columns == kVectors * kLanes && f.output_step == f.columns &&
                          (!epilogue.sum || f.residual_step == f.columns);
  const Index joined = is_one_run ? f.rows - f.rows % kRows : 0;
  if (joined > 0) finish_bytes<kVectors, kRows>(f, epilogue, 0, joined);
  if (joined < f.rows) finish_bytes<kVectors, 1>(f, epilogue, joined, f.rows);
}

HWY_NOINLINE void store_spread(const Vector (&words)[4], Index count, std::uint8_t* to) {
  float lanes[kVectorBytes];
  for (int v = 0; v < 4; ++v) store(words[v], lanes + v * kLanes);
  for (Index i = 0; i < count; ++i) std::memcpy(to + 4 * i, &lanes[spread_place(kIsa, i)], 4);
}

// The whole vectors of a run of nine taps with a plain epilogue, whose loop has its offsets in
// registers. It leaves `r` as the rest of the run, and gives the constants for that.
template <Dot kDot>
HWY_NOINLINE const std::uint8_t* multiply_nine_taps(DepthwiseRun& r, const ByteEpilogue& epilogue) {
  constexpr DotShape kShape = shape_of(kIsa, kDot);
  constexpr Index kGroupBytes = kShape.group * kShape.element * kVectorBytes;
  constexpr int kTaps = 4 / kShape.element;  // Their weights are four vectors.
  constexpr Index kWeightBytes = divide_up(9, kShape.group) * kGroupBytes;
  const ByteStore store_bytes(epilogue);
  Index taps[9];
  HONE_UNROLL
  for (int tap = 0; tap < 9; ++tap) taps[tap] = r.taps[tap];
  const std::uint8_t* const first = r.constants;
  const std::uint8_t* const last = first + r.period * (kWeightBytes + 12 * kVectorBytes);
  const std::uint8_t* at = first;
  const std::uint8_t* input = r.input;
  std::uint8_t* output = r.output;
  const auto next = [&](Index bytes) HWY_ATTR {
    asm("" : "+r"(at));  // So each load moves it on, at no cost.
    return std::exchange(at, at + bytes);
  };
  for (const std::uint8_t* const end = input + (r.count & -kVectorBytes); input != end;
       input += kVectorBytes, output += kVectorBytes) {
    WordVector sums[4];
    load_sums(next(4 * kVectorBytes), sums);
    HONE_UNROLL
    for (int tap = 0; tap < 8; tap += kTaps) {
      add_taps<kDot, kTaps>(sums, input, taps + tap, next(4 * kVectorBytes));
    }
    add_taps<kDot, 1>(sums, input, taps + 8, next(kGroupBytes));
    Vector factors[4];
    Vector steps[4];
    load_four(next(4 * kVectorBytes), factors);
    load_sums(next(4 * kVectorBytes), steps);
    HONE_UNROLL
    for (int v = 0; v < 4; ++v) {
      steps[v] = hn::MulAdd(hn::ConvertTo(Floats{}, sums[v]), factors[v], steps[v]);
    }
    store_bytes.plainly(store_bytes.round(steps), output);
    if (at == last) at = first;
  }
  r.count -= input - r.input;
  r.input = input;
  r.output = output;
  return at;
}

template <Dot kDot, bool kGivesBytes>
void multiply_depthwise(const DepthwiseRun& given, const ByteEpilogue& epilogue) {
  if constexpr (kGivesBytes) {
    if (!is_byte(epilogue.to)) return multiply_depthwise<kDot, false>(given, epilogue);
  }
  constexpr DotShape kShape = shape_of(kIsa, kDot);
  DepthwiseRun rest = given;
  const std::uint8_t* at = given.constants;
  if constexpr (kIsa == Isa::neon && kGivesBytes) {
    if (given.own_taps == 9 && given.start_factor == 1 && epilogue.is_plain()) {
      at = multiply_nine_taps<kDot>(rest, epilogue);
    }
  }
  const DepthwiseRun r = rest;
  const ByteStore store_bytes(epilogue);
  const Index weight_bytes = std::ssize(r.taps) * kShape.element * kVectorBytes;
  const std::uint8_t* const last = r.constants + r.period * (weight_bytes + 12 * kVectorBytes);
  for (Index i = 0; i < r.count; i += kVectorBytes) {
    WordVector sums[4];
    load_sums(at, sums);
    at += 4 * kVectorBytes;
    if (HWY_UNLIKELY(r.start_factor != 1)) {
      HONE_UNROLL
      for (WordVector& sum : sums) sum = sum * hn::Set(Words{}, r.start_factor);
    }
    for (const Index* tap = r.taps.data(); tap < r.taps.data() + r.taps.size();
         tap += kShape.group) {
      add_taps<kDot, kShape.group>(sums, r.input + i, tap, at);
      at += kShape.group * kShape.element * kVectorBytes;
    }
    Vector steps[4];
    HONE_UNROLL
    for (int v = 0; v < 4; ++v) {
      const auto* const factors = reinterpret_cast<const float*>(at) + v * kLanes;
      steps[v] = !kGivesBytes && epilogue.to == DataType::i32
                     ? hn::BitCast(Floats{}, sums[v])
                     : hn::MulAdd(hn::ConvertTo(Floats{}, sums[v]), load(factors),
                                  load(factors + 4 * kLanes));
    }
    if constexpr (kGivesBytes) {
      store_bytes(store_bytes.round(steps), FirstBytes(r.count - i), r.residual + i, r.output + i);
    } else {
      store_spread(steps, std::min(r.count - i, kVectorBytes), r.output + 4 * i);
    }
    at += 8 * kVectorBytes;
    if (at == last) at = r.constants;
  }
}

template <Dot kDot>
IntegerKernels kernels_with(bool in_order) {
  constexpr bool kWidens = kDot == Dot::widening;
  constexpr bool kHasInOrder = kIsa == Isa::neon;
  IntegerKernels kernels{copy_rows<kWidens>, copy_rows<false>, multiply_integers<kDot, false>,
                         finish_sums<>, nullptr};
  if (in_order) kernels.multiply = multiply_integers<kDot, kHasInOrder>;
  if constexpr (kDot <= Dot::dotprod) kernels.depthwise = multiply_depthwise<kDot, true>;
  return kernels;
}

}  // namespace

IntegerKernels integer_kernels([[maybe_unused]] Dot dot, bool in_order) {
#if HWY_TARGET == HWY_NEON
  if (dot == Dot::dotprod) return kernels_with<Dot::dotprod>(in_order);
  if (dot == Dot::i8mm) return kernels_with<Dot::i8mm>(in_order);
  if (dot == Dot::pairs) return kernels_with<Dot::pairs>(in_order);
#elif HWY_TARGET != HWY_SCALAR
  IntegerKernels kernels = kernels_with<Dot::vnni>(in_order);
  if (dot == Dot::amx) {
    kernels.multiply = multiply_in_tiles;
    kernels.enter = configure_tiles;
    kernels.leave = release_tiles;
  }
  if (dot != Dot::widening) return kernels;
#endif
  return kernels_with<Dot::widening>(in_order);
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

IntegerKernels integer_kernels_for(Core core, Dot dot) {
  return HONE_FOR_ISA(core.isa, integer_kernels)(dot, core.is_in_order);
}

}  // namespace hone::internal::cpu
#endif
