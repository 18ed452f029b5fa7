#include "tuner/plans/plan_search.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/graph/least_work.hpp"
#include "tuner/confirm/statistics.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

constexpr double kRaceSeconds = 0.25;

// Compiling takes most of a GPU's race, so more laps cost it little.
int laps_on(const DeviceInfo& device) { return device.backend == Backend::cpu ? 8 : 24; }

// A change is raced again if it gains this much, and is dropped once it seems to gain less.
constexpr double kLeastChangeGain = 1.01;
constexpr Index kLeastRetestLaps = 5;
constexpr Index kMostFullRetests = 3;
constexpr int kMostRetests = 6;  // Of a slow network, whose races have few laps.

// A loss among the followers is harder to see than a gain in the step, so it needs less proof.
constexpr double kFollowerConfidence = 0.6;

// A layout that should take this much longer, with its conversions, isn't tried.
constexpr double kHopelessLayout = 1.15;

// Each costs a pass over the graph.
constexpr std::size_t kMostOptionsInRace = 16;

// Of a step's time, what is taken to be there for the winning even at its limit.
constexpr double kLeastSlack = 0.1;

bool shares_any(const StepKeys& a, const StepKeys& b) {
  return std::ranges::any_of(a, [&](const std::string& key) { return b.contains(key); });
}

// What tuning could save of `seconds`, by the device's rated limits.
double slack_of(const StepList::Entry& step, double seconds, const Rates& rates) {
  const LeastWork work = LeastWork::of(step.candidates->problem(), step.config);
  const double limit = std::max({work.flops / (rates.flops * work.rate),
                                 static_cast<double>(work.bytes) / rates.bytes, rates.launch});
  return std::max(seconds - step.count() * limit, kLeastSlack * seconds);
}

void append(std::vector<double>& samples, const std::vector<double>& more) {
  samples.insert(samples.end(), more.begin(), more.end());
}

}  // namespace

double PlanSearch::seconds() const {
  double total = 0;
  for (const auto& [key, each] : seconds_) total += each;
  return total;
}

Result<Race> PlanSearch::race(const StepList& first, const StepList& second,
                              const RaceRules& rules) {
  HONE_TRY(task_.tester->take_turn().status());
  for (const StepList* list : {&first, &second}) {
    for (const auto& [key, step] : list->steps) {
      task_.tester->expect(step.candidates->problem(), step.config);
    }
  }
  HONE_ASSIGN(Race result, task_.tester->race(first.plan, second.plan, rules));
  for (int side = 0; const StepList* list : {&first, &second}) {
    for (const std::vector<double>& lap : result.laps[side++]) {
      if (lap.size() == (rules.by_steps ? list->order.size() : 1)) continue;
      return failure("the worker ran {} steps, not {}", lap.size(), list->order.size());
    }
  }
  return result;
}

Status PlanSearch::start(const NetworkPlan& plan) {
  HONE_ASSIGN(const StepList by_rule,
              StepList::of(*task_.graph, plan.by_rule(), *task_.candidates));
  const Result<StepList> given = StepList::of(*task_.graph, plan, *task_.candidates);
  leader_ = given ? *given : by_rule;
  HONE_ASSIGN(const Race first, race(by_rule, leader_, {}));
  if (first.outcome != Outcome::ok) {
    if (leader_.plan != by_rule.plan) return start(by_rule.plan);
    return failure("its default plan fails: {}: {}", to_string(first.outcome), first.message);
  }
  for (const auto& [key, step] : leader_.steps) {
    seconds_[key] = typical_seconds(leader_.seconds_of({key}, first.laps[1]));
  }
  const std::vector<double>& lap = first.laps[0].back();
  default_seconds_ = std::accumulate(lap.begin(), lap.end(), 0.0);
  queue_options();
  return {};
}

void PlanSearch::queue_options() {
  for (NetworkPlan& change : option_changes(*task_.graph, leader_)) {
    if (log_.seconds_of(change) || !known_options_.insert(change.text()).second) continue;
    options_.push_back({std::move(change)});
  }
}

Result<StepList> PlanSearch::steps_with(const NetworkPlan& change) const {
  return StepList::of(*task_.graph, with_change(leader_.plan, change), *task_.candidates);
}

