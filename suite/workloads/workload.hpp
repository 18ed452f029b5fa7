// A WORKLOAD argument is a workload file, a model, a kernel file, a built-in workload's name or a
// problem.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/syntax.hpp"
#include "suite/workloads/model.hpp"

namespace hone::internal {

struct LoadOptions {
  LineDefaults defaults;
  DimensionLists dimensions;
  std::vector<std::string> names;       // In order, in place of the stems of the files.
  std::vector<std::string> structures;  // Of the networks in order. --target sends the models' own.

  // In order, in place of the packages' steps. --target sends them, as a model's layers are more
  // than its steps where it takes weights as inputs.
  std::vector<std::string> layer_files;

  bool allows_code = false;  // In packages.
};

// A model at one of its sizes.
struct WholeNetwork {
  std::string key;  // "network/NAME", and then "/seq=32" if there are several sizes.
  Graph original;   // To take the reference from.
  Graph graph;      // From optimise().
  Dimensions dimensions;
  DataType math = DataType::f32;  // That it was loaded with.
  std::string structure;          // A digest of the model's problems and edges.
};

struct Workload {
  std::string name;                // The argument, as given.
  std::vector<Layer> layers;       // Each problem once, in order, with its counts added.
  std::string text;                // As a workload file, with no comments.
  std::vector<std::string> notes;  // On how a model was imported.

  std::string network_name;  // Empty for a quoted problem.

  UserKernels kernels;  // That of a kernel file, or those of a package.
  bool is_kernel = false;

  // A kernel file, or the package of one that has an operator of its own.
  bool is_one_kernel() const { return is_kernel || layers[0].problem.user() != nullptr; }

  // Only of a model that hone can run whole.
  std::optional<Package> package;
  std::vector<WholeNetwork> networks;
};

// One for each source. Only a kernel that competes may be empty, and together they hold at most
// kMaxProblems.
Result<std::vector<Workload>> load_workloads(std::span<const std::string> sources,
                                             const LoadOptions& options);

// Each problem of the workloads once, with its counts added.
std::vector<Layer> distinct_layers(std::span<const Workload> workloads);

// Those keys, and the keys of the workloads' networks' plans and of all that they may run, sorted.
std::vector<std::string> problem_keys(std::span<const Workload> workloads);

// The choices of the workloads' packages, under `layers`.
std::vector<Choices> with_packaged(std::span<const Workload> workloads,
                                   std::vector<Choices> layers);

struct BuiltinWorkload {
  std::string_view name;
  std::string_view text;
};

// The files of suite/workloads/builtin.
std::span<const BuiltinWorkload> builtin_workloads();

}  // namespace hone::internal
