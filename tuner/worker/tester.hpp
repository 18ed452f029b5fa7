// All that a search needs of the world: a clock, and a device on which to try configs. Tests put a
// simulated one in its place, so that no test of the search depends on real time.
#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/config.hpp"
#include "kernels/core/problem.hpp"
#include "results/trial.hpp"

namespace hone::internal {

inline constexpr double kForever = std::numeric_limits<double>::infinity();

struct Sampling {
  int samples = 1;           // At most.
  double cutoff = kForever;  // A config that is slower than this gets just one.
  bool hold = false;         // Keeps it prepared, so that the next measure only samples.
  bool is_cold = false;      // On a CPU: the one sample is a single run, with the caches emptied.
};

class Tester {
 public:
  virtual ~Tester() = default;

  virtual double now() = 0;
  virtual void pause(double seconds) = 0;

  // A GPU's governor lowers its clock when it is mostly idle, as it is while configs compile.
  virtual bool may_doze() const { return false; }

  // Past it, or once the user has interrupted, every call below fails at once, even mid-way.
  void set_deadline(double deadline) { deadline_ = deadline; }
  virtual bool is_out_of_time() { return now() >= deadline_; }

  // Waits for the device, or lets a waiting tuner have it first. Gives whether another had it.
  // A wait that comes to nothing is Code::unavailable.
  virtual Result<bool> take_turn() { return false; }

  // Begins a problem, and drops all that was held or queued.
  virtual void select(const Problem& problem) = 0;

  // Makes its operands and reference now, so that the first trial's cost doesn't include them.
  virtual Status load() { return {}; }

  // How many configs to keep queued, so that they compile while others are timed.
  virtual std::size_t queue_length() const { return 1; }
  virtual void queue(const Config& /*config*/) {}

  // Once this problem's queue is done with: what the next problem will queue first.
  virtual void anticipate(const Problem& /*next*/, std::span<const Config> /*openings*/) {}

  // Waits until one of these has compiled, and gives its place.
  virtual Result<std::size_t> first_compiled(std::span<const Config> /*queued*/) {
    return std::size_t{0};
  }

  // Prepares and verifies the config unless it is held, then times it. A fault, of the config or of
  // the machine, is the trial's outcome. An error means that nothing was learnt: time is up, or the
  // device is gone.
  virtual Result<Trial> measure(const Config& config, const Sampling& sampling) = 0;

 private:
  double deadline_ = kForever;
};

struct WorkerOptions {
  std::vector<std::string> command;  // A program that calls serve_tuner(), and its arguments.
  DeviceOptions device;              // Compiling ahead needs a program cache.
  std::vector<std::string> kernels;  // Users' own, each as the text of its Declaration.
  int compilers = 0;                 // Processes that compile ahead.
  double compile_timeout = 60;

  // For verifying and timing one config. Zero derives it from the default's time.
  double run_timeout = 0;

  double lock_timeout = 1800;  // For another process to leave the device.

  const std::atomic<bool>* interrupted = nullptr;
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

}  // namespace hone::internal
