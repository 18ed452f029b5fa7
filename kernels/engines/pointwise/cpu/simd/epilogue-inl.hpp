// How a microkernel applies its activation. A clamp is done in the registers of its tile. Anything
// else is done to the rows that it has just stored, by one loop that knows the function: a load and
// a store in the first cache cost little beside the arithmetic, and no tile is compiled twice.
#if defined(HONE_EPILOGUE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_EPILOGUE_INL
#undef HONE_EPILOGUE_INL
#else
#define HONE_EPILOGUE_INL
#endif

#include "kernels/backends/cpu/simd/vector-inl.hpp"
#include "kernels/engines/pointwise/cpu/simd/interpreter.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

// On `runs` runs of `count` floats. A target may be its own source, but overlaps no other run.
void activate_runs(const float* const* from, float* const* to, Index runs, Index count,
                   const Epilogue& activation);

HWY_INLINE void activate(const float* from, float* to, Index count, const Epilogue& activation) {
  activate_runs(&from, &to, 1, count, activation);
}

// Does in place what Clamp leaves undone, to rows that start `step` apart.
HWY_MAYBE_UNUSED HWY_NOINLINE static void activate_rows(float* first, Index step, Index rows,
                                                        Index count, const Epilogue& activation) {
  if (step == count) return activate(first, first, rows * count, activation);
  constexpr Index kBatch = 32;
  float* starts[kBatch];
  for (Index row = 0; row < rows; row += kBatch) {
    const Index batch = std::min(kBatch, rows - row);
    for (Index i = 0; i < batch; ++i) starts[i] = first + (row + i) * step;
    activate_runs(starts, starts, batch, count, activation);
  }
}

// The way out for a row of a tile at an edge, through the clamp alone. `from` has whole vectors.
HWY_MAYBE_UNUSED HWY_NOINLINE static void clamp_row(const float* from, float* to, Index count,
                                                    const Epilogue& activation,
                                                    bool accumulate = false) {
  const Clamp clamp(activation);
  for (Index i = 0; i < count; i += kLanes) {
    Vector value = load(from + i);
    if (accumulate) value = hn::Add(value, load_first(to + i, count - i));
    store_first(clamp(value), to + i, count - i);
  }
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
