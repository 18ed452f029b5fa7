#include "results/run.hpp"

#include <algorithm>
#include <array>

namespace hone::internal {
namespace {

constexpr std::array<std::string_view, 4> kStates{"unfinished", "finished", "dead", "failed"};
constexpr std::array<std::string_view, 6> kPurposes{"tuned", "default",  "compute",
                                                    "cache", "handover", "memory"};

constexpr std::string_view kModelMark = "steps model=";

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

MeasuredConfig subject_of(std::string_view structure, std::span<const MeasuredStep> steps) {
  std::string configs;
  std::string sources;
  for (const MeasuredStep& step : steps) {
    configs += fmt::format("{} count={} {}\n", step.problem, step.count, step.config);
    sources += step.source_hash;
  }
  return {fmt::format("{}{} configs={}", kModelMark, structure, digest_of(configs)),
          digest_of(sources)};
}

std::string_view structure_in(const MeasuredConfig& subject) {
  if (!subject.config.starts_with(kModelMark)) return {};
  const std::string_view rest = std::string_view(subject.config).substr(kModelMark.size());
  return rest.substr(0, rest.find(' '));
}

}  // namespace hone::internal
