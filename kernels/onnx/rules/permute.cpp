#include <numeric>

#include "kernels/onnx/node.hpp"

namespace hone::internal::permute {
namespace {

Result<ImportedNode> translate(const Node& node) {
  Shape reversed(node.shape(0).size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return node.as(fmt::format("permute input={} order={}", to_string(node.shape(0)),
                             to_string(node.integers("perm", reversed))));
}

}  // namespace

ImportRule import_rule() { return {{"Transpose"}, translate}; }

}  // namespace hone::internal::permute
