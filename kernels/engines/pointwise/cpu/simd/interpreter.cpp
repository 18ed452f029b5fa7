#include "kernels/engines/pointwise/cpu/simd/interpreter.hpp"

#include <bit>
#include <cmath>

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/pointwise/cpu/simd/interpreter.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"
#include "kernels/engines/pointwise/cpu/simd/functions-inl.hpp"

// A function of the vectors a, b and c.
#define HONE_OF_VECTORS(...)                                                              \
  [=]([[maybe_unused]] auto a, [[maybe_unused]] auto b, [[maybe_unused]] auto c) HWY_ATTR \
      __attribute__((always_inline)) { return __VA_ARGS__; }

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

using Integers = hn::RebindToSigned<Floats>;
using Nodes = std::span<const Expression::Node>;

// Whole vectors of an argument.
struct Stream {
  const float* at;
  Index mask;  // Of each index: zero if one vector stands for all.
};

// One operation on a block.
struct Sweep {
  const Stream* arguments;  // Three can be read.
  float* to;
  Index count;

  template <int kArity, typename Tag = Floats, typename Function>
  HWY_INLINE void with(Function function) const {
    const Stream a = arguments[0];
    const Stream b = arguments[kArity > 1 ? 1 : 0];
    const Stream c = arguments[kArity > 2 ? 2 : 0];
    float* const target = to;
    for (Index i = 0, end = count; i < end; i += kLanes) {
      const auto value = function(hn::BitCast(Tag{}, load(a.at + (i & a.mask))),
                                  hn::BitCast(Tag{}, load(b.at + (i & b.mask))),
                                  hn::BitCast(Tag{}, load(c.at + (i & c.mask))));
      store(hn::BitCast(Floats{}, value), target + i);
    }
  }

  float lane(int argument, Index i) const {
    return arguments[argument].at[i & arguments[argument].mask];
  }

  HWY_NOINLINE void by_lane(float (*function)(float)) const {
    for (Index i = 0; i < count; ++i) to[i] = function(lane(0, i));
  }
};

template <typename Function>
HWY_NOINLINE void map_runs(const float* const* from, float* const* to, Index runs, Index count,
                           Function function) {
  const Index whole = count - count % kLanes;
  for (Index run = 0; run < runs; ++run) {
    const float* const source = from[run];
    float* const target = to[run];
    for (Index i = 0; i < whole; i += kLanes) store(function(load(source + i), 0, 0), target + i);
    if (whole == count) continue;
    store_first(function(load_first(source + whole, count - whole), 0, 0), target + whole,
                count - whole);
  }
}

// The activations that are common enough to have loops for short runs. False for any other.
bool map_common(Operation operation, const float* const* from, float* const* to, Index runs,
                Index count) {
  if (operation == Operation::silu) {
    map_runs(from, to, runs, count, HONE_OF_VECTORS(functions::silu(a)));
  } else if (operation == Operation::gelu) {
    map_runs(from, to, runs, count, HONE_OF_VECTORS(functions::gelu(a)));
  } else if (operation == Operation::hardswish) {
    map_runs(from, to, runs, count, HONE_OF_VECTORS(functions::hardswish(a)));
  } else if (operation == Operation::sigmoid) {
    map_runs(from, to, runs, count, HONE_OF_VECTORS(functions::sigmoid(a)));
  } else if (operation == Operation::tanh) {
    map_runs(from, to, runs, count, HONE_OF_VECTORS(functions::tanh(a)));
  } else {
    return false;
  }
  return true;
}

