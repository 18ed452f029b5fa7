// The candidates of a network's problems on one device. Planning, lookup and preparing all ask for
// them, and each problem's are made once.
#pragma once

#include <string>
#include <unordered_map>

#include "kernels/core/candidates.hpp"

namespace hone::internal {

class CandidateCache {
 public:
  // Both outlive it.
  CandidateCache(const Catalog& catalog, Device& device) : catalog_(&catalog), device_(&device) {}

  const Catalog& catalog() const { return *catalog_; }
  Device& device() const { return *device_; }

  // The result lasts as long as this.
  Result<const Candidates*> of(const Problem& problem) {
    auto found = known_.find(problem.key());
    if (found == known_.end()) {
      found = known_.emplace(problem.key(), Candidates::of(*catalog_, problem, *device_)).first;
    }
    if (!found->second) return found->second.status();
    return &*found->second;
  }

 private:
  const Catalog* catalog_;
  Device* device_;
  std::unordered_map<std::string, Result<Candidates>> known_;
};

}  // namespace hone::internal
