// After a night's planned repetitions, more go to each benchmark that is slower than it usually is,
// until it comes back or the time is up. A busy spell of the machine passes; a regression doesn't.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "results/history.hpp"

namespace hone::internal {

class Settling {
 public:
  // It lasts `seconds` at most, from the first round. It ends sooner, once the calibrations have
  // seen the machine at its usual speed for a small part of that.
  Settling(const History& history, const Run& run, double seconds);

  // The places of those that get another repetition. A calibration that is slow goes along, so
  // that it sees the machine in the same states.
  std::vector<std::size_t> next_round(std::span<const Measurement* const> measurements);

  double share_spent() const;

 private:
  struct Usual {
    const Setup* setup;
    double seconds;
    std::string_view structure;
    std::size_t runs;
  };

  const Usual* usual_of(const Measurement& measurement) const;
  bool is_open(const Measurement& measurement) const;
  bool is_slow(std::span<const Measurement* const> measurements) const;

  std::multimap<std::pair<std::string_view, Purpose>, Usual> usual_;
  double seconds_;
  double start_ = 0;
  double round_at_ = 0;
  double rest_ = 0;                  // Of the last round.
  std::map<Backend, double> quiet_;  // The seconds for which each was at its usual speed.
};

}  // namespace hone::internal
