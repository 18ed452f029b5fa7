// One pass over both inputs, whatever their layout. f16 is widened a block at a time, in the cache.
#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/pointwise/cpu/simd/elementwise.hpp"

namespace hone::internal::add {
namespace {

using namespace cpu;

Index blocks_of(const Problem& problem, const Config& config) {
  return divide_up(element_count(problem.output().shape), config.number("block"));
}

Index scratch_floats(const Problem& problem, const Config& config) {
  return problem.dtype() == DataType::f16 ? slot_floats(2 * config.number("block")) : 0;
}

class Blocks final : public Kernel {
 public:
  Blocks(const Problem& problem, const Config& config, CpuDevice& device)
      : count_(element_count(problem.output().shape)),
        block_(config.number("block")),
        scratch_(scratch_floats(problem, config)),
        activation_(problem.activation()),
        moves_(moves_for(device.isa())),
        elementwise_(elementwise_for(device.isa())),
        schedule_(device, config, blocks_of(problem, config)) {}

  Status run(const Arguments& arguments) override {
    const std::byte* a = address_of(arguments.inputs[0]);
    const std::byte* b = address_of(arguments.inputs[1]);
    std::byte* output = address_of(arguments.outputs[0]);
    schedule_.run([&](Piece piece) {
      const Index begin = piece.begin * block_;
      const Index end = std::min(piece.end * block_, count_);
      if (scratch_ == 0) {
        return elementwise_.add(reinterpret_cast<const float*>(a) + begin,
                                reinterpret_cast<const float*>(b) + begin,
                                reinterpret_cast<float*>(output) + begin, end - begin, activation_);
      }
      float* wide =
          reinterpret_cast<float*>(address_of(arguments.workspace)) + piece.slot * scratch_;
      for (Index at = begin; at < end; at += block_) {
        const Box box{{std::min(block_, end - at), 1, 1}};
        moves_.widen(box, a + 2 * at, wide);
        moves_.widen(box, b + 2 * at, wide + block_);
        elementwise_.add(wide, wide + block_, wide, box.columns.size, activation_);
        moves_.narrow(box, wide, output + 2 * at);
      }
    });
    return {};
  }

 private:
  Index count_;
  Index block_;
  Index scratch_;
  Activation activation_;
  Moves moves_;
  Elementwise elementwise_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  Space space;
  space.axis("block",
             problem.dtype() == DataType::f16
                 ? up_to(element_count(problem.output().shape), {256, 1024, 4096})
                 : std::vector<Value>{1024},
             1024);
  space.footprint([=](const Config& c) {
    return Footprint{4 * scratch_floats(problem, c) * c.number("threads")};
  });
  add_threading(space, problem, device, [=](const Config& c) { return blocks_of(problem, c); });
  return space;
}

}  // namespace

Algorithm cpu_blocks() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Blocks>(problem, config, device);
      });
}

}  // namespace hone::internal::add
