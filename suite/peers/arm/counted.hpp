#pragma once

#include <unistd.h>

namespace hone::internal::peers {

// Runs once to settle, and once between the marks that counter.c looks for.
template <typename Run>
void count_instructions(const Run& run) {
  run();
  getppid();
  run();
  getppid();
}

}  // namespace hone::internal::peers
