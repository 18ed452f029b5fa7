// Kernels that one owner runs in one order, over and over, as a session does its steps. A device
// that sees them together can do once what it would otherwise do for each kernel, or at each run.
#pragma once

#include <vector>

#include "kernels/core/prepared.hpp"

namespace hone::internal {

// The kernel and the views outlive the sequence. An input or output that has no buffer when the
// sequence is made is the owner's to set, and to check, before each run. The others never change.
struct KernelCall {
  Prepared* prepared = nullptr;
  Arguments arguments;
};

class Sequence {
 public:
  explicit Sequence(std::vector<KernelCall> calls) : calls_(std::move(calls)) {}
  virtual ~Sequence() = default;

  // Does what running each call in turn would. One thread runs a sequence at a time.
  virtual Status run();

 protected:
  const std::vector<KernelCall>& calls() const { return calls_; }

 private:
  std::vector<KernelCall> calls_;
};

}  // namespace hone::internal
