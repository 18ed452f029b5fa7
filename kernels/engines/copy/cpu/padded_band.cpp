#include "kernels/engines/copy/cpu/padded_band.hpp"

#include <algorithm>
#include <cstring>

namespace hone::internal::cpu {

PaddedBand::PaddedBand(const Convolution& conv, Index channels, Index output_rows, Index width,
                       Isa isa, bool as_floats)
    : conv_(conv),
      moves_(moves_for(isa)),
      as_floats_(as_floats),
      size_(as_floats ? 4 : element_bytes(conv.dtype)),
      channels_(channels),
      rows_((output_rows - 1) * conv.stride.height +
            (conv.kernel.height - 1) * conv.dilation.height + 1),
      pitch_(
          round_up(width + (conv.kernel.width - 1) * conv.dilation.width / conv.stride.width, 8)) {}

std::vector<Index> PaddedBand::offsets(Index channels) const {
  const Index phases = conv_.stride.width;
  std::vector<Index> all;
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index ky = 0; ky < conv_.kernel.height; ++ky) {
      for (Index kx = 0; kx < conv_.kernel.width; ++kx) {
        const Index row = channel * rows_ + ky * conv_.dilation.height;
        const Index x = kx * conv_.dilation.width;
        all.push_back((row * phases + x % phases) * pitch_ + x / phases);
      }
    }
  }
  return all;
}

void PaddedBand::clear(void* band) const { std::memset(band, 0, elements() * size_); }

PaddedBand::Phase PaddedBand::phase_of(Index phase) const {
  const Index stride = conv_.stride.width;
  const auto before = [&](Index x) {
    const Index gap = std::max<Index>(x + conv_.pad.left - phase, 0);
    return std::min(stride == 1 ? gap : divide_up(gap, stride), pitch_);
  };
  const Index first = before(0);
  return {first, before(conv_.input.width) - first, first * stride + phase - conv_.pad.left};
}

void PaddedBand::fill(const std::byte* input, Index image, Index channel, Index first_output_row,
                      void* band) const {
  const bool is_planar = conv_.layout == Layout::nchw || conv_.channels == 1;
  const Index pixel_stride = is_planar ? 1 : conv_.channels;
  const Index channel_stride = is_planar ? conv_.input.area() : 1;
  const Index origin = image * conv_.channels * conv_.input.area() + channel * channel_stride;
  const Index channels = std::min(channels_, conv_.channels - channel);
  const Index top = first_output_row * conv_.stride.height - conv_.pad.top;
  const Index first = std::clamp<Index>(-top, 0, rows_);
  const Index last = std::clamp(conv_.input.height - top, first, rows_);
  const Index row_pitch = conv_.stride.width * pitch_;
  const auto place = [&](Index at) { return static_cast<std::byte*>(band) + at * size_; };
  for (const auto& [begin, end] : {std::pair(Index{0}, first), std::pair(last, rows_)}) {
    if (begin == end) continue;
    moves_.zero(size_, {{(end - begin) * row_pitch, 0, 1}, {channels, 0, channel_step()}},
                place(begin * row_pitch));
  }
  for (Index phase = 0; phase < conv_.stride.width && first < last; ++phase) {
    const Phase part = phase_of(phase);
    if (part.count == 0) continue;
    Box box{{part.count, conv_.stride.width * pixel_stride, 1},
            {last - first, conv_.input.width * pixel_stride, row_pitch},
            {channels, channel_stride, channel_step()}};
    if (!is_planar) std::swap(box.rows, box.layers);
    const Index pixel = (top + first) * conv_.input.width + part.input;
    const std::byte* from = input + (origin + pixel * pixel_stride) * element_bytes(conv_.dtype);
    std::byte* to = place(first * row_pitch + phase * pitch_ + part.first);
    if (as_floats_) {
      moves_.to_floats(conv_.dtype, box, from, reinterpret_cast<float*>(to));
    } else {
      moves_.copy(size_, box, from, to);
    }
  }
}

}  // namespace hone::internal::cpu
