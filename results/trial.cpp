#include "results/trial.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace hone::internal {
namespace {

constexpr std::array<std::string_view, 7> kOutcomes{"ok",      "failed",      "wrong",    "crashed",
                                                    "timeout", "lost_device", "zero_time"};

constexpr auto kMachineFaultSigns = std::to_array<std::string_view>(
    {kMachineFault, "out of memory", "could not allocate", "Cannot allocate memory", "bad_alloc",
     "No space left on device", "Disk quota exceeded", "File too large", "Read-only file system",
     "Too many open files", "Resource temporarily unavailable",
     // Signals that no kernel raises.
     "the worker ended: Killed", "the worker ended: Terminated", "the worker ended: Hangup",
     "the worker ended: Interrupt", "the worker ended: Quit", "CPU time limit exceeded",
     "File size limit exceeded"});

// What hone 0.1 stored when a worker ran out of memory or of threads.
constexpr std::string_view kOldWorkerException = "the worker ended: exit status 1";

}  // namespace

bool is_machine_fault(Outcome outcome, std::string_view message) {
  if (outcome == Outcome::ok || outcome == Outcome::wrong) return false;
  return message == kOldWorkerException ||
         std::ranges::any_of(kMachineFaultSigns, [&](std::string_view sign) {
           return message.find(sign) != std::string_view::npos;
         });
}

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
