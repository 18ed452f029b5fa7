#include "kernels/onnx/node.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"

namespace hone::internal::importer {

const Value& Node::operator[](std::size_t input) const {
  if (!has_input(input)) refuse("it lacks input {}, counting from 0", input);
  return *inputs[input];
}

Values Node::all_inputs() const {
  Values all{(*this)[0]};
  for (std::size_t i = 1; i < inputs.size(); ++i) all.push_back((*this)[i]);
  return all;
}

const StoredAttribute& Node::attribute(std::string_view name) const {
  if (!has(name)) refuse("it has no {}", name);
  return *attributes.at(name);
}

Index Node::integer(std::string_view name, std::optional<Index> fallback) const {
  if (fallback && !has(name)) return *fallback;
  if (attribute(name).integers.size() != 1) refuse("its {} is not an integer", name);
  return attribute(name).integers[0];
}

Shape Node::integers(std::string_view name, const Shape& fallback) const {
  return has(name) && !attribute(name).integers.empty() ? attribute(name).integers : fallback;
}

float Node::real(std::string_view name, float fallback) const {
  if (!has(name)) return fallback;
  if (attribute(name).reals.size() != 1) refuse("its {} is not a real number", name);
  return attribute(name).reals[0];
}

std::string Node::word(std::string_view name, std::string_view words) const {
  const std::vector<std::string_view> known = split(words, ' ');
  if (!has(name) || attribute(name).text.empty()) return std::string(known[0]);
  const std::string& given = attribute(name).text;
  if (std::ranges::count(known, given) == 0) skip("its {} is {}", name, quote(given));
  return given;
}

Shape Node::list(Builder& b, std::string_view name, std::size_t input) const {
  return has_input(input) ? b.integers(*inputs[input], name) : integers(name);
}

const std::map<std::string_view, Rule>& rules_by_type() {
  static const auto by_type = [] {
    std::map<std::string_view, Rule> all;
    for (const Rules& family :
         {attention_rules(), indexing_rules(), movement_rules(), normalisation_rules(),
          pointwise_rules(), product_rules(), quantised_rules(), reduction_rules(), resize_rules(),
          shape_rules(), window_rules()}) {
      for (const Rule& rule : family) {
        for (const std::string_view type : split(rule.types, ' ')) all.emplace(type, rule);
      }
    }
    return all;
  }();
  return by_type;
}

}  // namespace hone::internal::importer
