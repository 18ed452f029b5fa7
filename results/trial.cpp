#include "results/trial.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace hone::internal {
namespace {

constexpr std::array<std::string_view, 7> kOutcomes{"ok",      "failed",      "wrong",    "crashed",
                                                    "timeout", "lost_device", "zero_time"};

}  // namespace

std::string_view to_string(Outcome outcome) { return kOutcomes[static_cast<std::size_t>(outcome)]; }

Outcome parse_outcome(std::string_view text) {
  const auto* found = std::ranges::find(kOutcomes, text);
  return found != kOutcomes.end() ? static_cast<Outcome>(found - kOutcomes.begin())
                                  : Outcome::failed;
}

Timestamp timestamp_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

double Trial::seconds() const {
  if (outcome != Outcome::ok || samples.empty()) return std::numeric_limits<double>::infinity();
  return std::ranges::min(samples);
}

}  // namespace hone::internal
