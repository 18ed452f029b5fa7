#include "kernels/custom/declaration.hpp"

#include <charconv>
#include <span>

#include "kernels/core/text.hpp"

namespace hone::internal::custom {
namespace {

void append_word(std::string& text, std::string_view word) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  text += ' ';
  for (const char c : word) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte > ' ' && c != '%') {
      text += c;
    } else {
      text += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
}

std::string unescaped(std::string_view word) {
  std::string text;
  for (std::size_t i = 0; i < word.size(); ++i) {
    auto byte = static_cast<unsigned char>(word[i]);
    if (byte == '%' && i + 2 < word.size()) {
      std::from_chars(&word[i + 1], &word[i + 1] + 2, byte, 16);
      i += 2;
    }
    text += static_cast<char>(byte);
  }
  return text;
}

}  // namespace

std::string Declaration::text() const {
  std::string all(kHead.substr(0, kHead.size() - 1));
  append_word(all, file);
  for (const Statement& statement : statements) {
    all += fmt::format("\n{}", statement.line);
    append_word(all, statement.kind);
    append_word(all, statement.name);
    for (const std::string& value : statement.values) append_word(all, value);
  }
  return all;
}

Result<Declaration> Declaration::parse(std::string_view text) {
  if (!text.starts_with(kHead)) return bad_input("a kernel is damaged, or from a newer hone");
  const std::vector<std::string_view> lines = split(text.substr(kHead.size()), '\n');
  Declaration declaration{unescaped(lines[0])};
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 3) return bad_input("a kernel is damaged at {}", quote(line));
    Statement& statement = declaration.statements.emplace_back(Statement{
        unescaped(words[1]), unescaped(words[2]), {}, parse_integer(words[0]).value_or(0)});
    for (const std::string_view word : std::span(words).subspan(3)) {
      statement.values.push_back(unescaped(word));
    }
  }
  return declaration;
}

}  // namespace hone::internal::custom
