#include "kernels/core/config.hpp"

#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {

Value Value::of(const std::string& text) {
  const std::optional<Index> number = parse_integer(text);
  return number ? Value(*number) : Value(lower_case(text));
}

Result<Config> Config::parse(std::string_view line) {
  Result<Phrase> phrase = parse_phrase(line);
  if (!phrase) return phrase.status().at("config");
  Config config{.variant = phrase->head};
  for (const auto& [name, text] : phrase->settings)
    config.parameters.push_back({name, Value::of(text)});
  return config;
}

std::string Config::text() const {
  std::string line = variant;
  for (const auto& [name, value] : parameters) line += fmt::format(" {}={}", name, value.text());
  return line;
}

const Value* Config::find(std::string_view name) const {
  for (const Parameter& parameter : parameters) {
    if (parameter.name == name) return &parameter.value;
  }
  return nullptr;
}

Index Config::number(std::string_view name) const {
  const Value* value = find(name);
  return value != nullptr ? value->number : 0;
}

std::string_view Config::word(std::string_view name) const {
  const Value* value = find(name);
  return value != nullptr ? std::string_view(value->word) : std::string_view();
}

}  // namespace hone::internal
