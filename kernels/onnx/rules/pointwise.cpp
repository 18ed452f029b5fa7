// Arithmetic, comparisons, casts and activations. Only attributes, and Clip's bounds, go into the
// expression. Other constants stay operands.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "kernels/core/text.hpp"
#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

struct Formula {
  std::string_view expression;  // `{0}` and `{1}` are the attributes.
  std::vector<std::pair<std::string_view, float>> attributes;  // With their defaults.
};

const std::map<std::string_view, Formula>& unary_formulas() {
  static const std::map<std::string_view, Formula> formulas{
      {"Abs", {"abs(x)"}},
      {"Acos", {"acos(x)"}},
      {"Acosh", {"acosh(x)"}},
      {"Asin", {"asin(x)"}},
      {"Asinh", {"asinh(x)"}},
      {"Atan", {"atan(x)"}},
      {"Atanh", {"atanh(x)"}},
      {"Ceil", {"ceil(x)"}},
      {"Celu", {"where(lt(x,0),{0}*elu(x/{0},1),x)", {{"alpha", 1}}}},
      {"Cos", {"cos(x)"}},
      {"Cosh", {"cosh(x)"}},
      {"Elu", {"elu(x,{0})", {{"alpha", 1}}}},
      {"Erf", {"erf(x)"}},
      {"Exp", {"exp(x)"}},
      {"Expm1", {"where(lt(abs(x),1),2*tanh(x/2)/(1-tanh(x/2)),exp(x)-1)"}},
      {"Floor", {"floor(x)"}},
      {"HardSigmoid", {"clip(x*{0}+{1},0,1)", {{"alpha", 0.2F}, {"beta", 0.5F}}}},
      {"HardSwish", {"hardswish(x)"}},
      {"LeakyRelu", {"leaky_relu(x,{0})", {{"alpha", 0.01F}}}},
      {"Log", {"log(x)"}},
      {"Log1p", {"where(lt(abs(x),0.5),2*atanh(x/(2+x)),log(1+x))"}},
      {"Mish", {"mish(x)"}},
      {"Neg", {"-x"}},
      {"Not", {"not(x)"}},
      {"Reciprocal", {"1/x"}},
      {"Relu", {"relu(x)"}},
      {"Round", {"round(x)"}},
      {"Selu", {"{1}*elu(x,{0})", {{"alpha", 1.67326319F}, {"gamma", 1.05070102F}}}},
      {"Shrink",
       {"where(lt(x,-{1}),x+{0},where(le(x,{1}),0,x-{0}))", {{"bias", 0}, {"lambd", 0.5F}}}},
      {"Sigmoid", {"sigmoid(x)"}},
      {"Sign", {"sign(x)"}},
      {"Sin", {"sin(x)"}},
      {"Sinh", {"sinh(x)"}},
      {"Softplus", {"softplus(x)"}},
      {"Softsign", {"x/(1+abs(x))"}},
      {"Sqrt", {"sqrt(x)"}},
      {"Swish", {"x*sigmoid(x*{0})", {{"alpha", 1}}}},
      {"Tan", {"tan(x)"}},
      {"Tanh", {"tanh(x)"}},
      {"ThresholdedRelu", {"where(le(x,{0}),0,x)", {{"alpha", 1}}}},
      {"com.microsoft.Gelu", {"gelu(x)"}},
      {"com.microsoft.QuickGelu", {"x*sigmoid(x*{0})", {{"alpha", 1.702F}}}}};
  return formulas;
}

// Some have a function of their own at their usual attributes.
std::string spelt(const Formula& formula, float first, float second) {
  if (formula.expression == "x*sigmoid(x*{0})" && first == 1) return "silu(x)";
  if (formula.expression.starts_with("clip") && std::abs(first - 1.0 / 6) < 1e-6 && second == 0.5) {
    return "hardsigmoid(x)";
  }
  return fmt::format(fmt::runtime(formula.expression), literal(first), literal(second));
}

Values unary(Builder& b, const Node& node) {
  const Formula& formula = unary_formulas().at(node.type);
  std::vector<float> numbers;
  numbers.reserve(2);
  for (const auto& [name, fallback] : formula.attributes)
    numbers.push_back(node.real(name, fallback));
  numbers.resize(2);
  const bool needs_reals = !is_real(node[0].type) && (node.type == "Shrink" || node.type == "Erf");
  const Value x = needs_reals ? b.cast(node[0], Type::f32) : node[0];
  return {b.pointwise(spelt(formula, numbers[0], numbers[1]), {x}, node[0].type)};
}

Value clipped(Builder& b, const Value& x, float low, float high) {
  if (high >= FLT_MAX) {
    if (low <= -FLT_MAX) return x;
    return b.pointwise(low == 0 ? "relu(x)" : "max(x," + literal(low) + ")", {x});
  }
  if (low <= -FLT_MAX) return b.pointwise("min(x," + literal(high) + ")", {x});
  if (low == 0 && high == 6) return b.pointwise("relu6(x)", {x});
  return b.pointwise(fmt::format("clip(x,{},{})", literal(std::min(low, high)), literal(high)),
                     {x});
}

Values clip(Builder& b, const Node& node) {
  Value x = node[0];
  std::array bounds{node.real("min", -FLT_MAX), node.real("max", FLT_MAX)};
  const auto is_literal = [&](std::size_t i) {
    return !node.has_input(i) ||
           (node[i].numbers && node[i].elements() == 1 && !std::isnan(node[i].numbers->front()));
  };
  const bool has_literals = is_real(x.type) && is_literal(1) && is_literal(2);
  for (const std::size_t i : {1, 2}) {
    if (!node.has_input(i)) continue;
    if (has_literals) {
      bounds[i - 1] = node[i].numbers->front();
    } else {
      x = b.pointwise(i == 1 ? "max(x,y)" : "min(x,y)", {x, node[i].as({})});
    }
  }
  return {clipped(b, x, bounds[0], bounds[1])};
}

