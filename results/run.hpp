// What a benchmark run leaves behind. Unlike a choice, it belongs to one physical device: a unit.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "results/trial.hpp"

namespace hone::internal {

enum class RunState {
  unfinished,  // It is still going, or was killed.
  finished,
  dead,    // The unit didn't answer, or stopped answering.
  failed,  // The unit answered, but couldn't run.
};

std::string_view to_string(RunState state);
RunState parse_run_state(std::string_view text);  // An unknown one reads as `failed`.

struct Run {
  std::string unit;  // With `started_at`, its identity.
  Timestamp started_at = 0;
  std::string label;
  RunState state = RunState::unfinished;
  std::string message;  // Why it is dead or failed.

  std::string commit;
  std::string compiler;
  std::string mode;     // Such as "--cold". Runs of different modes are never compared.
  std::string options;  // Those that chose the device, quoted for a shell.

  // Empty where the system doesn't give them.
  std::string governor;
  std::string clocks;
  std::optional<double> celsius;  // The highest seen.
  double waiting = 0;  // The share of its threads' time that was spent waiting for a core.
  Index retaken = 0;   // Repetitions that were throttled, and so taken again.
};

// Why a problem is in a run. The last four are fixed kernels that measure the machine itself.
enum class Purpose { tuned, untuned, compute, cache, handover, memory };

std::string_view to_string(Purpose purpose);  // `untuned` is "default".
Purpose parse_purpose(std::string_view text);
inline bool is_calibration(Purpose purpose) { return purpose > Purpose::untuned; }

// What ran, which is the same night after night until something changes.
struct MeasuredConfig {
  std::string config;
  std::string source_hash;
  Outcome outcome = Outcome::ok;
  std::string message;  // Why it failed.
  auto operator<=>(const MeasuredConfig&) const = default;
};

// A network, or a workload's weighted total, is measured as a problem whose key starts with these.
inline constexpr std::string_view kNetworkPrefix = "network/";
inline constexpr std::string_view kTotalPrefix = "workload/";

inline bool is_network_or_total(std::string_view problem) {
  return problem.starts_with(kNetworkPrefix) || problem.starts_with(kTotalPrefix);
}

// The steps of a network that have one problem, or a layer of a workload.
struct MeasuredStep {
  std::string problem;
  Index count = 1;
  std::string config;
  std::string source_hash;
  std::vector<std::string> nodes;
};

// What ran of a network or a total, as digests, so that any change shows. `structure` is one too.
MeasuredConfig subject_of(std::string_view structure, std::span<const MeasuredStep> steps);
std::string_view structure_in(const MeasuredConfig& subject);  // Empty for a layer.

// What a run learns of a network or a total, beside its time. A figure that is unknown is zero.
struct NetworkRecord {
  double median_seconds = 0;
  double p99_seconds = 0;
  double first_seconds = 0;  // Preparing it and running it once.
  Index peak_bytes = 0;      // Its weights as packed, its arena and its ports.
  std::optional<double> error;
  double limit_seconds = 0;  // From --limit.

  std::shared_ptr<const std::vector<MeasuredStep>> steps;

  // For each of those, of one occurrence: its time, and the least that the device could take.
  std::vector<double> step_seconds;
  std::vector<double> least_seconds;
};

struct Measurement {
  Setup setup;
  std::string problem;
  Purpose purpose = Purpose::tuned;
  MeasuredConfig subject;
  std::vector<double> samples;  // Seconds a run, in the order taken.
  double seconds = 0;           // These two summarise the samples.
  double spread = 0;
  bool is_throttled = false;  // Some sample was, and the device wouldn't cool down.
  std::optional<NetworkRecord> network;
};

}  // namespace hone::internal
