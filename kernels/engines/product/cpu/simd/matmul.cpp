#include "kernels/engines/product/cpu/simd/matmul.hpp"

#include <array>
#include <utility>

#include "kernels/backends/cpu/simd/targets.hpp"

#if defined(__aarch64__)
#include "kernels/engines/product/cpu/simd/neon_turns.hpp"
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// Walks through Product::next.
struct Prefetcher {
  const char* at;
  Index step;  // In bytes, for each step of depth.

  HWY_INLINE void operator()(Index steps) {
    __builtin_prefetch(at, 0, 2);
    at += steps * step;
  }
};

template <int kRows, int kVectors>
HWY_INLINE void add_step(Vector (&sums)[kRows][kVectors], const float* const (&a)[kRows], Index k,
                         const float* b) {
  Vector columns[kVectors];
  HONE_UNROLL
  for (int v = 0; v < kVectors; ++v) columns[v] = load(b + v * kLanes);
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) {
    const Vector element = splat(a[r][k]);
    HONE_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(element, columns[v], sums[r][v]);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void add_segment(Vector (&sums)[kRows][kVectors], const float* const (&a)[kRows],
                            Index k, Index end, const float* b, Index b_stride,
                            [[maybe_unused]] bool in_order, Prefetcher& prefetch) {
#if HWY_TARGET == HWY_NEON
  if (const Index whole = end - (end - k) % 4; HWY_LIKELY(k != whole)) {
    b = static_cast<const float*>(neon::add_turns<neon::Multiplication::f32>(
        sums, a, 4 * k, 4 * whole, b, 4 * b_stride, in_order, [&] { prefetch(4); }));
    k = whole;
  }
#elif HWY_TARGET == HWY_AVX2
  // Its steps are short, so two of them share the loop's own instructions. A short segment
  // would not repay setting that up.
  for (const Index last = end - k < 32 ? k : end - 1; k < last; k += 2, b += 2 * b_stride) {
    prefetch(2);
    add_step(sums, a, k, b);
    add_step(sums, a, k + 1, b + b_stride);
  }
#endif
  for (; k < end; ++k, b += b_stride) {
    if (kIsa == Isa::avx512) prefetch(1);
    add_step(sums, a, k, b);
  }
}

// Masked loads and stores cost no more than whole ones.
constexpr bool kHasMasks = kIsa == Isa::avx512;

HWY_INLINE bool fits_registers(const Epilogue& activation) {
  return activation.kind <= Epilogue::Kind::clip;
}

template <int kRows, int kVectors>
HWY_INLINE void multiply_tile(const Product& p, Index row, bool in_registers, bool in_order,
                              Prefetcher& prefetch) {
  using Start = Product::Start;
  Vector sums[kRows][kVectors];
  const auto start_from = [&](auto value) HWY_ATTR __attribute__((always_inline)) {
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = value(r, v);
    }
  };
  if (p.start == Start::column_bias) {
    start_from([&](int, int v) HWY_ATTR { return load(p.bias + v * kLanes); });
  } else if (p.start == Start::row_bias) {
    start_from([&](int r, int) HWY_ATTR { return splat(p.bias[row + r]); });
  } else {
    start_from([](int, int) HWY_ATTR { return splat(0); });
  }

  const float* a[kRows];
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) a[r] = p.a + p.a_rows[row + r];
  for (const Segment& segment : p.segments) {
    add_segment(sums, a, segment.a, segment.a + segment.length, p.b + segment.b * p.b_stride,
                p.b_stride, in_order, prefetch);
  }

  const bool accumulate = p.start == Start::accumulate;
  if (kHasMasks || in_registers) {
    // Only the last vector can be cut short, but for the widest tile.
    const auto is_whole = [](int v) { return !kHasMasks || v < std::min(kVectors - 1, 4); };
    const auto mask_of = [columns = p.columns](int v) HWY_ATTR {
      return hn::FirstN(Floats{}, std::max<Index>(columns - v * kLanes, 0));
    };
    const auto load_own = [&](const float* c, int r, int v) HWY_ATTR {
      const float* from = c + p.c_rows[row + r] + v * kLanes;
      return is_whole(v) ? load(from) : hn::MaskedLoad(mask_of(v), Floats{}, from);
    };
    if (accumulate) {
      start_from([&](int r, int v) HWY_ATTR { return hn::Add(sums[r][v], load_own(p.c, r, v)); });
    }
    if (fits_registers(p.activation)) {
      const auto add_residual = [&](int r, int v) HWY_ATTR {
        return hn::Add(sums[r][v], load_own(p.activation.residual_of(p.c), r, v));
      };
      if (p.activation.residual == Epilogue::Residual::before) start_from(add_residual);
      if (kIsa == Isa::neon && p.activation.kind == Epilogue::Kind::relu) {
        start_from([&](int r, int v) HWY_ATTR { return at_least(sums[r][v], splat(0)); });
      } else if (p.activation.kind != Epilogue::Kind::none) {
        const Clamp clamp(p.activation.low, p.activation.high);
        start_from([&](int r, int v) HWY_ATTR { return clamp(sums[r][v]); });
      }
      if (p.activation.residual == Epilogue::Residual::after) start_from(add_residual);
    }
    float* const c = p.c;
    const Index* const c_rows = p.c_rows + row;
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      float* const to = c + c_rows[r];
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if (is_whole(v)) {
          store(sums[r][v], to + v * kLanes);
        } else {
          hn::BlendedStore(sums[r][v], mask_of(v), Floats{}, to + v * kLanes);
        }
      }
    }
    return;
  }
  float tile[kRows][kVectors * kLanes];
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) {
    HONE_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sums[r][v], &tile[r][v * kLanes]);
  }
  for (int r = 0; r < kRows; ++r) {
    clamp_row(tile[r], p.c + p.c_rows[row + r], p.columns, p.activation, accumulate);
  }
}

