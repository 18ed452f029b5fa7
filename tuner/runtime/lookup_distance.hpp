// How unlike a stored choice's problem and device are to those at hand. One unit is about one
// doubling of a channel count. It works on keys as text, since a lookup may weigh thousands.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/core/problem.hpp"
#include "results/records.hpp"

namespace hone::internal {

class ProblemDistance {
 public:
  // The problem must outlive this.
  explicit ProblemDistance(const Problem& problem);

  // Nothing for another operator. The key must outlive this too.
  std::optional<double> to(std::string_view key);

 private:
  struct Term {
    Attribute attribute;
    double weight;
    std::string_view value;
    std::unordered_map<std::string_view, double> known;  // Few values recur in many keys.
  };

  std::string_view operator_;
  std::vector<Term> terms_;
};

// Nothing for another backend.
std::optional<double> setup_distance(const DeviceInfo& device, const Setup& setup);

}  // namespace hone::internal
