// The nodes that a graph's outputs need, each after those that give what it reads. Where the file's
// own order serves, it is kept.
#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "kernels/onnx/file.hpp"

namespace hone::internal::importer {

// `read` comes with the names of the outputs that are wanted, and gains all that the nodes read.
// It refuses a cycle, or a name that is given twice.
std::vector<const StoredNode*> nodes_in_order(const StoredGraph& graph,
                                              std::unordered_set<std::string_view>& read);

// For messages. A type is shown without quotes, unless it is no plain name.
std::string type_of(const StoredNode& node);
std::string place_of(const StoredNode& node);

}  // namespace hone::internal::importer