HWY_NOINLINE void fetch_rows(const Product& p, Index first, Index rows) {
  for (Index row = first; row < first + rows; ++row) {
    const float* const c = p.c + p.c_rows[row];
    for (Index i = 0; i < p.columns; i += 16) {
      __builtin_prefetch(c + i, 1);
      if (p.activation.has_residual()) __builtin_prefetch(p.activation.residual_of(c + i));
    }
  }
  asm volatile("");  // Else GCC takes a function of prefetches for one that does nothing.
}

template <int kRows, int kVectors>
HWY_INLINE void fetch_outputs(const Product& p, Index first) {
  if (kIsa != Isa::neon || kVectors > 4 || p.activation.has_residual()) {
    return fetch_rows(p, first, kRows);
  }
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) __builtin_prefetch(p.c + p.c_rows[first + r], 1);
}

// Rows are activated some tiles at a time, while they are still in the first cache.
constexpr Index kMostWaitingRows = 64;

HWY_NOINLINE void activate_tiles(const Product& p, Index first, Index last) {
  float* starts[kMostWaitingRows];
  bool is_one_run = true;
  const Index count = last - first;
  if (count <= 0) return;
  for (Index r = 0; r < count; ++r) {
    starts[r] = p.c + p.c_rows[first + r];
    is_one_run = is_one_run && starts[r] == starts[0] + r * p.columns;
  }
  if (is_one_run) return activate(starts[0], starts[0], count * p.columns, p.activation);
  activate_runs(starts, starts, count, p.columns, p.activation);
}

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const Product& p, Index first, Index last, bool in_order,
                                 Prefetcher& walk) {
#if HWY_TARGET == HWY_NEON
  neon::begin_turns();
#endif
  Prefetcher prefetch = walk;
  const bool in_registers = kHasMasks || p.columns == kVectors * kLanes;
  const bool is_finished = in_registers ? fits_registers(p.activation) : p.activation.is_clamp();
  for (Index row = first, waiting = first; row < last; row += kRows) {
    if (p.is_far) fetch_outputs<kRows, kVectors>(p, row);
    multiply_tile<kRows, kVectors>(p, row, in_registers, in_order, prefetch);
    const Index end = row + kRows;
    if (is_finished || (end < last && (end + kRows - waiting) * kVectors <= kMostWaitingRows))
      continue;
    activate_tiles(p, waiting, end);
    waiting = end;
  }
  walk = prefetch;
}

using Tiles = std::array<void (*)(const Product&, Index, Index, bool, Prefetcher&), 8>;

template <int kVectors>
constexpr Tiles tiles_of_width() {
  return []<int... kRow>(std::integer_sequence<int, kRow...>) {
    return Tiles{&multiply_tiles<kRow + 1, kVectors>...};
  }(std::make_integer_sequence<int, most_tile_rows(kIsa, kVectors)>{});
}

constexpr std::array kTiles{tiles_of_width<1>(), tiles_of_width<2>(), tiles_of_width<3>(),
                            tiles_of_width<4>(), tiles_of_width<8>()};

template <bool kInOrder>
void multiply(const Product& p, Index tile_rows) {
  const Tiles& tiles = kTiles[std::min<Index>((p.columns - 1) / kLanes, 4)];
  const auto rows = static_cast<unsigned>(p.rows);  // Narrow divisions are several times faster.
  const unsigned count = (rows - 1) / static_cast<unsigned>(tile_rows) + 1;
  const unsigned height = rows / count;
  const unsigned in_taller_tiles = rows % count * (height + 1);
  Prefetcher prefetch{reinterpret_cast<const char*>(p.b), 0};
  if (!p.next.empty()) {
    Index depth = 1;
    for (const Segment& segment : p.segments) depth += segment.length;
    constexpr float kMostStep = 4 * kLanes;  // A cache line in each turn of the loop.
    const float step = static_cast<float>(p.next.size_bytes()) / static_cast<float>(depth * count);
    prefetch = {reinterpret_cast<const char*>(p.next.data()),
                static_cast<Index>(std::min(step + 0.5F, kMostStep))};
  }
  if (in_taller_tiles > 0) tiles[height](p, 0, in_taller_tiles, kInOrder, prefetch);
  tiles[height - 1](p, in_taller_tiles, rows, kInOrder, prefetch);
}

}  // namespace

Multiply multiply_on([[maybe_unused]] bool in_order) {
  if constexpr (kIsa == Isa::neon) {
    if (in_order) return multiply<true>;
  }
  return multiply<false>;
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Multiply multiply_for(Core core) { return HONE_FOR_ISA(core.isa, multiply_on)(core.is_in_order); }

}  // namespace hone::internal::cpu
#endif
