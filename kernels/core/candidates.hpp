// Every way to run one problem on one device: the spaces of all its variants, less the configs that
// need too much memory. This is the one door from a config to a kernel.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "kernels/core/prepared.hpp"

namespace hone::internal {

class Candidates {
 public:
  struct Entry {
    const Variant* variant;
    Space space;
  };

  // Cheap: it enumerates nothing. Fails if the problem is past the device's memory or has no legal
  // config. The catalog and the device must outlive the result.
  static Result<Candidates> of(const Catalog& catalog, const Problem& problem, Device& device);

  // The same, for another problem.
  Result<Candidates> for_problem(const Problem& problem) const {
    return of(*catalog_, problem, *device_);
  }

  const Problem& problem() const { return problem_; }
  const Device& device() const { return *device_; }

  // The variants that serve the operator here, by the rising estimate of their defaults. Those that
  // refuse this problem are last.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(std::string_view variant) const;

  const Config& default_config() const { return default_; }
  std::vector<Config> all() const;

  // As Space's.
  Result<Config> check(const Config& config) const;
  std::optional<Config> closest(const Config& config) const;

  // In seconds, for a legal and complete config.
  double estimate(const Config& config) const {
    return find(config.variant)->space.estimate_of(config);
  }

  // What to try in turn if a config can't be built or launched: itself in smaller work groups, and
  // then each variant's default likewise.
  std::vector<Config> successors(const Config& config) const;

  // Each checks the config first.
  Result<Prepared> prepare(const Config& config, const Constants& constants) const;
  Status compile(const Config& config) const;
  Status try_launch(const Config& config) const;

 private:
  Candidates(const Catalog& catalog, Problem problem, Device& device)
      : catalog_(&catalog), problem_(std::move(problem)), device_(&device) {}

  const Catalog* catalog_;
  Problem problem_;
  Device* device_;
  std::vector<Entry> entries_;
  Config default_;
};

}  // namespace hone::internal
