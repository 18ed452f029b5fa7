// Compute Library's method: spread the input out with zeros, then convolve at stride 1. It
// multiplies mostly zeros, and is here as the measure of the other variants.
#include <algorithm>

#include "kernels/engines/product/cpu/indirect.hpp"

namespace hone::internal::deconv {
namespace {

using namespace cpu;

// At stride 1 a deconv is a conv with its kernel turned round, which the engine sees to.
Convolution over_spread_input(Convolution conv) {
  conv.input = {(conv.input.height - 1) * conv.stride.height + 1,
                (conv.input.width - 1) * conv.stride.width + 1};
  conv.stride = {};
  return conv;
}

class Upsample final : public NhwcKernel {
 public:
  Upsample(const Convolution& conv, const Config& config, CpuDevice& device,
           std::unique_ptr<NhwcKernel> convolve)
      : conv_(conv),
        spread_(over_spread_input(conv).input),
        moves_(moves_for(device.isa())),
        convolve_(std::move(convolve)),
        schedule_(device, config, conv.batch * spread_.height) {}

  void run(const float* input, float* output, float* workspace,
           const Epilogue& activation) const override {
    const Index channels = conv_.channels;
    schedule_.run([&](Piece piece) {
      for (Index row = piece.begin; row < piece.end; ++row) {
        float* to = workspace + row * spread_.width * channels;
        std::fill_n(to, spread_.width * channels, 0.0F);
        const Index y = row % spread_.height;
        if (y % conv_.stride.height != 0) continue;
        const Index from = row / spread_.height * conv_.input.height + y / conv_.stride.height;
        moves_.copy(
            4, {{channels, 1, 1}, {conv_.input.width, channels, conv_.stride.width * channels}},
            input + from * conv_.input.width * channels, to);
      }
    });
    convolve_->run(workspace, output, nullptr, activation);
  }

 private:
  Convolution conv_;
  Size2 spread_;
  Moves moves_;
  std::unique_ptr<NhwcKernel> convolve_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  if (conv.stride.area() == 1) return Space::none("needs a stride, or is the same as phases");
  const Convolution spread = over_spread_input(conv);
  const Index floats = element_count(spread.input_shape());
  if (floats > kMaxElements) return Space::none("the spread input is past the limit of a tensor");
  const Work spreading{copying(device.isa(), floats), 8.0 * floats};
  return indirect_space(problem, spread, device, staging_bytes(conv) + 4 * floats,
                        staging_work(conv, device.isa()) + spreading)
      .spreads();
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  HONE_ASSIGN(auto convolve,
              prepare_indirect(problem, over_spread_input(conv), config, device, constants));
  return with_staging(conv, config, device,
                      std::make_unique<Upsample>(conv, config, device, std::move(convolve)));
}

}  // namespace

Algorithm cpu_upsample() { return algorithm(space, prepare); }

}  // namespace hone::internal::deconv