// Finds what the move would do to today's leader.
PlanSearch::Admission PlanSearch::define(Move& move) const {
  move.applied = move.change;
  if (!move.is_option()) {
    move.keys = {move.change.configs.begin()->first};
    if (move.races > 0) move.followers = leader_.followers_of(move.keys);
    return leader_.steps.contains(*move.keys.begin()) ? Admission::taken : Admission::never;
  }
  const Result<StepList> changed = steps_with(move.change);
  if (!changed) return Admission::never;
  const StepKeys before = std::exchange(move.keys, leader_.differences(*changed));
  if (before != move.keys) move.own = {};
  const double own = leader_.estimate(move.keys);
  const double other = changed->estimate(move.keys);
  if (own <= 0 || other <= 0 || (move.change.fusions.empty() && other > kHopelessLayout * own)) {
    return Admission::never;
  }
  for (const auto& [key, step] : changed->steps) {
    if (leader_.steps.contains(key)) continue;
    if (const auto alone = own_choice({&choices_, 1}, task_.device(), *step.candidates)) {
      move.applied.configs[key] = alone->config;
    }
  }
  return Admission::taken;
}

PlanSearch::Admission PlanSearch::admit(Move move) {
  if (define(move) == Admission::never) return Admission::never;
  if (shares_any(move.keys, changed_) || shares_any(move.keys, held_) ||
      shares_any(move.followers, changed_)) {
    return Admission::later;
  }
  changed_.insert(move.keys.begin(), move.keys.end());
  held_.insert(move.followers.begin(), move.followers.end());
  moves_.push_back(std::move(move));
  return Admission::taken;
}

void PlanSearch::admit_from(std::deque<Move>& queue, std::size_t most) {
  std::vector<Move> waiting;
  for (; most > 0 && !queue.empty(); --most, queue.pop_front()) {
    if (admit(queue.front()) == Admission::later) waiting.push_back(std::move(queue.front()));
  }
  queue.insert(queue.end(), waiting.begin(), waiting.end());
}

// A step with the mean slack or more gets a proposal in every race, and the others in proportion.
Status PlanSearch::admit_configs() {
  std::map<std::string, double> slacks;
  double total = 0;
  for (const auto& [key, step] : leader_.steps) {
    if (!proposals_.contains(key)) {
      HONE_ASSIGN(StepProposals own,
                  StepProposals::make(task_, choices_, log_, step, seconds_.at(key)));
      proposals_.emplace(key, std::move(own));
    }
    if (proposals_.at(key).is_spent()) continue;
    total += slacks[key] = slack_of(step, seconds_.at(key), task_.device().rates);
  }
  for (const auto& [key, slack] : slacks) {
    StepProposals& own = proposals_.at(key);
    own.credit = std::min(own.credit + slack * static_cast<double>(slacks.size()) / total, 2.0);
    const bool is_waiting = std::ranges::any_of(
        retests_, [&own_key = key](const Move& each) { return each.keys.contains(own_key); });
    if (is_waiting || changed_.contains(key) || held_.contains(key)) continue;
    if (!own.has_openings()) {
      if (own.credit < 1) continue;
      own.credit -= 1;
    }
    if (task_.tester->is_out_of_time()) break;
    if (std::optional<NetworkPlan> change = own.propose(leader_.steps.at(key).config)) {
      admit({*std::move(change)});
    }
  }
  return {};
}

Status PlanSearch::fill_race(bool takes_new) {
  moves_.clear();
  changed_.clear();
  held_.clear();
  while (moves_.empty() && !suspects_.empty()) admit_from(suspects_, most_suspects_);
  if (!moves_.empty()) return {};
  admit_from(retests_, retests_.size());
  const auto can_propose = [&](const auto& each) {
    return leader_.steps.contains(each.first) && !each.second.is_spent();
  };
  // Options wait for the first race, so that they meet the steps' choices rather than defaults.
  for (bool has_options = races_ > 0; takes_new; has_options = true) {
    if (has_options) admit_from(options_, kMostOptionsInRace);
    HONE_TRY(admit_configs());
    takes_new = moves_.empty() && !task_.tester->is_out_of_time() &&
                (!options_.empty() || std::ranges::any_of(proposals_, can_propose));
  }
  return {};
}

// Halves the moves of a race that failed until one is left to blame.
void PlanSearch::isolate(const Race& race) {
  if (moves_.size() == 1) {
    reject(moves_[0], {.outcome = race.outcome, .message = race.message}, 0);
    most_suspects_ = suspects_.size();
    return;
  }
  most_suspects_ = moves_.size() / 2;
  for (const Move& move : moves_) suspects_.push_front({move.change});
}

