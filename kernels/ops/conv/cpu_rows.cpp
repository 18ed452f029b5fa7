// Depthwise with the usual kernels, an output row at a time. The channels are cut into blocks whose
// input rows stay in cache until their last use.
#include <algorithm>

#include "kernels/engines/product/cpu/depthwise_rows.hpp"
#include "kernels/engines/product/cpu/staging.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

Index blocks_of(const Convolution& conv, const Config& config) {
  return divide_up(conv.channels / 16 * 16, config.number("block_channels"));
}

class Rows final : public NhwcKernel {
 public:
  Rows(const Convolution& conv, const Config& config, CpuDevice& device, DepthwiseRows rows)
      : conv_(conv),
        blocks_(std::max<Index>(blocks_of(conv, config), 1)),
        by_rows_(config.word("split") == "rows"),
        rows_(std::move(rows)),
        schedule_(device, config, conv.batch * conv.output.height * blocks_) {}

  void run(const float* input, float* output, float* /*workspace*/,
           const Epilogue& activation) const override {
    schedule_.run([&](Piece piece) {
      for_each_column(piece, conv_.batch * conv_.output.height, blocks_, by_rows_,
                      [&](Index block, Index first, Index last) {
                        compute(input, output, block, first, last, activation);
                      });
    });
  }

 private:
  void compute(const float* input, float* output, Index block, Index first, Index last,
               const Epilogue& activation) const {
    const Index pitch = conv_.channels;
    // Blocks start on cache lines, and the last takes the odd channels.
    const auto edge = [&](Index i) { return i == blocks_ ? pitch : pitch / 16 * i / blocks_ * 16; };
    const DepthwiseRows::Channels channels{edge(block), edge(block + 1) - edge(block), pitch,
                                           pitch};
    // Under dilation, rows that share their input follow each other.
    const Index step = conv_.stride.height == 1 ? conv_.dilation.height : 1;
    for (Index phase = first; phase < std::min(first + step, last); ++phase) {
      for (Index row = phase; row < last; row += step) {
        const float* image =
            input + row / conv_.output.height * conv_.input.area() * pitch + channels.first;
        rows_.compute(
            row % conv_.output.height, channels,
            [&](Index y) { return image + y * conv_.input.width * pitch; },
            output + row * conv_.output.width * pitch + channels.first, activation);
      }
    }
  }

  Convolution conv_;
  Index blocks_;
  bool by_rows_;
  DepthwiseRows rows_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  if (!DepthwiseRows::suits(conv)) return Space::none(DepthwiseRows::kNeeds);
  if (conv.channels < lanes_of(isa)) return Space::none("needs a vector of channels");
  Space space;
  // The rows under the kernel should fit in a quarter of a megabyte.
  space
      .axis("block_channels", up_to(conv.channels / 16 * 16, {32, 64, 128, 256, 512, 1024}),
            65536 / conv.kernel.height / conv.input.width)
      .launch_axis("split", {"rows", "channels"})
      .require("a split by channels needs several blocks and several threads",
               [=](const Config& c) {
                 return c.word("split") == "rows" ||
                        (blocks_of(conv, c) > 1 && c.number("threads") > 1);
               })
      .footprint([=](const Config&) {
        return Footprint{staging_bytes(conv), DepthwiseRows::bytes(conv, isa)};
      })
      .reads_residual();
  add_estimate(space, problem, device, [=](const Config&) {
    return staging_work(conv, isa) + DepthwiseRows::work(conv, isa);
  });
  add_threading(space, problem, device, [=](const Config& c) {
    return conv.batch * conv.output.height * std::max<Index>(blocks_of(conv, c), 1);
  });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  HONE_ASSIGN(DepthwiseRows rows, DepthwiseRows::pack(problem, constants, device.isa(), false));
  return with_staging(conv, config, device,
                      std::make_unique<Rows>(conv, config, device, std::move(rows)));
}

}  // namespace

Algorithm cpu_rows() { return algorithm(space, prepare); }

}  // namespace hone::internal::conv
