// A model's graph, as read: nothing is inferred yet.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/onnx/node.hpp"

namespace hone::internal {

// ONNX's numbers for the element types that shapes are computed in.
inline constexpr int kOnnxFloat = 1;
inline constexpr int kOnnxInt32 = 6;
inline constexpr int kOnnxInt64 = 7;
inline constexpr int kOnnxBool = 9;
inline constexpr int kOnnxDouble = 11;

// Constants of up to this many elements keep their values.
inline constexpr Index kSmallConstant = 1024;

struct Graph {
  // A shape that the model stores.
  struct Declared {
    struct Dimension {
      Index size = -1;  // Negative if it has none.
      std::string symbol;
    };
    int type = 0;
    std::optional<std::vector<Dimension>> dimensions;
  };

  std::vector<Node> nodes;  // Their inputs have only names.
  std::map<std::string, NodeTensor> initializers;
  std::vector<std::string> inputs;  // Those that are not initializers.
  std::map<std::string, Declared> declared;

  // How often each tensor is read: by a node, within a subgraph, or as an output of the graph.
  std::map<std::string, Index> readers;
};

Result<Graph> parse_graph(const std::string& bytes, Index max_values = kSmallConstant);

// A serialised TensorProto, with its values if it has at most `max_values`.
Result<NodeTensor> parse_tensor(const std::string& bytes, Index max_values);

}  // namespace hone::internal
