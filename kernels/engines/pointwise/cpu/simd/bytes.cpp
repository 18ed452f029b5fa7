#include "kernels/engines/pointwise/cpu/simd/bytes.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/pointwise/cpu/simd/bytes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

void map_bytes(const ByteRuns& given, const ByteEpilogue& epilogue) {
  const ByteRuns r = given;
  const ByteStore store_bytes(epilogue);
  const WordVector flip = repeated_byte(r.flip);
  for (Index run = 0; run < r.runs; ++run) {
    for (Index i = 0; i < r.count; i += kVectorBytes) {
      const FirstBytes part(r.count - i);
      const Index at = run * r.from_step + i;
      store_bytes(hn::Xor(part.load(r.from + at), flip), part, r.residual + at,
                  r.to + run * r.to_step + i);
    }
  }
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

MapBytes map_bytes_for(Isa isa) { return HONE_FOR_ISA(isa, map_bytes); }

ByteTable::ByteTable(std::span<const std::uint8_t> given, const DeviceInfo& device)
    : has_wide_lookups(device.has("vbmi")) {
  for (Index i = 0; i < kTableEntries; ++i) {
    entries[i] = given[i];
    changes[i] = given[i] ^ (i % 128 < 16 ? 0 : given[i - 16]);
  }
}

ByteEpilogue::ByteEpilogue(const Problem& problem, const Quantisation& q, const DeviceInfo& device)
    : to(problem.output().dtype),
      residual_flip(flip_to_unsigned(problem.inputs().back().dtype)),
      rounding(q.rounding),
      sum(q.sum) {
  if (!q.table.empty()) table.emplace(q.table, device);
}

}  // namespace hone::internal::cpu
#endif
