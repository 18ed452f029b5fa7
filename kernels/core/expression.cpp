#include "kernels/core/expression.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

using Node = Expression::Node;

// clang-format off
constexpr std::array<std::string_view, static_cast<int>(Operation::clip) + 1> kOperationNames{
    "x", "y", "z", "number",
    "negate", "abs", "sign", "floor", "ceil", "round", "not", "is_nan", "is_inf", "relu", "relu6",
    "sqrt", "exp", "log", "erf", "tanh", "sin", "cos", "tan", "asin", "acos", "atan", "sinh",
    "cosh", "asinh", "acosh", "atanh",
    "sigmoid", "silu", "gelu", "gelu_tanh", "hardswish", "hardsigmoid", "softplus", "mish",
    "leaky_relu", "elu",
    "add", "subtract", "multiply", "divide", "min", "max", "pow", "mod", "fmod", "eq", "lt", "le",
    "and", "or", "xor",
    "where", "clip"};
// clang-format on

constexpr std::string_view kSigns = "+-*/";  // From Operation::add on.
constexpr int kTightest = 2;

// How tightly an operation binds: 0 for a sum, and 1 for a product.
int precedence(Operation operation) {
  const int sign = static_cast<int>(operation) - static_cast<int>(Operation::add);
  return sign >= 0 && sign < std::ssize(kSigns) ? sign / 2 : kTightest;
}

bool has_name(Operation operation) {
  return precedence(operation) == kTightest && operation != Operation::number &&
         operation != Operation::negate;
}

bool is_whole(double number) { return number == std::trunc(number) && std::abs(number) <= 0x1p31; }

