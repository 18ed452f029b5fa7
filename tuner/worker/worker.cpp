#include "tuner/worker/worker.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <system_error>

#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/custom/user_kernel.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/verify/expectation.hpp"
#include "kernels/verify/fixture.hpp"
#include "tuner/runtime/network_lookup.hpp"
#include "tuner/worker/cache_flusher.hpp"
#include "tuner/worker/plan_runner.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// Slow kernels vary little, so sampling ends after this long.
constexpr double kSamplingSeconds = 0.03;
constexpr double kLongCheckSeconds = 0.2;

// A step of a plan has every output compared within its network, so alone a small sample will do.
constexpr double kStepReferenceProducts = 1e7;

class Worker {
 public:
  Worker(Catalog catalog, NetworkLoader load_network)
      : catalog_(std::move(catalog)), load_network_(std::move(load_network)) {}

  Result<Message> answer(const Message& request) {
    try {
      return perform(request);
    } catch (const std::bad_alloc&) {
      return failure("out of memory");
    } catch (const std::system_error& error) {  // Such as for a thread that can't start.
      return failure("{}", error.what());
    }
  }

 private:
  Result<Message> perform(const Message& request) {
    const std::string verb = request.text("verb");
    const std::string text = request.text("config");
    if (verb == "open") return open(request);
    if (device_ != nullptr && verb == "compile") {
      HONE_TRY(select(request.text("problem")));
      HONE_ASSIGN(const Config config, Config::parse(text));
      HONE_TRY(candidates_->compile(config));
      return Message{};
    }
    if (device_ != nullptr && verb == "load") return load(request.text("problem"));
    if (fixture_ && verb == "prepare") {
      HONE_ASSIGN(const Config config, Config::parse(text));
      HONE_TRY(candidates_->compile(config));  // Preparing alone would also rehearse its programs.
      HONE_ASSIGN(Prepared prepared, candidates_->prepare(config, fixture_->constants()));
      kernels_.insert_or_assign(text, Held{std::move(prepared)});
      return Message{};
    }
    if (verb == "measure" && kernels_.contains(text)) {
      Held& held = kernels_.at(text);
      Result<Message> reply = request.flag("cold")
                                  ? measure_cold(held)
                                  : measure(held, static_cast<Index>(request.number("samples")),
                                            request.number("cutoff"));
      if (!reply || !request.flag("hold")) kernels_.erase(text);
      return reply;
    }
    if (device_ != nullptr && verb == "verify") return verify(request.text("problem"), text);
    if (device_ != nullptr && load_network_ && verb == "network") return load_network(request);
    if (plans_ != nullptr && verb == "enter") {
      HONE_TRY(plans_->enter(plans_in(request), request.flag("afresh")));
      return Message{};
    }
    if (plans_ != nullptr && verb == "race") return race(request);
    return failure("the worker can't do {} now", quote(verb));
  }

  struct Held {
    Prepared prepared;
    std::optional<Stopwatch> watch;  // Only once it has been verified.
  };

  Result<Message> open(const Message& request) {
    HONE_ASSIGN(const Backend backend, parse_backend(request.text("backend")));
    const std::vector<double> cores = request.numbers("cores");
    const DeviceOptions options{
        .index = static_cast<int>(request.number("index")),
        .max_workspace = parse_integer(request.text("max_workspace")).value_or(0),
        .strict_math = request.flag("strict_math"),
        .threads = static_cast<int>(request.number("threads")),
        .cores = std::vector<int>(cores.begin(), cores.end()),
        .isa = request.text("isa"),
        .program_cache = request.text("program_cache"),
        .minimum_limits = request.flag("minimum_limits")};
    for (const std::string& text : request.texts("kernel")) {
      HONE_ASSIGN(const std::shared_ptr<const UserKernel> kernel, UserKernel::parse(text));
      HONE_TRY(add_kernels(catalog_, {kernel}));
    }
    HONE_ASSIGN(device_, open_device(backend, options));
    return Message{}.add("device", device_->info().name);
  }

  Result<Problem> problem_of(const std::string& key) const {
    return parse_problem(key, with_operators(kernels_in(catalog_)));
  }

  Status select(const std::string& key) {
    if (candidates_ && candidates_->problem().key() == key) return {};
    kernels_.clear();
    fixture_.reset();
    reference_.reset();
    HONE_ASSIGN(const Problem problem, problem_of(key));
    HONE_ASSIGN(candidates_, Candidates::of(catalog_, problem, *device_));
    return {};
  }

