// ONNX's own test cases: each one that has only node types with a rule, and only ports of hone's
// types. They are Debian's, or those in the folder HONE_ONNX_CASES, as write_onnx_cases.py makes
// them. PoCL compiles slowly, so OpenCL takes a spread of them unless HONE_EVERY_CASE is set.
#include <fnmatch.h>
#include <onnx/onnx_pb.h>

#include <cmath>

#include "kernels/backends/devices.hpp"
#include "kernels/core/text.hpp"
#include "kernels/graph/executor.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/onnx/node.hpp"
#include "results/tests/scratch.hpp"

namespace hone::internal::importer {
namespace {

constexpr Index kSpread = 40;

struct CaseArray {
  std::string serialised;
  StoredTensor tensor;
  Bytes bytes;
};

SharedBytes shared_copy(const std::string& text) {
  const auto bytes = std::as_bytes(std::span(text));
  return SharedBytes::of({bytes.begin(), bytes.end()});
}

std::vector<CaseArray> arrays_in(const std::string& folder, std::string_view kind) {
  std::vector<CaseArray> arrays;
  for (;;) {
    const std::string path =
        fmt::format("{}/test_data_set_0/{}_{}.pb", folder, kind, arrays.size());
    if (!std::filesystem::exists(path)) return arrays;
    const Source source(path);
    const StoredTensor tensor = parse_tensor(source);
    const SharedBytes data = read_data(source, tensor);
    arrays.push_back({bytes_in(path), tensor, {data.bytes.begin(), data.bytes.end()}});
  }
}

bool has_only_rules(const StoredGraph& graph) {
  const auto has_rules = [](const StoredAttribute& each) {
    return !each.graph || has_only_rules(*each.graph);
  };
  return std::ranges::all_of(graph.nodes, [&](const StoredNode& node) {
    return (rules_by_type().contains(node.type) || node.type == "If") &&
           std::ranges::all_of(node.attributes, has_rules);
  });
}

bool is_listed_as_supported(const StoredGraph& graph) {
  const auto is_port = [&](const std::string& name) {
    return port_dtype(graph.declared.at(name).type).has_value();
  };
  return has_only_rules(graph) && std::ranges::all_of(graph.inputs, is_port) &&
         std::ranges::all_of(graph.outputs, is_port);
}

bool makes_constant(const StoredGraph& graph) {
  const std::string& type = graph.nodes[0].type;
  return type == "ConstantOfShape" || type == "Range" || type == "If";
}

class Case {
 public:
  Case(const std::string& folder, const Model& model)
      : bytes_(bytes_in(folder + "/model.onnx")),
        ports_(model.inputs()),
        inputs_(arrays_in(folder, "input")),
        expected_(arrays_in(folder, "output")) {}

  // How many inputs may stay inputs, with the others made initializers: all, the first, and none.
  std::set<std::size_t, std::greater<>> forms() const {
    return {inputs_.size(), std::min<std::size_t>(inputs_.size(), 1), 0};
  }

  Imported import(std::size_t inputs) const {
    onnx::ModelProto proto;
    BOOST_REQUIRE(proto.ParseFromString(bytes_));
    std::vector<Shape> shapes;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (i < inputs) {
        shapes.push_back(inputs_[i].tensor.shape);
        continue;
      }
      onnx::TensorProto& initializer = *proto.mutable_graph()->add_initializer();
      BOOST_REQUIRE(initializer.ParseFromString(inputs_[i].serialised));
      initializer.set_name(ports_[i].name);
    }
    return must(
        must(Model::from_memory(shared_copy(proto.SerializeAsString()))).import_for(shapes));
  }

  // Empty if the outputs are right.
  std::string fault(const Graph& imported, const Catalog& catalog, Device& device) const {
    const Graph graph = lay_out(optimise(imported));
    const auto network = PreparedNetwork::make(graph, catalog, device);
    if (!network) return network.status().message();
    Session session = must(Session::make(*network));
    std::vector<std::unique_ptr<Buffer>> buffers;
    const auto views = [&](const std::vector<Port>& ports) {
      std::vector<BufferView> all;
      all.reserve(ports.size());
      for (const Port& port : ports) {
        all.push_back(
            {buffers.emplace_back(must(device.allocate(graph.tensors[port.tensor].bytes())))
                 .get()});
      }
      return all;
    };
    const std::vector<BufferView> inputs = views(graph.inputs);
    const std::vector<BufferView> outputs = views(graph.outputs);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      require_ok(device.write(inputs[i], inputs_[i].bytes));
    require_ok(session.run(inputs, outputs));
    BOOST_REQUIRE_EQUAL(outputs.size(), expected_.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& tensor = graph.tensors[graph.outputs[i].tensor];
      Bytes bytes(tensor.bytes());
      require_ok(device.read(outputs[i], bytes));
      const StoredTensor& wanted = expected_[i].tensor;
      if (graph.outputs[i].shape != wanted.shape || tensor.dtype != port_dtype(wanted.type)) {
        return fmt::format("output {} is {} of {}", i, to_string(graph.outputs[i].shape),
                           to_string(tensor.dtype));
      }
      std::string wrong = difference(decode_numbers(bytes, wanted.type),
                                     decode_numbers(expected_[i].bytes, wanted.type), wanted.type);
      if (!wrong.empty()) return wrong;
    }
    return "";
  }

