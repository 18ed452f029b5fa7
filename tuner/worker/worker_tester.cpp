#include <algorithm>
#include <chrono>
#include <set>
#include <thread>
#include <utility>

#include "tuner/worker/compiler_pool.hpp"
#include "tuner/worker/device_lock.hpp"
#include "tuner/worker/machine_state.hpp"
#include "tuner/worker/plan_tester.hpp"
#include "tuner/worker/timing.hpp"
#include "tuner/worker/worker.hpp"

namespace hone::internal {
namespace {

constexpr double kTurnSeconds = 2;

// For opening a device, for a reference, and for a problem's first config, which nothing predicts.
constexpr double kPatientSeconds = 300;

// Later configs get this many times as long as the first took. Software drivers compile during the
// first run, so their least is higher.
constexpr double kTimeoutFactor = 30;
constexpr double kLeastTimeout = 5;
constexpr double kLeastSoftwareTimeout = 30;

// A network's first plan may have hundreds of programs to compile.
constexpr double kNetworkPatience = 10;

// A driver may need a moment to recover from a reset.
constexpr int kOpenAttempts = 3;
constexpr double kReopenSeconds = 1;

WorkerOptions for_device(WorkerOptions options, const DeviceInfo& device) {
  options.device.index = device.index;
  return options;
}

class WorkerTester final : public PlanTester {
 public:
  WorkerTester(const DeviceInfo& device, WorkerOptions options)
      : device_(device),
        options_(for_device(std::move(options), device)),
        pool_(options_.command, open_request(device.backend, options_), options_.compilers,
              options_.compile_timeout) {}

  double now() override { return monotonic_seconds(); }

  void pause(double seconds) override {
    for (const double end = now() + seconds; now() < end && !is_out_of_time();) {
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(end - now(), slice())));
      pool_.advance();
    }
  }

  bool is_out_of_time() override {
    return Tester::is_out_of_time() || (options_.interrupted != nullptr && *options_.interrupted);
  }

  bool may_doze() const override { return device_.backend != Backend::cpu && !device_.is_software; }

  Result<bool> take_turn() override {
    if (now() < turn_ends_) return false;
    if (!lock_) lock_.emplace(device_, options_.lock_timeout, options_.warn);
    lock_->give_up();
    HONE_ASSIGN(const bool waited, lock_->take([this] {
      pause(0.01);
      return !is_out_of_time();
    }));
    turn_ends_ = now() + kTurnSeconds;
    return waited;
  }

  void select(const Problem& problem) override {
    problem_ = problem.key();
    is_loaded_ = false;
    first_run_seconds_ = 0;
    pool_.select(problem_);
  }

  Status load() override {
    for (bool is_first = true;; is_first = false) {
      if (worker_ == nullptr) HONE_TRY(start_worker());
      if (is_loaded_) return {};
      held_.clear();
      HONE_ASSIGN(const Reply reply,
                  ask(request_to("load").add("problem", problem_), kPatientSeconds));
      is_loaded_ = reply.outcome == Outcome::ok;
      if (is_loaded_) return {};
      worker_.reset();
      if (!is_first || !reply.is_machine_fault())
        return failure("can't set it up: {}", reply.error);
    }
  }

  std::size_t queue_length() const override { return pool_.size() + 1 + pool_.size() / 4; }
  void queue(const Config& config) override { pool_.queue(config.text()); }

  void anticipate(const Problem& next, std::span<const Config> openings) override {
    pool_.select(next.key());
    for (const Config& config : openings) queue(config);
  }

  Result<std::size_t> first_compiled(std::span<const Config> queued) override {
    for (; !is_out_of_time(); pause(slice())) {
      for (std::size_t i = 0; i < queued.size(); ++i) {
        if (!pool_.is_pending(queued[i].text())) return i;
      }
    }
    return out_of_time();
  }

  Result<Trial> measure(const Config& config, const Sampling& sampling) override {
    const std::string text = config.text();
    if (pool_.problem() == problem_ && pool_.timed_out(text)) {
      return Trial{.config = text,
                   .outcome = Outcome::timeout,
                   .message = fmt::format("compiling took over {:g} s", options_.compile_timeout)};
    }
    HONE_TRY(load());
    const bool is_fresh = configs_run_ == 0;
    HONE_ASSIGN(Trial trial, attempt(text, sampling));
    // An earlier config may have done the damage, so a crash counts only in a fresh worker. One
    // also has all its memory, and whatever killed the last may have passed.
    const bool is_crash =
        trial.outcome == Outcome::crashed || trial.outcome == Outcome::lost_device;
    if (!trial.is_machine_fault() && (!is_crash || is_fresh)) return trial;
    HONE_TRY(load());
    return attempt(text, sampling);
  }

