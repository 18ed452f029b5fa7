// Kernels whose vectors run along the channels are written once, for NHWC in f32. For another
// layout or data type, the input and output pass through the workspace, inside the timed run.
#pragma once

#include <memory>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::cpu {

class NhwcKernel {
 public:
  virtual ~NhwcKernel() = default;
  virtual void run(const float* input, float* output, float* workspace,
                   const Epilogue& activation) const = 0;
};

// Calls `body(column, first row, last row)` for each column of a piece of a window of rows and
// columns, whose units run along the rows or else down the columns.
template <typename Body>
void for_each_column(Piece piece, Index rows, Index columns, bool by_rows, const Body& body) {
  if (!by_rows) return for_each_stretch(piece, rows, body);
  for (Index column = 0; column < columns; ++column) {
    const Index first = divide_up(piece.begin - column, columns);
    const Index last = divide_up(piece.end - column, columns);
    if (first < last) body(column, first, last);
  }
}

// Whether a kernel that keeps to Convolution's pitches can take operands within wider tensors. They
// aren't staged, and a residual must lie as the output does.
inline bool can_work_within(const Convolution& conv) {
  return conv.dtype == DataType::f32 &&
         (!conv.activation.has_residual() || conv.residual_within == conv.output_within);
}

// The workspace that staging takes, beside the kernel's own. Zero if none is needed.
Index staging_bytes(const Convolution& conv);

// And the work that it adds.
Work staging_work(const Convolution& conv, Isa isa);

KernelResult with_staging(const Convolution& conv, const Config& config, CpuDevice& device,
                          std::unique_ptr<NhwcKernel> kernel);

// An input or output tensor, as pixels of channels.
class PixelView {
 public:
  // Pixels count along an image's rows, and stay within one image.
  struct Part {
    Index image = 0;
    Index pixel = 0;
    Index pixels = 0;
    Index channel = 0;
    Index channels = 0;
  };

  PixelView(const Convolution& conv, const Shape& shape, Isa isa);

  // The floats are `pitch` apart from pixel to pixel.
  void load(const std::byte* tensor, const Part& part, float* floats, Index pitch) const;
  void store(const float* floats, Index pitch, const Part& part, std::byte* tensor) const;

  // The tensor already lies as NHWC in f32.
  static bool is_plain(const Convolution& conv, const Shape& shape) {
    return conv.dtype == DataType::f32 && is_channels_last(conv, shape);
  }

  // To load or store all of it, as Work counts.
  static double operations(const Convolution& conv, const Shape& shape, Isa isa);

  Index offset_of(const Part& part) const {
    return part.image * image_stride_ + part.pixel * pixel_stride_ + part.channel * channel_stride_;
  }

 private:
  static bool is_channels_last(const Convolution& conv, const Shape& shape);

  Moves moves_;
  DataType dtype_;
  Index image_stride_;
  Index pixel_stride_;
  Index channel_stride_;
};

}  // namespace hone::internal::cpu