// Before opset 7, the second operand was lined up with an axis of the first.
Value second_operand(const Node& node, std::optional<Index> axis) {
  if (node.has("axis")) axis = node[0].axis(node.integer("axis"));
  if (node.opset >= 7 || !axis || node[1].elements() == 1) return node[1];
  const Index spare = std::max<Index>(node[0].rank() - *axis - node[1].rank(), 0);
  return node[1].as(joined({node[1].shape, Shape(spare, 1)}));
}

Values arithmetic(Builder& b, const Node& node) {
  static const std::map<std::string_view, std::string_view> kExpressions{
      {"Sub", "x-y"}, {"Mul", "x*y"}, {"Div", "x/y"}, {"Pow", "pow(x,y)"}, {"Mod", "mod(x,y)"}};
  const Value y = second_operand(node, {});
  if (node.type == "Add") return {b.add(node[0], y)};
  return {b.pointwise(node.flag("fmod") ? "fmod(x,y)" : kExpressions.at(node.type), {node[0], y})};
}

Values comparison(Builder& b, const Node& node) {
  static const std::map<std::string_view, std::string_view> kExpressions{
      {"And", "and(x,y)"},    {"Or", "or(x,y)"},
      {"Xor", "xor(x,y)"},    {"Equal", "eq(x,y)"},
      {"Less", "lt(x,y)"},    {"LessOrEqual", "le(x,y)"},
      {"Greater", "lt(y,x)"}, {"GreaterOrEqual", "le(y,x)"}};
  return {
      b.pointwise(kExpressions.at(node.type), {node[0], second_operand(node, {})}, Type::boolean)};
}

Values variadic(Builder& b, const Node& node) {
  const bool is_sum = node.type == "Sum" || node.type == "Mean";
  Value result = node[0];
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    result = is_sum ? b.add(result, node[i])
                    : b.pointwise(node.type == "Min" ? "min(x,y)" : "max(x,y)", {result, node[i]});
  }
  if (node.type != "Mean" || node.inputs.size() == 1) return {result};
  return {b.pointwise("x/" + literal(node.inputs.size()), {result})};
}

Values is_infinite(Builder& b, const Node& node) {
  const bool below = node.flag("detect_negative", true);
  const bool above = node.flag("detect_positive", true);
  const char* one_side = below ? "eq(x,-inf)" : (above ? "eq(x,inf)" : "lt(x,x)");
  return {b.pointwise(below && above ? "is_inf(x)" : one_side, {node[0]}, Type::boolean)};
}

Values gelu(Builder& b, const Node& node) {
  const bool is_fast =
      node.type.ends_with("FastGelu") || node.word("approximate", "none tanh") == "tanh";
  const Value x = node.has_input(1) ? b.add(node[0], node[1]) : node[0];
  return {b.pointwise(is_fast ? "gelu_tanh(x)" : "gelu(x)", {x})};
}

Values gated(Builder& b, const Node& node) {
  Node gate = node;
  gate.type = "Swish";
  gate.inputs.resize(1);
  return {b.pointwise("x*y", {(node.type == "GeGLU" ? gelu : unary)(b, gate)[0], node[1]})};
}

}  // namespace

Value fused_activation(Builder& b, const Node& node, const Value& x) {
  if (!node.has("activation")) return x;
  const std::string& type = node.attribute("activation").text;
  std::vector<float> given;
  if (node.has("activation_params")) given = node.attribute("activation_params").reals;
  if (type == "Clip" && given.size() == 2) return clipped(b, x, given[0], given[1]);
  const auto formula = unary_formulas().find(type);
  if (formula == unary_formulas().end()) skip("its activation is {}", quote(type));
  for (const auto& [name, fallback] : formula->second.attributes) {
    if (node.has("activation_params")) break;
    given.push_back(node.real(fmt::format("activation_{}", name), fallback));
  }
  given.resize(2);
  return b.pointwise(spelt(formula->second, given[0], given[1]), {x});
}

Rules pointwise_rules() {
  Rules rules{
      {"Add Sub Mul Div Pow Mod", "axis broadcast fmod", arithmetic},
      {"And Or Xor Equal Less LessOrEqual Greater GreaterOrEqual", "axis broadcast", comparison},
      {"Sum Mean Min Max", "", variadic},
      {"Clip", "min max", clip},
      {"IsInf", "detect_negative detect_positive", is_infinite},
      {"Gelu com.microsoft.BiasGelu com.microsoft.FastGelu", "approximate", gelu},
      {"GeGLU SwiGLU", "alpha approximate", gated},
      {"IsNaN", "",
       [](Builder& b, const Node& node) -> Values {
         return {b.pointwise("is_nan(x)", {node[0]}, Type::boolean)};
       }},
      {"PRelu", "",
       [](Builder& b, const Node& node) -> Values {
         return {b.pointwise("where(lt(x,0),x*y,x)", {node[0], second_operand(node, 1)})};
       }},
      {"Where", "",
       [](Builder& b, const Node& node) -> Values {
         return {b.pointwise("where(x,y,z)", {node[0], node[1], node[2]}, node[1].type)};
       }},
      {"Cast CastLike", "to saturate round_mode", [](Builder& b, const Node& node) -> Values {
         return {b.cast(
             node[0], node.type == "Cast" ? static_cast<Type>(node.integer("to")) : node[1].type)};
       }}};
  for (const auto& [type, formula] : unary_formulas()) {
    rules.push_back({type, formula.attributes.empty() ? "" : "alpha beta gamma bias lambd", unary});
  }
  return rules;
}

}  // namespace hone::internal::importer
