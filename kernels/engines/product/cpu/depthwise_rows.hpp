// A depthwise conv in NHWC as rows of its output, from rows of its input that may lie anywhere: in
// the tensor, or in a ring that another layer fills.
#pragma once

#include <array>
#include <memory>

#include "kernels/backends/cpu/estimate.hpp"
#include "kernels/backends/cpu/memory.hpp"
#include "kernels/engines/product/cpu/simd/depthwise_row.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::cpu {

class DepthwiseRows {
 public:
  static constexpr Index kMostRows = 16;  // Of the kernel.
  static constexpr const char* kNeeds =
      "needs a depthwise kernel 3, 5 or 7 wide, with a stride of 2 or a dilation but not both, and "
      "pads narrower than it";

  static bool suits(const Convolution& conv);
  static Index bytes(const Convolution& conv, Isa isa);
  static Work work(const Convolution& conv, Isa isa);

  // With `is_padded`, the input's channels are readable in whole vectors. Without it, there must be
  // a vector of them.
  static Result<DepthwiseRows> pack(const Problem& problem, const Constants& constants, Isa isa,
                                    bool is_padded);

  // Some channels of an image. The first is a multiple of the lanes.
  struct Channels {
    Index first;
    Index count;
    Index input_pitch;  // From pixel to pixel.
    Index output_pitch;
  };

  // `input_row(y)` and `output` point at the first of the channels in a row's first pixel.
  template <typename InputRow>
  void compute(Index output_row, const Channels& channels, const InputRow& input_row, float* output,
               const Epilogue& activation) const {
    std::array<const float*, kMostRows> rows;
    Index count = 0;
    Index skipped = 0;
    for (Index tap = 0; tap < conv_.kernel.height; ++tap) {
      const Index y =
          output_row * conv_.stride.height - conv_.pad.top + tap * conv_.dilation.height;
      if (y < 0) ++skipped;
      if (y >= 0 && y < conv_.input.height) rows[count++] = input_row(y);
    }
    convolve({rows.data(), static_cast<std::size_t>(count)}, skipped, channels, output, activation);
  }

 private:
  void convolve(std::span<const float* const> rows, Index skipped, const Channels& channels,
                float* output, const Epilogue& activation) const;

  // Under dilation, a row is so many interleaved plain ones.
  struct Phase {
    Index input;
    Index width;
    Index pad;
    Index pixels;
  };

  Convolution conv_;
  int lanes_log2_ = 0;
  Index last_vector_ = 0;
  ConvolveRow kernel_ = nullptr;
  std::vector<Phase> phases_;
  std::unique_ptr<HostBuffer> weights_;
};

}  // namespace hone::internal::cpu
