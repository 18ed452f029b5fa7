// ONNX's own test cases, from Debian's libonnx-testdata: every one that has only nodes with an
// import rule. Each is imported, run on every backend in both layouts, and compared with the output
// that ONNX gives.
#include <cmath>
#include <map>

#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/onnx/graph.hpp"
#include "kernels/onnx/import.hpp"
#include "kernels/verify/fixture.hpp"
#include "results/tests/scratch.hpp"

namespace hone::internal {
namespace {

struct Case {
  std::string name;
  Graph graph;
  std::map<std::string, NodeTensor> tensors;
  std::string line;
  std::vector<float> expected;
};

bool has_only_rules(const Graph& graph) {
  std::set<std::string_view> types;
  for (const ImportRule& rule : import_rules())
    types.insert(rule.node_types.begin(), rule.node_types.end());
  const auto has_rule = [&](const Node& node) { return types.contains(node.type); };
  const auto is_known = [&](const Node& node) { return has_rule(node) || node.type == "Constant"; };
  return std::ranges::any_of(graph.nodes, has_rule) && std::ranges::all_of(graph.nodes, is_known);
}

NodeTensor tensor_in(const std::string& path) {
  return must(parse_tensor(bytes_in(path), kMaxElements));
}

std::vector<float> floats_of(const NodeTensor& tensor) {
  BOOST_REQUIRE_MESSAGE(tensor.values, tensor.name << " has no values");
  return {tensor.values->begin(), tensor.values->end()};
}

NodeTensor transposed(const NodeTensor& matrix) {
  const Index rows = (*matrix.shape)[0];
  const Index columns = (*matrix.shape)[1];
  NodeTensor result = matrix;
  result.shape = {columns, rows};
  for (Index i = 0; i < rows * columns; ++i) {
    (*result.values)[i % columns * rows + i / columns] = (*matrix.values)[i];
  }
  return result;
}

// The operands of the last node, with what an app would do to its constants when loading it.
Operands operands_of(Case test, const Problem& problem) {
  for (const Node& node : test.graph.nodes) {
    if (node.type == "Constant") test.tensors[node.outputs[0]] = node.attributes.at("value").tensor;
    if (node.type == "Transpose" && &node != &test.graph.nodes.back()) {
      test.tensors[node.outputs[0]] = transposed(test.tensors.at(node.inputs[0].name));
    }
  }
  const Node& node = test.graph.nodes.back();
  const std::span<const Operand> given = problem.given();
  Operands operands(given.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const NodeTensor& tensor = test.tensors.at(node.inputs[i].name);
    std::vector<float> values =
        floats_of(i == 1 && node.integer("transB", 0) != 0 ? transposed(tensor) : tensor);
    if (node.type == "Gemm" && i > 0) {
      for (float& value : values) value *= node.real(i == 1 ? "alpha" : "beta", 1);
      if (values.size() == 1) values.resize(given[i].elements(), values[0]);
    }
    BOOST_REQUIRE_EQUAL(std::ssize(values), given[i].elements());
    operands[i] = encode(values, problem.dtype());
  }
  return operands;
}

// Those that import as their last node alone. The others go to `left_out`, with the importer's
// notes.
std::vector<Case> find_cases(std::map<std::string, std::string>& left_out) {
  std::vector<Case> cases;
  for (const char* set : {"node", "pytorch-converted", "pytorch-operator"}) {
    for (const auto& entry :
         std::filesystem::directory_iterator(std::string(HONE_ONNX_CASES "/") + set)) {
      const std::string folder = entry.path();
      Result<Graph> graph = parse_graph(bytes_in(folder + "/model.onnx"), kMaxElements);
      if (!graph || !has_only_rules(*graph)) continue;
      Case test{entry.path().filename(), *graph, graph->initializers};
      const ImportedModel model = must(import_model(folder + "/model.onnx", {}));
      const std::string last = graph->nodes.back().place + ": ";
      for (const std::string& note : model.notes) {
        if (note.find(last) != std::string::npos || model.layers.empty())
          left_out[test.name] += note;
      }
      if (left_out.contains(test.name)) continue;
      BOOST_REQUIRE_EQUAL(model.layers.size(), 1);
      test.line = model.layers[0].key;
      const std::string data = folder + "/test_data_set_0/";
      for (std::size_t i = 0; i < graph->inputs.size(); ++i) {
        test.tensors[graph->inputs[i]] = tensor_in(fmt::format("{}input_{}.pb", data, i));
      }
      test.expected = floats_of(tensor_in(data + "output_0.pb"));
      cases.push_back(std::move(test));
    }
  }
  return cases;
}

void check_cases(Backend backend) {
  std::map<std::string, std::string> left_out;
  const std::vector<Case> cases = find_cases(left_out);
  BOOST_CHECK_EQUAL(cases.size(), 122);
  BOOST_CHECK_EQUAL(left_out.size(), 37);

  // docs/workloads.md gives the reason for each.
  const std::string docs = bytes_in(HONE_SOURCE_DIR "/docs/workloads.md");
  for (const auto& [name, why] : left_out) {
    BOOST_CHECK_MESSAGE(docs.find("`" + name + "`") != std::string::npos, name << ": " << why);
  }

  const auto device = must(open_device(backend));
  const Catalog catalog = builtin_variants();
  for (const Case& test : cases) {
    for (const Layer& layer : must(parse_sweep(test.line, {{Layout::nchw, Layout::nhwc}}))) {
      BOOST_TEST_CONTEXT(test.name << ": " << layer.problem.key()) {
        const Problem& problem = layer.problem;
        const Candidates candidates = must(Candidates::of(catalog, problem, *device));
        Fixture fixture = must(Fixture::create(problem, *device, operands_of(test, problem)));
        Prepared prepared =
            must(candidates.prepare(candidates.default_config(), fixture.constants()));
        float scale = 0;
        for (const float value : test.expected) scale = std::max(scale, std::abs(value));
        const float tolerance = problem.op().moves_data() ? 0 : 1e-4F * scale;
        BOOST_CHECK(std::ranges::equal(
            decode(must(fixture.run(prepared))[0], problem.dtype()), test.expected,
            [&](float a, float b) { return std::abs(a - b) <= tolerance; }));
      }
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(onnx_cases_pass_on_the_cpu) { check_cases(Backend::cpu); }
BOOST_AUTO_TEST_CASE(onnx_cases_pass_on_opencl) { check_cases(Backend::opencl); }
BOOST_AUTO_TEST_CASE(onnx_cases_pass_on_gles) { check_cases(Backend::gles); }

}  // namespace hone::internal
