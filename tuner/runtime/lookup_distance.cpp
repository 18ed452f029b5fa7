#include "tuner/runtime/lookup_distance.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <vector>

namespace hone::internal {
namespace {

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

std::optional<double> setup_distance(const DeviceInfo& device, const Setup& setup) {
  if (setup.backend != device.backend) return std::nullopt;
  double sum = setup.driver == device.driver ? 0 : 0.1;
  if (setup.cores != device.cores) sum += 0.2;
  sum += 0.5 *
         std::abs(std::log2(std::max(setup.threads, 1)) - std::log2(std::max(device.threads, 1)));
  if (setup.has_class_of(device)) return sum;
  // Tiles are sized for an instruction set's registers.
  if (!setup.traits.starts_with(device.isa)) return sum + 10;
  const double unlike =
      unshared(setup.name + " " + setup.traits, device.name + " " + device.traits);
  return sum + 1 + (device.backend == Backend::cpu ? 2 : 7) * unlike;
}

}  // namespace hone::internal
