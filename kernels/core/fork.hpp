// A child of fork() has its parent's memory, but none of its other threads: neither hone's nor a
// driver's.
#pragma once

namespace hone::internal {

// The process in which an object was made.
class Provenance {
 public:
  Provenance();

  // Whether the caller is in a descendant of that process. It makes no system call.
  bool is_inherited() const;

 private:
  unsigned forks_;
};

}  // namespace hone::internal
