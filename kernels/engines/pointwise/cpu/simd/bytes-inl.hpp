// What the kernels of quantised tensors share, once for each instruction set. A vector of words
// holds their bytes too, four in each lane, so even the scalar build has one.
#if defined(HONE_BYTES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_BYTES_INL
#undef HONE_BYTES_INL
#else
#define HONE_BYTES_INL
#endif

#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/backends/cpu/simd/vector-inl.hpp"
#include "kernels/engines/pointwise/cpu/simd/bytes.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

using Words = hn::ScalableTag<std::int32_t>;
using WordVector = hn::Vec<Words>;
constexpr Index kVectorBytes = 4 * kLanes;

HWY_INLINE WordVector repeated_byte(int byte) {
  return hn::Set(Words{}, static_cast<std::int32_t>(0x01010101U * static_cast<std::uint8_t>(byte)));
}

HWY_INLINE WordVector load_words(const void* from) {
  WordVector words;
  std::memcpy(&words.raw, from, kVectorBytes);
  return words;
}

HWY_INLINE void store_words(WordVector words, void* to) {
  std::memcpy(to, &words.raw, kVectorBytes);
}

// Touches only the first so many bytes of a vector.
class FirstBytes {
 public:
#if HWY_TARGET == HWY_AVX3
  HWY_INLINE explicit FirstBytes(Index count)
      : mask_(_bzhi_u64(~0ULL, static_cast<unsigned>(std::min(count, kVectorBytes)))) {}

  HWY_INLINE WordVector load(const std::uint8_t* from) const {
    return {_mm512_maskz_loadu_epi8(mask_, from)};
  }
  HWY_INLINE void store(WordVector bytes, std::uint8_t* to) const {
    _mm512_mask_storeu_epi8(to, mask_, bytes.raw);
  }

 private:
  __mmask64 mask_;
#else
  HWY_INLINE explicit FirstBytes(Index count) : count_(count) {}

  HWY_INLINE WordVector load(const std::uint8_t* from) const {
    if (count_ >= kVectorBytes) return load_words(from);
    std::uint8_t lanes[kVectorBytes] = {};
    copy(from, lanes);
    return load_words(lanes);
  }
  HWY_INLINE void store(WordVector bytes, std::uint8_t* to) const {
    if (count_ >= kVectorBytes) return store_words(bytes, to);
    std::uint8_t lanes[kVectorBytes];
    store_words(bytes, lanes);
    copy(lanes, to);
  }

 private:
  HWY_INLINE void copy(const std::uint8_t* from, std::uint8_t* to) const {
    Index done = 0;
    HONE_UNROLL
    for (Index part = kVectorBytes / 2; part > 0; part /= 2) {
      if ((count_ & part) == 0) continue;
      std::memcpy(to + done, from + done, part);
      done += part;
    }
  }

  Index count_;
#endif
};

struct WordPair {
  WordVector lower;
  WordVector upper;
};

#if HWY_TARGET == HWY_SCALAR

template <typename Lane>
using LanesOf = std::array<Lane, 4 / sizeof(Lane)>;

template <typename Lane>
HWY_INLINE WordPair interleave(WordVector a, WordVector b) {
  std::array<Lane, 8 / sizeof(Lane)> both{};
  for (std::size_t i = 0; i < both.size(); ++i) {
    both[i] = std::bit_cast<LanesOf<Lane>>(i % 2 == 0 ? a.raw : b.raw)[i / 2];
  }
  const auto words = std::bit_cast<std::array<std::int32_t, 2>>(both);
  return {WordVector(words[0]), WordVector(words[1])};
}

template <typename Function>
HWY_INLINE WordVector for_each_byte(WordVector bytes, const Function& function) {
  auto lanes = std::bit_cast<LanesOf<std::uint8_t>>(bytes.raw);
  for (int i = 0; i < 4; ++i) lanes[i] = static_cast<std::uint8_t>(function(lanes[i], i));
  return WordVector(std::bit_cast<std::int32_t>(lanes));
}

HWY_INLINE WordVector larger_bytes(WordVector a, WordVector b) {
  return for_each_byte(a, [b](int byte, int i) { return std::max(byte, b.raw >> (8 * i) & 255); });
}

HWY_INLINE WordVector look_up(const ByteTable& table, WordVector bytes) {
  return for_each_byte(bytes, [&](int byte, int) { return table.entries[byte]; });
}

#else

