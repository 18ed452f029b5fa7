// What is known of a line from some of its tiles. It is kept in doubles, so that merging any number
// of them loses nothing.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/geometry/reduction.hpp"

namespace hone::internal::cpu {

// It starts undefined, since arrays of them lie on the stack.
struct LineState {
  double value;  // The sum, the product, the extreme or the mean.
  double total;  // Of the exponentials below `value`, or of the squares about it.
  Index whole;   // The sum or product of integers, the extreme's place, or the count of a mean.
};

// `later` comes from further along the line.
inline void merge(const Reduction& r, LineState& state, const LineState& later) {
  using Kind = Reduction::Kind;
  if (r.seeks_extreme()) {
    const bool was_nan = std::isnan(state.value);
    const bool is_nan = std::isnan(later.value);
    const bool beats = r.seeks_least() ? later.value < state.value : later.value > state.value;
    const bool ties = later.value == state.value || (was_nan && is_nan);
    if (ties ? r.takes_last : beats || is_nan) state = later;
  } else if (r.kind == Kind::product) {
    state.value *= later.value;
    state.whole = static_cast<std::int32_t>(state.whole * later.whole);
  } else if (r.kind == Kind::softmax || r.kind == Kind::log_softmax) {
    const double largest = std::fmax(state.value, later.value);
    const auto share = [&](const LineState& part) {
      return part.value == largest ? part.total : part.total * std::exp(part.value - largest);
    };
    state = {largest, share(state) + share(later), 0};
  } else if (r.has_weights()) {
    const double gap = later.value - state.value;
    const double step = gap * later.whole / (state.whole + later.whole);
    state = {state.value + step, state.total + later.total + gap * step * state.whole,
             state.whole + later.whole};
  } else {
    state.value += later.value;
    state.whole += later.whole;
  }
}

}  // namespace hone::internal::cpu
