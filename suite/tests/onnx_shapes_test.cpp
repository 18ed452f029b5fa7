// The shapes and values that the importer finds, against the node cases of libonnx-testdata.
#include "kernels/onnx/evaluate.hpp"

#include <cmath>
#include <set>

#include "kernels/core/text.hpp"
#include "kernels/onnx/graph.hpp"
#include "kernels/onnx/inference.hpp"
#include "results/tests/scratch.hpp"

namespace hone::internal {
namespace {

Result<NodeTensor> tensor_of(const std::string& folder, const std::string& name) {
  return parse_tensor(bytes_in(folder + "/test_data_set_0/" + name + ".pb"), kSmallConstant);
}

// The case's one node, with its inputs, if all are tensors.
std::optional<Node> node_of(const std::string& folder) {
  const Result<Graph> graph = parse_graph(bytes_in(folder + "/model.onnx"));
  if (!graph || graph->nodes.size() != 1) return std::nullopt;
  Node node = graph->nodes[0];
  if (node.outputs[0].empty()) return std::nullopt;
  for (NodeTensor& input : node.inputs) {
    if (input.name.empty()) continue;
    const auto place = std::ranges::find(graph->inputs, input.name) - graph->inputs.begin();
    Result<NodeTensor> tensor = tensor_of(folder, fmt::format("input_{}", place));
    if (!tensor || tensor->name != input.name) return std::nullopt;
    input = *std::move(tensor);
  }
  return node;
}

NodeTensor first_output(const Node& node) {
  if (std::optional<NodeTensor> value = constant_of(node)) return *std::move(value);
  const Result<std::vector<NodeTensor>> outputs = infer_outputs(node);
  if (!outputs) return {};
  NodeTensor output = outputs->front();
  output.values = evaluate(node, output);
  return output;
}

}  // namespace

BOOST_AUTO_TEST_CASE(onnx_shapes_and_constants_are_right) {
  std::set<std::string> evaluated;
  for (const auto& entry : std::filesystem::directory_iterator(HONE_ONNX_CASES "/node")) {
    const std::optional<Node> node = node_of(entry.path());
    if (!node) continue;
    const NodeTensor output = first_output(*node);
    if (!output.shape) continue;
    BOOST_TEST_INFO_SCOPE(entry.path().filename());
    const NodeTensor expected = must(tensor_of(entry.path(), "output_0"));
    BOOST_CHECK_EQUAL(to_string(*output.shape), to_string(*expected.shape));
    if (!output.values) continue;
    BOOST_REQUIRE(expected.values);
    const double tolerance = expected.type == kOnnxFloat ? 1e-6 : 0;
    BOOST_CHECK(std::ranges::equal(*output.values, *expected.values, [&](double a, double b) {
      return std::abs(a - b) <= tolerance * std::abs(b);
    }));
    if (!output.values->empty()) evaluated.insert(node->type);
  }
  BOOST_CHECK_EQUAL(
      join({evaluated.begin(), evaluated.end()}, " "),
      "Abs Add And Cast Ceil Concat Constant ConstantOfShape Div Equal Expand Flatten "
      "Floor Gather Greater GreaterOrEqual Identity Less LessOrEqual Max Min Mod Mul "
      "Neg Not Or Pow Range Reciprocal ReduceProd Reshape Round Shape Size Slice Sqrt "
      "Squeeze Sub Transpose Unsqueeze Where");
}

}  // namespace hone::internal
