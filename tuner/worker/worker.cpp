#include "tuner/worker/worker.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>

#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/verify/fixture.hpp"
#include "tuner/worker/cache_flusher.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr std::uint64_t kOperandSeed = 1;

// Slow kernels vary little, so sampling ends after this long.
constexpr double kSamplingSeconds = 0.03;
constexpr double kLongCheckSeconds = 0.2;

Index number_in(const std::string& field) { return parse_integer(field).value_or(0); }

class Worker {
 public:
  explicit Worker(const Catalog& catalog) : catalog_(&catalog) {}

  Result<Message> answer(const Message& request) {
    const std::string& verb = request[0];
    if (verb == "open" && request.size() >= 8) return open(request);
    if (device_ != nullptr && verb == "compile" && request.size() == 3) {
      HONE_TRY(select(request[1]));
      HONE_ASSIGN(const Config config, Config::parse(request[2]));
      HONE_TRY(candidates_->compile(config));
      return Message{};
    }
    if (device_ != nullptr && verb == "load" && request.size() == 2) return load(request[1]);
    if (fixture_ && verb == "prepare" && request.size() == 2) {
      HONE_ASSIGN(const Config config, Config::parse(request[1]));
      HONE_TRY(candidates_->compile(config));  // Preparing alone would also rehearse its programs.
      HONE_ASSIGN(Prepared prepared, candidates_->prepare(config, fixture_->constants()));
      kernels_.insert_or_assign(request[1], Held{std::move(prepared)});
      return Message{};
    }
    if (verb == "measure" && request.size() == 6 && kernels_.contains(request[1])) {
      Held& held = kernels_.at(request[1]);
      Result<Message> reply = request[5] == "1" ? measure_cold(held)
                                                : measure(held, number_in(request[2]),
                                                          std::strtod(request[3].c_str(), nullptr));
      if (!reply || request[4] == "0") kernels_.erase(request[1]);
      return reply;
    }
    return failure("the worker can't do {} now", quote(verb));
  }

 private:
  struct Held {
    Prepared prepared;
    std::optional<Stopwatch> watch;  // Only once it has been verified.
  };

  Result<Message> open(const Message& request) {
    HONE_ASSIGN(const Backend backend, parse_backend(request[1]));
    DeviceOptions options{.index = number_in(request[2]),
                          .max_workspace = number_in(request[3]),
                          .threads = static_cast<int>(number_in(request[4])),
                          .isa = request[5],
                          .program_cache = request[6],
                          .minimum_limits = request[7] == "1"};
    for (std::size_t i = 8; i < request.size(); ++i) options.cores.push_back(number_in(request[i]));
    HONE_ASSIGN(device_, open_device(backend, options));
    return Message{device_->info().name};
  }

  Status select(const std::string& key) {
    if (candidates_ && candidates_->problem().key() == key) return {};
    kernels_.clear();
    fixture_.reset();
    reference_.reset();
    HONE_ASSIGN(const Problem problem, parse_problem(key));
    HONE_ASSIGN(candidates_, Candidates::of(*catalog_, problem, *device_));
    return {};
  }

  Result<Message> load(const std::string& key) {
    HONE_TRY(select(key));
    kernels_.clear();
    if (fixture_) return Message{};
    const Problem& problem = candidates_->problem();
    Operands operands = random_operands(problem, kOperandSeed);
    reference_.emplace(problem, operands);
    HONE_ASSIGN(fixture_, Fixture::create(problem, *device_, std::move(operands)));
    return Message{};
  }

  Result<Message> measure(Held& held, Index count, double cutoff) {
    if (held.watch) {
      HONE_TRY(held.watch->sample_after_other_work().status());
    } else {
      HONE_ASSIGN(arguments_, fixture_->arguments(held.prepared));
      const double start = monotonic_seconds();
      HONE_TRY(fixture_->check(held.prepared, *reference_).status());
      const auto run = [this, &held] { return held.prepared.run(arguments_); };
      // Checking has taken the caches, but a long run hardly notices, and is costly to repeat.
      const bool may_be_long = monotonic_seconds() - start > kLongCheckSeconds;
      HONE_ASSIGN(held.watch, may_be_long ? Stopwatch::calibrate(*device_, run)
                                          : Stopwatch::warm(*device_, run));
    }
    Stopwatch& watch = *held.watch;
    Message samples;
    double spent = 0;
    for (double least = watch.latest();; least = std::min(least, watch.latest())) {
      samples.push_back(fmt::format("{}", watch.latest()));
      spent += watch.latest() * static_cast<double>(watch.batch());
      if (std::ssize(samples) >= count || least > cutoff || spent > kSamplingSeconds) break;
      HONE_TRY(watch.sample().status());
    }
    return samples;
  }

  Result<Message> measure_cold(Held& held) {
    if (device_->info().backend != Backend::cpu) return failure("only a CPU can be timed cold");
    if (!held.watch) HONE_TRY(measure(held, 1, 0).status());
    if (!flusher_) {
      HONE_ASSIGN(flusher_, CacheFlusher::of(static_cast<cpu::CpuDevice&>(*device_)));
    }
    flusher_->flush();
    const double start = monotonic_seconds();
    HONE_TRY(held.prepared.run(arguments_));
    return Message{fmt::format("{}", monotonic_seconds() - start)};
  }

  const Catalog* catalog_;
  std::unique_ptr<Device> device_;
  std::optional<CacheFlusher> flusher_;
  std::optional<Candidates> candidates_;
  std::optional<Reference> reference_;
  std::optional<Fixture> fixture_;
  Arguments arguments_;  // For all the kernels, since the one workspace moves as it grows.
  std::map<std::string, Held> kernels_;
};

}  // namespace

int serve_tuner(const Catalog& catalog) {
  // Even a hung worker dies with the tuner. Had that gone already, the channel is closed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "hone-worker");
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);

  Channel channel(kWorkerDescriptor);
  Worker worker(catalog);
  while (!channel.is_closed()) {
    const std::optional<Message> request = channel.receive(60);
    if (!request) continue;
    const Result<Message> answer = worker.answer(*request);
    Message reply = answer ? *answer : Message{answer.status().message()};
    reply.insert(reply.begin(), std::to_string(static_cast<int>(answer.status().code())));
    channel.send(reply);
  }
  return 0;
}

Message open_request(Backend backend, const DeviceOptions& options) {
  Message request{"open",
                  std::string(to_string(backend)),
                  std::to_string(options.index.value_or(0)),
                  std::to_string(options.max_workspace),
                  std::to_string(options.threads),
                  options.isa,
                  options.program_cache,
                  options.minimum_limits ? "1" : "0"};
  for (const int core : options.cores) request.push_back(std::to_string(core));
  return request;
}

}  // namespace hone::internal
