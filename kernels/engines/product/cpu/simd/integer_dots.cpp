#include "kernels/engines/product/cpu/simd/integer_dots.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"
#include "kernels/engines/product/cpu/simd/amx.hpp"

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
    for (Index i = 0; i < whole; i += kVectorBytes) {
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
HWY_NOINLINE void multiply_integer_tiles(const IntegerProduct& p, Index first, Index end,
                                         Fetching& fetching) {
  constexpr Index kStep = shape_of(kIsa, kDot).step * shape_of(kIsa, kDot).element;
  auto [next, next_step] = fetching;
  for (Index row = first; row < end; row += kRows) {
    WordVector sums[kRows][kVectors];
    const std::uint8_t* a[kRows];
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      a[r] = p.a + p.a_rows[row + r];
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(Words{});
    }
    const std::uint8_t* b = p.b;
    for (const auto [offset, length] : p.segments) {
      Index k = offset;
      do {
        __builtin_prefetch(next, 0, 2);
        next += next_step;
        add_steps<kDot>(sums, a, k, b);
        b += kStep * kVectors * kLanes;
      } while ((k += kStep) != offset + length);
    }
    std::int32_t* const to = p.sums + row * kVectors * kLanes;
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
#if HWY_TARGET == HWY_NEON
        if constexpr (kDot == Dot::i8mm) {
          if (r % 2 == 0) exchange_halves(sums[r][v], sums[r | 1][v]);
        }
#endif
        hn::StoreU(sums[r][v], Words{}, to + (r * kVectors + v) * kLanes);
      }
    }
  }
  fetching.at = next;
}

template <Dot kDot, int kVectors = shape_of(kIsa, kDot).vectors>
void multiply_integers(const IntegerProduct& p) {
  if constexpr (kVectors > 1) {
    if (p.vectors < kVectors) return multiply_integers<kDot, kVectors - 1>(p);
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
  multiply_integer_tiles<kDot, kRows, kVectors>(p, 0, whole, fetching);
  if (whole < pairs) multiply_integer_tiles<kDot, 2, kVectors>(p, whole, pairs, fetching);
  if (pairs < p.rows) multiply_integer_tiles<kDot, kFewest, kVectors>(p, pairs, p.rows, fetching);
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
    const WordVector surplus = load_words(f.weight_sums + i) * hn::Set(Words{}, f.zero_point);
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
    surplus[v] = load_words(f.weight_sums + v * kLanes) * hn::Set(Words{}, f.zero_point);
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

template <int kVectors = 4>
void finish_sums(const Finishing& f, const ByteEpilogue& epilogue) {
  if constexpr (kVectors > 1) {
    if (f.columns <= (kVectors - 1) * kLanes) return finish_sums<kVectors - 1>(f, epilogue);
  }
  if (f.row_sums != nullptr) subtract_row_sums(f);
  if (!is_byte(epilogue.to)) return finish_words(f, epilogue.to);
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

template <Dot kDot, bool kGivesBytes>
void multiply_depthwise(const DepthwiseRun& given, const ByteEpilogue& epilogue) {
  if constexpr (kGivesBytes) {
    if (!is_byte(epilogue.to)) return multiply_depthwise<kDot, false>(given, epilogue);
  }
  constexpr DotShape kShape = shape_of(kIsa, kDot);
  const DepthwiseRun r = given;
  const ByteStore store_bytes(epilogue);
  const Index weight_bytes = std::ssize(r.taps) * kShape.element * kVectorBytes;
  const std::uint8_t* const last = r.constants + r.period * (weight_bytes + 12 * kVectorBytes);
  const std::uint8_t* at = r.constants;
  for (Index i = 0; i < r.count; i += kVectorBytes) {
    WordVector sums[4];
    HONE_UNROLL
    for (int v = 0; v < 4; ++v) sums[v] = load_words(at + weight_bytes + v * kVectorBytes);
    if (HWY_UNLIKELY(r.start_factor != 1)) {
      HONE_UNROLL
      for (WordVector& sum : sums) sum = sum * hn::Set(Words{}, r.start_factor);
    }
    for (const Index* tap = r.taps.data(); tap < r.taps.data() + r.taps.size();
         tap += kShape.group) {
      add_taps<kDot>(sums, r.input + i, tap, at);
      at += kShape.group * kShape.element * kVectorBytes;
    }
    Vector steps[4];
    HONE_UNROLL
    for (int v = 0; v < 4; ++v) {
      const auto* const factors = reinterpret_cast<const float*>(at) + (4 + v) * kLanes;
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
    at += 12 * kVectorBytes;
    if (at == last) at = r.constants;
  }
}

template <Dot kDot>
IntegerKernels kernels_with() {
  return {copy_rows < kDot == Dot::widening >,
          copy_rows<false>,
          multiply_integers<kDot>,
          finish_sums<>,
          multiply_depthwise < kDot == Dot::i8mm ? Dot::dotprod : kDot,
          true > };
}

}  // namespace

IntegerKernels integer_kernels([[maybe_unused]] Dot dot) {
#if HWY_TARGET == HWY_NEON
  if (dot == Dot::dotprod) return kernels_with<Dot::dotprod>();
  if (dot == Dot::i8mm) return kernels_with<Dot::i8mm>();
#elif HWY_TARGET != HWY_SCALAR
  IntegerKernels kernels = kernels_with<Dot::vnni>();
  if (dot == Dot::amx) {
    kernels.multiply = multiply_in_tiles;
    kernels.enter = configure_tiles;
    kernels.leave = release_tiles;
  }
  if (dot != Dot::widening) return kernels;
#endif
  return kernels_with<Dot::widening>();
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

IntegerKernels integer_kernels_for(Isa isa, Dot dot) {
  return HONE_FOR_ISA(isa, integer_kernels)(dot);
}

}  // namespace hone::internal::cpu
#endif