  void select_network(const NetworkSource& network) override {
    network_ = network;
    has_network_ = false;
    pool_.select(network.key);
  }

  void expect(const Problem& problem, const Config& config) override {
    pool_.queue(problem.key(), config.text());
  }

  Result<Race> race(const NetworkPlan& first, const NetworkPlan& second,
                    const RaceRules& rules) override {
    while (!pool_.is_idle() && !is_out_of_time()) pause(slice());
    HONE_ASSIGN(const Reply reply, in_fresh_worker_if_due([&] {
                  return attempt_race(first.text(), second.text(), rules);
                }));
    Race result{reply.outcome, reply.error};
    const auto laps = static_cast<Index>(reply.fields.number("laps"));
    for (int side = 0; const char* name : {"first", "second"}) {
      const std::vector<double> seconds = reply.fields.numbers(name);
      for (Index lap = 0; lap < laps; ++lap) {
        const Index steps = std::ssize(seconds) / laps;
        result.laps[side].emplace_back(seconds.begin() + lap * steps,
                                       seconds.begin() + (lap + 1) * steps);
      }
      ++side;
    }
    return result;
  }

  Result<Trial> verify(const Problem& problem, const Config& config) override {
    HONE_ASSIGN(
        const Reply reply, in_fresh_worker_if_due([&] {
          return ask(
              request_to("verify").add("problem", problem.key()).add("config", config.text()),
              options_.compile_timeout + race_timeout());
        }));
    return Trial{.config = config.text(), .outcome = reply.outcome, .message = reply.error};
  }

 private:
  // As in measure(), a crash or a fault of the machine counts only in a fresh worker.
  Result<Reply> in_fresh_worker_if_due(const std::function<Result<Reply>()>& work) {
    for (bool is_first = true;; is_first = false) {
      if (worker_ == nullptr) HONE_TRY(start_worker());
      const bool is_fresh = configs_run_++ == 0;
      HONE_ASSIGN(Reply reply, work());
      if (reply.outcome == Outcome::ok) return reply;
      settle_failure(reply);
      const bool is_crash =
          reply.outcome == Outcome::crashed || reply.outcome == Outcome::lost_device;
      if (!is_first || (!reply.is_machine_fault() && (!is_crash || is_fresh))) return reply;
    }
  }

  Result<Reply> ask_for_network() {
    Message request = request_to("network").add("path", network_.path).add("key", network_.key);
    request.add("half_math", network_.math == DataType::f16);
    for (const Index place : network_.in_f32) request.add("in_f32", place);
    for (const auto& [name, size] : network_.dimensions)
      request.add("name", name).add("size", size);
    const double start = now();
    HONE_ASSIGN(Reply reply,
                ask(request, kPatientSeconds + kNetworkPatience * options_.compile_timeout));
    has_network_ = reply.outcome == Outcome::ok;
    network_load_seconds_ = std::max(network_load_seconds_, now() - start);
    network_seconds_ = reply.fields.number("seconds");
    return reply;
  }

  // Of a race's checks and its last lap. A software driver compiles during the first.
  double race_timeout() const {
    const double least = device_.is_software ? kLeastSoftwareTimeout : kLeastTimeout;
    return (options_.run_timeout > 0 ? options_.run_timeout : least) +
           2 * kTimeoutFactor * network_seconds_ +
           (device_.is_software ? kNetworkPatience * network_load_seconds_ : 0);
  }

  Result<Reply> attempt_race(const std::string& first, const std::string& second,
                             const RaceRules& rules) {
    if (!has_network_) {
      HONE_ASSIGN(Reply loaded, ask_for_network());
      if (!has_network_) return loaded;
    }
    const auto about = [&](const char* verb) {
      return request_to(verb).add("first", first).add("second", second);
    };
    HONE_ASSIGN(Reply entered,
                ask(about("enter").add("afresh", rules.afresh),
                    options_.compile_timeout + kNetworkPatience * network_load_seconds_));
    if (entered.outcome != Outcome::ok) return entered;
    return ask(about("race")
                   .add("laps", rules.laps)
                   .add("seconds", rules.seconds)
                   .add("by_steps", rules.by_steps),
               race_timeout() + (rules.seconds < kForever ? rules.seconds : 0));
  }

