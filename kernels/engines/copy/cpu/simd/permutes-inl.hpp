// Moves of 32-bit elements on AVX-512, where a vector is a cache line, any two vectors permute into
// one, and a mask ends a row. Each line is then read once and written once.
#if defined(HONE_PERMUTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_PERMUTES_INL
#undef HONE_PERMUTES_INL
#else
#define HONE_PERMUTES_INL
#endif

#include <array>

#include "kernels/backends/cpu/simd/vector-inl.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"

#if HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE::permutes {

using Word = std::uint32_t;
using Words = hn::Full512<Word>;
using Line = hn::Vec<Words>;
using Picks = std::array<Word, kLanes>;

HWY_INLINE auto first_lanes(Index count) {
  return hn::FirstN(Words{}, std::clamp<Index>(count, 0, kLanes));
}
HWY_INLINE Line get(const Word* from) { return hn::LoadU(Words{}, from); }
HWY_INLINE Line get(const Word* from, hn::Mask<Words> lanes) {
  return hn::MaskedLoad(lanes, Words{}, from);
}
HWY_INLINE void put(Line line, Word* to) { hn::StoreU(line, Words{}, to); }
HWY_INLINE void put(Line line, Word* to, hn::Mask<Words> lanes) {
  hn::BlendedStore(line, lanes, Words{}, to);
}

// Picks from 16 on are of `b`.
HWY_INLINE Line pick(Line a, Line b, Line picks) {
  return Line{_mm512_permutex2var_epi32(a.raw, picks.raw, b.raw)};
}

// For each line that comes out, the picks that bring in each line after the first, in turn.
template <int kWays, bool kInterleaves>
inline constexpr auto kRegroupings = [] {
  std::array<std::array<Picks, kWays - 1>, kWays> all{};
  for (Word out = 0; out < kWays; ++out) {
    for (Word lane = 0; lane < 16; ++lane) {
      const Word at = kInterleaves ? out * 16 + lane : lane * kWays + out;
      const Word in = kInterleaves ? at % kWays : at / 16;
      const Word place = kInterleaves ? at / kWays : at % 16;
      for (Word turn = 1; turn < kWays; ++turn) {
        all[out][turn - 1][lane] = in == turn ? 16 + place : (turn == 1 ? place : lane);
      }
    }
  }
  return all;
}();

// Between a run of groups of kWays, and one run for each way.
template <int kWays, bool kInterleaves>
HWY_NOINLINE void regroup(const Box& given, const Word* from, Word* to, bool streams) {
  const Box box = given;
  const Index length = kInterleaves ? box.rows.size : box.columns.size;
  const Index rest = length % kLanes;
  const Index in_step = kInterleaves ? box.columns.source_stride : kLanes;
  const Index out_step = kInterleaves ? kLanes : box.rows.target_stride;
  Line picks[kWays][kWays - 1];
  hn::Mask<Words> grouped[kWays];
  HONE_UNROLL
  for (int i = 0; i < kWays; ++i) {
    grouped[i] = first_lanes(rest * kWays - i * kLanes);
    HONE_UNROLL
    for (int j = 0; j < kWays - 1; ++j)
      picks[i][j] = get(kRegroupings<kWays, kInterleaves>[i][j].data());
  }
  const auto apart = first_lanes(rest);
  Line in[kWays];
  const auto out = [&](int i) HWY_ATTR __attribute__((always_inline)) {
    Line line = in[0];
    HONE_UNROLL
    for (int j = 1; j < kWays; ++j) line = pick(line, in[j], picks[i][j - 1]);
    return line;
  };
  for (Index layer = 0; layer < box.layers.size; ++layer) {
    const Word* source = from + layer * box.layers.source_stride;
    Word* target = to + layer * box.layers.target_stride;
    for (Index left = length / kLanes; left > 0; --left) {
      HONE_UNROLL
      for (int i = 0; i < kWays; ++i) in[i] = get(source + i * in_step);
      HONE_UNROLL
      for (int i = 0; i < kWays; ++i) {
        streams ? hn::Stream(out(i), Words{}, target + i * out_step)
                : put(out(i), target + i * out_step);
      }
      source += kLanes * (kInterleaves ? 1 : kWays);
      target += kLanes * (kInterleaves ? kWays : 1);
    }
    if (rest == 0) continue;
    HONE_UNROLL
    for (int i = 0; i < kWays; ++i)
      in[i] = get(source + i * in_step, kInterleaves ? apart : grouped[i]);
    HONE_UNROLL
    for (int i = 0; i < kWays; ++i) {
      if (kInterleaves && i * kLanes >= rest * kWays) break;
      put(out(i), target + i * out_step, kInterleaves ? grouped[i] : apart);
    }
  }
}