// A negated number is a number, so that it has one spelling.
Status append_node(std::vector<Node>& nodes, Node node) {
  if (node.operation == Operation::negate && nodes.back().operation == Operation::number) {
    if (!std::isnan(nodes.back().number)) nodes.back().number = 0 - nodes.back().number;
    return {};
  }
  if (std::ssize(nodes) == Expression::kMostNodes) {
    return bad_input("it is past the limit of {} terms and operations", Expression::kMostNodes);
  }
  nodes.push_back(node);
  return {};
}

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : rest_(text) {}

  Result<std::vector<Node>> whole() {
    HONE_TRY(chain(0, 0));
    if (!at_end()) return expected("one of + - * /");
    return std::move(nodes_);
  }

 private:
  static bool is_digit(char c) { return (c >= '0' && c <= '9') || c == '.'; }
  static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || c == '_'; }

  bool at_end() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.empty();
  }

  bool take(char c) {
    if (at_end() || rest_[0] != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Status expected(std::string_view what) const {
    return bad_input("expected {} at {}", what, rest_.empty() ? "the end" : quote(rest_));
  }

  // Operands joined by the two signs of one precedence.
  Status chain(int level, int depth) {
    if (level == kTightest) return operand(depth);
    HONE_TRY(chain(level + 1, depth));
    while (true) {
      const bool is_first = take(kSigns[2 * level]);
      if (!is_first && !take(kSigns[2 * level + 1])) break;
      const int sign = 2 * level + (is_first ? 0 : 1);
      HONE_TRY(chain(level + 1, depth));
      HONE_TRY(
          append_node(nodes_, {static_cast<Operation>(static_cast<int>(Operation::add) + sign)}));
    }
    return {};
  }

  Status operand(int depth) {
    if (depth > Expression::kMostNodes) {
      return bad_input("it nests past the limit of {} levels", Expression::kMostNodes);
    }
    if (take('-')) {
      HONE_TRY(operand(depth + 1));
      return append_node(nodes_, {Operation::negate});
    }
    if (take('(')) {
      HONE_TRY(chain(0, depth + 1));
      return take(')') ? Status{} : expected("')'");
    }
    const std::string_view word = take_word();
    if (word.empty()) return expected("a number, a variable or a function");
    if (!is_digit(word[0]) && word != "inf" && word != "nan") return call(word, depth);
    HONE_ASSIGN(const double value, number(word));
    return append_node(nodes_, {Operation::number, value});
  }

  // A name, or a number with any sign in its exponent.
  std::string_view take_word() {
    std::size_t length = 0;
    for (; length < rest_.size(); ++length) {
      const char c = rest_[length];
      const bool in_exponent = length > 0 && is_digit(rest_[0]) && rest_[length - 1] == 'e';
      const bool is_exponent_sign = in_exponent && (c == '+' || c == '-');
      if (!is_digit(c) && !is_letter(c) && !is_exponent_sign) break;
    }
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  static Result<double> number(std::string_view word) {
    if (word == "inf") return std::numeric_limits<double>::infinity();
    if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
    const std::optional<Index> integer = parse_integer(word);
    if (integer && is_whole(static_cast<double>(*integer))) return static_cast<double>(*integer);
    if (const std::optional<float> real = parse_float(word)) return double{*real};
    return bad_input("{} is not a number in the range of f32", quote(word));
  }

  Status call(std::string_view name, int depth) {
    const auto* const known = std::ranges::find(kOperationNames, name);
    const auto operation = static_cast<Operation>(known - kOperationNames.begin());
    if (known == kOperationNames.end() || !has_name(operation)) {
      return bad_input("{} is neither x, y, z nor a known function", quote(name));
    }
    const int count = arity(operation);
    const auto miscounted = [&] {
      return bad_input("{} takes {} in parentheses", name,
                       std::array{"one argument", "two arguments", "three arguments"}[count - 1]);
    };
    for (int i = 0; i < count; ++i) {
      if (!take(i == 0 ? '(' : ',')) return miscounted();
      HONE_TRY(chain(0, depth + 1));
    }
    if (count > 0 && !take(')')) return miscounted();
    return append_node(nodes_, {operation});
  }

  std::string_view rest_;
  std::vector<Node> nodes_;
};

struct Spelling {
  std::string text;
  int precedence = kTightest;

  std::string binding(int least) const { return precedence < least ? "(" + text + ")" : text; }
};

Spelling spell(const Node& node, const Spelling* arguments) {
  const Operation operation = node.operation;
  if (operation == Operation::number) {
    return {is_whole(node.number) ? std::to_string(static_cast<Index>(node.number))
                                  : fmt::format("{}", static_cast<float>(node.number))};
  }
  if (operation == Operation::negate) return {"-" + arguments[0].binding(kTightest)};
  if (const int own = precedence(operation); own < kTightest) {
    const char sign = kSigns[static_cast<int>(operation) - static_cast<int>(Operation::add)];
    return {arguments[0].binding(own) + sign + arguments[1].binding(own + 1), own};
  }
  std::string text(to_string(operation));
  for (int i = 0; i < arity(operation); ++i) text += (i == 0 ? "(" : ",") + arguments[i].text;
  return {arity(operation) == 0 ? text : text + ")"};
}

}  // namespace

std::string_view to_string(Operation operation) {
  return kOperationNames[static_cast<int>(operation)];
}

Expression::Expression(std::vector<Node> nodes)
    : nodes_(std::make_shared<const std::vector<Node>>(std::move(nodes))) {}

Result<Expression> Expression::parse(std::string_view text) {
  HONE_ASSIGN(std::vector<Node> nodes, ExpressionParser(text).whole());
  return Expression(std::move(nodes));
}

std::string Expression::text() const { return fold<Spelling>(spell).text; }

std::span<const Node> Expression::nodes() const {
  static constexpr Node kIdentity;
  return nodes_ ? std::span(*nodes_) : std::span(&kIdentity, 1);
}

bool Expression::uses(int variable) const {
  return variable < kVariables &&
         std::ranges::count(nodes(), static_cast<Operation>(variable), &Node::operation) > 0;
}

Result<Expression> Expression::with(std::span<const Expression> variables) const {
  std::vector<Node> joined;
  for (const Node& node : nodes()) {
    const auto variable = static_cast<std::size_t>(node.operation);
    const bool is_replaced = variable < std::min<std::size_t>(variables.size(), kVariables);
    for (const Node& each : is_replaced ? variables[variable].nodes() : std::span(&node, 1)) {
      HONE_TRY(append_node(joined, each));
    }
  }
  return Expression(std::move(joined));
}

Status Expression::check_integral() const {
  for (const auto& [operation, number] : nodes()) {
    if (takes_integers(operation) && number == std::trunc(number)) continue;
    return bad_input("{} needs a float among the inputs or the output",
                     operation == Operation::number ? fmt::format("{}", static_cast<float>(number))
                                                    : std::string(to_string(operation)));
  }
  return {};
}

double Expression::operator()(std::span<const double> variables) const {
  return fold<double>([&](const Node& node, const double* of) {
    if (node.operation < Operation::number) return variables[static_cast<int>(node.operation)];
    if (node.operation == Operation::number) return node.number;
    return apply_to_reals(node.operation, of[0], of[1], of[2]);
  });
}

std::int32_t Expression::on_integers(std::span<const std::int32_t> variables) const {
  return fold<std::int32_t>([&](const Node& node, const std::int32_t* of) {
    if (node.operation < Operation::number) return variables[static_cast<int>(node.operation)];
    if (node.operation == Operation::number) return to_integer(node.number);
    return apply_to_integers(node.operation, of[0], of[1], of[2]);
  });
}

}  // namespace hone::internal
