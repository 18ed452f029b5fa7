// Scales each channel of an image by what two small products make of the means of them all.
#include <cmath>
#include <mutex>
#include <numeric>

#include "kernels/core/rounding.hpp"
#include "kernels/core/text.hpp"
#include "kernels/geometry/excitation.hpp"

namespace hone::internal::squeeze_excite {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  HONE_TRY(require_image(input));
  if (attributes.integer("transposed") > 1) return bad_input("transposed takes 0 or 1");
  for (const char* name : {"inner", "gate"}) {
    if (!attributes.expression(name).uses(1) && !attributes.expression(name).uses(2)) continue;
    return bad_input("{} is {}, but may use only x", name, quote(attributes.text(name)));
  }
  Signature all{{storage.input(input)}};
  const auto add_product = [&](std::string_view name, std::string_view bias, Index from, Index to) {
    const bool is_transposed = attributes.integer("transposed") == 1;
    const double reach = kUnitVariance / std::sqrt(from);
    all.operands.push_back(
        storage.constant(name, is_transposed ? Shape{from, to} : Shape{to, from}));
    all.operands.back().typical = {-reach, reach};
    all.operands.push_back(storage.constant(bias, {to}));
    all.operands.back().is_optional = true;
    all.flops += 2.0 * input[0] * from * to;
  };
  add_product("reducing weights", "reducing bias", input[1], attributes.integer("hidden"));
  add_product("expanding weights", "expanding bias", attributes.integer("hidden"), input[1]);
  all.operands.push_back(storage.output(input));
  all.flops += 2.0 * element_count(input);
  return all;
}

// A function may have a step, so each value comes with how far rounding can move it.
Rounded applied(const Activation& function, const Sum& sum) {
  const double error = sum.slack + 2e-6 * (std::abs(sum.value) + std::sqrt(sum.squares));
  if (function.kind != Activation::Kind::general && function.kind != Activation::Kind::function) {
    return {function(sum.value), error};
  }
  if (!std::isfinite(sum.value + error)) return {function(sum.value), 0};
  return evaluate_rounded(function.expression(), std::array{Rounded{sum.value, error}});
}

// For each channel of each image.
std::vector<Rounded> gates_of(const Excitation& e, OperandValues operands) {
  const auto constants = operands.subspan(1);
  std::vector<Rounded> gates;
  std::vector<double> means(e.channels);
  std::vector<Rounded> hidden(e.hidden);
  for (const float* plane = operands[0].data(); std::ssize(gates) < e.batch * e.channels;) {
    for (double& mean : means) {
      mean = std::accumulate(plane, plane + e.pixels, 0.0) / e.pixels;
      plane += e.pixels;
    }
    for (Index unit = 0; unit < e.hidden; ++unit) {
      Sum sum{constants[Excitation::kReduceBias][unit]};
      for (Index channel = 0; channel < e.channels; ++channel) {
        sum.add(means[channel] * constants[Excitation::kReduce][e.reduce_index(channel, unit)]);
      }
      hidden[unit] = applied(e.inner, sum);
    }
    for (Index channel = 0; channel < e.channels; ++channel) {
      Sum sum{constants[Excitation::kExpandBias][channel]};
      for (Index unit = 0; unit < e.hidden; ++unit) {
        const double weight = constants[Excitation::kExpand][e.expand_index(unit, channel)];
        sum.add(hidden[unit].value * weight);
        if (std::isfinite(hidden[unit].value)) sum.slack += hidden[unit].error * std::abs(weight);
      }
      gates.push_back(applied(e.gate, sum));
    }
  }
  return gates;
}

Arithmetic reference(const Problem& problem) {
  struct Gates {
    std::once_flag computed;
    std::vector<Rounded> values;
  };
  return [e = Excitation::of(problem), gates = std::make_shared<Gates>()](OperandValues operands,
                                                                          Index output) {
    std::call_once(gates->computed, [&] { gates->values = gates_of(e, operands); });
    const auto [gate, error] = gates->values[output / e.pixels];
    const double x = operands[0][output];
    return Sum{.value = x * gate,
               .squares = x * x,
               .slack = std::isfinite(x * gate) ? error * std::abs(x) : 0};
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "squeeze_excite",
          .attributes = {{"input", Kind::list},
                         {"hidden", Kind::integer},
                         {"inner", Kind::activation, "relu"},
                         {"gate", Kind::activation, "sigmoid"},
                         {"transposed", Kind::integer, "0", 0}},
          .signature = signature,
          .arithmetic = reference};
}

}  // namespace hone::internal::squeeze_excite
