#include "kernels/custom/formula.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <utility>

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal::custom {
namespace {

constexpr std::size_t kLongestFormula = 500;  // Which also bounds the depth of its calls.

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

double divided(double a, double b) { return b != 0 ? a / b : NAN; }

}  // namespace

// After its first mistake it goes on with zeros, and takes no more of the text.
class Formula::Parser {
 public:
  Parser(Formula& formula, std::span<const std::string> names)
      : nodes_(formula.nodes_), names_(names), rest_(formula.text_) {}

  Result<int> whole() {
    const int root = choice();
    if (!at_end()) fail("{} follows its end", quote(rest_));
    if (!status_) return status_;
    return root;
  }

 private:
  struct Spelling {
    std::string_view text;
    Function function;
  };

  int choice() {
    const int condition = any();
    if (!take("?")) return condition;
    const int yes = choice();
    expect(":");
    return add({.first = condition, .second = yes, .third = choice()});
  }

  int any() {
    constexpr Function kEither = [](double a, double b) -> double {
      return is_true(a) || is_true(b);
    };
    return chain({{"or", kEither}, {"||", kEither}}, &Parser::all);
  }

  static double both(double a, double b) { return is_true(a) && is_true(b) ? 1 : 0; }
  int all() { return chain({{"and", both}, {"&&", both}}, &Parser::negation); }

  int negated(int value) {
    return call([](double a, double) -> double { return a == 0; }, value, value);
  }
  int negation() { return take("not") ? negated(negation()) : comparison(); }

  int comparison() {
    const auto relation = [this] {
      return take_any({{"<=", [](double a, double b) -> double { return a <= b; }},
                       {">=", [](double a, double b) -> double { return a >= b; }},
                       {"==", [](double a, double b) -> double { return a == b; }},
                       {"!=", [](double a, double b) -> double { return a < b || a > b; }},
                       {"<", [](double a, double b) -> double { return a < b; }},
                       {">", [](double a, double b) -> double { return a > b; }}});
    };
    int left = sum();
    int result = left;
    for (bool is_first = true; const Function test = relation(); is_first = false) {
      const int right = sum();
      const int own = call(test, std::exchange(left, right), right);
      result = is_first ? own : call(both, result, own);
    }
    return result;
  }

  int sum() {
    return chain({{"+", [](double a, double b) { return a + b; }},
                  {"-", [](double a, double b) { return a - b; }}},
                 &Parser::product);
  }

  int product() {
    return chain({{"*", [](double a, double b) { return a * b; }},
                  {"//", [](double a, double b) { return std::floor(divided(a, b)); }},
                  {"/", divided},
                  {"%", [](double a, double b) { return a - b * std::floor(divided(a, b)); }}},
                 &Parser::power);
  }

  int power() {
    if (take("!")) return negated(power());
    if (take("-")) {
      const int value = power();
      return call([](double a, double) { return -a; }, value, value);
    }
    const int base = atom();
    if (!take("**")) return base;
    return call([](double a, double b) { return std::pow(a, b); }, base, power());
  }

  int atom() {
    if (take("(")) {
      const int inner = choice();
      expect(")");
      return inner;
    }
    if (at_end()) return fail("it ends too soon");
    if (const char mark = rest_[0]; mark == '\'' || mark == '"') {
      const std::size_t end = rest_.find(mark, 1);
      if (end == rest_.npos) return fail("a quote is not closed");
      return add({.number = number_of(cut(end + 1).substr(1, end - 1))});
    }
    const auto is_part = [](char c) { return is_letter(c) || c == '.'; };
    const std::string_view word = cut(std::ranges::find_if_not(rest_, is_part) - rest_.begin());
    if (word.empty()) return fail("a number or a name should come before {}", quote(rest_));
    if (const std::optional<Index> number = parse_integer(word))
      return add({.number = 1.0 * *number});
    if (const std::optional<float> number = parse_float(word)) return add({.number = *number});
    if (take("(")) return function(word);
    if (const auto name = std::ranges::find(names_, word); name != names_.end()) {
      return add({.name = static_cast<int>(name - names_.begin())});
    }
    const std::string lowered = lower_case(std::string(word));
    if (lowered == "true" || lowered == "false")
      return add({.number = lowered == "true" ? 1.0 : 0});
    return fail("{} is not a name that it may use; those are {}", quote(word),
                names_.empty() ? "none" : join({names_.begin(), names_.end()}, ", "));
  }

  int function(std::string_view name) {
    Function own = nullptr;
    if (name == "min") own = [](double a, double b) { return std::min(a, b); };
    if (name == "max") own = [](double a, double b) { return std::max(a, b); };
    const bool takes_several = own != nullptr;
    if (name == "ceil") own = [](double a, double) { return std::ceil(a); };
    if (name == "floor") own = [](double a, double) { return std::floor(a); };
    if (name == "abs") own = [](double a, double) { return std::abs(a); };
    if (own == nullptr) return fail("{} is not one of min, max, ceil, floor, abs", quote(name));
    int value = choice();
    while (takes_several && take(",")) value = call(own, value, choice());
    expect(")");
    return takes_several ? value : call(own, value, value);
  }

  int chain(std::initializer_list<Spelling> operators, int (Parser::*operand)()) {
    int left = (this->*operand)();
    while (const Function own = take_any(operators)) left = call(own, left, (this->*operand)());
    return left;
  }

  Function take_any(std::initializer_list<Spelling> operators) {
    for (const Spelling& each : operators) {
      if (take(each.text)) return each.function;
    }
    return nullptr;
  }

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty();
  }

  bool take(std::string_view text) {
    if (at_end() || !rest_.starts_with(text)) return false;
    if (is_letter(text[0]) && rest_.size() > text.size() && is_letter(rest_[text.size()]))
      return false;
    cut(text.size());
    return true;
  }

  void expect(std::string_view text) {
    if (!take(text)) fail("a {} is missing", quote(text));
  }

  std::string_view cut(std::size_t count) {
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <typename... Parts>
  int fail(fmt::format_string<Parts...> format, Parts&&... parts) {
    if (status_) status_ = bad_input(format, std::forward<Parts>(parts)...);
    rest_ = {};
    return add({});
  }

  int call(Function own, int first, int second) {
    return add({.function = own, .first = first, .second = second});
  }

  int add(Node node) {
    nodes_.push_back(node);
    return static_cast<int>(nodes_.size()) - 1;
  }

  std::vector<Node>& nodes_;
  std::span<const std::string> names_;
  std::string_view rest_;
  Status status_;
};

Result<Formula> Formula::parse(std::string_view text, std::span<const std::string> names) {
  if (text.size() > kLongestFormula) {
    return bad_input("{} is past the limit of {} characters", quote(text), kLongestFormula);
  }
  Formula formula;
  formula.text_ = text;
  const Result<int> root = Parser(formula, names).whole();
  if (!root) return root.status().at(quote(text));
  formula.root_ = *root;
  return formula;
}

// A node comes after those that it uses, so one pass serves, however many use one.
double Formula::value_of(int place, std::span<const double> values) const {
  std::array<double, 2 * kLongestFormula> known;
  for (int i = 0; i <= place; ++i) {
    const Node& node = nodes_[i];
    if (node.function != nullptr) {
      known[i] = node.function(known[node.first], known[node.second]);
    } else if (node.third >= 0) {
      known[i] = known[is_true(known[node.first]) ? node.second : node.third];
    } else {
      known[i] = node.name >= 0 ? values[node.name] : node.number;
    }
  }
  return known[place];
}

Result<Index> Formula::whole(std::span<const double> values, Index least) const {
  const double value = (*this)(values);
  if (value >= static_cast<double>(least) && value <= kMaxElements && value == std::floor(value)) {
    return static_cast<Index>(value);
  }
  return bad_input("{} is {}, but must be a whole number from {} to {}{}", quote(text_), value,
                   least, kMaxElements,
                   value > 0 && value < kMaxElements ? "; use ceil() or //" : "");
}

bool Formula::uses(std::size_t name) const {
  return std::ranges::count(nodes_, static_cast<int>(name), &Node::name) > 0;
}

// Never whole, so it equals no number of a parameter.
double Formula::number_of(std::string_view word) {
  if (const std::optional<float> real = parse_float(word)) return *real;
  return static_cast<double>(std::hash<std::string_view>{}(word) >> 16) + 0.5;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_letter);
}

}  // namespace hone::internal::custom
