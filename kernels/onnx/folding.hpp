// What an app would do before it runs a model: fold into a layer the scales, shifts and activation
// that follow it. A tensor that anything else reads, or that is an output of the graph, must exist,
// so folding stops there.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/onnx/graph.hpp"

namespace hone::internal {

class Folder {
 public:
  // The inputs of the graph's nodes are resolved.
  explicit Folder(const Graph& graph);

  // The problem of `node`, with the activation that follows it.
  Result<Problem> fold_into(const Node& node, const ImportedNode& imported);

  bool is_folded(const Node& node) const { return folded_[&node - graph_.nodes.data()]; }

 private:
  // Empty unless exactly `count` nodes, and nothing else, read the tensor.
  std::vector<const Node*> sole_readers(const std::string& tensor, Index count) const;
  void mark(const Node& node) { folded_[&node - graph_.nodes.data()] = true; }
  bool fold_split_hardswish(const std::string& tensor);

  const Graph& graph_;
  std::map<std::string, std::vector<const Node*>> readers_;
  std::vector<bool> folded_;
};

}  // namespace hone::internal
