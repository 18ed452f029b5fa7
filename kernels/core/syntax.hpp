// The one-line syntax of problems: `conv input=1x64x56x56 out=64 kernel=3 dilation=1,2,4`.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/core/problem.hpp"

namespace hone::internal {

inline constexpr Index kMaxProblems = 100'000;  // In a workload, after sweeping.

// What a line gets where it names no layout, data type or math of its own.
struct LineDefaults {
  std::vector<Layout> layouts{Layout::nchw};
  DataType dtype = DataType::f32;
  DataType math = DataType::f32;           // For products of floats.
  std::vector<const Operator*> operators;  // Users' own, which it may name beside hone's.
};

struct Layer {
  Problem problem;
  Index count = 1;  // How often it occurs in its network.

  // It stands for its line whichever layout a network runs in: the line named a layout of its own,
  // or the problem has none.
  bool in_every_layout = false;
};

// The problems of one line, with the last attribute sweeping fastest and the layout faster still.
// No two are the same. `room` is how many more the workload may take.
Result<std::vector<Layer>> parse_sweep(std::string_view line, const LineDefaults& defaults = {},
                                       Index room = kMaxProblems);

// A line that is exactly one problem.
Result<Problem> parse_problem(std::string_view line, const LineDefaults& defaults = {});

}  // namespace hone::internal
