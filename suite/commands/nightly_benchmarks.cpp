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
std::vector<std::unique_ptr<DeviceLock>> take_turns(const std::vector<BenchmarkCase>& cases) {
  std::map<std::string, const DeviceInfo*> locks;
  for (const BenchmarkCase& each : cases)
    locks[DeviceLock::name_of(each.device->info())] = &each.device->info();
  std::vector<std::unique_ptr<DeviceLock>> turns;
  for (const auto& [name, device] : locks) {
    DeviceLock& turn = *turns.emplace_back(std::make_unique<DeviceLock>(*device));
    if (turn.try_take()) continue;
    note(fmt::format("waiting for another hone to leave {}", device->name));
    while (!turn.try_take()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return turns;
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

Status NightlyBenchmarks::add_layers(const Catalog& catalog, Device& device, Tester& tester,
                                     std::span<const Job> jobs) {
  HONE_ASSIGN(const Choices choices, store_.choices());
  for (const Job& job : jobs) {
    Result<Candidates> found = Candidates::of(catalog, job.problem, device);
    const Candidates* candidates = found ? &spaces_.emplace_back(std::move(*found)) : nullptr;
    tester.select(job.problem);
    MeasuredConfig subject;
    for (const Purpose purpose : {Purpose::tuned, Purpose::untuned}) {
      Selection chosen;
      if (candidates == nullptr) {
        subject = {.outcome = Outcome::failed, .message = found.status().message()};
      } else {
        chosen =
            lookup({&choices, purpose == Purpose::tuned ? 1U : 0U}, device.info(), *candidates);
      }
      if (candidates != nullptr && chosen.config.text() != subject.config) {
        HONE_TRY(tester.take_turn().status());
        const Result<Trial> trial = tester.measure(chosen.config, {});
        subject = {chosen.config.text(),
                   candidates->find(chosen.config.variant)->variant->source_hash,
                   trial ? trial->outcome : Outcome::failed,
                   trial ? trial->message : trial.status().message()};
      }
      Measurement measurement{Setup::of(device.info()), job.problem.key(), purpose, subject};
      if (subject.outcome != Outcome::ok) {
        HONE_TRY(record(measurement));
        continue;
      }
      cases_.push_back({name_of(measurement), candidates, &device, chosen.config,
                        fmt::format("{}: {}", to_string(chosen.source), subject.config)});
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

Status NightlyBenchmarks::measure(BenchmarkOptions options) {
  if (cases_.empty()) return {};
  const auto turns = take_turns(cases_);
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
