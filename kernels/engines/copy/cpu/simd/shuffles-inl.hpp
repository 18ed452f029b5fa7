// Moves that reorder elements within vectors of up to 32 bytes: interleaves and transposes.
#if defined(HONE_SHUFFLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_SHUFFLES_INL
#undef HONE_SHUFFLES_INL
#else
#define HONE_SHUFFLES_INL
#endif

#include <numeric>

#include "kernels/engines/copy/cpu/simd/box_loops-inl.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// Wider shuffles cross more lanes, and gain nothing on loops that memory bounds.
template <typename T>
using Wide = hn::CappedTag<T, 32 / sizeof(T)>;
template <typename T>
using Narrow = hn::Full128<T>;
template <typename T>
using Usual = std::conditional_t<sizeof(T) == 4, Wide<T>, Narrow<T>>;

// Deals two vectors of elements out to two. Loading by halves spares the shuffles that would cross
// them, which are slow on AMD cores.
template <typename D, typename T>
HWY_INLINE void load_alternate(D d, const T* from, hn::Vec<D>& even, hn::Vec<D>& odd) {
  if constexpr (hn::MaxLanes(D{}) == 8 && sizeof(T) == 4) {
    const auto quarter = [=](int i) HWY_ATTR { return hn::LoadU(hn::Half<D>{}, from + 4 * i); };
    const auto first = hn::Combine(d, quarter(2), quarter(0));
    const auto second = hn::Combine(d, quarter(3), quarter(1));
    const auto low = hn::InterleaveLower(d, first, second);
    const auto high = hn::InterleaveUpper(d, first, second);
    even = hn::InterleaveLower(d, low, high);
    odd = hn::InterleaveUpper(d, low, high);
  } else {
    hn::LoadInterleaved2(d, const_cast<T*>(from), even, odd);
  }
}

template <int kWays, typename D, typename T>
void interleave(D d, const Box& box, const T* from, T* to) {
  const Index stride = box.columns.source_stride;
  const Index length = box.rows.size;
  for_each_layer(box, from, to, [=](const T* source, T* target) HWY_ATTR {
    cover<hn::MaxLanes(D{})>(length, [=](Index at) HWY_ATTR {
      const auto way = [=](int i) HWY_ATTR { return hn::LoadU(d, source + i * stride + at); };
      T* const place = target + at * kWays;
      if constexpr (kWays == 2) hn::StoreInterleaved2(way(0), way(1), d, place);
      if constexpr (kWays == 3) hn::StoreInterleaved3(way(0), way(1), way(2), d, place);
      if constexpr (kWays == 4) hn::StoreInterleaved4(way(0), way(1), way(2), way(3), d, place);
    });
  });
}

template <int kWays, typename D, typename T>
void deinterleave(D d, const Box& box, const T* from, T* to) {
  const Index stride = box.rows.target_stride;
  const Index length = box.columns.size;
  for_each_layer(box, from, to, [=](const T* source, T* target) HWY_ATTR {
    cover<hn::MaxLanes(D{})>(length, [=](Index at) HWY_ATTR {
      hn::Vec<D> way[kWays];
      T* const place = const_cast<T*>(source) + at * kWays;  // Highway's NEON loads lack a const.
      if constexpr (kWays == 2) load_alternate(d, place, way[0], way[1]);
      if constexpr (kWays == 3) hn::LoadInterleaved3(d, place, way[0], way[1], way[2]);
      if constexpr (kWays == 4) hn::LoadInterleaved4(d, place, way[0], way[1], way[2], way[3]);
      HONE_UNROLL
      for (int i = 0; i < kWays; ++i) hn::StoreU(way[i], d, target + i * stride + at);
    });
  });
}

// Every second element of each row. The last load starts one early, so as to end in the row.
template <typename D, typename T>
void copy_alternate(D d, const Box& box, const T* from, T* to) {
  constexpr Index kStep = hn::MaxLanes(D{});
  const Index last = box.columns.size - kStep;
  for_each_row(box, from, to, [=](const T* source, T* target) HWY_ATTR {
    hn::Vec<D> even;
    hn::Vec<D> odd;
    for (Index at = 0; at < last; at += kStep) {
      load_alternate(d, source + 2 * at, even, odd);
      hn::StoreU(even, d, target + at);
    }
    load_alternate(d, source + 2 * last - 1, even, odd);
    hn::StoreU(odd, d, target + last);
  });
}

// Tiles are 16 bytes of source by one vector of target. Each half of a vector is transposed on its
// own by rounds of interleaving, so no shuffle crosses halves. Tiles go along the source, which
// keeps few of its rows in use at once: their stride is often a power of two.
template <typename D, typename T, typename Source>
HWY_NOINLINE void transpose_band(D d, Source source_of, Index columns, Index rows, T* to,
                                 Index stride) {
  constexpr Index kRows = 16 / sizeof(T);
  constexpr Index kColumns = hn::MaxLanes(D{});
  for (Index next = 0; next < columns; next += kColumns) {
    const Index column = std::min(next, columns - kColumns);
    const T* sources[kColumns];
    HONE_UNROLL
    for (Index i = 0; i < kColumns; ++i) sources[i] = source_of(column + i);
    cover<kRows>(rows, [&](Index row) HWY_ATTR __attribute__((always_inline)) {
      hn::Vec<D> tile[kRows];
      HONE_UNROLL
      for (Index i = 0; i < kRows; ++i) {
        const auto low = hn::LoadU(Narrow<T>{}, sources[i] + row);
        if constexpr (kColumns == kRows) {
          tile[i] = low;
        } else {
          tile[i] = hn::Combine(d, hn::LoadU(Narrow<T>{}, sources[kRows + i] + row), low);
        }
      }
      HONE_UNROLL
      for (Index round = 1; round < kRows; round *= 2) {
        hn::Vec<D> mixed[kRows];
        HONE_UNROLL
        for (Index i = 0; i < kRows / 2; ++i) {
          mixed[2 * i] = hn::InterleaveLower(d, tile[i], tile[i + kRows / 2]);
          mixed[2 * i + 1] = hn::InterleaveUpper(d, tile[i], tile[i + kRows / 2]);
        }
        HONE_UNROLL
        for (Index i = 0; i < kRows; ++i) tile[i] = mixed[i];
      }
      T* const target = to + row * stride + column;
      HONE_UNROLL
      for (Index i = 0; i < kRows; ++i) hn::StoreU(tile[i], d, target + i * stride);
    });
  }
}

