// A strategy says which config to try next. It measures nothing itself, so the same code runs in a
// search and in a replay of recorded times. Given the same seed and times, it does the same.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/core/candidates.hpp"

namespace hone::internal {

inline constexpr std::array<std::string_view, 4> kStrategies{"guided", "exhaustive", "random",
                                                             "launch"};

// How many choices for similar problems a guided search starts from.
inline constexpr std::size_t kSimilarConfigs = 6;

class Strategy {
 public:
  virtual ~Strategy() = default;

  // A legal config that has been neither proposed nor observed, until none is left. Several may be
  // proposed before any of them is observed.
  virtual std::optional<Config> propose() = 0;

  // Takes any legal config, proposed or not, and a later time replaces an earlier one. A failure is
  // infinitely slow.
  virtual void observe(const Config& config, double seconds) = 0;

  // About how many more it can propose, if it knows.
  virtual std::optional<Index> remaining() const { return std::nullopt; }
};

// `name` is one of kStrategies. `similar` is where the guided search starts. `candidates` must
// outlive the result.
std::unique_ptr<Strategy> make_strategy(std::string_view name, const Candidates& candidates,
                                        const std::vector<Config>& similar, std::uint64_t seed);

// The default of each variant that can do the problem, by rising estimate.
std::vector<Config> variant_defaults(const Candidates& candidates);

}  // namespace hone::internal