// The operations that are the same for floats and integers. False for any other.
template <typename Tag>
bool sweep_shared(Operation operation, const Sweep& sweep) {
  const auto zero = hn::Zero(Tag{});
  const auto one = hn::Set(Tag{}, 1);
#define HONE_CASE(name, ...)                                               \
  case Operation::name:                                                    \
    sweep.with<arity(Operation::name), Tag>(HONE_OF_VECTORS(__VA_ARGS__)); \
    return true
  switch (operation) {
    HONE_CASE(x, a);
    HONE_CASE(negate, hn::Neg(a));
    HONE_CASE(abs, hn::Abs(a));
    HONE_CASE(sign, hn::IfThenElse(a < zero, hn::Neg(one), hn::IfThenElse(a > zero, one, a)));
    HONE_CASE(logical_not, hn::IfThenElseZero(a == zero, one));
    HONE_CASE(relu, hn::IfThenZeroElse(a < zero, a));
    HONE_CASE(add, a + b);
    HONE_CASE(subtract, a - b);
    HONE_CASE(multiply, a * b);
    HONE_CASE(min, hn::IfThenElse(a > b, b, hn::IfThenElse(b == b, a, b)));  // NOLINT: not NaN
    HONE_CASE(max, hn::IfThenElse(a < b, b, hn::IfThenElse(b == b, a, b)));  // NOLINT: not NaN
    HONE_CASE(eq, hn::IfThenElseZero(a == b, one));
    HONE_CASE(lt, hn::IfThenElseZero(a < b, one));
    HONE_CASE(le, hn::IfThenElseZero(hn::Or(a < b, a == b), one));
    HONE_CASE(logical_and, hn::IfThenZeroElse(hn::Or(a == zero, b == zero), one));
    HONE_CASE(logical_or, hn::IfThenZeroElse(hn::And(a == zero, b == zero), one));
    HONE_CASE(logical_xor, hn::IfThenElseZero(hn::Xor(a == zero, b == zero), one));
    HONE_CASE(where, hn::IfThenElse(a == zero, c, b));
    default:
      return false;
  }
}

void sweep_integers(Operation operation, const Sweep& sweep) {
  if (sweep_shared<Integers>(operation, sweep)) return;
  for (Index i = 0; i < sweep.count; ++i) {
    std::int32_t of[3] = {};
    for (int k = 0; k < arity(operation); ++k)
      of[k] = std::bit_cast<std::int32_t>(sweep.lane(k, i));
    sweep.to[i] = std::bit_cast<float>(apply_to_integers(operation, of[0], of[1], of[2]));
  }
}

HWY_INLINE Vector whole_power(Vector base, int exponent) {
  Vector power = base;
  for (int i = 1; i < exponent; ++i) power = power * base;
  return power;
}

// Those that networks spend their time in. False for any other.
bool sweep_vectors(Operation operation, const Sweep& sweep) {
  using Tag = Floats;
  switch (operation) {
    HONE_CASE(floor, hn::Floor(a));
    HONE_CASE(ceil, hn::Ceil(a));
    HONE_CASE(round, kIsa == Isa::scalar ? splat(std::nearbyint(hn::GetLane(a))) : hn::Round(a));
    HONE_CASE(is_nan, hn::IfThenElseZero(hn::IsNaN(a), splat(1)));
    HONE_CASE(is_inf, hn::IfThenElseZero(hn::Abs(a) == splat(kInfinity), splat(1)));
    HONE_CASE(relu6, at_most(at_least(a, splat(0)), splat(6)));
    HONE_CASE(sqrt, kIsa == Isa::scalar ? splat(std::sqrt(hn::GetLane(a))) : hn::Sqrt(a));
    HONE_CASE(exp, exponential(a));
    HONE_CASE(log, functions::log(a));
    HONE_CASE(erf, functions::erf(a));
    HONE_CASE(gelu_tanh, functions::gelu_tanh(a));
    HONE_CASE(hardsigmoid, functions::hardsigmoid(a));
    HONE_CASE(softplus, functions::softplus(a));
    HONE_CASE(mish, functions::mish(a));
    HONE_CASE(leaky_relu, functions::leaky_relu(a, b));
    HONE_CASE(elu, functions::elu(a, b));
    HONE_CASE(divide, a / b);
    HONE_CASE(clip, minimum(maximum(a, b), c));
    default:
      return sweep_shared<Floats>(operation, sweep) ||
             map_common(operation, &sweep.arguments[0].at, &sweep.to, 1, sweep.count);
  }
#undef HONE_CASE
}

