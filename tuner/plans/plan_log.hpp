// What is known of one network's plans on one setup under today's sources, so that a search can
// resume. It is kept as trials under the plan's key. Each is one change that was tried, with the
// times of the steps that it touched, or else the whole plan that was then in the lead.
#pragma once

#include <map>
#include <optional>

#include "tuner/plans/plan_task.hpp"

namespace hone::internal {

class PlanLog {
 public:
  static Result<PlanLog> read(const PlanTask& task);

  // Of every variant that the device has, and of the options that rule configs out.
  const std::string& source_hash() const { return source_hash_; }

  const std::optional<NetworkPlan>& leader() const { return leader_; }

  // The seconds of a change that was tried, which are infinite if it failed.
  std::optional<double> seconds_of(const NetworkPlan& change) const;

  // Whether --retry-failed has made it forget any.
  bool has_retries() const { return has_retries_; }

  void add(const NetworkPlan& change, Trial trial);
  void add_leader(const NetworkPlan& plan, double seconds);

  // Stores all that was added. A failure here ends all tuning.
  Status commit();
  const Status& store_status() const { return store_status_; }

 private:
  explicit PlanLog(const PlanTask& task) : task_(&task) {}

  void note(const Trial& trial);
  void stage(Trial trial);

  const PlanTask* task_;
  std::string source_hash_;
  std::optional<NetworkPlan> leader_;
  std::map<std::string, double> tried_;
  std::vector<Trial> staged_;
  bool has_retries_ = false;
  Status store_status_;
};

}  // namespace hone::internal