using ByteLanes = hn::Repartition<std::uint8_t, Words>;

// Within each 16 bytes.
template <typename Lane>
HWY_INLINE WordPair interleave(WordVector a, WordVector b) {
  const hn::Repartition<Lane, Words> tag;
  return {hn::BitCast(Words{}, hn::InterleaveLower(tag, hn::BitCast(tag, a), hn::BitCast(tag, b))),
          hn::BitCast(Words{}, hn::InterleaveUpper(tag, hn::BitCast(tag, a), hn::BitCast(tag, b)))};
}

HWY_INLINE WordVector larger_bytes(WordVector a, WordVector b) {
  return hn::BitCast(Words{}, hn::Max(hn::BitCast(ByteLanes{}, a), hn::BitCast(ByteLanes{}, b)));
}

HWY_INLINE WordVector look_up(const ByteTable& table, WordVector bytes) {
#if HWY_TARGET == HWY_NEON
  // An index past a lookup's 64 entries leaves its lane as it was.
  uint8x16_t indices = vreinterpretq_u8_s32(bytes.raw);
  uint8x16_t found = indices;
  for (Index first = 0; first < kTableEntries; first += 64) {
    found = vqtbx4q_u8(found, vld1q_u8_x4(&table.entries[first]), indices);
    indices = vsubq_u8(indices, vdupq_n_u8(64));
  }
  return WordVector(vreinterpretq_s32_u8(found));
#else
#if HWY_TARGET == HWY_AVX3
  if (table.has_wide_lookups) {
    const auto half = [&](Index first) HWY_ATTR {
      __m512i found = bytes.raw;
      asm("vpermi2b %2, %1, %0"
          : "+v"(found)
          : "v"(load_words(&table.entries[first]).raw),
            "v"(load_words(&table.entries[first + 64]).raw));
      return found;
    };
    return {_mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes.raw), half(0), half(128))};
  }
#endif
  // A negative index finds zero, so a byte gets the changes up to its own row, in its own half.
  const hn::Repartition<std::int8_t, Words> tag;
  auto lower = hn::BitCast(tag, bytes);
  auto upper = hn::Xor(lower, hn::Set(tag, -128));
  auto found = hn::Zero(tag);
  const auto* const changes = reinterpret_cast<const std::int8_t*>(table.changes.data());
  HONE_UNROLL
  for (Index row = 0; row < 128; row += 16) {
    found = hn::Xor(
        found, hn::Xor(hn::TableLookupBytesOr0(hn::LoadDup128(tag, changes + row), lower),
                       hn::TableLookupBytesOr0(hn::LoadDup128(tag, changes + 128 + row), upper)));
    lower = hn::SaturatedSub(lower, hn::Set(tag, 16));
    upper = hn::SaturatedSub(upper, hn::Set(tag, 16));
  }
  return hn::BitCast(Words{}, found);
#endif
}

#endif

// Each byte to a word of its own, at its spread_place().
HWY_INLINE void spread(WordVector bytes, WordVector (&words)[4]) {
  const WordVector zero = hn::Zero(Words{});
  const WordPair halves = interleave<std::uint8_t>(bytes, zero);
  const WordPair first = interleave<std::uint16_t>(halves.lower, zero);
  const WordPair second = interleave<std::uint16_t>(halves.upper, zero);
  words[0] = first.lower;
  words[1] = first.upper;
  words[2] = second.lower;
  words[3] = second.upper;
}

