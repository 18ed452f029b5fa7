// One walk over a model, into its functions and the branches that are taken, which offers each node
// to its rule.
#pragma once

#include <functional>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {

// What serves a list of layers, or a part of a model that another engine runs.
struct Options {
  // Some exporters leave the weights as inputs. With this, an input is taken for a constant where
  // a node would have weights.
  bool inputs_are_weights = false;

  // The types and shapes of the outputs of a node that hone can't run. One that isn't certain has
  // no type. Code::bad_input is for a broken node.
  std::function<Result<Values>(const Node&)> infer;

  // In place of `infer`, for a caller that can run any node. It is shown each one with what its
  // rule gave, and where that is an error, of any kind, it gives the outputs' types and shapes.
  std::function<Values(const StoredNode&, const Node&, const Result<Values>&)> survey;

  // Inputs that are taken for these constants, and so are no ports.
  std::map<std::string, Numbers> known;
};

// `shapes` has one for each of the file's inputs. Errors begin with the file's name.
Result<Imported> walk(const File& file, std::span<const std::optional<Shape>> shapes,
                      const Options& options = {});

// The shapes of the file's inputs, where they have a rank.
Result<std::vector<std::optional<Shape>>> input_shapes(const File& file, const Dimensions& sizes);

}  // namespace hone::internal::importer