// False if the box is not two to four ways. With `streams`, the target's runs start on lines.
inline bool regroup(const Box& box, const Word* from, Word* to, bool streams) {
  const auto [columns, rows, layers] = box;
  if (rows.source_stride != 1) return false;
  const auto is_ways = [](Index size) { return size >= 2 && size <= 4; };
  if (is_ways(columns.size) && rows.target_stride == columns.size && rows.size > 4) {
    constexpr std::array kWays{regroup<2, true>, regroup<3, true>, regroup<4, true>};
    kWays[columns.size - 2](box, from, to, streams);
    return true;
  }
  if (!is_ways(rows.size) || columns.source_stride != rows.size || columns.size <= 4) return false;
  constexpr std::array kWays{regroup<2, false>, regroup<3, false>, regroup<4, false>};
  kWays[rows.size - 2](box, from, to, streams);
  return true;
}

// Every second element of each row.
inline void alternate(const Box& given, const Word* from, Word* to) {
  const Box box = given;
  const Index last = (box.columns.size - 1) / kLanes * kLanes;
  const Index rest = box.columns.size - last;
  const std::array masks{first_lanes(2 * rest - 1), first_lanes(2 * rest - 1 - kLanes),
                         first_lanes(rest)};
  for (Index layer = 0; layer < box.layers.size; ++layer) {
    const Word* source = from + layer * box.layers.source_stride;
    Word* target = to + layer * box.layers.target_stride;
    for (Index row = box.rows.size; row > 0; --row) {
      for (Index at = 0; at < last; at += kLanes) {
        put(hn::ConcatEven(Words{}, get(source + 2 * at + kLanes), get(source + 2 * at)),
            target + at);
      }
      const Word* end = source + 2 * last;
      put(hn::ConcatEven(Words{}, get(end + kLanes, masks[1]), get(end, masks[0])), target + last,
          masks[2]);
      source += box.rows.source_stride;
      target += box.rows.target_stride;
    }
  }
}

// Two rounds transpose each quarter of four lines, and two more the quarters themselves.
HWY_INLINE void transpose_lines(Line* lines) {
  Line mixed[kLanes];
  HONE_UNROLL
  for (int round = 0; round < 4; ++round) {
    HONE_UNROLL
    for (int j = 0; j < 4; ++j) {
      HONE_UNROLL
      for (int i = 0; i < 2; ++i) {
        if (round < 2) {
          const Line a = lines[4 * j + i];
          const Line b = lines[4 * j + i + 2];
          mixed[4 * j + 2 * i] = hn::InterleaveLower(Words{}, a, b);
          mixed[4 * j + 2 * i + 1] = hn::InterleaveUpper(Words{}, a, b);
        } else {
          const Line a = lines[j + 8 * i];
          const Line b = lines[j + 8 * i + 4];
          mixed[j + 4 * i].raw = _mm512_maskz_shuffle_i32x4(0xffff, a.raw, b.raw, 0x88);
          mixed[j + 4 * i + 8].raw = _mm512_maskz_shuffle_i32x4(0xffff, a.raw, b.raw, 0xdd);
        }
      }
    }
    HONE_UNROLL
    for (int i = 0; i < kLanes; ++i) lines[i] = mixed[i];
  }
}

// Column c of the target starts at from[offsets[c]], or without those at from[c * source_stride].
struct Crossing {
  const Word* from;
  const Index* offsets;
  Index source_stride;
  Word* to;
  Index target_stride;
  Index columns;
  Index rows;
  const std::uint16_t* masks = nullptr;  // As Moves::collect_masked has them.
  Index period = 1;
};

enum class Columns { strided, listed, masked };

template <Columns kColumns, bool kWhole>
HWY_INLINE void transpose_tile(const Crossing& c, Index column, Index row) {
  const Index columns = c.columns - column;
  const Index rows = c.rows - row;
  constexpr bool kListed = kColumns != Columns::strided;
  const Word* source = c.from + column * c.source_stride + row;
  Word* target = c.to + row * c.target_stride + column;
  if (!kWhole && !kListed && std::min(columns, rows) == 1) {  // As sizes such as 49 and 197 leave.
    const Index source_step = columns == 1 ? 1 : c.source_stride;
    const Index target_step = columns == 1 ? c.target_stride : 1;
    for (Index i = 0; i < std::min(columns * rows, kLanes); ++i)
      target[i * target_step] = source[i * source_step];
    return;
  }
  const std::uint16_t* masks = kColumns == Columns::masked ? c.masks + column % c.period : nullptr;
  Line lines[kLanes];
  HONE_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    lines[i] = hn::Zero(Words{});
    if (!kWhole && i >= columns) continue;
    const Word* first = kListed ? source + c.offsets[column + i] : source;
    if constexpr (kColumns == Columns::masked) {
      lines[i] = get(first, hn::Mask<Words>{masks[i]});
    } else {
      lines[i] = kWhole ? get(first) : get(first, first_lanes(rows));
    }
    if (!kListed) source += c.source_stride;
    asm("" : "+r"(source));  // Or GCC keeps each line's address, on the stack.
  }
  transpose_lines(lines);
  HONE_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if (!kWhole && i >= rows) break;
    kWhole ? put(lines[i], target) : put(lines[i], target, first_lanes(columns));
    target += c.target_stride;
    asm("" : "+r"(target));
  }
}

