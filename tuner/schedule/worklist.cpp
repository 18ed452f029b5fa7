#include "tuner/schedule/worklist.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "kernels/custom/user_kernel.hpp"
#include "kernels/verify/fixture.hpp"
#include "tuner/schedule/budget.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/search/trial_log.hpp"

namespace hone::internal {
namespace {

// Reading the choices again takes at most this share of the time.
constexpr double kRefreshShare = 0.02;

std::string space_hash(const Candidates& candidates, const DeviceInfo& device) {
  std::string content = std::to_string(device.max_workspace);
  for (const auto& [variant, space] : candidates.entries()) {
    if (space.refusal()) continue;
    content += fmt::format(" {} {}", variant->name, variant->source_hash);
    if (variant->user != nullptr) content += variant->user->space_hash;
  }
  return digest_of(content);
}

}  // namespace

Worklist::Worklist(const Catalog& catalog, Store& store, const DeviceUnderTest& tested,
                   std::span<const Job> jobs, const TuneOptions& options, double budget_for_each)
    : reports(jobs.size()),
      catalog_(&catalog),
      store_(&store),
      device_(tested.device),
      clock_(tested.tester.get()),
      setup_(Setup::of(tested.device->info())),
      jobs_(jobs),
      options_(&options),
      budget_for_each_(budget_for_each),
      retry_before_(options.retry_failed ? timestamp_now() : 0) {}

Result<std::vector<std::size_t>> Worklist::survey() {
  HONE_TRY(refresh(true));
  std::vector<std::size_t> order(jobs_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t job) {
    if (jobs_[job].is_for(setup_.backend)) return false;
    reports[job].state = JobReport::State::kept;
    return true;
  });
  // Only a job with some choice can be done already, or stale.
  std::ranges::stable_partition(
      order, [&](std::size_t job) { return !choices_.rows_of(jobs_[job].problem.key()).empty(); });
  struct Ranked {
    Urgency urgency;
    double weight;
    std::size_t job;
  };
  std::vector<Ranked> ranking;
  const double end = clock_->now() + options_->survey_seconds();
  for (const std::size_t job : order) {
    HONE_ASSIGN(const std::optional<Urgency> urgency,
                clock_->now() < end ? urgency_of(job) : std::optional(guess_urgency(job)));
    if (urgency) ranking.push_back({*urgency, rough_weight(jobs_[job]), job});
  }
  std::ranges::sort(ranking, [](const Ranked& a, const Ranked& b) {
    return std::tie(b.urgency, b.weight, a.job) < std::tie(a.urgency, a.weight, b.job);
  });
  if (!ranking.empty()) {
    HONE_ASSIGN(const std::optional<Search> last,
                store_->search(setup_, jobs_[ranking[0].job].problem.key(), options_->strategy));
    if (last && last->came_to_nothing() && last->budget_seconds >= budget_for_each_) {
      std::reverse(ranking.begin(),
                   std::ranges::find(ranking, Urgency::has_choice, &Ranked::urgency));
    }
  }
  order.clear();
  for (const Ranked& each : ranking) order.push_back(each.job);
  return order;
}

Result<std::optional<Worklist::Urgency>> Worklist::urgency_of(std::size_t job) {
  HONE_ASSIGN(const std::optional<Item> item, examine(job, false));
  if (!item) return std::optional<Urgency>();
  if (item->own.source == ChoiceSource::exact) return std::optional(Urgency::has_choice);
  return std::optional(item->own.source == ChoiceSource::stale ? Urgency::stale
                                                               : Urgency::no_choice);
}

// From the stored rows alone. A choice with a current source counts as kept until it is examined.
Worklist::Urgency Worklist::guess_urgency(std::size_t job) {
  for (const Choices::Row& row : choices_.rows_of(jobs_[job].problem.key())) {
    if (choices_.setup_of(row) != setup_) continue;
    if (std::ranges::count(*catalog_, row.choice.source_hash, &Variant::source_hash) == 0) {
      return Urgency::stale;
    }
    reports[job] = {JobReport::State::kept, row.choice};
    return Urgency::has_choice;
  }
  return Urgency::no_choice;
}

Status Worklist::refresh(bool is_needed) {
  const double start = clock_->now();
  if (!is_needed && start < refresh_at_) return {};
  HONE_ASSIGN(choices_, store_->choices());
  refresh_at_ = start + (clock_->now() - start) / kRefreshShare;
  return {};
}

Result<std::optional<Worklist::Item>> Worklist::examine(std::size_t job, bool resumes) {
  JobReport& report = reports[job];
  if (report.state == JobReport::State::kept) report = {};
  const Problem& problem = jobs_[job].problem;
  Result<Candidates> candidates = Candidates::of(*catalog_, problem, *device_);
  report.error = candidates ? Fixture::check_host_memory(problem) : candidates.status();
  if (!report.error.ok()) {
    report.state = JobReport::State::failed;
    return std::optional<Item>();
  }
  Item item{*std::move(candidates)};
  item.own = own_choice({&choices_, 1}, device_->info(), item.candidates).value_or(Selection{});
  item.search = {options_->strategy, space_hash(item.candidates, device_->info()),
                 options_->trial_limit, budget_for_each_};
  if (item.own.source != ChoiceSource::exact) return std::optional(std::move(item));

  report.choice = *item.own.choice;
  HONE_ASSIGN(const std::optional<Search> earlier,
              store_->search(setup_, problem.key(), options_->strategy));
  item.is_unconfirmed = !resumes && (!earlier || earlier->came_to_nothing());
  if (resumes || !(options_->keeps_exact_choices || (earlier && earlier->covers(item.search)))) {
    return std::optional(std::move(item));
  }
  HONE_ASSIGN(const bool retries, has_retries(item.candidates));
  if (retries) return std::optional(std::move(item));
  report.state = JobReport::State::kept;
  report.was_cut_short = earlier && std::isfinite(earlier->budget_seconds);
  return std::optional<Item>();
}

Result<bool> Worklist::has_retries(const Candidates& candidates) const {
  HONE_ASSIGN(const bool has_failures,
              store_->has_failed_trials(setup_, candidates.problem().key()));
  if (!has_failures) return false;
  TrialLog log(*store_, candidates, options_->strategy, retry_before_);
  HONE_TRY(log.read());
  return !log.retries().empty();
}

Status Worklist::mark_too_costly(std::size_t job, Search search) {
  search.trial_limit = 0;
  search.ended_at = timestamp_now();
  return store_->add_search(setup_, jobs_[job].problem.key(), search);
}

std::vector<Config> Worklist::similar_to(const Candidates& candidates) const {
  if (options_->strategy != "guided") return {};
  return similar_configs({&choices_, 1}, device_->info(), candidates, kSimilarConfigs);
}

}  // namespace hone::internal
