#include "tuner/confirm/confirmation.hpp"

#include <algorithm>
#include <cmath>

#include "tuner/confirm/statistics.hpp"

namespace hone::internal {
namespace {

// A smaller gain is not worth a change, however sure it is.
constexpr double kLeastGain = 1.01;

// The cost of handing work to another core varies by this much with where the system has put the
// threads, which can hold for minutes.
constexpr double kHandoverSeconds = 2e-6;

// Samples repeat one layer, so its weights stay in the caches. In a network, or beside a busy
// neighbour, they often don't. A loss with empty caches weighs this many times a gain with full
// ones.
constexpr double kColdWeight = 3;
constexpr int kLeastColdRounds = 3;
constexpr int kMostColdRounds = 12;
constexpr double kSelfFlushingSeconds = 50e-3;  // A longer run hardly depends on how it began.

// How many disturbed blocks of final rounds are discarded before giving up.
constexpr int kMostDiscards = 16;

struct Contender {
  Config config;
  std::vector<double> samples;
};

// Rounds go forwards and backwards in turn, so that no contender always follows the same one.
Status run_rounds(std::vector<Contender>& contenders, int rounds, const Sampler& sample,
                  Sampling sampling = {}) {
  for (int round = 0; round < rounds; ++round) {
    const bool is_forwards = contenders[0].samples.size() % 2 == 0;
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      Contender& contender = contenders[is_forwards ? i : contenders.size() - 1 - i];
      HONE_ASSIGN(contender.samples.emplace_back(), sample(contender.config, sampling));
    }
  }
  return {};
}

// A config's first sample includes preparing it, and isn't interleaved. The probe is ready.
Status enter(std::vector<Contender>& contenders, const Config& config, const Config& probe,
             const Sampler& sample) {
  if (std::ranges::count(contenders, config, &Contender::config) > 0) return {};
  if (config != probe) HONE_TRY(sample(config, {}).status());
  contenders.push_back({config});
  return {};
}

Result<Config> successive_halving(const ConfirmationPlan& plan, const Sampler& sample,
                                  Tester& tester) {
  if (plan.finalists.size() == 1) return plan.finalists[0];
  std::vector<Contender> contenders;
  for (const Config& config : plan.finalists) {
    if (tester.now() > plan.hurry_at) return plan.finalists[0];
    HONE_TRY(enter(contenders, config, plan.probe, sample));
  }
  for (int round = 1; contenders.size() > 1; ++round) {
    HONE_TRY(run_rounds(contenders, 1, sample));
    const bool is_late = tester.now() > plan.hurry_at;
    if (round % plan.effort.halving_rounds != 0 && !is_late) continue;
    std::ranges::sort(contenders, {},
                      [](const Contender& each) { return typical_seconds(each.samples); });
    contenders.resize(is_late ? 1 : (contenders.size() + 1) / 2);
  }
  return contenders[0].config;
}

// The probe runs first. If no block was steady, it leaves the samples of the last.
Status run_final_rounds(std::vector<Contender>& contenders, const ConfirmationPlan& plan,
                        const Sampler& sample, Tester& tester, DriftMonitor& drift,
                        Verdict& verdict) {
  constexpr int kBlock = DriftMonitor::kSamples;
  const int rounds = contenders.size() > 1 ? plan.effort.final_rounds : kBlock;
  for (int kept = 0, discards = 0; kept < rounds && !verdict.is_hurried;) {
    if (kept >= 2 * kBlock && tester.now() > plan.end) break;
    HONE_TRY(run_rounds(contenders, kBlock, sample));
    const double change = drift.judge_block(std::span(contenders[0].samples).last<kBlock>());
    const bool is_steady = DriftMonitor::is_steady(change);
    const bool gives_up = !is_steady && ++discards > kMostDiscards;
    if (is_steady) kept += kBlock;
    verdict.is_hurried = kept < std::min(rounds, 2 * kBlock) &&
                         (tester.now() > plan.hurry_at || (gives_up && plan.must_decide));
    if (is_steady || verdict.is_hurried) continue;
    verdict.is_steady = !gives_up || kept > 0;
    if (!verdict.is_steady) break;
    const bool is_last = gives_up || tester.now() > plan.hurry_at;
    // If the device has sped up, it was the earlier blocks that were disturbed.
    if (change < 1 && !is_last) kept = 0;
    for (Contender& contender : contenders) contender.samples.resize(kept);
    if (is_last) break;
    if (change > 1) {
      HONE_TRY(drift.settle([&] { return sample(plan.probe, {kBlock}); }, plan.hurry_at));
    }
  }
  return {};
}

bool clearly_beats(const Contender& contender, const Contender& other) {
  const Gain gain = paired_gain(other.samples, contender.samples);
  if (contender.config.number("threads") > other.config.number("threads") &&
      typical_seconds(contender.samples) * (gain.ratio - 1) < kHandoverSeconds) {
    return false;
  }
  return gain.low > 1 && gain.ratio >= kLeastGain;
}

// If time runs out, the rounds so far decide. It fails if they are too few.
Result<bool> holds_when_cold(const Contender& contender, const Contender* fallback,
                             const ConfirmationPlan& plan, const Sampler& sample, Tester& tester) {
  if (!plan.checks_cold || fallback == nullptr || fallback == &contender ||
      typical_seconds(fallback->samples) > kSelfFlushingSeconds) {
    return true;
  }
  std::vector<Contender> cold{{fallback->config}, {contender.config}};
  for (int round = 0; round < std::min(plan.effort.final_rounds, kMostColdRounds); ++round) {
    const Status status = run_rounds(cold, 1, sample, {.is_cold = true});
    if (status.ok()) continue;
    if (round < kLeastColdRounds || !tester.is_out_of_time()) return status;
    for (Contender& each : cold) each.samples.resize(round);
    break;
  }
  return paired_gain(fallback->samples, contender.samples).ratio *
             std::pow(paired_gain(cold[0].samples, cold[1].samples).ratio, kColdWeight) >=
         1;
}

}  // namespace

