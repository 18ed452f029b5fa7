// An ONNX file, parsed once and imported as a Graph at any input sizes. It all happens in this
// process, by hone's own shape rules, with no protobuf. Weights stay in their files until a
// tensor's Loader is called. A Graph may outlive its Model.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/graph/graph.hpp"

namespace hone::internal {

namespace importer {
struct File;

// In any letter case. `endings` has spaces between them.
bool has_ending(std::string_view path, std::string_view endings);
}  // namespace importer

// Sizes for symbolic dimensions, by name.
using Dimensions = std::map<std::string, Index>;

struct ModelInput {
  struct Dimension {
    Index size = -1;   // Negative if it is symbolic.
    std::string name;  // Of a symbolic one. Where the model gives none, it is "INPUT:AXIS".
  };

  std::string name;
  std::optional<DataType> dtype;                // None if hone has no such type.
  std::optional<std::vector<Dimension>> shape;  // None if the model doesn't even give the rank.
};

struct UnsupportedNode {
  std::string type;    // With its domain, if that is not ONNX's own: "com.example.Blur".
  std::string place;   // "Conv 'stem/conv'", or "the Conv that gives 'y'".
  std::string reason;  // Empty if hone has no rule for the type.
};

struct Imported {
  // It has passed check(), and is not yet optimised. With no unsupported nodes its ports are the
  // model's, in order and in their own types. Otherwise it is the rest of the model around them,
  // which is good only for its layers.
  Graph graph;
  std::vector<UnsupportedNode> unsupported;
  std::vector<std::string> notes;  // What a user should be told, whether or not it is whole.

  // The unsupported nodes in a few lines, with their reasons.
  std::vector<std::string> skipped() const;

  // Code::bad_input unless the graph is the whole model. It names every unsupported node type.
  Status whole() const;
};

// Copies share the one parse, and threads may import at once. Errors begin with the model's path.
class Model {
 public:
  // Whether the name ends as a model's does: .onnx, or another format, for which open() says how
  // to convert it.
  static bool is_model_name(std::string_view path);

  static Result<Model> open(const std::string& path);

  // Graphs share `bytes`. Such a model has no folder, so it can't have external weights.
  static Result<Model> from_memory(SharedBytes bytes);

  const std::vector<ModelInput>& inputs() const;  // Less those that have an initializer.
  std::vector<std::string> output_names() const;
  std::vector<std::string> dimension_names() const;  // The inputs' symbolic ones, each once.

  // Each of dimension_names() needs a size. Other names are ignored.
  Result<Imported> import(const Dimensions& sizes = {}) const;

  // One shape for each of inputs(). They must agree with the sizes that the model fixes.
  Result<Imported> import_for(std::span<const Shape> shapes) const;

  const importer::File& file() const { return *file_; }

 private:
  explicit Model(std::shared_ptr<const importer::File> file) : file_(std::move(file)) {}

  std::shared_ptr<const importer::File> file_;
};

}  // namespace hone::internal
