#include "results/run.hpp"

#include <algorithm>
#include <array>

namespace hone::internal {
namespace {

constexpr std::array<std::string_view, 4> kStates{"unfinished", "finished", "dead", "failed"};
constexpr std::array<std::string_view, 5> kPurposes{"tuned", "default", "compute", "cache",
                                                    "memory"};

// The last name stands for any unknown one.
template <typename Enum, std::size_t kCount>
Enum named(const std::array<std::string_view, kCount>& names, std::string_view text) {
  return static_cast<Enum>(std::find(names.begin(), names.end() - 1, text) - names.begin());
}

}  // namespace

std::string_view to_string(RunState state) { return kStates[static_cast<std::size_t>(state)]; }
RunState parse_run_state(std::string_view text) { return named<RunState>(kStates, text); }

std::string_view to_string(Purpose purpose) { return kPurposes[static_cast<std::size_t>(purpose)]; }
Purpose parse_purpose(std::string_view text) { return named<Purpose>(kPurposes, text); }

}  // namespace hone::internal
