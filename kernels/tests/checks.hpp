// The checks that every backend must pass. After `--`, a test program takes
//   --rounds=N   multiplies the number of random cases
//   --seed=N     draws other cases
//   --only=TEXT  keeps to the variants whose "operator/variant" holds one of the texts,
//                which have commas between them
//   --extensions=A,B  are just those that the device must have
//   --most-flops=N  keeps to smaller problems, for a slow simulator
//   --cases=DIR  stands for kernels/tests/cases, on a machine without the source
#pragma once

#include <string_view>

#include "kernels/core/candidates.hpp"

namespace hone::internal {

// Runs the default config on each line of cases/known-answers.txt.
void check_known_answers(Device& device);

// Runs the default config on each line of cases/reported.txt, in both layouts.
void check_reported_shapes(Device& device);

// Several variants take a very large layer, and none would hold much of its im2col matrix at once.
void check_large_layer_space(Device& device);

enum class Coverage {
  sample,
  every_value,  // Goes on while the draws show a value of an axis that has not been run.
};

// For each variant, runs `cases` random legal configs, each on a random problem.
void check_random_configs(Device& device, int cases, Coverage coverage = Coverage::sample);

// Each operation of an expression, and each conversion, from the smallest numbers to NaN.
void check_each_operation(Device& device);

// Each variant of the operators that have an activation lets a NaN through it.
void check_nans_pass_activations(Device& device);

// Each variant that takes a product of very many equal terms gets it right.
void check_long_products(Device& device);

// Each quantised product, with each of its instructions, is exact where every byte and zero point
// is at one end of its range.
void check_extreme_bytes(Device& device);

// Each variant that takes math=f16 gives no infinity for sums, and parts of sums, past f16's range.
void check_half_math_range(Device& device);

// Compares one config with the reference.
void check_config(Device& device, const Candidates& candidates, const Config& config,
                  std::uint64_t seed);

}  // namespace hone::internal
