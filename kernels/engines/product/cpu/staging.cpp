#include "kernels/engines/product/cpu/staging.hpp"

namespace hone::internal::cpu {
namespace {

constexpr Index kPartFloats = 4096;

// One tensor's way into or out of the workspace, in parts that fit the first-level cache.
class Pass {
 public:
  Pass(const Convolution& conv, const Shape& shape, const Config& config, CpuDevice& device)
      : view_(conv, shape, device.isa()),
        channels_(shape[1]),
        pixels_(shape[2] * shape[3]),
        part_channels_(conv.layout == Layout::nhwc ? channels_ : std::min<Index>(channels_, 64)),
        part_pixels_(
            round_up(divide_up(pixels_, divide_up(pixels_ * part_channels_, kPartFloats)), 16)),
        schedule_(
            device, config,
            shape[0] * divide_up(pixels_, part_pixels_) * divide_up(channels_, part_channels_)),
        floats_(staged_floats(conv, shape)) {}

  static Index staged_floats(const Convolution& conv, const Shape& shape) {
    return PixelView::is_plain(conv, shape) ? 0 : slot_floats(element_count(shape));
  }

  Index floats() const { return floats_; }

  void load(const std::byte* tensor, float* staged) const {
    for_each_part([&](const PixelView::Part& part, Index at) {
      view_.load(tensor, part, staged + at, channels_);
    });
  }

  void store(const float* staged, std::byte* tensor) const {
    for_each_part([&](const PixelView::Part& part, Index at) {
      view_.store(staged + at, channels_, part, tensor);
    });
  }

 private:
  template <typename Move>
  void for_each_part(const Move& move) const {
    const Index strips = divide_up(pixels_, part_pixels_);
    schedule_.run([&](Piece piece) {
      for_each_stretch(piece, divide_up(channels_, part_channels_),
                       [&](Index strip, Index first, Index last) {
                         const Index image = strip / strips;
                         const Index pixel = strip % strips * part_pixels_;
                         for (Index channel = first * part_channels_;
                              channel < last * part_channels_; channel += part_channels_) {
                           move({image, pixel, std::min(part_pixels_, pixels_ - pixel), channel,
                                 std::min(part_channels_, channels_ - channel)},
                                (image * pixels_ + pixel) * channels_ + channel);
                         }
                       });
    });
  }

  PixelView view_;
  Index channels_;
  Index pixels_;
  Index part_channels_;
  Index part_pixels_;
  Schedule schedule_;
  Index floats_;
};

class Staged final : public Kernel {
 public:
  Staged(const Convolution& conv, const Config& config, CpuDevice& device,
         std::unique_ptr<NhwcKernel> kernel)
      : input_(conv, conv.input_shape(), config, device),
        output_(conv, conv.output_shape(), config, device),
        activation_(conv.activation),
        kernel_(std::move(kernel)) {}

  Status run(const Arguments& arguments) override {
    float* const workspace = floats_of(arguments.workspace);
    float* const input = input_.floats() > 0 ? workspace : floats_of(arguments.inputs[0]);
    float* const output =
        output_.floats() > 0 ? workspace + input_.floats() : floats_of(arguments.outputs[0]);
    if (input_.floats() > 0) input_.load(address_of(arguments.inputs[0]), input);
    float* rest = workspace + input_.floats() + output_.floats();
    Epilogue epilogue = activation_;
    if (epilogue.has_residual()) {
      float* const residual = output_.floats() > 0 ? rest : floats_of(arguments.inputs[1]);
      if (output_.floats() > 0) output_.load(address_of(arguments.inputs[1]), residual);
      epilogue.locate_residual(residual, output);
      rest += output_.floats();
    }
    kernel_->run(input, output, rest, epilogue);
    if (output_.floats() > 0) output_.store(output, address_of(arguments.outputs[0]));
    return {};
  }

 private:
  Pass input_;
  Pass output_;
  Activation activation_;
  std::unique_ptr<NhwcKernel> kernel_;
};

}  // namespace

Index staging_bytes(const Convolution& conv) {
  const Index outputs = conv.activation.has_residual() ? 2 : 1;
  return 4 * (Pass::staged_floats(conv, conv.input_shape()) +
              outputs * Pass::staged_floats(conv, conv.output_shape()));
}

Work staging_work(const Convolution& conv, Isa isa) {
  Work work{.passes = 0};
  for (const Shape& shape : {conv.input_shape(), conv.output_shape()}) {
    if (PixelView::is_plain(conv, shape)) continue;
    work.operations += PixelView::operations(conv, shape, isa);
    work.passes += element_count(shape) > kPartFloats ? 1 : 0;
  }
  return work;
}

KernelResult with_staging(const Convolution& conv, const Config& config, CpuDevice& device,
                          std::unique_ptr<NhwcKernel> kernel) {
  return make_kernel<Staged>(conv, config, device, std::move(kernel));
}

bool PixelView::is_channels_last(const Convolution& conv, const Shape& shape) {
  return conv.layout == Layout::nhwc || shape[1] == 1 || shape[2] * shape[3] == 1;
}

double PixelView::operations(const Convolution& conv, const Shape& shape, Isa isa) {
  const double elements = element_count(shape);
  if (is_channels_last(conv, shape)) return copying(isa, elements);
  return transposing(isa, elements / shape[1] * round_up(shape[1], lanes_of(isa)));
}

PixelView::PixelView(const Convolution& conv, const Shape& shape, Isa isa)
    : moves_(moves_for(isa)),
      dtype_(conv.dtype),
      image_stride_(shape[1] * shape[2] * shape[3]),
      pixel_stride_(is_channels_last(conv, shape) ? shape[1] : 1),
      channel_stride_(is_channels_last(conv, shape) ? 1 : shape[2] * shape[3]) {}

void PixelView::load(const std::byte* tensor, const Part& part, float* floats, Index pitch) const {
  Box box{{part.channels, channel_stride_, 1}, {part.pixels, pixel_stride_, pitch}};
  if (channel_stride_ == 1 && pixel_stride_ == part.channels && pitch == part.channels) {
    box = {{part.pixels * pitch, 1, 1}};
  }
  moves_.to_floats(dtype_, box, tensor + offset_of(part) * element_bytes(dtype_), floats);
}

void PixelView::store(const float* floats, Index pitch, const Part& part, std::byte* tensor) const {
  Box box{{part.channels, 1, channel_stride_}, {part.pixels, pitch, pixel_stride_}};
  if (channel_stride_ != 1) {
    std::swap(box.columns, box.rows);
  } else if (pixel_stride_ == part.channels && pitch == part.channels) {
    box = {{part.pixels * pitch, 1, 1}};
  }
  moves_.from_floats(dtype_, box, floats, tensor + offset_of(part) * element_bytes(dtype_));
}

}  // namespace hone::internal::cpu
