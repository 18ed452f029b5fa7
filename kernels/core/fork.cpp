#include "kernels/core/fork.hpp"

#include <pthread.h>

namespace hone::internal {
namespace {

// Between the first process and this one. It changes only while a child has one thread.
unsigned forks_so_far = 0;

}  // namespace

Provenance::Provenance() : forks_(forks_so_far) {
  [[maybe_unused]] static const int counting =
      pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });
}

bool Provenance::is_inherited() const { return forks_ != forks_so_far; }

}  // namespace hone::internal
