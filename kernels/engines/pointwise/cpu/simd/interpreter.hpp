// Expressions over runs of 32-bit numbers. Each operation sweeps a block that stays in the first
// cache, so finding the next one costs little. It allocates nothing, and touches nothing past a
// run's end.
#pragma once

#include <array>

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

// The values of the variables: floats, or the bits of integers. Those that are not used are null.
struct Variables {
  std::array<const float*, Expression::kVariables> runs{};
  std::array<bool, Expression::kVariables> repeats{};  // Its run is one number, for every place.
};

// In both, the target may be a source.
struct Interpreter {
  // Integers take no activation.
  void (*evaluate)(std::span<const Expression::Node> nodes, bool is_real,
                   const Epilogue& activation, const Variables& variables, float* to, Index count);

  // Code for one instruction set can call this by name, from epilogue-inl.hpp.
  void (*activate)(const float* from, float* to, Index count, const Epilogue& activation);
};

Interpreter interpreter_for(Isa isa);

}  // namespace hone::internal::cpu
