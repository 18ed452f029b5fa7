#include "kernels/engines/product/cpu/padded_block.hpp"

#include <algorithm>
#include <cstring>

namespace hone::internal::cpu {

PaddedBlock::Axis::Axis(const std::vector<Phase>& phases, bool splits)
    : stride(phases[0].input_step), split(splits ? stride : 1) {
  for (const Phase& phase : phases) {
    for (const Phase::Tap& tap : phase.taps) residues.push_back(tap.input);
  }
  if (residues.empty()) return;
  origin = std::ranges::min(residues);
  halo = (std::ranges::max(residues) - origin) / stride;
  for (Index& input : residues) input = (input - origin) % split;
  std::ranges::sort(residues);
  residues.erase(std::unique(residues.begin(), residues.end()), residues.end());
}

PaddedBlock::PaddedBlock(const Convolution& conv, const Phases& phases, Size2 size, Index channels,
                         Index element, bool splits_columns)
    : input_(conv.input),
      input_pitch_(conv.input_pitch()),
      channels_(channels),
      element_(element),
      down_(phases.rows, true),
      across_(phases.columns, splits_columns),
      stored_step_(across_.stride / across_.split),
      // Sizes past any workspace need only stay so.
      line_(std::min(element_count({size.width + across_.halo, step()}), kMaxElements * 4)),
      plane_(std::min(element_count({size.height + down_.halo, line_}), kMaxElements * 4)) {}

Index PaddedBlock::offset_of(const Phase::Tap& y, const Phase::Tap& x) const {
  const auto plane_of = [](const Axis& axis, Index input) {
    return std::ranges::lower_bound(axis.residues, (input - axis.origin) % axis.split) -
           axis.residues.begin();
  };
  return (plane_of(down_, y.input) * std::ssize(across_.residues) + plane_of(across_, x.input)) *
             plane_ +
         (y.input - down_.origin) / down_.split * line_ +
         (x.input - across_.origin) / across_.split * channels_ * element_;
}

void PaddedBlock::fill(const Place& place, const std::uint8_t* input, std::uint8_t padding,
                       std::uint8_t flip, void (*copy)(const ByteRows&), std::uint8_t* to) const {
  const Index pixels = (place.size.width + across_.halo) * stored_step_;
  const auto pad = [&](std::uint8_t* line, Index first, Index end) {
    if (first >= end) return;
    if (element_ == 1) {
      std::memset(line + first * channels_, padding ^ flip, (end - first) * channels_);
    } else {
      std::fill(reinterpret_cast<std::int16_t*>(line) + first * channels_,
                reinterpret_cast<std::int16_t*>(line) + end * channels_, padding ^ flip);
    }
  };
  for (const Index row_residue : down_.residues) {
    for (const Index residue : across_.residues) {
      const Index left = place.x * across_.stride + across_.origin + residue;
      const auto before = [&](Index edge) {
        return std::min(divide_up(std::max<Index>(edge - left, 0), across_.split), pixels);
      };
      const Index first = before(0);
      const Index end = before(input_.width);
      for (Index row = 0; row < place.size.height + down_.halo; ++row) {
        std::uint8_t* const line = to + row * line_;
        const Index y = (place.y + row) * down_.stride + down_.origin + row_residue;
        if (y < 0 || y >= input_.height || first == end) {
          pad(line, 0, pixels);
          continue;
        }
        const Index pixel =
            (place.image * input_.height + y) * input_.width + left + first * across_.split;
        pad(line, 0, first);
        copy({input + pixel * input_pitch_, across_.split * input_pitch_,
              line + first * channels_ * element_, end - first, channels_, flip});
        pad(line, end, pixels);
      }
      to += plane_;
    }
  }
}

}  // namespace hone::internal::cpu
