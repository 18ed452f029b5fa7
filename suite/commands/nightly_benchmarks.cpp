#include "suite/commands/nightly_benchmarks.hpp"

#include <chrono>
#include <map>
#include <thread>

#include "reports/estimates.hpp"
#include "reports/output.hpp"
#include "suite/peers/peer.hpp"
#include "tuner/runtime/lookup.hpp"
#include "tuner/worker/device_lock.hpp"

namespace hone::internal {
namespace {

// A calibration is the device's ceiling for one of these, which no variant's source affects.
constexpr std::array<std::pair<Purpose, const char*>, 3> kCalibrations{{
    {Purpose::compute, "gemm m=512 n=512 k=512"},
    {Purpose::cache, "flatten input=1x65536"},
    {Purpose::memory, "flatten input=1x16777216"},
}};

std::string name_of(const Measurement& measurement) {
  return fmt::format("{}/{}/{}", to_string(measurement.setup.backend),
                     is_calibration(measurement.purpose) ? "calibration" : measurement.problem,
                     to_string(measurement.purpose));
}

Result<peers::Peer> fastest_ceiling(const Problem& problem, Device& device) {
  peers::PeerSource source = peers::cpu_ceilings();
#if HONE_OPENCL || HONE_GLES
  if (device.info().backend != Backend::cpu) source = peers::gpu_ceilings();
#endif
  HONE_ASSIGN(const std::vector<peers::Peer> ways, source(problem, device));
  std::map<double, const peers::Peer*> timed;
  for (int round = 0; round < 2; ++round) {
    for (const peers::Peer& way : ways) {
      HONE_ASSIGN(const double seconds, way.sample());
      timed[seconds] = &way;
    }
  }
  return *timed.begin()->second;
}

// Holds every device of the cases against the tuners and other runs on this machine.
Result<std::vector<DeviceLock>> lock_devices(const std::vector<BenchmarkCase>& cases,
                                             double timeout) {
  std::map<std::string, const DeviceInfo*> devices;
  for (const BenchmarkCase& each : cases)
    devices[DeviceLock::name_of(each.device->info())] = &each.device->info();
  std::vector<DeviceLock> locks;
  for (const auto& [name, device] : devices) {
    DeviceLock& lock = locks.emplace_back(
        *device, timeout, [](const std::string& line) { note("warning: " + line); });
    HONE_TRY(lock.take([] {
                   std::this_thread::sleep_for(std::chrono::milliseconds(10));
                   return true;
                 })
                 .status());
  }
  return locks;
}

}  // namespace

void NightlyBenchmarks::note_failure(const Measurement& measurement) {
  const MeasuredConfig& subject = measurement.subject;
  note(fmt::format("hone: {}: {}: {}", name_of(measurement), to_string(subject.outcome),
                   subject.message));
  outcome_ = graver(outcome_,
                    {subject.outcome == Outcome::wrong ? Code::wrong_output : Code::failure, ""});
}

Status NightlyBenchmarks::record(const Measurement& measurement) {
  if (measurement.subject.outcome != Outcome::ok) note_failure(measurement);
  HONE_TRY(store_.record(run_, {&measurement, 1}));
  relay_.send_if_due();
  return {};
}

Result<MeasuredConfig> NightlyBenchmarks::screen(Tester& tester, const Candidates& candidates,
                                                 const Config& config) {
  const std::tuple key{&candidates.device(), candidates.problem().key(), config.text()};
  if (screened_.contains(key)) return screened_.at(key);
  HONE_TRY(tester.take_turn().status());
  const Result<Trial> trial = tester.measure(config, {});
  return screened_[key] = {config.text(), candidates.find(config.variant)->variant->source_hash,
                           trial ? trial->outcome : Outcome::failed,
                           trial ? trial->message : trial.status().message()};
}

// A network's config and source are digests of those of its steps, so that a change shows.
Result<MeasuredConfig> NightlyBenchmarks::screen_steps(Tester& tester,
                                                       const NetworkSubject& network,
                                                       std::span<const ChosenStep> steps) {
  MeasuredConfig all;
  for (const auto& [layer, selection] : steps) {
    HONE_ASSIGN(const Candidates candidates,
                Candidates::of(*network.catalog, layer.problem, *network.device));
    tester.select(layer.problem);
    HONE_ASSIGN(const MeasuredConfig own, screen(tester, candidates, selection.config));
    all.config += fmt::format("{} count={} {}\n", layer.problem.key(), layer.count, own.config);
    all.source_hash += own.source_hash;
    if (own.outcome == Outcome::ok || all.outcome == Outcome::wrong) continue;
    all.outcome = own.outcome;
    all.message = fmt::format("{}: {}", layer.problem.key(), own.message);
  }
  all.config = "steps configs=" + digest_of(all.config);
  all.source_hash = digest_of(all.source_hash);
  return all;
}

Status NightlyBenchmarks::add_networks(const Catalog& catalog, Device& device, Tester& tester,
                                       const Workload& workload) {
  if (workload.networks.empty()) return {};
  HONE_ASSIGN(const Choices choices, store_.choices());
  const std::span<const Choices> tuned =
      layers_.emplace_back(with_packaged({&workload, 1}, {choices}));
  CandidateCache candidates(catalog, device);
  for (const WholeNetwork& network : workload.networks) {
    NetworkReference& reference = references_.try_emplace(&network, network.original).first->second;
    for (const Purpose purpose : {Purpose::tuned, Purpose::untuned}) {
      const auto layers = tuned.first(purpose == Purpose::tuned ? tuned.size() : 0);
      const NetworkSubject subject{&network.graph, &catalog, &device, layers, &reference, true};
      const Result<ChosenPlan> chosen = choose_plan(network.graph, candidates, layers);
      Measurement measurement{Setup::of(device.info()),
                              network.key,
                              purpose,
                              {.outcome = Outcome::failed, .message = chosen.status().message()}};
      if (chosen) {
        HONE_ASSIGN(measurement.subject, screen_steps(tester, subject, chosen->steps));
      }
      if (measurement.subject.outcome != Outcome::ok) {
        HONE_TRY(record(measurement));
        continue;
      }
      cases_.push_back(network_case(name_of(measurement), subject, chosen->steps));
      measurements_.push_back(std::move(measurement));
    }
  }
  return {};
}

Status NightlyBenchmarks::add_layers(const Catalog& catalog, Device& device, Tester& tester,
                                     std::span<const Workload> workloads) {
  HONE_ASSIGN(const Choices choices, store_.choices());
  const std::vector<Choices> tuned = with_packaged(workloads, {choices});
  for (const Job& job : jobs_of(workloads)) {
    Result<Candidates> found = Candidates::of(catalog, job.problem, device);
    const Candidates* candidates = found ? &spaces_.emplace_back(std::move(*found)) : nullptr;
    tester.select(job.problem);
    MeasuredConfig subject;
    for (const Purpose purpose : {Purpose::tuned, Purpose::untuned}) {
      Selection chosen;
      if (candidates == nullptr) {
        subject = {.outcome = Outcome::failed, .message = found.status().message()};
      } else {
        chosen = lookup({tuned.data(), purpose == Purpose::tuned ? tuned.size() : 0}, device.info(),
                        *candidates);
        HONE_ASSIGN(subject, screen(tester, *candidates, chosen.config));
      }
      Measurement measurement{Setup::of(device.info()), job.problem.key(), purpose, subject};
      if (subject.outcome != Outcome::ok) {
        HONE_TRY(record(measurement));
        continue;
      }
      cases_.push_back(layer_case(name_of(measurement), *candidates, device, chosen.config,
                                  to_string(chosen.source)));
      measurements_.push_back(std::move(measurement));
    }
  }
  return {};
}

void NightlyBenchmarks::add_calibrations(Device& device) {
  for (const auto& [purpose, line] : kCalibrations) {
    const Problem problem = *parse_problem(line);
    Measurement measurement{Setup::of(device.info()), problem.key(), purpose};
    const Result<peers::Peer> ceiling = fastest_ceiling(problem, device);
    if (!ceiling) {
      note(fmt::format("warning: leaving out {}: {}", name_of(measurement),
                       ceiling.status().message()));
      continue;
    }
    cases_.push_back({.name = name_of(measurement),
                      .device = &device,
                      .label = ceiling->detail,
                      .sample = ceiling->sample});
    measurements_.push_back(std::move(measurement));
  }
}

Status NightlyBenchmarks::measure(BenchmarkOptions options, double lock_timeout) {
  if (cases_.empty()) return {};
  HONE_ASSIGN(const auto locks, lock_devices(cases_, lock_timeout));
  Status stored;
  options.on_repetition = [&](std::size_t place, const Timing& timing) {
    Measurement& measurement = measurements_[place];
    const reports::Summary summary = reports::summarise(timing.samples);
    measurement.samples = timing.samples;
    measurement.seconds = summary.seconds;
    measurement.spread = summary.spread;
    measurement.is_throttled = 2 * timing.throttled > timing.samples.size();
    if (!timing.status) {
      measurement.subject.outcome =
          timing.status.code() == Code::wrong_output ? Outcome::wrong : Outcome::failed;
      measurement.subject.message = timing.status.message();
    }
    if (stored) stored = record(measurement);
  };
  HONE_TRY(run_benchmarks(cases_, options).status());
  return stored;
}

}  // namespace hone::internal
