#include "kernels/engines/reduction/cpu/simd/sweeps.hpp"

#include <array>
#include <utility>

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/reduction/cpu/simd/sweeps.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace folds {
namespace {

using Terms = Sweeps::Terms;
using Along = Sweeps::Affine::Along;

// Vectors in flight, which hide the latency of joining.
constexpr int kChains = 4;

// Columns are folded this many rows at a time, so that memory is read in a few long streams.
constexpr Index kBand = 8;

// The values of the lines that one vector belongs to: all of one row, or `count` columns.
template <bool kRows>
HWY_INLINE Vector of_lines(const float* values, Index line, Index count) {
  return kRows ? splat(values[line]) : load_first(values + line, count);
}

// A fold is a way to join terms, and a way to make the term of an element at a place in its line.
struct Adding {
  static constexpr float kStart = 0;
  static constexpr int kGiven = 0;  // How many of the pivot and the mean it reads.
  static constexpr bool kKeeps = false;
  static HWY_INLINE Vector join(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector across(Vector all) { return hn::SumOfLanes(Floats{}, all); }
  HWY_INLINE Vector term(Vector x, Vector /*place*/) const { return x; }
  HWY_INLINE Vector finish(Vector total) const { return hn::Mul(total, factor); }

  Vector factor;
  Vector pivot;
  Vector mean;
};

struct Deviations : Adding {
  static constexpr int kGiven = 1;
  HWY_INLINE Vector term(Vector x, Vector /*place*/) const { return hn::Sub(x, pivot); }
};

struct Squares : Adding {
  static constexpr int kGiven = 2;
  HWY_INLINE Vector term(Vector x, Vector /*place*/) const {
    const Vector deviation = hn::Sub(hn::Sub(x, pivot), mean);
    return hn::Mul(deviation, deviation);
  }
};

struct Exponentials : Adding {
  static constexpr int kGiven = 1;
  static constexpr bool kKeeps = true;
  HWY_INLINE Vector term(Vector x, Vector /*place*/) const {
    return exponential(hn::Sub(x, hn::Max(pivot, splat(std::numeric_limits<float>::lowest()))));
  }
};

struct Multiplying : Adding {
  static constexpr float kStart = 1;
  static HWY_INLINE Vector join(Vector a, Vector b) { return hn::Mul(a, b); }
  static HWY_INLINE Vector across(Vector all) {
    float lanes[kLanes];
    store(all, lanes);
    float product = 1;
    for (const float lane : lanes) product *= lane;
    return splat(product);
  }
};

template <bool kLargest>
struct Extreme : Adding {
  static constexpr float kStart = kLargest ? -kInfinity : kInfinity;
  static HWY_INLINE Vector join(Vector a, Vector b) {
    return kLargest ? maximum(a, b) : minimum(a, b);
  }
  static HWY_INLINE Vector across(Vector all) {
    if (!hn::AllFalse(Floats{}, hn::IsNaN(all)))
      return splat(std::numeric_limits<float>::quiet_NaN());
    return kLargest ? hn::MaxOfLanes(Floats{}, all) : hn::MinOfLanes(Floats{}, all);
  }
  HWY_INLINE Vector finish(Vector extreme) const { return extreme; }
};

struct Peak : Extreme<true> {
  static HWY_INLINE Vector join(Vector a, Vector b) { return hn::Max(a, b); }
  static HWY_INLINE Vector across(Vector all) { return hn::MaxOfLanes(Floats{}, all); }
};

struct Places : Extreme<true> {
  static constexpr int kGiven = 1;
  HWY_INLINE Vector term(Vector x, Vector place) const {
    return hn::IfThenElse(hn::Or(hn::Eq(x, pivot), hn::IsNaN(x)), hn::Mul(place, factor),
                          splat(kStart));
  }
};

template <typename Fold, bool kRows>
HWY_INLINE Fold fold_for(const Terms& terms, Index line, Index count) {
  // GCC would compile a default constructor without the instruction set that Vector needs.
  return {Adding{splat(terms.factor),
                 Fold::kGiven > 0 ? of_lines<kRows>(terms.pivot, line, count) : splat(0),
                 Fold::kGiven > 1 ? of_lines<kRows>(terms.mean, line, count) : splat(0)}};
}

template <typename Fold>
HWY_INLINE Vector term_at(const Fold& fold, const float* data, float* kept, Index at, Index count,
                          Vector place) {
  const Vector term = fold.term(load_first(data + at, count), place);
  if (Fold::kKeeps && kept != nullptr) store_first(term, kept + at, count);
  return term;
}

template <typename Fold>
void fold_rows(const Sheet& given, const Terms& given_terms, float* to) {
  const auto [data, rows, columns, pitch] = given;  // Copies, which no store can change.
  const Terms terms = given_terms;
  const Vector start = splat(Fold::kStart);
  for (Index row = 0; row < rows; ++row) {
    const Fold fold = fold_for<Fold, true>(terms, row, 1);
    const auto term = [&, first = row * pitch, from = data](Index i, Index count) HWY_ATTR
        __attribute__((always_inline)) {
          const Vector place = hn::Add(hn::Iota(Floats{}, 0), splat(static_cast<float>(i)));
          return term_at(fold, from, terms.kept, first + i, count, place);
        };
    Vector total = start;
    Index i = 0;
    if (columns >= kChains * kLanes) {
      Vector chains[kChains] = {start, start, start, start};
      for (; i + kChains * kLanes <= columns; i += kChains * kLanes) {
        HONE_UNROLL
        for (int k = 0; k < kChains; ++k) {
          chains[k] = Fold::join(chains[k], term(i + k * kLanes, kLanes));
        }
      }
      total = Fold::join(Fold::join(chains[0], chains[1]), Fold::join(chains[2], chains[3]));
    }
    for (; i + kLanes <= columns; i += kLanes) total = Fold::join(total, term(i, kLanes));
    if (const Index rest = columns - i; rest > 0) {
      total = Fold::join(total, hn::IfThenElse(hn::FirstN(Floats{}, rest), term(i, rest), start));
    }
    to[row] = hn::GetLane(fold.finish(Fold::across(total)));
  }
}

// Joins a band of rows to the totals of kVectors vectors of columns, each of `count` lanes.
template <typename Fold, int kVectors>
HWY_INLINE void fold_band(const Sheet& tile, const Terms& terms, Index first, Index column,
                          Index count, float* to) {
  const Index end = std::min(first + kBand, tile.rows);
  const auto folds = [&]<int... k>(std::integer_sequence<int, k...>) HWY_ATTR {
    return std::array<Fold, kVectors>{fold_for<Fold, false>(terms, column + k * kLanes, count)...};
  }(std::make_integer_sequence<int, kVectors>{});
  Vector totals[kVectors];
  const auto term = [&](Index row, int k) HWY_ATTR __attribute__((always_inline)) {
    return term_at(folds[k], tile.data, terms.kept, row * tile.pitch + column + k * kLanes, count,
                   splat(static_cast<float>(row)));
  };
  HONE_UNROLL
  for (int k = 0; k < kVectors; ++k) totals[k] = term(first, k);
  for (Index row = first + 1; row < end; ++row) {
    HONE_UNROLL
    for (int k = 0; k < kVectors; ++k) totals[k] = Fold::join(totals[k], term(row, k));
  }
  HONE_UNROLL
  for (int k = 0; k < kVectors; ++k) {
    float* const place = to + column + k * kLanes;
    if (first > 0) totals[k] = Fold::join(totals[k], load_first(place, count));
    store_first(end == tile.rows ? folds[k].finish(totals[k]) : totals[k], place, count);
  }
}

template <typename Fold>
HWY_INLINE void fold_bands(const Sheet tile, const Terms terms, float* to) {
  constexpr int kVectors = Fold::kKeeps ? 1 : kChains;
  for (Index first = 0; first < tile.rows; first += kBand) {
    Index i = 0;
    for (; i + kVectors * kLanes <= tile.columns; i += kVectors * kLanes) {
      fold_band<Fold, kVectors>(tile, terms, first, i, kLanes, to);
    }
    for (; i < tile.columns; i += kLanes) {
      fold_band<Fold, 1>(tile, terms, first, i, tile.columns - i, to);
    }
  }
}

template <typename Fold>
void fold_columns(const Sheet& tile, const Terms& terms, float* to) {
  fold_bands<Fold>(tile, terms, to);
}

template <typename Fold>
void slide_columns(const Sheet& first, const Slide& given, float factor, float* to) {
  Sheet tile = first;
  const Slide slide = given;
  for (Index i = 0; i < slide.count; ++i) {
    tile.data = first.data + i * slide.step;
    fold_bands<Fold>(tile, {factor}, to + i * slide.target_step);
  }
}

template <bool kRows, bool kShifts, Along kWeighs>
void affine_as(const Sheet& given, const Sweeps::Affine& given_terms, float* to) {
  const Sheet tile = given;
  const Sweeps::Affine terms = given_terms;
  for (Index row = 0; row < tile.rows; ++row) {
    const auto of_row = [&](bool is_used, const float* values)
                            HWY_ATTR { return splat(is_used ? values[row] : 0); };
    const Vector pivot = of_row(kRows && kShifts, terms.pivot);
    const Vector mean = of_row(kRows && kShifts, terms.mean);
    const Vector scale = of_row(kRows, terms.scale);
    const Vector weight = of_row(kWeighs == Along::rows, terms.weights);
    const Vector bias = of_row(kWeighs == Along::rows, terms.bias);
    const auto map = [&](Index i, Index count) HWY_ATTR __attribute__((always_inline)) {
      const auto own = [&](const float* values) HWY_ATTR
          __attribute__((always_inline)) { return load_first(values + i, count); };
      Vector x = own(tile.data + row * tile.pitch);
      if (kShifts) {
        x = hn::Sub(hn::Sub(x, kRows ? pivot : own(terms.pivot)), kRows ? mean : own(terms.mean));
      }
      x = hn::Mul(x, kRows ? scale : own(terms.scale));
      if (kWeighs == Along::rows) x = hn::MulAdd(x, weight, bias);
      if (kWeighs == Along::columns) x = hn::MulAdd(x, own(terms.weights), own(terms.bias));
      store_first(x, to + row * tile.pitch + i, count);
    };
    Index i = 0;
    for (; i + kLanes <= tile.columns; i += kLanes) map(i, kLanes);
    if (i < tile.columns) map(i, tile.columns - i);
  }
}

template <bool kRows>
void affine(const Sheet& tile, const Sweeps::Affine& terms, float* to) {
  if (terms.pivot == nullptr) return affine_as<kRows, false, Along::nothing>(tile, terms, to);
  if (terms.weighs == Along::rows) return affine_as<kRows, true, Along::rows>(tile, terms, to);
  if (terms.weighs == Along::nothing)
    return affine_as<kRows, true, Along::nothing>(tile, terms, to);
  affine_as<kRows, true, Along::columns>(tile, terms, to);
}

template <bool kRows>
void accumulate(const Sheet& tile, double* totals, float* to) {
  const hn::ScalableTag<double> doubles;
  const hn::Rebind<float, decltype(doubles)> floats;
  constexpr Index kStep = hn::MaxLanes(doubles);
  for (Index row = 0; row < tile.rows; ++row) {
    const float* const from = tile.data + row * tile.pitch;
    float* const sums = to + row * tile.pitch;
    Index i = 0;
    if (kRows) {
      double total = totals[row];
      for (; i < tile.columns; ++i) sums[i] = static_cast<float>(total += from[i]);
      totals[row] = total;
    }
    // Highway's scalar DemoteTo would make an infinity finite.
    for (; kStep > 1 && i + kStep <= tile.columns; i += kStep) {
      const auto total = hn::Add(hn::LoadU(doubles, totals + i),
                                 hn::PromoteTo(doubles, hn::LoadU(floats, from + i)));
      hn::StoreU(total, doubles, totals + i);
      hn::StoreU(hn::DemoteTo(floats, total), floats, sums + i);
    }
    for (; i < tile.columns; ++i) sums[i] = static_cast<float>(totals[i] += from[i]);
  }
}

void invert(float* values, Index count, float factor, float epsilon) {
  for (Index i = 0; i < count; i += kLanes) {
    Vector value = load_first(values + i, count - i);
    if (factor != 0) value = hn::Sqrt(hn::MulAdd(value, splat(factor), splat(epsilon)));
    store_first(hn::Div(splat(1), value), values + i, count - i);
  }
}

template <bool kRows, typename... Folds>
Sweeps sweeps_of() {
  return {(kRows ? fold_rows<Folds> : fold_columns<Folds>)...,
          affine<kRows>,
          accumulate<kRows>,
          invert,
          activate_rows,
          slide_columns<Adding>,
          slide_columns<Extreme<true>>};
}

template <bool kRows>
Sweeps sweeps_along() {
  return sweeps_of<kRows, Adding, Deviations, Squares, Exponentials, Multiplying, Extreme<true>,
                   Extreme<false>, Peak, Places>();
}

}  // namespace
}  // namespace folds

Sweeps sweeps(bool along_rows) {
  return along_rows ? folds::sweeps_along<true>() : folds::sweeps_along<false>();
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Sweeps sweeps_for(Isa isa, bool along_rows) { return HONE_FOR_ISA(isa, sweeps)(along_rows); }

}  // namespace hone::internal::cpu
#endif
