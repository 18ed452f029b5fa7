#include "suite/commands/nightly_benchmarks.hpp"

#include <chrono>
#include <map>
#include <thread>

#include "reports/estimates.hpp"
#include "reports/output.hpp"
#include "suite/commands/calibrations.hpp"
#include "suite/commands/device_limits.hpp"
#include "suite/commands/settling.hpp"
#include "tuner/runtime/lookup.hpp"
#include "tuner/worker/device_lock.hpp"

namespace hone::internal {
namespace {

std::string name_of(const Measurement& measurement) {
  return fmt::format("{}/{}/{}", to_string(measurement.setup.backend),
                     is_calibration(measurement.purpose) ? "calibration" : measurement.problem,
                     to_string(measurement.purpose));
}

// Whether it ran or failed, and so was not left out.
bool was_taken(const Measurement& measurement) {
  return measurement.seconds > 0 || measurement.subject.outcome != Outcome::ok;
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

Status NightlyBenchmarks::record(const Measurement& measurement) {
  if (const MeasuredConfig& subject = measurement.subject; subject.outcome != Outcome::ok) {
    progress_.clear();
    note(fmt::format("hone: {}: {}: {}", name_of(measurement), to_string(subject.outcome),
                     subject.message));
    outcome_ = graver(outcome_,
                      {subject.outcome == Outcome::wrong ? Code::wrong_output : Code::failure, ""});
  }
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

// A default comes straight after its tuned config, and takes over that case if it is the same.
void NightlyBenchmarks::add_case(BenchmarkCase added, Measurement& measurement,
                                 NetworkSamples* network) {
  if (measurement.purpose == Purpose::untuned && !cases_.empty()) {
    const Measurement& last = *timed_.back().measurements[0];
    if (cases_.back().device == added.device && last.problem == measurement.problem &&
        last.subject == measurement.subject && cases_.back().is_selected() && added.is_selected()) {
      added.twin = {cases_.back().name, cases_.back().label};
      cases_.back() = std::move(added);
      timed_.back().measurements.push_back(&measurement);
      timed_.back().network = network;
      return;
    }
  }
  cases_.push_back(std::move(added));
  timed_.push_back({{&measurement}, network});
}

Status NightlyBenchmarks::add_network(const WholeNetwork& network, Device& device, Tester& tester,
                                      std::span<const Choices> tuned) {
  CandidateCache candidates(catalog_, device);
  NetworkReference& reference = references_.try_emplace(&network, network.original).first->second;
  for (const Purpose purpose : {Purpose::tuned, Purpose::untuned}) {
    const auto layers = tuned.first(purpose == Purpose::tuned ? tuned.size() : 0);
    const Result<ChosenPlan> chosen = choose_plan(network.graph, candidates, layers);
    Measurement& measurement = measurements_.emplace_back(
        Measurement{Setup::of(device.info()),
                    network.key,
                    purpose,
                    {.outcome = Outcome::failed, .message = chosen.status().message()}});
    if (!chosen) {
      HONE_TRY(record(measurement));
      continue;
    }
    NetworkSamples& samples = networks_.emplace_back(
        apply_plan(network.graph, chosen->plan, candidates), chosen->steps, candidates);
    MeasuredConfig& all = measurement.subject = subject_of(network.structure, samples.steps());
    for (Index done = 0; const auto& [layer, selection] : chosen->steps) {
      progress_.show(1.0 * done++ / std::ssize(chosen->steps), "verifying " + name_of(measurement));
      tester.select(layer.problem);
      HONE_ASSIGN(const MeasuredConfig own,
                  screen(tester, **candidates.of(layer.problem), selection.config));
      if (own.outcome == Outcome::ok || all.outcome == Outcome::wrong) continue;
      all.outcome = own.outcome;
      all.message = fmt::format("{}: {}", layer.problem.key(), own.message);
    }
    if (all.outcome != Outcome::ok) {
      HONE_TRY(record(measurement));
      continue;
    }
    add_case(network_case(name_of(measurement),
                          {&network.graph, &catalog_, &device, layers, &reference, true, &samples},
                          chosen->steps),
             measurement, &samples);
  }
  return {};
}

Status NightlyBenchmarks::add_layers(Device& device, Tester& tester,
                                     std::span<const Choices> tuned) {
  const std::vector<Job> jobs = jobs_of(workloads_);
  for (Index done = 0; const Job& job : jobs) {
    progress_.show(1.0 * done++ / std::ssize(jobs),
                   fmt::format("verifying layers on {}", to_string(device.info().backend)));
    if (!job.is_for(device.info().backend)) continue;
    Result<Candidates> found = Candidates::of(catalog_, job.problem, device);
    const Candidates* candidates = found ? &spaces_.emplace_back(std::move(*found)) : nullptr;
    tester.select(job.problem);
    for (const Purpose purpose : {Purpose::tuned, Purpose::untuned}) {
      Measurement& measurement = measurements_.emplace_back(
          Measurement{Setup::of(device.info()),
                      job.problem.key(),
                      purpose,
                      {.outcome = Outcome::failed, .message = found.status().message()}});
      Selection chosen;
      if (candidates != nullptr) {
        chosen = lookup(tuned.first(purpose == Purpose::tuned ? tuned.size() : 0), device.info(),
                        *candidates);
        HONE_ASSIGN(measurement.subject, screen(tester, *candidates, chosen.config));
      }
      if (candidates == nullptr || measurement.subject.outcome != Outcome::ok) {
        HONE_TRY(record(measurement));
        continue;
      }
      add_case(layer_case(name_of(measurement), *candidates, device, chosen.config,
                          to_string(chosen.source)),
               measurement);
    }
  }
  return {};
}

void NightlyBenchmarks::add_calibrations(Device& device) {
  for (const auto& [purpose, problem, ceiling] : calibrations_of(device, !networks_.empty())) {
    Measurement& measurement =
        measurements_.emplace_back(Measurement{Setup::of(device.info()), problem, purpose});
    if (!ceiling) {
      progress_.clear();
      note(fmt::format("warning: leaving out {}: {}", name_of(measurement),
                       ceiling.status().message()));
      continue;
    }
    add_case({.name = name_of(measurement),
              .device = &device,
              .label = ceiling->detail,
              .sample = ceiling->sample},
             measurement);
  }
}

Status NightlyBenchmarks::add(Device& device, Tester& tester) {
  devices_.push_back(&device);
  HONE_ASSIGN(const Choices choices, store_.choices());
  HONE_TRY(add_layers(device, tester, with_packaged(workloads_, {choices})));
  for (const Workload& workload : workloads_) {
    if (workload.networks.empty()) continue;
    const std::span<const Choices> tuned =
        layers_.emplace_back(with_packaged({&workload, 1}, {choices}));
    for (const WholeNetwork& network : workload.networks) {
      HONE_TRY(add_network(network, device, tester, tuned));
    }
  }
  add_calibrations(device);
  progress_.clear();
  return {};
}

void NightlyBenchmarks::take(Timed& timed, const Timing& timing) {
  const reports::Summary summary = reports::summarise(timing.samples, timed.planned_samples);
  for (Measurement* measurement : timed.measurements) {
    measurement->samples = timing.samples;
    measurement->seconds = timed.network != nullptr
                               ? timed.network->quiet_seconds().value_or(summary.seconds)
                               : summary.seconds;
    measurement->spread = summary.spread;
    measurement->is_throttled = 2 * timing.throttled > timing.samples.size();
    if (timing.status) continue;
    measurement->subject.outcome =
        timing.status.code() == Code::wrong_output ? Outcome::wrong : Outcome::failed;
    measurement->subject.message = timing.status.message();
  }
}

void NightlyBenchmarks::add_records(Device& device) {
  std::vector<std::pair<NetworkRecord*, std::vector<LeastWork>>> records;
  for (std::size_t i = 0; i < cases_.size(); ++i) {
    if (cases_[i].device != &device || timed_[i].network == nullptr) continue;
    for (Measurement* each : timed_[i].measurements) {
      if (each->samples.empty() || each->subject.outcome != Outcome::ok) continue;
      records.emplace_back(&each->network.emplace(timed_[i].network->record(each->seconds)),
                           timed_[i].network->work());
    }
  }
  std::map<std::pair<std::string_view, Purpose>, const Measurement*> layers;
  for (const Measurement& each : measurements_) {
    if (each.setup.backend == device.info().backend && was_taken(each)) {
      layers[{each.problem, each.purpose}] = &each;
    }
  }
  for (const Workload& workload : workloads_) {
    for (const WorkloadTotal& total : WorkloadTotal::of(workload)) {
      for (const Purpose purpose : {Purpose::tuned, Purpose::untuned}) {
        std::vector<const Measurement*> measured;
        measured.reserve(total.layers.size());
        for (const Layer* layer : total.layers)
          measured.push_back(layers[{layer->problem.key(), purpose}]);
        if (std::ranges::count(measured, nullptr) > 0) continue;  // A filter left some out.
        std::optional<NetworkRecord>& record =
            measurements_.emplace_back(total.from(measured)).network;
        if (!record) continue;
        std::vector<LeastWork>& work = records.emplace_back(&*record, 0).second;
        for (std::size_t i = 0; i < measured.size(); ++i) {
          work.push_back(
              LeastWork::of(total.layers[i]->problem, *Config::parse(measured[i]->subject.config)));
        }
      }
    }
  }
  Index most_bytes = 0;
  for (const auto& [record, works] : records) {
    for (const LeastWork& work : works) most_bytes = std::max(most_bytes, work.bytes);
  }
  DeviceLimits limits;
  if (records.empty() || !limits.measure(catalog_, device, most_bytes)) return;
  for (const auto& [record, works] : records) {
    for (const LeastWork& work : works) record->least_seconds.push_back(limits.of(work).seconds);
  }
}

Status NightlyBenchmarks::measure(BenchmarkOptions options, double lock_timeout,
                                  double settle_seconds,
                                  std::span<const reports::TimeLimit> limits) {
  HONE_ASSIGN(const auto locks, lock_devices(cases_, lock_timeout));
  HONE_ASSIGN(const History history, store_.history({.units = {run_.unit}}));
  Settling settling(history, run_, settle_seconds);
  std::vector<const Measurement*> firsts;
  firsts.reserve(timed_.size());
  for (const Timed& timed : timed_) firsts.push_back(timed.measurements[0]);
  const Index repetitions = benchmark_flags().repetitions;
  const Index selected = std::ranges::count_if(cases_, &BenchmarkCase::is_selected);
  Index done = 0;
  bool is_settling = false;
  Status stored;
  options.on_repetition = [&](std::size_t place, const Timing& timing) {
    Timed& timed = timed_[place];
    if (!is_settling) timed.planned_samples = timing.samples.size();
    take(timed, timing);
    if (is_settling && timing.status) return;
    for (const Measurement* each : timed.measurements) {
      if (stored) stored = record(*each);
    }
    done += timed.repetitions++ < repetitions ? 1 : 0;
    if (options.is_displayed) return;
    progress_.show(1.0 * done / static_cast<double>(selected * repetitions),
                   "timing " + counted(selected, "benchmark"));
  };
  options.still_open = [&] {
    is_settling = true;
    std::vector<std::size_t> open = settling.next_round(firsts);
    if (!open.empty()) {
      progress_.show(settling.share_spent(), "settling " + counted(std::ssize(open), "benchmark"));
    }
    return open;
  };
  if (!cases_.empty()) HONE_TRY(run_benchmarks(cases_, options).status());
  progress_.clear();
  HONE_TRY(stored);

  for (Device* device : devices_) add_records(*device);
  std::vector<Measurement> all;
  for (Measurement& each : measurements_) {
    if (each.network && each.purpose == Purpose::tuned) {
      each.network->limit_seconds = reports::limit_for(limits, each.setup.backend, each.problem);
    }
    if (was_taken(each)) all.push_back(each);
  }
  return store_.record(run_, all);
}

}  // namespace hone::internal