 private:
  // ONNX's own tolerance, with room for cancellation. Integers are exact.
  static std::string difference(const Numbers& found, const Numbers& wanted, Type type) {
    Number largest = 0;
    for (const Number each : wanted) {
      if (std::isfinite(each)) largest = std::max(largest, std::abs(each));
    }
    const Number relative = is_real(type) ? 1e-3 : 0;
    const Number absolute = relative * largest * (type == Type::f16 ? 2 : 1e-2);
    const auto [a, b] = std::ranges::mismatch(found, wanted, [&](Number x, Number y) {
      if (!std::isfinite(y)) return x == y || (std::isnan(x) && std::isnan(y));
      return std::abs(x - y) <= absolute + relative * std::abs(y);
    });
    return a == found.end() ? ""
                            : fmt::format("element {} is {}, not {}", a - found.begin(), *a, *b);
  }

  std::string bytes_;
  std::vector<ModelInput> ports_;
  std::vector<CaseArray> inputs_;
  std::vector<CaseArray> expected_;
};

// docs/onnx.md names the cases that don't pass, by patterns in backquotes. Those that run, but give
// another output, are in rows that speak of the expected output.
bool is_excused(const std::string& docs, const std::string& name, bool runs) {
  for (const std::string_view row : split(docs, '\n')) {
    if (runs != (row.find("expected output") != std::string_view::npos)) continue;
    for (const std::string_view pattern : split(row, '`')) {
      if (pattern.starts_with("test_") &&
          fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0)
        return true;
    }
  }
  return false;
}

void check_cases(Backend backend) {
  const char* chosen = std::getenv("HONE_ONNX_CASES");
  const std::filesystem::path root = chosen != nullptr ? chosen : HONE_ONNX_CASES;
  const bool takes_all = backend != Backend::opencl || std::getenv("HONE_EVERY_CASE") != nullptr;
  const std::string docs = bytes_in(HONE_SOURCE_DIR "/docs/onnx.md");
  const auto device = must(open_device(backend));
  const Catalog catalog = builtin_variants();
  for (const char* set : {"node", "pytorch-converted", "pytorch-operator", "onnxruntime"}) {
    if (set != std::string("node") && !std::filesystem::exists(root / set)) continue;
    const std::filesystem::directory_iterator entries(root / set);
    const std::set<std::filesystem::path> folders(begin(entries), end(entries));
    Index supported = 0;
    Index passed = 0;
    for (const std::filesystem::path& folder : folders) {
      const std::string name = folder.filename();
      BOOST_TEST_INFO_SCOPE(name);
      const Model model = must(Model::open(folder / "model.onnx"));
      if (!is_listed_as_supported(model.file().graph)) continue;
      if (supported++ % kSpread != 0 && !takes_all) continue;
      const Case test(folder, model);
      bool has_run = false;
      std::string refusal;
      std::string fault;
      for (const std::size_t inputs : test.forms()) {
        if (has_run && backend != Backend::cpu) break;
        const Imported imported = test.import(inputs);
        if (!imported.whole()) {
          refusal = imported.whole().message();
          continue;
        }
        fault += test.fault(imported.graph, catalog, *device);
        // Only nodes that make a constant may pass by having no input left.
        has_run |= inputs > 0 || model.inputs().empty() || makes_constant(model.file().graph);
      }
      passed += has_run && fault.empty();
      BOOST_CHECK_MESSAGE(fault.empty() || is_excused(docs, name, true), fault);
      if (!has_run && refusal.ends_with("it is empty")) continue;
      BOOST_CHECK_MESSAGE(has_run != is_excused(docs, name, false),
                          (has_run ? "it runs" : refusal));
    }
    const std::string row =
        fmt::format("| `{}` | {} | {} | {} |", set, folders.size(), supported, passed);
    BOOST_CHECK_MESSAGE(!takes_all || docs.find(row) != std::string::npos,
                        "docs/onnx.md lacks " << row);
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(onnx_cases_pass_on_the_cpu) { check_cases(Backend::cpu); }
BOOST_AUTO_TEST_CASE(onnx_cases_pass_on_opencl) { check_cases(Backend::opencl); }
BOOST_AUTO_TEST_CASE(onnx_cases_pass_on_gles) { check_cases(Backend::gles); }

}  // namespace hone::internal::importer
