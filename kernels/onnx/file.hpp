// An ONNX file as it is written, less its tensors' data, which is only located.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernels/onnx/model.hpp"
#include "kernels/onnx/storage.hpp"

namespace hone::internal::importer {

inline constexpr Index kMaxNodes = 100'000;
inline constexpr Index kMaxAxes = 16;  // Steps have fewer, so neighbours are merged.
inline constexpr int kMaxDepth = 32;   // Of subgraphs and function calls.

struct StoredGraph;

struct StoredAttribute {
  // By ONNX's numbers.
  enum class Kind : int { real = 1, integer, text, tensor, graph, reals, integers };

  std::string name;
  std::string reference;  // In a function: the caller's attribute that it stands for.
  Kind kind{};
  std::vector<Index> integers;
  std::vector<float> reals;
  std::string text;
  std::shared_ptr<const StoredTensor> tensor;
  std::shared_ptr<const StoredGraph> graph;
};

struct StoredNode {
  std::string type;  // With its domain, if that is not ONNX's own, and its overload: "app.Block:2".
  std::string name;
  std::vector<std::string> inputs;  // An empty name is an optional one that is left out.
  std::vector<std::string> outputs;
  std::vector<std::string> captured;  // What its subgraphs read from outside them.
  std::vector<StoredAttribute> attributes;
};

// The type and the shape that a model stores for a tensor. Only an input's are relied on.
struct Declared {
  Type type = Type::unknown;
  std::optional<std::vector<ModelInput::Dimension>> shape;
};

// A function is one too.
struct StoredGraph {
  std::vector<StoredNode> nodes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::unordered_map<std::string, StoredTensor> initializers;
  std::unordered_map<std::string, Declared> declared;
  std::vector<StoredAttribute> defaults;  // Of a function's attributes.
  Index opset = 0;                        // Zero if it is that of what encloses it.
};

struct File {
  std::shared_ptr<const Source> source;
  StoredGraph graph;
  std::map<std::string, StoredGraph> functions;  // By StoredNode::type.
  std::vector<ModelInput> inputs;
};

// These throw a Refusal.
File parse_file(std::shared_ptr<const Source> source);
StoredTensor parse_tensor(const Source& source);

}  // namespace hone::internal::importer
