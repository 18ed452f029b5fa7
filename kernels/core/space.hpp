// The configs of one variant for one problem on one device, as data: axes, and constraints that
// carry their reasons. No two legal configs may do the same thing, so where a parameter has no
// effect a constraint holds it to one value.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/config.hpp"

namespace hone::internal {

// In bytes.
struct Footprint {
  Index workspace = 0;
  Index packed_weights = 0;  // With the bias.
};

struct Axis {
  std::string name;
  std::vector<Value> values;  // Numbers rise.
  Value preferred;            // The declared default; one of `values`.
  bool is_launch = false;     // Says how the work is launched or split, not how it is done.
};

// The functions given to a space outlive the call that declares it, so they capture by value.
class Space {
 public:
  using Predicate = std::function<bool(const Config&)>;

  // The variant can't do this problem: "needs a 3x3 kernel".
  static Space none(std::string reason);

  // The default is the value closest to `preferred`, or the first.
  Space& axis(std::string name, std::vector<Value> values, std::optional<Value> preferred = {});

  // An axis for the work-group size or the split: all that the `launch` strategy searches.
  Space& launch_axis(std::string name, std::vector<Value> values,
                     std::optional<Value> preferred = {});

  // Constraints are asked in order, so a later one may rely on an earlier one.
  Space& require(std::string reason, Predicate holds);

  // Asked only of configs that meet the constraints declared by the variant.
  Space& footprint(std::function<Footprint(const Config&)> bytes);

  // The seconds that a legal config should take: a count of its work over the device's rates, for
  // which each backend has an estimate.hpp. The variant whose own default should be fastest gives
  // the default, the search starts in that order, and lookup judges a neighbour's choice by it.
  // Without one a variant gets the roofline, which beats any honest count by a rival.
  Space& estimate(std::function<double(const Config&)> seconds);

  // A NaN, an infinity or an outlier in an input can reach outputs that don't depend on it, through
  // a transform or a product with a zero that the variant made up. `strict_math` leaves it out.
  Space& spreads(bool does = true);

  // The variant's `act` can read a residual. Any other is left out of a problem that has one.
  Space& reads_residual(bool does = true);

  // Likewise, it keeps to Operand::within.
  Space& works_within(bool does = true);

  const std::optional<std::string>& refusal() const { return refusal_; }
  const std::vector<Axis>& axes() const { return axes_; }
  bool has_estimate() const { return estimate_ != nullptr; }
  bool is_spreading() const { return spreads_; }
  bool can_read_residual() const { return reads_residual_; }
  bool can_work_within() const { return works_within_; }
  Footprint footprint_of(const Config& config) const;
  double estimate_of(const Config& config) const { return estimate_(config); }

  // `config` with its parameters in the declared order and the missing ones at their defaults, or
  // why it is not legal.
  Result<Config> check(const Config& config) const;

  // The legal config that differs least from `config`, which may come from another problem or
  // device. Missing parameters aim at their defaults.
  std::optional<Config> closest(const Config& config) const;

  // Each legal one. Of a space that is_sampled(), the same fair sample each time.
  std::vector<Config> configs(const std::string& variant) const;

  // The ways to take a value from each axis, legal or not.
  double combinations() const;
  bool is_sampled() const { return combinations() > kMostListed; }

  static constexpr double kMostListed = 1e6;
  static constexpr std::size_t kSampleSize = 10'000;

 private:
  struct Constraint {
    std::string reason;
    Predicate holds;
  };

  Config preferred_config(const std::string& variant) const;
  std::vector<Config> sample(const std::string& variant) const;
  const Constraint* broken_by(const Config& config) const;

  std::optional<std::string> refusal_;
  std::vector<Axis> axes_;
  std::vector<Constraint> constraints_;
  std::function<Footprint(const Config&)> footprint_;
  std::function<double(const Config&)> estimate_;
  bool spreads_ = false;
  bool reads_residual_ = false;
  bool works_within_ = false;
};

// Those of `values`, which rise, that are below `extent`, and the first that reaches it. Larger
// tiles or blocks would repeat that one.
std::vector<Value> up_to(Index extent, const std::vector<Index>& values);

}  // namespace hone::internal