  Result<Message> load(const std::string& key) {
    HONE_TRY(select(key));
    kernels_.clear();
    if (fixture_) return Message{};
    HONE_ASSIGN(Expectation expected, Expectation::of(*candidates_, *device_));
    reference_ = std::move(expected.reference);
    HONE_ASSIGN(fixture_,
                Fixture::create(candidates_->problem(), *device_, std::move(expected.operands)));
    return Message{};
  }

  Result<Message> verify(const std::string& key, const std::string& text) {
    HONE_ASSIGN(const Problem problem, problem_of(key));
    HONE_ASSIGN(const Config config, Config::parse(text));
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog_, problem, *device_));
    HONE_ASSIGN(Expectation expected,
                Expectation::of(candidates, *device_, Inputs::centered, kStepReferenceProducts));
    HONE_ASSIGN(Fixture fixture, Fixture::create(problem, *device_, std::move(expected.operands)));
    HONE_ASSIGN(Prepared prepared, candidates.prepare(config, fixture.constants()));
    HONE_TRY(fixture.check(prepared, expected.reference).status());
    return Message{};
  }

  Result<Message> load_network(const Message& request) {
    plans_.reset();
    NetworkSource source{request.text("path"), {}, request.text("key")};
    const std::vector<double> sizes = request.numbers("size");
    for (std::size_t i = 0; const std::string& name : request.texts("name")) {
      source.dimensions[name] = static_cast<Index>(sizes[i++]);
    }
    if (request.flag("half_math")) source.math = DataType::f16;
    for (const double place : request.numbers("in_f32"))
      source.in_f32.insert(static_cast<Index>(place));
    HONE_ASSIGN(Graph graph, load_network_(source));
    if (plan_key(graph) != source.key) return failure("{} has changed", source.path);
    HONE_ASSIGN(plans_,
                PlanRunner::make(kept_in_f32(std::move(graph), source.in_f32), catalog_, *device_));
    return Message{}.add("seconds", plans_->seconds());
  }

  static PlanRunner::Plans plans_in(const Message& request) {
    return {request.text("first"), request.text("second")};
  }

  Result<Message> race(const Message& request) {
    const RaceRules rules{static_cast<int>(request.number("laps")), request.number("seconds"),
                          request.flag("by_steps")};
    HONE_ASSIGN(const Race result, plans_->race(plans_in(request), rules));
    Message reply = Message{}.add("laps", result.laps[0].size());
    for (int side = 0; const char* name : {"first", "second"}) {
      for (const std::vector<double>& lap : result.laps[side++]) {
        for (const double seconds : lap) reply.add(name, seconds);
      }
    }
    return reply;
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
      samples.add("seconds", watch.latest());
      spent += watch.latest() * static_cast<double>(watch.batch());
      if (--count <= 0 || least > cutoff || spent > kSamplingSeconds) break;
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
    return Message{}.add("seconds", monotonic_seconds() - start);
  }

  Catalog catalog_;
  NetworkLoader load_network_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<PlanRunner> plans_;
  std::optional<CacheFlusher> flusher_;
  std::optional<Candidates> candidates_;
  std::optional<Reference> reference_;
  std::optional<Fixture> fixture_;
  Arguments arguments_;  // For all the kernels, since the one workspace moves as it grows.
  std::map<std::string, Held> kernels_;
};

}  // namespace

int serve_tuner(const Catalog& catalog, NetworkLoader load_network) {
  // Even a hung worker dies with the tuner. Had that gone already, the channel is closed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "hone-worker");
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);

  Channel channel(kWorkerDescriptor);
  Worker worker(catalog, std::move(load_network));
  while (!channel.is_closed()) {
    const std::optional<Message> request = channel.receive(60);
    if (!request) continue;
    const Result<Message> answer = worker.answer(*request);
    channel.send(answer ? *answer
                        : Message{}
                              .add("code", static_cast<int>(answer.status().code()))
                              .add("error", answer.status().message()));
  }
  return 0;
}

Message open_request(Backend backend, const WorkerOptions& worker) {
  const DeviceOptions& options = worker.device;
  Message request = request_to("open")
                        .add("backend", std::string(to_string(backend)))
                        .add("index", options.index.value_or(0))
                        .add("max_workspace", options.max_workspace)
                        .add("strict_math", options.strict_math)
                        .add("threads", options.threads)
                        .add("isa", options.isa)
                        .add("program_cache", options.program_cache)
                        .add("minimum_limits", options.minimum_limits);
  for (const int core : options.cores) request.add("cores", core);
  for (const std::string& kernel : worker.kernels) request.add("kernel", kernel);
  return request;
}

}  // namespace hone::internal
