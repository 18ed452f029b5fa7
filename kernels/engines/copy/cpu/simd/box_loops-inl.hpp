// The loops over a box and along its rows that every move is made of.
#if defined(HONE_BOX_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_BOX_LOOPS_INL
#undef HONE_BOX_LOOPS_INL
#else
#define HONE_BOX_LOOPS_INL
#endif

#include "kernels/backends/cpu/simd/vector-inl.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// Calls `move(from, to)` at the start of each layer, or of each row of each layer. The box comes
// by value, so that no store can be thought to change it.
template <typename From, typename To, typename Move>
HWY_INLINE void for_each_layer(const Box box, const From* from, To* to, Move move) {
  for (Index layer = 0; layer < box.layers.size; ++layer) {
    move(from + layer * box.layers.source_stride, to + layer * box.layers.target_stride);
  }
}

template <typename From, typename To, typename Move>
HWY_INLINE void for_each_row(const Box box, const From* from, To* to, Move move) {
  for (Index layer = 0; layer < box.layers.size; ++layer) {
    const From* source = from + layer * box.layers.source_stride;
    To* target = to + layer * box.layers.target_stride;
    for (Index row = 0; row < box.rows.size; ++row) {
      move(source + row * box.rows.source_stride, target + row * box.rows.target_stride);
    }
  }
}

// Calls `step(at)` so as to cover `size`, which is at least kStep. The last step may overlap.
template <Index kStep, typename Step>
HWY_INLINE void cover(Index size, Step step) {
  for (Index at = 0; at < size - kStep; at += kStep) step(at);
  step(size - kStep);
}

}  // namespace
}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
