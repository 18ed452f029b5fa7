#include "kernels/engines/copy/cpu/simd/moves.hpp"

#include <cstring>

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/copy/cpu/simd/moves.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "kernels/engines/copy/cpu/simd/box_loops-inl.hpp"
#include "kernels/engines/copy/cpu/simd/permutes-inl.hpp"
#include "kernels/engines/copy/cpu/simd/runs-inl.hpp"
#include "kernels/engines/copy/cpu/simd/shuffles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// With the widest moves that fit in a run. Past a few cache lines, the C library's copy is as good.
template <typename T, Index kBytes = kWidest>
void copy_runs(const Box& box, const T* from, T* to) {
  constexpr Index kStep = kBytes / sizeof(T);
  const Index length = box.columns.size;
  if constexpr (kStep > 1) {
    if (length < kStep) return copy_runs<T, kBytes / 2>(box, from, to);
  }
  if (kBytes == kWidest && length * sizeof(T) > kLongestShortRun) {
    return for_each_row(box, from, to, [=](const T* source, T* target) HWY_ATTR {
      std::memcpy(target, source, length * sizeof(T));
    });
  }
  const auto run = [=](const T* source, T* target) HWY_ATTR {
    if constexpr (kBytes == kWidest) {
      copy_wide_run(source, target, length * sizeof(T));
    } else {
      copy_bytes<kBytes>(source, target);
      copy_bytes<kBytes>(source + length - kStep, target + length - kStep);
    }
  };
  if (box.rows.size != 2) return for_each_row(box, from, to, run);
  // Blocks of two are the commonest, and a loop of two costs more than a short run.
  for_each_layer(box, from, to, [=, rows = box.rows](const T* source, T* target) HWY_ATTR {
    run(source, target);
    run(source + rows.source_stride, target + rows.target_stride);
  });
}

// Each run is one element, over and over.
template <typename T>
void repeat_runs(const Box& box, const T* from, T* to) {
  constexpr Index kStep = hn::MaxLanes(hn::ScalableTag<T>{});
  const Index length = box.columns.size;
  for_each_row(box, from, to, [=](const T* source, T* target) HWY_ATTR {
    const T value = *source;
    if (length < kStep) {
      for (Index i = 0; i < length; ++i) target[i] = value;
      return;
    }
    const hn::ScalableTag<T> d;
    cover<kStep>(length, [=](Index at) HWY_ATTR { hn::StoreU(hn::Set(d, value), d, target + at); });
  });
}

template <typename T>
void copy_elements(const Box& box, const T* from, T* to) {
  const auto [columns, rows, layers] = box;
  constexpr Index kMostOffsets = 64;
  const Index count = columns.size * rows.size;
  const bool dense = columns.target_stride == 1 && rows.target_stride == columns.size;
  if (!dense || count > kMostOffsets || layers.size < 4) {
    return for_each_row(box, from, to, [along = columns](const T* source, T* target) HWY_ATTR {
      for (Index i = 0; i < along.size; ++i) {
        target[i * along.target_stride] = source[i * along.source_stride];
      }
    });
  }
  // Loops of two or three would cost more than their bodies, so a layer goes by a table.
  Index offsets[kMostOffsets];
  for (Index i = 0; i < count; ++i) {
    offsets[i] = i / columns.size * rows.source_stride + i % columns.size * columns.source_stride;
  }
#if HWY_TARGET != HWY_SCALAR
  const Index span = offsets[count - 1] + 1;
  const bool rises = columns.source_stride >= 0 && rows.source_stride >= 0;
  if (rises && layers.size >= 16 && shuffle_layers(Usual<T>{}, box, offsets, span, from, to))
    return;
#endif
  cover<4>(layers.size, [&offsets, from, to, count, along = layers](Index layer) HWY_ATTR {
    const T* source = from + layer * along.source_stride;
    T* target = to + layer * along.target_stride;
    for (Index i = 0; i < count; ++i) {
      const T* element = source + offsets[i];
      HONE_UNROLL
      for (int j = 0; j < 4; ++j) {
        target[j * along.target_stride + i] = element[j * along.source_stride];
      }
    }
  });
}