// For bytes that were rounded from vectors in their plain order, and not from spread ones.
HWY_INLINE WordVector in_plain_order(WordVector bytes) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_maskz_permutexvar_epi32(
      0xffff, _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_permutevar8x32_epi32(bytes.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return bytes;
#endif
}

// Rounding, for four vectors at once, whose bytes undo spread(). Packing saturates, so only the
// upper bound is needed before it: x86 converts a float that is too large to the least integer.
class Rounder {
 public:
  HWY_INLINE explicit Rounder(const Rounding& rounding)
      : high_(kIsa == Isa::neon
                  ? hn::BitCast(Floats{}, repeated_byte(static_cast<int>(rounding.high) +
                                                        rounding.zero_point))
                  : splat(rounding.high)),
        zero_points_(hn::Set(Words{}, rounding.zero_point * 0x00010001)),
        low_(repeated_byte(static_cast<int>(rounding.low) + rounding.zero_point)) {}

  HWY_INLINE WordVector operator()(const Vector (&steps)[4]) const {
#if HWY_TARGET == HWY_SCALAR
    const WordVector bytes = for_each_byte(low_, [&](int, int i) {
      const float bounded = steps[i].raw < high_.raw ? std::max(steps[i].raw, -255.0F) : high_.raw;
      return std::max<long>(std::lrint(bounded) + (zero_points_.raw & 255), 0);
    });
#elif HWY_TARGET == HWY_NEON
    const auto whole = [&](int i) { return vcvtnq_s32_f32(steps[i].raw); };
    const auto half = [&](int i) {
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(whole(i)), whole(i + 1)),
                        vreinterpretq_s16_s32(zero_points_.raw));
    };
    const WordVector bytes(vreinterpretq_s32_u8(vminq_u8(
        vqmovun_high_s16(vqmovun_s16(half(0)), half(2)), vreinterpretq_u8_f32(high_.raw))));
#elif HWY_TARGET == HWY_AVX3
    const auto whole = [&](int i) HWY_ATTR {
      return _mm512_maskz_cvtps_epi32(0xffff, hn::Min(steps[i], high_).raw);
    };
    const auto half = [&](int i) HWY_ATTR {
      return _mm512_adds_epi16(_mm512_packs_epi32(whole(i), whole(i + 1)), zero_points_.raw);
    };
    const WordVector bytes{_mm512_packus_epi16(half(0), half(2))};
#else
    const auto whole = [&](int i)
                           HWY_ATTR { return _mm256_cvtps_epi32(hn::Min(steps[i], high_).raw); };
    const auto half = [&](int i) HWY_ATTR {
      return _mm256_adds_epi16(_mm256_packs_epi32(whole(i), whole(i + 1)), zero_points_.raw);
    };
    const WordVector bytes{_mm256_packus_epi16(half(0), half(2))};
#endif
    return larger_bytes(bytes, low_);
  }

 private:
  Vector high_;  // On NEON, whose conversion saturates, it is bytes like the lower bound.
  WordVector zero_points_;  // Of 16 bits each.
  WordVector low_;
};

// A ByteEpilogue in registers. A store of bytes may alias anything, so a loop keeps its own.
class ByteStore {
 public:
  HWY_INLINE explicit ByteStore(const ByteEpilogue& epilogue)
      : ByteStore(epilogue, epilogue.sum.value_or(ByteSum{})) {}

  HWY_INLINE WordVector round(const Vector (&steps)[4]) const { return round_(steps); }

  // A whole vector, for an epilogue that is_plain().
  HWY_INLINE void plainly(WordVector bytes, std::uint8_t* to) const {
    store_words(hn::Xor(bytes, flip_), to);
  }

  // The residual is read only if there is a sum.
  HWY_INLINE void operator()(WordVector bytes, const FirstBytes& part, const std::uint8_t* residual,
                             std::uint8_t* to) const {
    if (table_ != nullptr) bytes = look_up(*table_, bytes);
    if (adds_) {
      WordVector x[4];
      WordVector y[4];
      spread(bytes, x);
      spread(hn::Xor(part.load(residual), residual_flip_), y);
      Vector steps[4];
      HONE_UNROLL
      for (int i = 0; i < 4; ++i) {
        steps[i] = hn::MulAdd(hn::ConvertTo(Floats{}, x[i]), x_factor_,
                              hn::MulAdd(hn::ConvertTo(Floats{}, y[i]), y_factor_, offset_));
      }
      bytes = round_sum_(steps);
    }
    part.store(hn::Xor(bytes, flip_), to);
  }

 private:
  HWY_INLINE ByteStore(const ByteEpilogue& epilogue, const ByteSum& sum)
      : round_(epilogue.rounding),
        round_sum_(sum.rounding),
        x_factor_(splat(sum.factors[0])),
        y_factor_(splat(sum.factors[1])),
        offset_(splat(sum.offset)),
        residual_flip_(repeated_byte(epilogue.residual_flip)),
        flip_(repeated_byte(flip_to_unsigned(epilogue.to))),
        table_(epilogue.table ? &*epilogue.table : nullptr),
        adds_(epilogue.sum.has_value()) {}

  Rounder round_;
  Rounder round_sum_;
  Vector x_factor_;
  Vector y_factor_;
  Vector offset_;
  WordVector residual_flip_;
  WordVector flip_;
  const ByteTable* table_;
  bool adds_;
};

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