  void settle_failure(Reply& reply) {
    if (reply.outcome != Outcome::wrong && !reply.is_machine_fault()) {
      if (const auto shortage = resource_shortage(device_.backend, options_.device)) {
        reply.blame_machine(*shortage);
      }
    }
    // A kernel that was wrong may have written anywhere.
    if (reply.outcome == Outcome::wrong || reply.outcome == Outcome::lost_device ||
        reply.is_machine_fault()) {
      worker_.reset();
    }
  }

  static Status out_of_time() { return failure("out of time"); }

  // The longest that one wait may take without looking at anything else.
  double slice() const { return pool_.size() > 0 ? 0.002 : 0.02; }

  Status start_worker() {
    is_loaded_ = false;
    has_network_ = false;
    configs_run_ = 0;
    for (int attempt = 1;; ++attempt) {
      HONE_ASSIGN(worker_, WorkerProcess::start(options_.command));
      const Result<Reply> reply = ask(open_request(device_.backend, options_), kPatientSeconds);
      if (reply && reply->outcome == Outcome::ok && reply->fields.text("device") == device_.name)
        return {};
      worker_.reset();
      HONE_TRY(reply.status());
      if (attempt == kOpenAttempts) {
        return unavailable("a worker can't open {}: {}", device_.name,
                           reply->error + reply->fields.text("device"));
      }
      pause(kReopenSeconds);
    }
  }

  Result<Reply> ask(const Message& request, double timeout) {
    if (is_out_of_time()) return out_of_time();
    worker_->send(request, timeout);
    std::optional<Reply> reply;
    while (!(reply = worker_->poll(slice())) && !is_out_of_time()) pool_.advance();
    if (reply && worker_->is_alive()) return *std::move(reply);
    worker_.reset();
    if (is_out_of_time()) return out_of_time();
    return *std::move(reply);
  }

  double run_timeout() const {
    if (options_.run_timeout > 0) return options_.run_timeout;
    if (first_run_seconds_ == 0) return kPatientSeconds;
    return std::max(kTimeoutFactor * first_run_seconds_,
                    device_.is_software ? kLeastSoftwareTimeout : kLeastTimeout);
  }

  Result<Trial> attempt(const std::string& config, const Sampling& sampling) {
    Trial trial{.config = config};
    Reply reply;
    double start = now();
    if (!held_.contains(config)) {
      ++configs_run_;
      HONE_ASSIGN(reply,
                  ask(request_to("prepare").add("config", config), options_.compile_timeout));
      trial.prepare_seconds = now() - start;
      start = now();
    }
    held_.erase(config);
    if (reply.outcome == Outcome::ok) {
      HONE_ASSIGN(reply, ask(request_to("measure")
                                 .add("config", config)
                                 .add("samples", sampling.samples)
                                 .add("cutoff", sampling.cutoff)
                                 .add("hold", sampling.hold)
                                 .add("cold", sampling.is_cold),
                             run_timeout()));
    }
    trial.outcome = reply.outcome;
    if (reply.outcome != Outcome::ok) {
      settle_failure(reply);
      trial.message = reply.error;
      return trial;
    }
    trial.samples = reply.fields.numbers("seconds");
    if (sampling.hold) held_.insert(config);
    if (first_run_seconds_ == 0) first_run_seconds_ = now() - start;
    return trial;
  }

  DeviceInfo device_;
  WorkerOptions options_;
  std::optional<DeviceLock> lock_;
  double turn_ends_ = 0;
  CompilerPool pool_;

  std::unique_ptr<WorkerProcess> worker_;
  std::string problem_;
  bool is_loaded_ = false;
  Index configs_run_ = 0;
  double first_run_seconds_ = 0;
  std::set<std::string> held_;

  NetworkSource network_;
  bool has_network_ = false;
  double network_load_seconds_ = 0;
  double network_seconds_ = 0;  // Of a run.
};

}  // namespace

std::unique_ptr<PlanTester> make_worker_tester(const DeviceInfo& device, WorkerOptions options) {
  return std::make_unique<WorkerTester>(device, std::move(options));
}

}  // namespace hone::internal
