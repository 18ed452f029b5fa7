#include "tuner/runtime/lookup_distance.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <vector>

namespace hone::internal {
namespace {

// What one doubling of a number, or another word, costs. Attributes that decide which algorithm
// wins weigh more than sizes, and those that hardly touch the inner loop weigh less.
double weight_of(std::string_view attribute) {
  constexpr std::array<std::pair<std::string_view, double>, 13> kWeights{{
      {"act", 0.05},
      {"slope", 0},
      {"pad", 0.1},
      {"output_pad", 0.1},
      {"kernel", 3},
      {"stride", 4},
      {"dilation", 0.5},
      {"groups", 1.5},
      {"axis", 6},
      {"order", 6},
      {"mode", 6},
      {"layout", 8},
      {"dtype", 2},
  }};
  for (const auto& [name, weight] : kWeights) {
    if (name == attribute) return weight;
  }
  return 1;
}

// Takes " name=value" from the front of `settings` if it is there, and gives the value or the
// default.
std::string_view take_value(std::string_view& settings, const Attribute& attribute) {
  const std::size_t start = attribute.name.size() + 2;
  if (settings.size() < start || settings[start - 1] != '=' ||
      !settings.substr(1).starts_with(attribute.name)) {
    return attribute.fallback;
  }
  const std::string_view value = settings.substr(start, settings.find(' ', start) - start);
  settings.remove_prefix(start + value.size());
  return value;
}

// The logarithms of the first few numbers in "1x64x56x56+1x32x56x56".
struct Sizes {
  std::array<double, 4 * kMaxRank> logarithms{};
  std::size_t count = 0;

  explicit Sizes(std::string_view text) {
    const char* end = text.data() + text.size();
    for (const char* at = text.data(); at < end && count < logarithms.size();) {
      Index number = 0;
      const char* stop = std::from_chars(at, end, number).ptr;
      logarithms[count++] = std::log2(std::max(static_cast<double>(number), 0.5));
      at = stop < end ? stop + 1 : end;
    }
  }
};

double value_distance(const Attribute& attribute, std::string_view a, std::string_view b) {
  using enum Attribute::Kind;
  if (attribute.kind >= word || attribute.name == "axis" || attribute.name == "order") {
    return 1;
  }
  const Sizes first(a);
  const Sizes second(b);
  if (first.count == 0 || second.count == 0) return 1;
  const std::size_t count = std::max(first.count, second.count);
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    sum += std::abs(first.logarithms[i % first.count] - second.logarithms[i % second.count]);
  }
  // One number may stand for several sides.
  if (attribute.kind == pair || attribute.kind == padding) return sum / count;
  // A shape of rank 4 counts as two sizes: its channels and its pixels.
  return count == 1 ? sum : 2 * sum / count + (first.count == second.count ? 0 : 2);
}

std::vector<std::string> words_of(const std::string& text) {
  std::vector<std::string> words(1);
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) {
      words.back() += static_cast<char>(std::tolower(c));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

// The share of their words that two texts don't have in common.
double unshared(const std::string& a, const std::string& b) {
  const std::vector<std::string> first = words_of(a);
  const std::vector<std::string> second = words_of(b);
  const auto shared = std::ranges::count_if(
      first, [&](const std::string& word) { return std::ranges::count(second, word) > 0; });
  return 1 - static_cast<double>(shared) / std::max({first.size(), second.size(), std::size_t{1}});
}

}  // namespace

ProblemDistance::ProblemDistance(const Problem& problem) : operator_(problem.op().name) {
  std::vector<Attribute> attributes = problem.op().attributes;
  for (const char* name : {"layout", "dtype"}) attributes.push_back({name, Attribute::Kind::word});
  std::string_view rest = std::string_view(problem.key()).substr(operator_.size());
  for (const Attribute& attribute : attributes) {
    terms_.push_back({attribute, weight_of(attribute.name), take_value(rest, attribute)});
  }
}

std::optional<double> ProblemDistance::to(std::string_view key) {
  if (key.substr(0, key.find(' ')) != operator_) return std::nullopt;
  double sum = 0;
  // A key's settings are in the order of the terms, less those at their defaults.
  std::string_view rest = key.substr(operator_.size());
  for (Term& term : terms_) {
    const std::string_view value = take_value(rest, term.attribute);
    if (value == term.value) continue;
    const auto [known, is_new] = term.known.try_emplace(value);
    if (is_new) known->second = term.weight * value_distance(term.attribute, term.value, value);
    sum += known->second;
  }
  // What is left are attributes of a later hone.
  return rest.empty() ? std::optional(sum) : std::nullopt;
}

std::optional<double> setup_distance(const DeviceInfo& device, const Setup& setup) {
  if (setup.backend != device.backend) return std::nullopt;
  double sum = setup.driver == device.driver ? 0 : 0.1;
  if (setup.cores != device.cores) sum += 0.2;
  sum += 0.5 *
         std::abs(std::log2(std::max(setup.threads, 1)) - std::log2(std::max(device.threads, 1)));
  if (setup.has_model_of(device)) return sum;
  // Tiles are sized for an instruction set's registers.
  if (!setup.traits.starts_with(device.isa)) return sum + 10;
  const double unlike =
      unshared(setup.name + " " + setup.traits, device.name + " " + device.traits);
  return sum + 1 + (device.backend == Backend::cpu ? 2 : 7) * unlike;
}

}  // namespace hone::internal
