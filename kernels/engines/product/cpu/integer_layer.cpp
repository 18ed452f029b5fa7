#include "kernels/engines/product/cpu/integer_layer.hpp"

#include <algorithm>
#include <array>

#include "kernels/backends/cpu/memory.hpp"

namespace hone::internal::cpu {
namespace {

constexpr std::array<std::string_view, 6> kDotNames{"widening", "vnni", "dotprod",
                                                    "i8mm",     "amx",  "pairs"};

Value name_of(Dot dot) { return std::string(kDotNames[static_cast<int>(dot)]); }

}  // namespace

std::vector<Dot> dots_of(const CpuDevice& device, Dot most) {
  std::vector<Dot> dots{Dot::widening};
  for (int i = 1; i <= static_cast<int>(most); ++i) {
    if (device.info().has(kDotNames[i])) dots.push_back(static_cast<Dot>(i));
  }
  if (most == Dot::pairs && device.isa() == Isa::neon && dots.size() == 1) dots.push_back(most);
  return dots;
}

void add_dot_axis(Space& space, const std::vector<Dot>& dots, Dot preferred) {
  std::vector<Value> names;
  std::ranges::transform(dots, std::back_inserter(names), name_of);
  space.axis("dot", names, name_of(preferred));
}

Dot dot_of(const Config& config) {
  return static_cast<Dot>(std::ranges::find(kDotNames, config.word("dot")) - kDotNames.begin());
}

IntegerLayer::IntegerLayer(const Problem& problem, const Quantisation& q, const CpuDevice& device,
                           Dot dot)
    : kernels_(integer_kernels_for(device.core(), dot)),
      epilogue_(problem, q, device.info()),
      interpreter_(interpreter_for(device.isa())),
      is_signed_(shape_of(device.isa(), dot).is_signed),
      stored_flip_(flip_to_unsigned(problem.dtype())),
      flip_(stored_flip_ ^ (is_signed_ ? 0x80 : 0)),
      activation_(epilogue_.to == DataType::f32 ? problem.activation() : Activation()),
      factors_(q.factors),
      offsets_(q.offsets),
      output_pitch_(Convolution::of(problem).output_pitch()),
      residual_pitch_(Convolution::of(problem).residual_pitch()) {
  offsets_.resize(offsets_.size() + lanes_of(device.isa()));
  factors_.resize(offsets_.size());
  if (q.zero_point) padding_ = *q.zero_point ^ stored_flip_;
}

std::uint8_t IntegerLayer::padding(const Arguments& arguments) const {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): with dynamic=1 it is an input
  return padding_ ? *padding_ : *bytes_of(arguments.inputs[1]);
}

void IntegerLayer::finish(Finishing sums, const Arguments& arguments, Pixels pixels) const {
  const auto [first, step, channel] = pixels;
  const Index element = output_element();
  sums.zero_point = taken(padding(arguments));
  sums.factors = &factors_[channel];
  sums.offsets = &offsets_[channel];
  sums.output = bytes_of(arguments.outputs[0]) + (first * output_pitch_ + channel) * element;
  sums.output_step = step * output_pitch_ * element;
  if (epilogue_.sum) {
    sums.residual = bytes_of(arguments.inputs[1]) + first * residual_pitch_ + channel;
    sums.residual_step = step * residual_pitch_;
  }
  kernels_.finish(sums, epilogue_);
  activate(sums.output, sums.output_step, sums.rows, sums.columns);
}

void IntegerLayer::activate(std::uint8_t* output, Index step, Index rows, Index count) const {
  for (Index row = 0; row < rows && !activation_.is_identity(); ++row) {
    auto* const floats = reinterpret_cast<float*>(output + row * step);
    interpreter_.activate(floats, floats, count, activation_);
  }
}

}  // namespace hone::internal::cpu
