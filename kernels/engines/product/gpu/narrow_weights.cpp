#include "kernels/engines/product/gpu/narrow_weights.hpp"

#include <cmath>

#include "kernels/engines/pointwise/gpu/byte_epilogue.hpp"

namespace hone::internal::gpu {
namespace {

// As taps_of() in product_windows.cl.
std::vector<Index> phase_taps(const Convolution& c, const Product& p, Index Size2::* axis,
                              Index phase) {
  std::vector<Index> taps;
  for (Index tap = 0; tap < c.kernel.*axis; ++tap) {
    if ((phase + p.origin.*axis - tap * c.dilation.*axis) % p.spread.*axis == 0)
      taps.push_back(tap);
  }
  return taps;
}

// Where each term's weight lies among a column's given ones.
std::vector<Index> given_places(const Convolution& c, const Product& p, Index phase) {
  std::vector<Index> places;
  for (const Index y : phase_taps(c, p, &Size2::height, phase / p.spread.width)) {
    for (const Index x : phase_taps(c, p, &Size2::width, phase % p.spread.width)) {
      for (Index channel = 0; channel < p.channels; ++channel) {
        places.push_back(c.weight_index(0, 0, channel, y * c.kernel.width + x));
      }
    }
  }
  return places;
}

// A packed weight's place, in bytes, is its term's and its column's added up.
Index term_place(const NarrowTiled& t, Index term) {
  const Index bytes = kVectorBytes / t.unit_terms();
  if (t.kind.has_matrix)
    return term * bytes / 64 * (16 * t.packed_quads() * kVectorBytes) + term * bytes % 64;
  const Index within = term * bytes % 4;
  return term * bytes / 4 * t.packed_quads() * kVectorBytes +
         (t.kind.is_integer ? within : 4 * within);
}

Index column_place(const NarrowTiled& t, Index column) {
  if (!t.kind.has_matrix)
    return column / 4 * kVectorBytes + column % 4 * (t.kind.is_integer ? 4 : 2);
  const Index in_matrix = column % 16 / 4 * 2 + column % 2;
  return (column / 16 * 64 + column % 4 / 2 * 32 + in_matrix * 4) * kVectorBytes;
}

}  // namespace

void pack_narrow(const NarrowTiled& tiled, const Convolution& c, const HostConstants& given,
                 const Quantisation* q, std::span<std::byte> packed) {
  // Matrix units add in f32, so their scale only keeps the weights well within f16's range.
  constexpr double kMatrixMagnitude = 0x1p-14;
  const Product& p = tiled.product;
  const Index phases = p.layers() / p.groups;
  std::vector<Index> targets(tiled.terms());
  for (Index term = 0; term < tiled.terms(); ++term) targets[term] = term_place(tiled, term);
  for (Index phase = 0; phase < phases; ++phase) {
    const std::vector<Index> places = given_places(c, p, phase);
    for (Index channel = 0; channel < c.out_channels; ++channel) {
      const Index group = channel / p.columns;
      const Index column = channel % p.columns;
      const std::span layer =
          packed.subspan((group * phases + phase) * tiled.layer_vectors() * kVectorBytes);
      const auto put = [&](Index row, auto word) {
        put_word(layer, row * tiled.packed_quads() + column / 4, column % 4, word);
      };
      const float* const from = &given[kWeights][c.weight_index(group, column, 0, 0)];
      std::byte* const to =
          &layer[4 * tiled.packed_quads() * kVectorBytes + column_place(tiled, column)];
      if (q != nullptr) {
        int sum = 0;
        for (std::size_t term = 0; term < places.size(); ++term) {
          const auto weight = static_cast<int>(from[places[term]]);
          to[targets[term]] = static_cast<std::byte>(weight);
          sum += weight - q->weight_zero_point(channel);
        }
        put(0, q->factors.empty() ? 0 : q->factors[channel]);
        put(1, q->offsets[channel]);
        put(2, sum);
        put(3, q->weight_zero_point(channel));
        continue;
      }
      float largest = 0;
      for (const Index place : places) largest = std::max(largest, std::abs(from[place]));
      const float scale =
          weight_scale(largest * (tiled.kind.has_matrix ? kMatrixMagnitude
                                                        : std::min(kLegTerms, tiled.terms())));
      for (std::size_t term = 0; term < places.size(); ++term) {
        const std::uint16_t bits = to_half(from[places[term]] / scale);
        std::memcpy(to + targets[term], &bits, sizeof(bits));
      }
      put(0, scale);
      put(1, given[kBias][channel]);
    }
  }
}

}  // namespace hone::internal::gpu