Result<Verdict> confirm(const ConfirmationPlan& plan, const Sampler& sample, Tester& tester,
                        DriftMonitor& drift) {
  HONE_ASSIGN(const Config challenger, successive_halving(plan, sample, tester));
  std::vector<Config> configs{plan.probe, challenger};
  if (plan.fallback) configs.push_back(*plan.fallback);
  if (plan.standing) configs.push_back(*plan.standing);
  std::vector<Contender> contenders;
  for (const Config& config : configs) HONE_TRY(enter(contenders, config, plan.probe, sample));
  Verdict verdict;
  HONE_TRY(run_final_rounds(contenders, plan, sample, tester, drift, verdict));

  const auto contender_of = [&](const Config& config) {
    return &*std::ranges::find(contenders, config, &Contender::config);
  };
  const Contender* fallback = plan.fallback ? contender_of(*plan.fallback) : nullptr;
  const Contender* winner =
      contender_of(plan.standing.value_or(plan.fallback.value_or(challenger)));
  const auto displaces = [&](const Contender* contender, const Contender* holder) -> Result<bool> {
    if (!clearly_beats(*contender, *holder)) return false;
    Result<bool> holds = holds_when_cold(*contender, fallback, plan, sample, tester);
    if (holds || !tester.is_out_of_time()) return holds;
    verdict.is_hurried = true;
    return false;
  };
  if (verdict.is_steady && fallback != nullptr) {
    HONE_ASSIGN(const bool stands, plan.standing_is_stale
                                       ? displaces(winner, fallback)
                                       : Result<bool>(!clearly_beats(*fallback, *winner)));
    if (!stands) winner = fallback;
  }
  if (verdict.is_steady && challenger != plan.standing) {
    HONE_ASSIGN(const bool wins, displaces(contender_of(challenger), winner));
    if (wins) winner = contender_of(challenger);
  }
  verdict.config = winner->config;
  verdict.seconds = typical_seconds(winner->samples);
  if (fallback != nullptr) {
    verdict.gain = paired_gain(fallback->samples, winner->samples);
    // Pairs cancel what slowed both, so this is a better figure than the default's own samples
    // give.
    verdict.default_seconds = verdict.seconds * verdict.gain.ratio;
  }
  return verdict;
}

}  // namespace hone::internal
