// What the C++ examples share, none of which is about hone: arguments, errors, numbers and a clock.
#pragma once

#include <functional>
#include <hone/hone.hpp>
#include <string>
#include <vector>

namespace example {

struct Arguments {
  hone::Backend backend = hone::Backend::cpu;
  hone::Layout layout = hone::Layout::nchw;
  hone::Database database;
  std::string program_cache;
  std::vector<std::string> rest;  // Those that are not options.
};

// Takes --backend, --layout, --db and --cache, and prints the database's warnings.
Arguments parse_arguments(int argc, char** argv);

// These end the program on an error.
void check(const hone::Status& status);

template <typename T>
T check(hone::Result<T> result) {
  check(result.status());
  return *std::move(result);
}

// The same numbers for the same seed, between -scale and scale. None for an empty shape.
std::vector<float> generate(const hone::Shape& shape, unsigned seed, float scale = 1);

// Ends the program unless the largest difference is within 1e-3 of the largest value expected.
void check_agreement(const std::vector<float>& got, const std::vector<float>& expected);

// On a clock that never steps.
double seconds_now();

// Something to time, which waits for the device after `runs` runs.
using Work = std::function<void(int runs)>;

// The median seconds of one run of each, from batches taken in turn.
std::vector<double> time_in_turn(const std::vector<Work>& works);

}  // namespace example