void sweep_reals(Operation operation, const Sweep& sweep) {
  if (sweep_vectors(operation, sweep)) return;
  if (arity(operation) == 1) {
    constexpr std::array kFromSine{sinf,  cosf,  tanf,   asinf,  acosf, atanf,
                                   sinhf, coshf, asinhf, acoshf, atanhf};
    return sweep.by_lane(kFromSine[static_cast<int>(operation) - static_cast<int>(Operation::sin)]);
  }
  const float first = sweep.lane(1, 0);
  if (operation == Operation::pow && sweep.arguments[1].mask == 0 && first >= 1 && first <= 8 &&
      first == std::trunc(first)) {
    const auto exponent = static_cast<int>(first);
    return sweep.with<1>(HONE_OF_VECTORS(whole_power(a, exponent)));
  }
  for (Index i = 0; i < sweep.count; ++i) {
    const float a = sweep.lane(0, i);
    const float b = sweep.lane(1, i);
    sweep.to[i] = operation == Operation::pow ? std::pow(a, b)
                                              : static_cast<float>(apply_to_reals(operation, a, b));
  }
}

// A stack machine, whose root writes straight to the target.
class Machine {
 public:
  Machine(Nodes nodes, bool is_real, const Epilogue& activation)
      : nodes_(nodes), is_real_(is_real), activation_(activation) {
    Index depth = 0;
    Index slots = 0;
    for (const Expression::Node& node : nodes.first(nodes.size() - 1)) {
      depth += 1 - arity(node.operation);
      if (arity(node.operation) > 0) slots = std::max(slots, depth);
    }
    // A residual connection is one pass.
    clamps_sum_ = activation.kind != Epilogue::Kind::none && activation.is_clamp() &&
                  nodes.back().operation == Operation::add;
    activates_ = activation.kind != Epilogue::Kind::none && !clamps_sum_;
    block_ = slots > kPool / kBlock ? kPool / slots / kLanes * kLanes : kBlock;
    if (slots == 0 && !activates_) block_ = kMaxElements + 1;
  }

  // `count` is whole vectors, and a variable that repeats fills one.
  void run(const Stream* variables, float* to, Index count) {
    for (Index at = 0; at < count; at += block_) {
      const Index length = std::min(block_, count - at);
      run_block(variables, at, to + at, length);
      if (activates_) activate(to + at, to + at, length, activation_);
    }
  }

 private:
  static constexpr Index kBlock = 256;
  static constexpr Index kPool = 8 * kBlock;

  void run_block(const Stream* variables, Index at, float* to, Index count) {
    Stream stack[Expression::kMostNodes];
    Stream* top = stack;
    for (const Expression::Node& node : nodes_) {
      float* const single = singles_[&node - nodes_.data()];
      if (node.operation < Operation::number) {
        const Stream& variable = variables[static_cast<int>(node.operation)];
        *top++ = {variable.at + (at & variable.mask), variable.mask};
      } else if (node.operation == Operation::number) {
        store(splat(is_real_ ? static_cast<float>(node.number)
                             : std::bit_cast<float>(to_integer(node.number))),
              single);
        *top++ = {single, 0};
      } else {
        Index mask = 0;
        for (int i = 0; i < arity(node.operation); ++i) mask |= (--top)->mask;
        const bool is_root = &node == &nodes_.back();
        float* const result = mask == 0 ? single : (is_root ? to : pool_ + (top - stack) * block_);
        apply(node.operation, is_root, {top, result, mask == 0 ? kLanes : count});
        *top++ = {result, mask};
      }
    }
    if (stack[0].at != to) sweep_shared<Floats>(Operation::x, {stack, to, count});
  }

  void apply(Operation operation, bool is_root, const Sweep& sweep) const {
    if (!is_real_) return sweep_integers(operation, sweep);
    if (!is_root || !clamps_sum_) return sweep_reals(operation, sweep);
    const Clamp clamp(activation_);
    sweep.with<2>(HONE_OF_VECTORS(clamp(a + b)));
  }

  Nodes nodes_;
  bool is_real_;
  const Epilogue& activation_;
  bool clamps_sum_;
  bool activates_;
  Index block_;
  alignas(64) float pool_[kPool];  // A block for each level of the stack.
  alignas(64) float singles_[Expression::kMostNodes][kLanes];  // For each node that doesn't vary.
};

