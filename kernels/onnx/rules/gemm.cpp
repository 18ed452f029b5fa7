#include <algorithm>

#include "kernels/onnx/node.hpp"

namespace hone::internal::gemm {
namespace {

Result<ImportedNode> translate(const Node& node) {
  HONE_TRY(node.require_weights());
  const Shape& a = node.shape(0);
  Shape b = node.shape(1);
  if (a.empty() || b.empty() || (node.type == "Gemm" && (a.size() != 2 || b.size() != 2))) {
    return bad_input("its operands have ranks {} and {}, so they aren't matrices", a.size(),
                     b.size());
  }
  if (node.integer("transA", 0) != 0) return skipped("its first operand is transposed");
  // Like alpha and beta, this is applied to the weights once.
  if (node.integer("transB", 0) != 0) std::swap(b.front(), b.back());
  const Index k = b.size() == 1 ? b[0] : b[b.size() - 2];
  const Index n = b.size() == 1 ? 1 : b.back();
  if (a.back() != k) return bad_input("{} can't be multiplied by {}", to_string(a), to_string(b));
  if (element_count(b) != k * n) return skipped("its second operand is a batch of matrices");

  const Index m = element_count({a.begin(), a.end() - 1});
  HONE_ASSIGN(ImportedNode imported, node.as(fmt::format("gemm m={} n={} k={}", m, n, k)));
  imported.output.assign(a.begin(), a.end() - 1);
  if (b.size() > 1) {
    if (b.size() > a.size()) {
      imported.output.insert(imported.output.begin(), b.size() - std::max<std::size_t>(a.size(), 2),
                             1);
    }
    imported.channel_axis = std::ssize(imported.output);
    imported.output.push_back(n);
  }
  if (node.has_input(2) && (node.inputs[2].origin == NodeTensor::Origin::computed ||
                            (node.shape(2).size() == 2 && node.shape(2)[0] > 1))) {
    return skipped("it adds a matrix or a computed tensor, where gemm adds a bias");
  }
  return imported;
}

}  // namespace

ImportRule import_rule() { return {{"Gemm", "MatMul"}, translate}; }

}  // namespace hone::internal::gemm
