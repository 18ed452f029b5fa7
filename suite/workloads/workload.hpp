// A WORKLOAD argument is a workload file, an ONNX model, a built-in workload's name or a problem.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/syntax.hpp"

namespace hone::internal {

struct LoadOptions {
  LineDefaults defaults;
  std::map<std::string, Index> dimensions;  // The sizes of models' symbolic dimensions.
};

struct Workload {
  std::string name;                // The argument, as given.
  std::vector<Layer> layers;       // Each problem once, in order, with its counts added.
  std::string text;                // As a workload file, with no comments.
  std::vector<std::string> notes;  // On the nodes of a model that were skipped.
};

// One for each source. None is empty, and together they hold at most kMaxProblems.
Result<std::vector<Workload>> load_workloads(std::span<const std::string> sources,
                                             const LoadOptions& options);

// Refuses a --dim that is none of the models' `names`, since it is likely misspelt.
Status check_dimensions_used(const LoadOptions& options, const std::vector<std::string>& names);

// Each problem of the workloads once, with its counts added.
std::vector<Layer> distinct_layers(std::span<const Workload> workloads);

struct BuiltinWorkload {
  std::string_view name;
  std::string_view text;
};

// The files of suite/workloads/builtin.
std::span<const BuiltinWorkload> builtin_workloads();

}  // namespace hone::internal
