// The graph that ONNX Runtime offers, and any part of it as an ONNX model. That is the one form
// which both hone's importer and ONNX Runtime read.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/onnx/model.hpp"
#include "suite/provider/ort.hpp"

namespace hone::internal::provider {

using Names = std::vector<std::string>;
using NodeList = std::vector<std::size_t>;  // Places in Offer::nodes, rising.

struct OfferedTensor {
  Type type = Type::unknown;
  std::optional<std::vector<ModelInput::Dimension>> shape;  // As ONNX Runtime infers it.
  bool is_constant = false;
  std::optional<TensorView> data;  // Of a constant whose elements are numbers.
  std::optional<std::size_t> writer;
  NodeList readers;
  bool is_output = false;
};

struct OfferedNode {
  const OrtNode* handle = nullptr;
  std::size_t id = 0;  // Rises in the order of the model's file.
  std::string type;
  std::string domain;
  Names inputs;  // An empty name is an optional one that is left out. What subgraphs read is last.
  Names outputs;
  std::string attributes;  // In the wire format.
  bool is_closed = false;  // To hone, whatever the sizes.
};

// Some nodes, and the tensors that cross their border.
struct Region {
  NodeList nodes;
  Names inputs;  // No constants.
  Names outputs;
  Names constants;
};

// It lasts no longer than the OrtGraph.
struct Offer {
  explicit Offer(const OrtGraph* graph);

  std::vector<OfferedNode> nodes;  // Each after those that write what it reads.
  std::map<std::string, OfferedTensor> tensors;
  Names inputs;
  Names outputs;
  bool is_subgraph = false;
  std::string path;  // Of the model's file, if it has one.

  // The graph's own inputs and outputs come first, in their order.
  Region region_of(NodeList members) const;

  // A sketch has no large weights, and its closed nodes are of a type that has no rule. In either,
  // a node's name is its place in `nodes`.
  SharedBytes model_of(const Region& region, bool is_sketch) const;

 private:
  std::string add_tensor(const OrtValueInfo* info);
  void add_node(const OrtNode* handle);

  std::string versions_;  // The model's fields that give them.
};

}  // namespace hone::internal::provider
