// The --benchmark_* flags, as Google Benchmark spells them today. Debian's version, 1.7, is given
// those that it can carry out safely, and the harness sees to the rest.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

struct BenchmarkFlags {
  Index iterations = 0;  // Of each repetition, from --benchmark_min_time=Nx. Zero to go by time.
  Index repetitions = 1;
  std::function<bool(const std::string& name)> selects;  // By --benchmark_filter.
  std::string format;
  std::string out;  // A path, or empty.
  std::string out_format;
};

// Call it once, before anything slow, so that a mistake is found at once. Of two flags, the later
// wins.
Status configure_benchmarks(const std::vector<std::string>& flags);

// They are the process's, as the library's own are.
const BenchmarkFlags& benchmark_flags();

}  // namespace hone::internal