// Tiles go along the side whose lines lie further apart, so that hardware sees 16 steady streams.
// But a line of the target that two tiles share should be finished at once.
template <Columns kColumns>
HWY_NOINLINE void transpose(const Crossing& given) {
  const Crossing c = given;
  const bool along_source =
      std::abs(c.source_stride) > c.target_stride && c.target_stride % kLanes == 0;
  for (Index outer = 0; outer < (along_source ? c.columns : c.rows); outer += kLanes) {
    for (Index inner = 0; inner < (along_source ? c.rows : c.columns); inner += kLanes) {
      const Index column = along_source ? outer : inner;
      const Index row = along_source ? inner : outer;
      if (column + kLanes <= c.columns && row + kLanes <= c.rows) {
        transpose_tile<kColumns, true>(c, column, row);
      } else {
        transpose_tile<kColumns, false>(c, column, row);
      }
    }
  }
}

inline void collect_masked(const void* source, const Index* offsets, const std::uint16_t* masks,
                           Index period, Index columns, Index rows, void* target, Index stride) {
  transpose<Columns::masked>({static_cast<const Word*>(source), offsets, 0,
                              static_cast<Word*>(target), stride, columns, rows, masks, period});
}

// Whether a transpose fills enough of its tiles.
inline bool fills_tiles(Index columns, Index rows) { return columns > 8 && rows > 8; }

// Each layer is up to a line of the target, from two windows of the source. False if it isn't.
inline bool gather_layers(const Box& box, const Word* from, Word* to) {
  const auto [columns, rows, layers] = box;
  const Index count = columns.size * rows.size;
  if (count > kLanes || layers.size < 16 || rows.target_stride != columns.size ||
      columns.source_stride < 0 || rows.source_stride < 0) {
    return false;
  }
  const Index last =
      (columns.size - 1) * columns.source_stride + (rows.size - 1) * rows.source_stride;
  Picks places{};
  Index second = last;
  for (int pass = 0; pass < 2; ++pass) {
    for (Index row = 0; row < rows.size; ++row) {
      for (Index column = 0; column < columns.size; ++column) {
        const Index at = row * rows.source_stride + column * columns.source_stride;
        if (at >= kLanes) second = std::min(second, at);
        places[row * columns.size + column] = at < kLanes ? at : kLanes + at - second;
      }
    }
  }
  if (last - second >= kLanes) return false;
  const Line picks = get(places.data());
  const std::array masks{first_lanes(last + 1), first_lanes(last + 1 - second), first_lanes(count)};
  // Masks are slow where lines come from memory, so a layer that others follow goes without them.
  const bool runs_on = layers.source_stride > 0 && layers.target_stride == count;
  const Index whole =
      runs_on ? layers.size - divide_up(kLanes, std::min(layers.source_stride, count)) : 0;
  for (Index layer = 0; layer < layers.size; ++layer) {
    if (layer < whole) {
      __builtin_prefetch(from + 512);
      put(pick(get(from), get(from + second), picks), to);
    } else {
      put(pick(get(from, masks[0]), get(from + second, masks[1]), picks), to, masks[2]);
    }
    from += layers.source_stride;
    to += layers.target_stride;
  }
  return true;
}

// For a box whose columns are contiguous in the target. False if none of the above fits it.
inline bool copy(const Box& box, const Word* from, Word* to) {
  const auto [columns, rows, layers] = box;
  if (columns.source_stride == 1) return gather_layers(box, from, to);
  if (regroup(box, from, to, false)) return true;
  if (rows.source_stride == 1 && columns.source_stride != 0 &&
      fills_tiles(columns.size, rows.size)) {
    for (Index layer = 0; layer < layers.size; ++layer) {
      transpose<Columns::strided>({from + layer * layers.source_stride, nullptr,
                                   columns.source_stride, to + layer * layers.target_stride,
                                   rows.target_stride, columns.size, rows.size});
    }
    return true;
  }
  if (gather_layers(box, from, to)) return true;
  if (columns.source_stride != 2 || columns.size <= 2) return false;
  alternate(box, from, to);
  return true;
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE::permutes
HWY_AFTER_NAMESPACE();
#endif

#endif