Status PlanSearch::run_race() {
  NetworkPlan plan = leader_.plan;
  for (const Move& move : moves_) plan = with_change(std::move(plan), move.applied);
  const Result<StepList> challenger = StepList::of(*task_.graph, plan, *task_.candidates);
  Race result{Outcome::failed, challenger.status().message()};
  if (challenger) {
    HONE_ASSIGN(result, race(leader_, *challenger, {laps_on(task_.device()), kRaceSeconds}));
  }
  if (result.outcome != Outcome::ok) {
    isolate(result);
    return log_.commit();
  }
  seconds_.clear();
  for (const auto& [key, step] : leader_.steps) {
    seconds_[key] = typical_seconds(leader_.seconds_of({key}, result.laps[0]));
  }
  for (Move& move : moves_) {
    StepKeys wider = move.keys;
    wider.insert(move.followers.begin(), move.followers.end());
    for (const int side : {0, 1}) {
      const StepList& list = side == 0 ? leader_ : *challenger;
      append(move.own[side], list.seconds_of(move.keys, result.laps[side]));
      append(move.with_followers[side], list.seconds_of(wider, result.laps[side]));
    }
  }
  const NetworkPlan before = leader_.plan;
  Status status;
  for (Move& move : moves_) {
    if (status) status = judge(std::move(move));
  }
  if (leader_.plan != before) {
    log_.add_leader(leader_.plan, seconds());
    queue_options();
  }
  HONE_TRY(log_.commit());
  return status;
}

Status PlanSearch::judge(Move move) {
  // Two options together may give other steps than each alone, and then it has none to go by.
  if (std::ranges::min(move.own[1]) <= 0) return {};
  const Gain gain = paired_gain(move.own[0], move.own[1]);
  const Index laps = std::ssize(move.own[0]);
  const bool is_retest = move.races++ > 0;
  const bool is_clear = is_retest && laps >= kLeastRetestLaps && gain.low > 1;
  const bool burdens_followers =
      is_clear &&
      paired_gain(move.with_followers[0], move.with_followers[1], kFollowerConfidence).high < 1;
  if (gain.ratio < kLeastChangeGain || burdens_followers ||
      (!is_clear &&
       (laps >= kMostFullRetests * laps_on(task_.device()) || move.races > kMostRetests))) {
    reject(move, {.samples = move.own[1]}, std::min(gain.ratio, 1.0));
    return {};
  }
  if (is_clear) return accept(move, gain.ratio);
  // The samples that picked it flatter it.
  if (!is_retest) move.own = move.with_followers = {};
  retests_.push_back(std::move(move));
  return {};
}

// The network's outputs may hide a step's fault, or a write past its end, so each step that is new
// to the leader is verified alone too.
Status PlanSearch::accept(const Move& move, double gain) {
  Result<StepList> next = steps_with(move.applied);
  if (!next) return {};
  for (const auto& [key, step] : next->steps) {
    const auto known = leader_.steps.find(key);
    if (known != leader_.steps.end() && known->second.config == step.config) continue;
    HONE_ASSIGN(Trial trial, task_.tester->verify(step.candidates->problem(), step.config));
    if (trial.outcome == Outcome::ok) continue;
    reject(move, std::move(trial), 0);
    return {};
  }
  leader_ = *std::move(next);
  // These serve until the next race times them.
  std::erase_if(seconds_, [&](const auto& each) { return !leader_.steps.contains(each.first); });
  for (const auto& [key, step] : leader_.steps) {
    seconds_.try_emplace(key, move.own[1][0] / static_cast<double>(move.keys.size()));
  }
  ++report_.trials;
  log_.add(move.change, {.samples = move.own[1]});
  saved_ += typical_seconds(move.own[1]) * (gain - 1);
  for (const auto& [key, config] : move.change.configs) proposals_.at(key).promote(config, gain);
  return {};
}

void PlanSearch::reject(const Move& move, Trial trial, double gain) {
  ++report_.trials;
  if (trial.outcome != Outcome::ok) {
    ++report_.failures;
    task_.options->warn(
        fmt::format("{}: {}: {}", move.change.text(), to_string(trial.outcome), trial.message));
  }
  log_.add(move.change, std::move(trial));
  for (const auto& [key, config] : move.change.configs) proposals_.at(key).observe(config, gain);
}

Result<PlanSearch::Ending> PlanSearch::run(double end) {
  Tester& clock = *task_.tester;
  Ending ending = Ending::spent;
  for (double usual = 0;; ++races_) {
    const double start = clock.now();
    // A new change needs some more races to be accepted, but those prepare nothing.
    const double retest = std::min(usual, kRaceSeconds + 4 * seconds());
    if (clock.is_out_of_time() || start + retest >= end) break;
    if (ending == Ending::spent && start + usual + 2 * retest > end) ending = Ending::budget;
    if (ending == Ending::spent && races_ >= task_.options->trial_limit) {
      ending = Ending::trial_limit;
    }
    HONE_TRY(fill_race(ending == Ending::spent));
    if (moves_.empty()) return clock.is_out_of_time() ? Ending::budget : ending;
    HONE_TRY(run_race());
    usual += (clock.now() - start - usual) / static_cast<double>(std::min<Index>(races_ + 1, 3));
    task_.progress(report_.trials, 1 + saved_ / seconds());
  }
  return Ending::budget;
}

}  // namespace hone::internal
