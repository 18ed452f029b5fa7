// Runs of quantised bytes, and the end of every quantised step. Kernels work on unsigned bytes, and
// flip an i8 as they load and store it.
#pragma once

#include <array>

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/device.hpp"
#include "kernels/core/quantisation.hpp"

namespace hone::internal::cpu {

struct ByteTable {
  ByteTable(std::span<const std::uint8_t> given, const DeviceInfo& device);

  std::array<std::uint8_t, kTableEntries> entries{};

  // x86 looks up 16 entries at a time. In each half of the table, these are what a row of 16
  // differs by from the row before it.
  std::array<std::uint8_t, kTableEntries> changes{};
  bool has_wide_lookups;  // Of 128 entries.
};

// What becomes of a byte on its way out: the table, and then the sum with a residual.
struct ByteEpilogue {
  ByteEpilogue(const Problem& problem, const Quantisation& q, const DeviceInfo& device);

  bool is_plain() const { return !table && !sum; }

  DataType to;
  std::uint8_t residual_flip;
  Rounding rounding;
  std::optional<ByteTable> table;
  std::optional<ByteSum> sum;
};

// Runs of `count` bytes, which go through an epilogue as they are. Steps are from run to run.
struct ByteRuns {
  const std::uint8_t* from = nullptr;
  Index from_step = 0;
  std::uint8_t flip = 0;
  const std::uint8_t* residual = nullptr;  // It lies as `from` does.
  std::uint8_t* to = nullptr;
  Index to_step = 0;
  Index runs = 1;
  Index count = 0;
};

using MapBytes = void (*)(const ByteRuns& runs, const ByteEpilogue& epilogue);
MapBytes map_bytes_for(Isa isa);

// Widening a vector of bytes gives four vectors of words, and on x86 each takes a part of every 16
// bytes. This is where a byte goes, among all those words.
constexpr Index spread_place(Isa isa, Index byte) {
  const Index part = std::min(lanes_of(isa), 4);
  return byte % (4 * part) / part * lanes_of(isa) + byte / (4 * part) * part + byte % part;
}

}  // namespace hone::internal::cpu
