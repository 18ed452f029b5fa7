#include "kernels/core/activation.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

// It takes its slope from another attribute, so it is a word and no expression.
constexpr std::string_view kLeaky = "leaky_relu";
constexpr std::string_view kUsualSlope = "0.1";

// Whether it is one function, of x and of numbers that are not NaN.
bool is_one_call(std::span<const Expression::Node> nodes) {
  return nodes[0].operation == Operation::x &&
         arity(nodes.back().operation) == std::ssize(nodes) - 1 &&
         std::all_of(nodes.begin() + 1, nodes.end() - 1, [](const Expression::Node& node) {
           return node.operation == Operation::number && !std::isnan(node.number);
         });
}

// Where the residual is only added, and the function of x that is left without it.
std::pair<Epilogue::Residual, Expression> split_residual(const Expression& whole) {
  using Residual = Epilogue::Residual;
  if (!whole.uses(1)) return {Residual::none, whole};
  const std::span all = whole.nodes();
  const auto count = [&](Operation each) {
    return std::ranges::count(all, each, &Expression::Node::operation);
  };
  const auto y = std::ranges::find(all, Operation::y, &Expression::Node::operation);
  if (count(Operation::y) > 1 || y == all.begin() || y + 1 == all.end() ||
      y[1].operation != Operation::add) {
    return {Residual::general, whole};
  }
  const bool is_before = y[-1].operation == Operation::x && count(Operation::x) == 1;
  if (!is_before && y + 2 != all.end()) return {Residual::general, whole};
  std::string text = whole.text();
  text.erase(text.rfind("+y"), 2);
  return {is_before ? Residual::before : Residual::after, *Expression::parse(text)};
}

}  // namespace

Activation::Activation(Expression expression) : expression_(std::move(expression)) {
  std::tie(residual, function_) = split_residual(expression_);
  nodes = function_.nodes();
  classify();
}

void Activation::classify() {
  const Operation root = nodes.back().operation;
  if (root == Operation::x) return;
  kind = Kind::general;
  if (nodes.size() == 1 || !is_one_call(nodes)) return;
  const auto first = static_cast<float>(nodes[1].number);
  if (root == Operation::relu || root == Operation::relu6) {
    kind = root == Operation::relu ? Kind::relu : Kind::relu6;
    low = 0;
    if (root == Operation::relu6) high = 6;
  } else if (root == Operation::clip || root == Operation::max || root == Operation::min) {
    kind = Kind::clip;
    (root == Operation::min ? high : low) = first;
    if (root == Operation::clip) high = static_cast<float>(nodes[2].number);
  } else if (root == Operation::leaky_relu && std::isfinite(first)) {
    kind = Kind::leaky_relu;
    slope = first;
  } else if (arity(root) == 1) {
    kind = Kind::function;
  }
}

Activation Activation::of(const Attributes& attributes) {
  if (!attributes.declares("act")) return {};
  if (!attributes.is_word("act")) return Activation(attributes.expression("act"));
  return Activation(*Expression::parse(fmt::format("{}(x,{})", kLeaky, attributes.real("slope"))));
}

std::vector<Attribute> with_activation(std::vector<Attribute> attributes) {
  attributes.push_back({"act", Attribute::Kind::activation, "none", 0, {kLeaky}});
  attributes.push_back({"slope", Attribute::Kind::real, kUsualSlope});
  return attributes;
}

Status set_activation(Attributes& attributes, const Expression& expression) {
  if (expression.uses(2))
    return bad_input("act is {}, but may not use z", quote(expression.text()));
  const Activation activation(expression);
  if (activation.kind == Activation::Kind::leaky_relu && !activation.has_residual()) {
    HONE_TRY(attributes.set("slope", fmt::format("{}", activation.slope)));
    return attributes.set("act", kLeaky);
  }
  if (!attributes.is_default("slope")) HONE_TRY(attributes.set("slope", kUsualSlope));
  if (activation.is_clamp() && activation.low == 0 &&
      (activation.high == 6 || activation.high == Epilogue{}.high)) {
    return attributes.set("act", activation.high == 6 ? "relu6" : "relu");
  }
  attributes.set("act", expression);
  return {};
}

Status settle_activation(Attributes& attributes) {
  if (!attributes.declares("act") || attributes.is_word("act")) return {};
  if (!attributes.is_default("slope")) return bad_input("slope needs act=leaky_relu");
  return set_activation(attributes, Expression(attributes.expression("act")));
}

}  // namespace hone::internal