// A tile writes only a part of a cache line in each row, and the line must stay until the next tile
// comes. Rows that are a power of two apart, as planes often are, compete for a few of the cache's
// sets. So a band has only the rows that fit a first-level cache of 8 ways of 4 KiB.
template <typename D, typename T, typename Source>
void transpose(D d, Source source_of, Index columns, Index rows, T* to, Index stride) {
  constexpr Index kLeastRows = 16 / sizeof(T);
  const Index band = std::max(8 * 4096 / std::gcd<Index>(stride * sizeof(T), 4096), kLeastRows);
  for (Index next = 0; next < rows; next += band) {
    const Index top = std::min(next, rows - kLeastRows);
    const auto from_top = [=](Index column) HWY_ATTR { return source_of(column) + top; };
    transpose_band(d, from_top, columns, std::min(band, rows - top), to + top * stride, stride);
  }
}

// False if no vector loop of this width fits the box.
template <typename D, typename T>
bool shuffle(D d, const Box& box, const T* from, T* to) {
  constexpr Index kStep = hn::MaxLanes(D{});
  const auto [columns, rows, layers] = box;
  const bool crossed = rows.source_stride == 1;
  if (crossed && rows.target_stride == columns.size && rows.size >= kStep && columns.size <= 4) {
    if (columns.size == 2) interleave<2>(d, box, from, to);
    if (columns.size == 3) interleave<3>(d, box, from, to);
    if (columns.size == 4) interleave<4>(d, box, from, to);
    return columns.size > 1;
  }
  if (columns.size < kStep) return false;
  if (crossed && columns.source_stride == rows.size && rows.size <= 4) {
    if (rows.size == 2) deinterleave<2>(d, box, from, to);
    if (rows.size == 3) deinterleave<3>(d, box, from, to);
    if (rows.size == 4) deinterleave<4>(d, box, from, to);
    return rows.size > 1;
  }
  if (crossed && rows.size * sizeof(T) >= 16) {
    for_each_layer(box, from, to, [=](const T* source, T* target) HWY_ATTR {
      const auto source_of = [source, stride = box.columns.source_stride](Index column)
                                 HWY_ATTR { return source + column * stride; };
      transpose(d, source_of, box.columns.size, box.rows.size, target, box.rows.target_stride);
    });
    return true;
  }
  if (columns.source_stride != 2 || columns.size == kStep) return false;
  copy_alternate(d, box, from, to);
  return true;
}

// Shuffles the first vector of each layer out of a few 16-byte windows of its source, which spans
// `span` elements. False if it takes more windows than is worthwhile.
template <typename D, typename T>
bool shuffle_layers(D d, const Box& box, const Index* offsets, Index span, const T* from, T* to) {
  constexpr Index kStep = hn::MaxLanes(D{});
  constexpr Index kWindow = 16 / sizeof(T);
  constexpr int kWindows = 3;
  const Index count = box.columns.size * box.rows.size;
  if (count < kStep || count >= 2 * kStep || span < kWindow) return false;
  const hn::Repartition<std::uint8_t, D> bytes;
  Index starts[kWindows];
  hn::Vec<decltype(bytes)> indices[kWindows];
  Index covered = 0;
  HONE_UNROLL
  for (int i = 0; i < kWindows; ++i) {
    starts[i] = span - kWindow;
    for (Index lane = 0; lane < kStep; ++lane) {
      if (offsets[lane] >= covered) starts[i] = std::min(starts[i], offsets[lane]);
    }
    covered = starts[i] + kWindow;
    std::uint8_t picks[kStep * sizeof(T)];
    for (std::size_t byte = 0; byte < sizeof(picks); ++byte) {
      const Index at = offsets[byte / sizeof(T)] - starts[i];
      picks[byte] = at >= 0 && at < kWindow ? at * sizeof(T) + byte % sizeof(T) : 0x80;
    }
    indices[i] = hn::LoadU(bytes, picks);
  }
  if (*std::max_element(offsets, offsets + kStep) >= covered) return false;
  for_each_layer(box, from, to, [&](const T* source, T* target) HWY_ATTR {
    auto vector = hn::Zero(bytes);
    HONE_UNROLL
    for (int i = 0; i < kWindows; ++i) {
      const auto window = hn::BitCast(bytes, hn::LoadDup128(d, source + starts[i]));
      vector = hn::Or(vector, hn::TableLookupBytesOr0(window, indices[i]));
    }
    hn::StoreU(hn::BitCast(d, vector), d, target);
    target[count - 1] = source[offsets[count - 1]];
    for (Index i = kStep; i < count - 1; ++i) target[i] = source[offsets[i]];
  });
  return true;
}

}  // namespace
}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
