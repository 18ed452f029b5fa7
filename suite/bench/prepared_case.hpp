// One config of one problem, prepared to be timed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/core/candidates.hpp"
#include "kernels/verify/fixture.hpp"
#include "suite/cli/command.hpp"

namespace hone::internal {

// How an app calls a layer, where that differs from a tight loop.
struct CallPattern {
  double pace = 0;  // Seconds idle before each call.
  bool is_cold = false;

  void declare(std::vector<Option>& options);
  std::string text() const;  // As the options, in one spelling.
};

// Whether so many copies, of so many bytes in all, could still stay in a cache.
bool needs_more_copies(const Device& device, Index copies, Index bytes);

class PreparedCase {
 public:
  // With `check`, wrong output is an error.
  static Result<PreparedCase> make(const Candidates& candidates, Device& device,
                                   const Config& config, bool is_cold, bool check);

  // When cold, each call takes the next of enough copies, weights and all, to outlast the caches.
  Status run();

  Index bytes() const { return copy_bytes_ * std::ssize(copies_); }

  // What is paid once, or only by an app that moves its tensors.
  const std::map<std::string, double>& costs() const { return costs_; }

 private:
  struct Copy {
    Fixture fixture;
    Prepared prepared;
    Arguments arguments;
  };

  Status add_copy(const Candidates& candidates, Device& device, const Config& config,
                  const Operands& operands);
  Status time_transfers(const Problem& problem, Device& device);

  std::vector<std::unique_ptr<Copy>> copies_;
  std::size_t next_ = 0;
  Index copy_bytes_ = 0;
  std::map<std::string, double> costs_;
};

}  // namespace hone::internal