template <typename T>
void copy_as(const Box& box, const void* source, void* target) {
  const T* from = static_cast<const T*>(source);
  T* to = static_cast<T*>(target);
  if (box.columns.target_stride == 1) {
#if HWY_TARGET == HWY_AVX3
    if constexpr (sizeof(T) == 4) {
      if (permutes::copy(box, from, to)) return;
    }
#endif
    if (box.columns.source_stride == 1) return copy_runs(box, from, to);
    const bool interleaves = box.rows.source_stride == 1 && box.columns.size <= 4;
    if (box.columns.source_stride == 0 && !interleaves) return repeat_runs(box, from, to);
#if HWY_TARGET != HWY_SCALAR
    if (sizeof(T) == 4 && shuffle(Usual<T>{}, box, from, to)) return;
    if (shuffle(Narrow<T>{}, box, from, to)) return;
#endif
  }
  copy_elements(box, from, to);
}

template <typename T>
void collect_as(const void* source, const Index* offsets, Index columns, Index rows, void* target,
                Index stride) {
  const auto source_of = [=](Index column)
                             HWY_ATTR { return static_cast<const T*>(source) + offsets[column]; };
  T* to = static_cast<T*>(target);
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(T) == 4) {
    if (permutes::fills_tiles(columns, rows)) {
      return permutes::transpose<permutes::Columns::listed>(
          {static_cast<const T*>(source), offsets, 0, to, stride, columns, rows});
    }
  }
#endif
#if HWY_TARGET != HWY_SCALAR
  if (columns >= Index{hn::MaxLanes(Wide<T>{})} && rows * sizeof(T) >= 16) {
    return transpose(Wide<T>{}, source_of, columns, rows, to, stride);
  }
#endif
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      to[row * stride + column] = source_of(column)[row];
    }
  }
}

void widen_run(const std::uint16_t* from, float* to, Index count) {
#if HWY_TARGET != HWY_SCALAR
  if (count >= kLanes) {
    return cover<kLanes>(count, [=](Index at) HWY_ATTR {
      const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Floats>{}, from + at);
      const auto halves = hn::BitCast(hn::Rebind<hwy::float16_t, Floats>{}, bits);
      store(hn::PromoteTo(Floats{}, halves), to + at);
    });
  }
#endif
  for (Index i = 0; i < count; ++i) to[i] = from_half(from[i]);
}

void narrow_run(const float* from, std::uint16_t* to, Index count) {
#if HWY_TARGET != HWY_SCALAR
  if (count >= kLanes) {
    return cover<kLanes>(count, [=](Index at) HWY_ATTR {
      const hn::Rebind<std::uint16_t, Floats> bits;
      const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>{}, load(from + at));
      hn::StoreU(hn::BitCast(bits, halves), bits, to + at);
    });
  }
#endif
  for (Index i = 0; i < count; ++i) to[i] = to_half(from[i]);
}

// Where the f16 side is not contiguous, its elements pass through a dense tile.
constexpr Index kTileSide = 64;

template <typename From, typename To, typename Move>
void for_each_tile(const Box& box, const From* from, To* to, Move move) {
  const auto [columns, rows, layers] = box;
  for (Index layer = 0; layer < layers.size; ++layer) {
    for (Index row = 0; row < rows.size; row += kTileSide) {
      for (Index column = 0; column < columns.size; column += kTileSide) {
        move(from + layer * layers.source_stride + row * rows.source_stride +
                 column * columns.source_stride,
             to + layer * layers.target_stride + row * rows.target_stride +
                 column * columns.target_stride,
             std::min(kTileSide, rows.size - row), std::min(kTileSide, columns.size - column));
      }
    }
  }
}

void widen(const Box& box, const void* source, float* target) {
  const auto* halves = static_cast<const std::uint16_t*>(source);
  if (box.columns.source_stride == 1) {
    return for_each_row(box, halves, target, [&](const std::uint16_t* from, float* to) HWY_ATTR {
      widen_run(from, to, box.columns.size);
    });
  }
  for_each_tile(box, halves, target,
                [&](const std::uint16_t* from, float* to, Index rows, Index columns) HWY_ATTR {
                  std::uint16_t tile[kTileSide * kTileSide];
                  copy_as<std::uint16_t>({{columns, box.columns.source_stride, 1},
                                          {rows, box.rows.source_stride, columns}},
                                         from, tile);
                  for (Index row = 0; row < rows; ++row) {
                    widen_run(tile + row * columns, to + row * box.rows.target_stride, columns);
                  }
                });
}

