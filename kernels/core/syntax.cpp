#include "kernels/core/syntax.hpp"

#include <algorithm>
#include <unordered_set>

#include "kernels/core/float_mode.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

struct Sweep {
  std::string_view name;
  std::vector<std::string_view> values;
};

Result<const Operator*> find_operator(std::string_view name, const LineDefaults& defaults) {
  for (const Operator* op : defaults.operators) {
    if (op->name == name) return op;
  }
  std::vector<std::string> names;
  for (const Operator& op : operators()) {
    if (op.name == name) return &op;
    names.emplace_back(op.name);
  }
  return bad_input("unknown operator {}; the operators are {}", quote(name), join(names, ", "));
}

// A comma between a function's arguments doesn't sweep.
std::vector<std::string_view> swept_values(const Operator& op, const Phrase::Setting& setting) {
  const auto attribute = std::ranges::find(op.attributes, setting.name, &Attribute::name);
  const std::string_view text = setting.value;
  if (attribute == op.attributes.end() || attribute->kind < Attribute::Kind::expression) {
    return split(text, ',');
  }
  std::vector<std::string_view> values;
  Index depth = 0;
  for (std::size_t start = 0, at = 0; at <= text.size(); ++at) {
    if (at == text.size() || (text[at] == ',' && depth == 0)) {
      values.push_back(text.substr(start, at - start));
      start = at + 1;
    } else if (text[at] == '(' || text[at] == ')') {
      depth += text[at] == '(' ? 1 : -1;
    }
  }
  return values;
}

// Other tools write shapes and pairs with commas. Read as a sweep, that would be a wrong answer.
Status check_commas(const Operator& op, const Phrase::Setting& setting, const Sweep& sweep) {
  const auto attribute = std::ranges::find(op.attributes, sweep.name, &Attribute::name);
  if (sweep.values.size() == 1 || attribute == op.attributes.end()) return {};
  using Kind = Attribute::Kind;
  const std::unordered_set<std::string_view> distinct(sweep.values.begin(), sweep.values.end());
  const bool is_shape = attribute->kind == Kind::list || attribute->kind == Kind::lists;
  const bool has_sides = attribute->kind == Kind::pair || attribute->kind == Kind::padding;
  const bool is_suspect = is_shape || (has_sides && distinct.size() < sweep.values.size());
  if (!is_suspect || setting.value.find('x') != std::string::npos) return {};
  std::string mended = setting.value;
  std::erase_if(mended, [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
  std::ranges::replace(mended, ',', 'x');
  return bad_input("commas sweep, so {} would be {} problems; write {}",
                   quote(setting.name + "=" + setting.value), sweep.values.size(),
                   quote(setting.name + "=" + mended));
}

// The problems at one point of the sweep: one for each layout that it takes.
Result<std::vector<Layer>> layers_at(const Operator& op, const std::vector<Sweep>& sweeps,
                                     Index point, LineDefaults chosen) {
  Attributes attributes(op.attributes);
  Index count = 1;
  bool names_layout = false;
  for (auto sweep = sweeps.rbegin(); sweep != sweeps.rend(); ++sweep) {
    const std::string_view value = sweep->values[point % std::ssize(sweep->values)];
    point /= std::ssize(sweep->values);
    if (sweep->name == "layout") {
      HONE_ASSIGN(const Layout layout, parse_layout(value));
      chosen.layouts = {layout};
      names_layout = true;
    } else if (sweep->name == "dtype") {
      HONE_ASSIGN(chosen.dtype, parse_dtype(value));
    } else if (sweep->name == "count") {
      count = parse_integer(value).value_or(0);
      if (count < 1 || count > kMaxElements || sweep->values.size() > 1) {
        return bad_input("count takes one whole number from 1 to {}", kMaxElements);
      }
    } else {
      HONE_TRY(attributes.set(sweep->name, value));
    }
  }
  if (chosen.math != DataType::f32 && attributes.declares("math") && is_float(chosen.dtype) &&
      std::ranges::count(sweeps, "math", &Sweep::name) == 0) {
    HONE_TRY(attributes.set("math", to_string(chosen.math)));
  }
  std::vector<Layer> layers;
  for (const Layout layout : chosen.layouts) {
    HONE_ASSIGN(Problem problem, Problem::make(op, attributes, layout, chosen.dtype));
    const bool in_every_layout = names_layout || !problem.has_layout();
    layers.push_back({std::move(problem), count, in_every_layout});
  }
  return layers;
}

Result<std::vector<Layer>> expand(const Operator& op, const Phrase& phrase,
                                  const LineDefaults& defaults, Index room) {
  const Status too_many =
      bad_input("the sweep takes the workload past the limit of {} problems", kMaxProblems);
  std::vector<Sweep> sweeps;
  Index points = 1;
  for (const Phrase::Setting& setting : phrase.settings) {
    sweeps.push_back({setting.name, swept_values(op, setting)});
    HONE_TRY(check_commas(op, setting, sweeps.back()));
    points *= std::ssize(sweeps.back().values);
    if (points > room) return too_many;
  }
  std::vector<Layer> layers;
  std::unordered_set<std::string> keys;
  for (Index point = 0; point < points; ++point) {
    HONE_ASSIGN(std::vector<Layer> found, layers_at(op, sweeps, point, defaults));
    for (Layer& layer : found) {
      if (keys.insert(layer.problem.key()).second) layers.push_back(std::move(layer));
    }
    if (std::ssize(layers) > room) return too_many;
  }
  return layers;
}

}  // namespace

Result<std::vector<Layer>> parse_sweep(std::string_view line, const LineDefaults& defaults,
                                       Index room) {
  const FloatMode mode;  // Numbers are rounded as they are read.
  HONE_ASSIGN(const Phrase phrase, parse_phrase(line));
  HONE_ASSIGN(const Operator* op, find_operator(phrase.head, defaults));
  Result<std::vector<Layer>> layers = expand(*op, phrase, defaults, room);
  if (!layers) return layers.status().at(phrase.head);
  return layers;
}

Result<Problem> parse_problem(std::string_view line, const LineDefaults& defaults) {
  HONE_ASSIGN(std::vector<Layer> layers, parse_sweep(line, defaults));
  if (layers.size() != 1) {
    return bad_input("{} sweeps {} problems, where one is needed", quote(line), layers.size());
  }
  return std::move(layers[0].problem);
}

}  // namespace hone::internal
