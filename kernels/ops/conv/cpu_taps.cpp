// One matrix product for each tap, over the pixels for which it is not in the padding, added up in
// the output. Each weight is then read once for a whole block, and in order, which suits deep
// layers on small images, where most pixels are at an edge.
#include <algorithm>
#include <array>

#include "kernels/engines/product/cpu/convolution_panels.hpp"
#include "kernels/engines/product/cpu/staging.hpp"
#include "kernels/geometry/tap_runs.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

constexpr Index kMostPixels = 384;
constexpr Index kLeastChannels = 32;
constexpr Index kMostChannels = 4096;  // A tap's sum is in one register.

Index pixel_blocks(const Convolution& conv, const Config& config) {
  return divide_up(conv.batch * conv.output.area(), config.number("block_pixels"));
}

Index panels_of(const Convolution& conv, const Config& config) {
  return divide_up(conv.out_channels, Tile::of(config).columns);
}

class Taps final : public NhwcKernel {
 public:
  Taps(const Convolution& conv, const Config& config, CpuDevice& device, Panels panels)
      : conv_(conv),
        tile_(Tile::of(config)),
        blocks_(pixel_blocks(conv, config)),
        multiply_(multiply_for(device.core())),
        panels_(std::move(panels)),
        output_rows_(strided_rows(kMostPixels, conv.output_pitch())),
        schedule_(device, config, blocks_ * panels_.panels()) {}

  void run(const float* input, float* output, float* /*workspace*/,
           const Epilogue& activation) const override {
    const Index pixels = conv_.batch * conv_.output.area();
    schedule_.run([&](Piece piece) {
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Index first = pixels * (unit % blocks_) / blocks_;
        compute(input, output, first, pixels * (unit % blocks_ + 1) / blocks_ - first,
                unit / blocks_, activation);
      }
    });
  }

 private:
  // Lists the pixels of a block that read the input under one tap, and gives their number.
  Index locate(Index first, Index count, Index tap, Index* inputs, Index* outputs) const {
    const Index top = tap / conv_.kernel.width * conv_.dilation.height - conv_.pad.top;
    const Index left = tap % conv_.kernel.width * conv_.dilation.width - conv_.pad.left;
    Index found = 0;
    for_each_stretch(
        {first, first + count}, conv_.output.width, [&](Index row, Index begin, Index end) {
          const Index y = row % conv_.output.height * conv_.stride.height + top;
          if (y < 0 || y >= conv_.input.height) return;
          const Index start =
              (row / conv_.output.height * conv_.input.height + y) * conv_.input.width;
          for (Index column = begin; column < end; ++column) {
            const Index x = column * conv_.stride.width + left;
            if (x < 0 || x >= conv_.input.width) continue;
            inputs[found] = (start + x) * conv_.input_pitch();
            outputs[found++] = (row * conv_.output.width + column - first) * conv_.output_pitch();
          }
        });
    return found;
  }

  void compute(const float* input, float* output, Index first, Index count, Index panel,
               const Epilogue& activation) const {
    std::array<Index, kMostPixels> inputs{};
    std::array<Index, kMostPixels> outputs;
    // With no depth, a product only starts or finishes its sums.
    Product whole{.a = input,
                  .a_rows = inputs.data(),
                  .c = output + first * conv_.output_pitch() + panel * tile_.columns,
                  .c_rows = output_rows_.data(),
                  .rows = count,
                  .start = Product::Start::column_bias};
    panels_.select(whole, 0, panel);
    multiply_(whole, tile_.rows);
    whole.start = Product::Start::accumulate;

    Segment depth{0, 0, conv_.channels};
    Product product = whole;
    product.c_rows = outputs.data();
    product.segments = {&depth, 1};
    for (Index tap = 0; tap < conv_.kernel.area(); ++tap, depth.b += depth.length) {
      product.rows = locate(first, count, tap, inputs.data(), outputs.data());
      const bool is_last = tap + 1 == conv_.kernel.area();
      const std::span<const float> next = panels_.memory_of(0, is_last ? panel + 1 : panel);
      const std::size_t start = is_last ? 0 : (1 + depth.b + depth.length) * product.b_stride;
      product.next = next.subspan(
          start, std::min<std::size_t>(depth.length * product.b_stride, next.size() - start));
      if (product.rows > 0) multiply_(product, tile_.rows);
    }
    whole.activation = activation;
    if (!activation.is_identity()) multiply_(whole, tile_.rows);
  }

  Convolution conv_;
  Tile tile_;
  Index blocks_;
  Multiply multiply_;
  Panels panels_;
  std::vector<Index> output_rows_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  if (conv.groups != 1 || conv.channels < kLeastChannels || conv.channels > kMostChannels ||
      conv.kernel.area() == 1 || conv.kernel.area() > 64 || conv.pad == Padding{}) {
    return Space::none("needs one group of 32 to 4096 channels, 2 to 64 taps, and a pad");
  }
  if (problem.dtype() == DataType::f16) return Space::none("would double the size of f16 weights");
  const Isa isa = device.isa();
  const Index pixels = conv.batch * conv.output.area();
  Space space;
  add_tile_axis(space, isa, pixels, conv.out_channels);
  space.axis("block_pixels", up_to(pixels, {48, 96, 192, kMostPixels}), 192)
      .footprint([=](const Config& c) {
        return Footprint{staging_bytes(conv), Panels::bytes(isa, panel_sizes(conv), Tile::of(c))};
      })
      .reads_residual()
      .works_within(can_work_within(conv));
  const auto units = [=](const Config& c) { return pixel_blocks(conv, c) * panels_of(conv, c); };
  add_estimate(space, problem, device, [=, share = share_of_taps(conv)](const Config& c) {
    const auto rows = std::max<Index>(static_cast<Index>(share * pixels), 1);
    const double products =
        conv.terms() * step_operations(isa, rows, conv.out_channels, Tile::of(c));
    const double weights =
        divide_up(pixels, 96) * copying(isa, 1.0 * conv.terms() * conv.out_channels);
    const double sums =
        2 * kRowOperations * panels_of(conv, c) * (rows * conv.kernel.area() + pixels);
    const double imbalance = 1.0 * round_up(units(c), c.number("threads")) / units(c);
    return staging_work(conv, isa) + Work{(products + weights + sums) * imbalance};
  });
  add_threading(space, problem, device, units);
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  HONE_ASSIGN(Panels panels, pack_panels(problem, conv, constants, device, config));
  return with_staging(conv, config, device,
                      std::make_unique<Taps>(conv, config, device, std::move(panels)));
}

}  // namespace

Algorithm cpu_taps() { return algorithm(space, prepare); }

}  // namespace hone::internal::conv