void narrow(const Box& box, const float* source, void* target) {
  auto* halves = static_cast<std::uint16_t*>(target);
  if (box.columns.source_stride == 1 && box.columns.target_stride == 1) {
    return for_each_row(box, source, halves, [&](const float* from, std::uint16_t* to) HWY_ATTR {
      narrow_run(from, to, box.columns.size);
    });
  }
  for_each_tile(box, source, halves,
                [&](const float* from, std::uint16_t* to, Index rows, Index columns) HWY_ATTR {
                  float tile[kTileSide * kTileSide];
                  copy_as<std::uint32_t>({{columns, box.columns.source_stride, 1},
                                          {rows, box.rows.source_stride, columns}},
                                         from, tile);
                  for (Index row = 0; row < rows; ++row) {
                    narrow_run(tile + row * columns, to + row * box.rows.target_stride, columns);
                  }
                });
}

void copy(Index size, const Box& box, const void* source, void* target) {
  (size == 4 ? copy_as<std::uint32_t>
             : (size == 2 ? copy_as<std::uint16_t> : copy_as<std::uint8_t>))(box, source, target);
}

void zero(Index size, const Box& box, void* target) {
  constexpr std::uint32_t kZero = 0;
  Box fill = box;
  fill.columns.source_stride = fill.rows.source_stride = fill.layers.source_stride = 0;
  copy(size, fill, &kZero, target);
}

void collect(Index size, const void* source, const Index* offsets, Index columns, Index rows,
             void* target, Index stride) {
  (size == 4 ? collect_as<std::uint32_t>
             : (size == 2 ? collect_as<std::uint16_t> : collect_as<std::uint8_t>))(
      source, offsets, columns, rows, target, stride);
}

// Only whole cache lines are streamed: a part of one would cost a read of memory.
void stream(const void* source, void* target, Index bytes) {
  constexpr Index kLine = 64;
  const auto* from = static_cast<const char*>(source);
  auto* to = static_cast<char*>(target);
  Index at = std::min<Index>(-reinterpret_cast<std::uintptr_t>(to) % kLine, bytes);
  if (at > 0) std::memcpy(to, from, at);
  for (; at + kLine <= bytes; at += kLine) {
    const hn::ScalableTag<std::uint8_t> d;
    constexpr Index kStep = hn::MaxLanes(decltype(d){});
    HONE_UNROLL
    for (Index i = 0; i < kLine; i += kStep) {
      hn::Stream(hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + at + i)), d,
                 reinterpret_cast<std::uint8_t*>(to + at + i));
    }
  }
  if (at < bytes) std::memcpy(to + at, from + at, bytes - at);
}

bool stream_regrouped([[maybe_unused]] Index size, [[maybe_unused]] const Box& box,
                      [[maybe_unused]] const void* source, [[maybe_unused]] void* target) {
#if HWY_TARGET == HWY_AVX3
  const Index steps =
      box.layers.target_stride | (box.columns.size > 4 ? box.rows.target_stride : 0);
  return size == 4 && (reinterpret_cast<std::uintptr_t>(target) | steps * size) % 64 == 0 &&
         permutes::regroup(box, static_cast<const std::uint32_t*>(source),
                           static_cast<std::uint32_t*>(target), true);
#else
  return false;
#endif
}

void fence() { hwy::FlushStream(); }

}  // namespace

Moves moves() {
  Moves all{copy, zero, widen, narrow, stream, stream_regrouped, fence, collect};
#if HWY_TARGET == HWY_AVX3
  all.collect_masked = permutes::collect_masked;
#endif
  return all;
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Moves moves_for(Isa isa) { return HONE_FOR_ISA(isa, moves)(); }

}  // namespace hone::internal::cpu
#endif
