#include "kernels/engines/copy/cpu/channels_last.hpp"

#include <array>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"

namespace hone::internal::cpu {
namespace {

constexpr Index kUnitPixels = 64;

// Zero if it lies the same in both layouts.
Index transposed_bytes(const Operand& operand) {
  const Shape& shape = operand.shape;
  const bool is_planar = shape.size() == 4 && operand.layout == Layout::nchw && shape[1] > 1 &&
                         shape[2] * shape[3] > 1;
  return is_planar ? round_up(operand.bytes(), kCacheLine) : 0;
}

class Transposing {
 public:
  Transposing(const Operand& operand, const Config& config, CpuDevice& device)
      : is_input_(operand.role == Operand::Role::input),
        element_(element_bytes(operand.dtype)),
        channels_(operand.shape[1]),
        pixels_(operand.shape[2] * operand.shape[3]),
        moves_(moves_for(device.isa())),
        schedule_(device, config, operand.shape[0] * divide_up(pixels_, kUnitPixels)) {}

  void run(std::byte* planar, std::byte* last) const {
    schedule_.run([&](Piece piece) {
      for_each_stretch(piece, divide_up(pixels_, kUnitPixels), [&](Index image, Index a, Index b) {
        const Index first = a * kUnitPixels;
        const Index count = std::min(b * kUnitPixels, pixels_) - first;
        std::byte* const planes = planar + (image * channels_ * pixels_ + first) * element_;
        std::byte* const pixels = last + (image * pixels_ + first) * channels_ * element_;
        if (is_input_) {
          moves_.copy(element_, {{channels_, pixels_, 1}, {count, 1, channels_}}, planes, pixels);
        } else {
          moves_.copy(element_, {{count, channels_, 1}, {channels_, 1, pixels_}}, pixels, planes);
        }
      });
    });
  }

 private:
  bool is_input_;
  Index element_;
  Index channels_;
  Index pixels_;
  Moves moves_;
  Schedule schedule_;
};

class ChannelsLast final : public Kernel {
 public:
  ChannelsLast(const Problem& problem, const Config& config, CpuDevice& device,
               std::unique_ptr<Kernel> kernel, Index workspace)
      : kernel_(std::move(kernel)) {
    for (std::size_t place = 0; const Operand& operand : problem.operands()) {
      if (operand.role == Operand::Role::constant) continue;
      if (transposed_bytes(operand) > 0)
        staged_.push_back({place, workspace, {operand, config, device}});
      workspace += transposed_bytes(operand);
      ++place;
    }
  }

  Status run(const Arguments& arguments) override {
    const std::size_t inputs = arguments.inputs.size();
    std::array<BufferView, 3> views{arguments.inputs.front(), arguments.inputs.back()};
    views[inputs] = arguments.outputs[0];
    for (const auto& [place, offset, transposing] : staged_) {
      views[place] = {arguments.workspace.buffer, arguments.workspace.offset + offset};
      if (place < inputs)
        transposing.run(address_of(arguments.inputs[place]), address_of(views[place]));
    }
    HONE_TRY(
        kernel_->run({std::span(views).first(inputs), {&views[inputs], 1}, arguments.workspace}));
    if (staged_.back().place == inputs) {
      staged_.back().transposing.run(address_of(arguments.outputs[0]), address_of(views[inputs]));
    }
    return {};
  }

 private:
  struct Staged {
    std::size_t place;  // Among the inputs and the output.
    Index offset;
    Transposing transposing;
  };

  std::unique_ptr<Kernel> kernel_;
  std::vector<Staged> staged_;
};

}  // namespace

Index channels_last_bytes(const Problem& problem) {
  Index bytes = transposed_bytes(problem.output());
  for (const Operand& input : problem.inputs()) bytes += transposed_bytes(input);
  return bytes;
}

Work channels_last_work(const Problem& problem, Isa isa) {
  const Index bytes = channels_last_bytes(problem);
  return {transposing(isa, bytes / 2.0), 2.0 * bytes, bytes > 0 ? 2 : 0};
}

KernelResult in_channels_last(const Problem& problem, const Config& config, CpuDevice& device,
                              std::unique_ptr<Kernel> kernel, Index workspace) {
  if (channels_last_bytes(problem) == 0) return kernel;
  return make_kernel<ChannelsLast>(problem, config, device, std::move(kernel), workspace);
}

}  // namespace hone::internal::cpu