void evaluate(Nodes nodes, bool is_real, const Epilogue& activation, const Variables& variables,
              float* to, Index count) {
  Machine machine(nodes, is_real, activation);
  const Index whole = count - count % kLanes;
  float spare[Expression::kVariables + 1][kLanes];
  Stream streams[Expression::kVariables];
  for (int i = 0; i < Expression::kVariables; ++i) {
    streams[i] = {variables.runs[i], -1};
    if (!variables.repeats[i]) continue;
    store(splat(*variables.runs[i]), spare[i]);
    streams[i] = {spare[i], 0};
  }
  machine.run(streams, to, whole);
  if (whole == count) return;
  for (int i = 0; i < Expression::kVariables; ++i) {
    if (variables.runs[i] == nullptr || variables.repeats[i]) continue;
    store(load_first(variables.runs[i] + whole, count - whole), spare[i]);
    streams[i].at = spare[i];
  }
  machine.run(streams, spare[Expression::kVariables], kLanes);
  store_first(load(spare[Expression::kVariables]), to + whole, count - whole);
}

// Short runs are gathered into blocks, so that they share the cost of interpreting.
HWY_NOINLINE void interpret_runs(const float* const* from, float* const* to, Index runs,
                                 Index count, Nodes nodes) {
  constexpr Index kVectors = 256 / kLanes;
  const Epilogue none;
  Machine machine(nodes, true, none);
  alignas(64) float block[kVectors * kLanes];
  std::span<float> places[kVectors];
  const Stream x{block, -1};
  Index held = 0;
  for (Index run = 0; run < runs; ++run) {
    for (Index i = 0; i < count; i += kLanes) {
      store(load_first(from[run] + i, count - i), block + held * kLanes);
      places[held++] = {to[run] + i, to[run] + count};
      if (held < kVectors && (run < runs - 1 || i + kLanes < count)) continue;
      machine.run(&x, block, held * kLanes);
      for (Index k = 0; k < held; ++k) {
        store_first(load(block + k * kLanes), places[k].data(), std::ssize(places[k]));
      }
      held = 0;
    }
  }
}

// Adds each run's residual, and clamps the sum.
void add_residuals(const float* const* from, float* const* to, Index runs, Index count,
                   const Epilogue& activation, Clamp clamp) {
  for (Index run = 0; run < runs; ++run) {
    const float* const source = from[run];
    float* const target = to[run];
    const float* const residual = activation.residual_of(target);
    for (Index i = 0; i < count; i += kLanes) {
      store_first(clamp(load_first(source + i, count - i) + load_first(residual + i, count - i)),
                  target + i, count - i);
    }
  }
}

HWY_NOINLINE void activate_with_residuals(const float* const* from, float* const* to, Index runs,
                                          Index count, const Epilogue& activation) {
  Epilogue function = activation;
  function.residual = Epilogue::Residual::none;
  if (activation.residual == Epilogue::Residual::before) {
    add_residuals(from, to, runs, count, activation, Clamp(function));
    if (!function.is_clamp()) activate_runs(to, to, runs, count, function);
  } else if (activation.residual == Epilogue::Residual::after) {
    activate_runs(from, to, runs, count, function);
    add_residuals(to, to, runs, count, activation, Clamp(Epilogue{}));
  } else {
    for (Index run = 0; run < runs; ++run) {
      evaluate(activation.nodes, true, {}, {{from[run], activation.residual_of(to[run])}}, to[run],
               count);
    }
  }
}

}  // namespace

void activate_runs(const float* const* from, float* const* to, Index runs, Index count,
                   const Epilogue& activation) {
  if (activation.has_residual()) {
    activate_with_residuals(from, to, runs, count, activation);
  } else if (activation.is_clamp()) {
    const float low = activation.low;
    const float high = activation.high;
    map_runs(from, to, runs, count, HONE_OF_VECTORS(at_most(at_least(a, splat(low)), splat(high))));
  } else if (activation.kind == Epilogue::Kind::leaky_relu) {
    const float slope = activation.slope;
    map_runs(from, to, runs, count, HONE_OF_VECTORS(functions::leaky_relu(a, splat(slope))));
  } else if (activation.kind != Epilogue::Kind::function ||
             !map_common(activation.nodes.back().operation, from, to, runs, count)) {
    interpret_runs(from, to, runs, count, activation.nodes);
  }
}

Interpreter interpreter() {
  return {evaluate, [](const float* from, float* to, Index count, const Epilogue& activation) {
            activate_runs(&from, &to, 1, count, activation);
          }};
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Interpreter interpreter_for(Isa isa) { return HONE_FOR_ISA(isa, interpreter)(); }

}  // namespace hone::internal::cpu
#endif
