#include "kernels/core/activation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace hone::internal {
namespace {

constexpr std::array<std::string_view, 6> kNames{"none",       "relu",    "relu6",
                                                 "leaky_relu", "sigmoid", "hardswish"};

}  // namespace

Activation Activation::of(const Attributes& attributes) {
  if (!attributes.declares("act")) return {};
  const auto position = std::ranges::find(kNames, attributes.word("act")) - kNames.begin();
  return {static_cast<Kind>(position), attributes.real("slope")};
}

double Activation::operator()(double value) const {
  switch (kind) {
    case Kind::relu:
      return std::max(value, 0.0);
    case Kind::relu6:
      return std::clamp(value, 0.0, 6.0);
    case Kind::leaky_relu:
      return value < 0 ? value * slope : value;
    case Kind::sigmoid:
      return 1 / (1 + std::exp(-value));
    case Kind::hardswish:
      return value * std::clamp(value / 6 + 0.5, 0.0, 1.0);
    default:
      return value;
  }
}

std::vector<Attribute> with_activation(std::vector<Attribute> attributes) {
  attributes.push_back({"act", Attribute::Kind::word, "none", 0, {kNames.begin(), kNames.end()}});
  attributes.push_back({"slope", Attribute::Kind::real, "0.1"});
  return attributes;
}

}  // namespace hone::internal
