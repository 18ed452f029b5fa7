// Files as exporters write them, and broken ones, imported in process and run by the references.
#include <cmath>
#include <cstring>
#include <random>

#include "kernels/core/text.hpp"
#include "kernels/graph/evaluate.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/onnx/node.hpp"
#include "suite/tests/onnx_text.hpp"

namespace hone::internal {
namespace {

using Floats = std::vector<float>;

Floats waves(Index count, int seed) {
  Floats values(count);
  for (Index i = 0; i < count; ++i) values[i] = std::sin(1.7 * i + seed);
  return values;
}

std::string raw(const Floats& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

struct Importing : TextModels {
  Result<Imported> import(const Dimensions& sizes = {}) const {
    HONE_ASSIGN(const Model opened, Model::open(path("m.onnx")));
    return opened.import(sizes);
  }

  Graph whole(const Dimensions& sizes = {}) const {
    Imported imported = must(import(sizes));
    require_ok(imported.whole());
    return std::move(imported.graph);
  }

  void expect_refusal(const std::string& words) const {
    const Result<Imported> imported = import();
    expect_error(imported ? imported->whole() : imported.status(), Code::bad_input, words);
  }

  // The first output. Inputs that aren't given are waves.
  Floats run(const std::vector<Floats>& given = {}) const {
    const Graph graph = whole();
    std::vector<Bytes> inputs;
    for (const Port& port : graph.inputs) {
      const Tensor& tensor = graph.tensors[port.tensor];
      const std::size_t i = inputs.size();
      inputs.push_back(
          encode(i < given.size() ? given[i] : waves(tensor.elements, i), tensor.dtype));
    }
    return decode(must(evaluate(graph, inputs))[0], graph.tensors[graph.outputs[0].tensor].dtype);
  }

  void expect(const Floats& wanted, const std::vector<Floats>& given = {}) const {
    const Floats found = run(given);
    BOOST_CHECK(std::ranges::equal(found, wanted,
                                   [](float a, float b) { return std::abs(a - b) <= 1e-5; }));
  }

  std::string layers(const Dimensions& sizes = {}) const {
    std::string lines;
    for (const Step& step : optimise(whole(sizes)).steps) lines += step.problem.key() + "\n";
    return lines;
  }

  void add_waves(const std::string& name, const std::vector<int>& shape) {
    const Index count = element_count({shape.begin(), shape.end()});
    add_weights(name, shape).set_raw_data(raw(waves(count, name[0])));
    save();
  }

  // y = x times 300 weights that are kept in another file.
  void write_external(const std::map<std::string, std::string>& entries) {
    write("float[1,300] x", "y = MatMul(x, w)");
    onnx::TensorProto& weights = add_weights("w", {300, 1});
    weights.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : entries) {
      auto& entry = *weights.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    save();
  }
};

constexpr const char* kApp = R"(<domain: "app", opset_import: ["" : 17]>)";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(onnx_models, Importing)

BOOST_AUTO_TEST_CASE(the_docs_list_every_node_type) {
  std::string docs = bytes_in(HONE_SOURCE_DIR "/docs/onnx.md");
  std::ranges::replace_if(docs, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  for (const auto& [type, rule] : importer::rules_by_type()) {
    const std::string name = fmt::format(" {} ", type.substr(type.rfind('.') + 1));
    BOOST_CHECK_MESSAGE(docs.find(name) != std::string::npos, type);
  }
}

BOOST_AUTO_TEST_CASE(nodes_may_be_in_any_order_and_unused_ones_of_any_type) {
  write("float[2] x", "y = Sub(b, a) u = app.Odd(x) b = Mul(a, a) a = Neg(x)");
  expect({6, 12}, {{2, 3}});
}

BOOST_AUTO_TEST_CASE(one_parse_serves_many_sizes_whatever_shapes_are_stored) {
  write("float[batch,4] x", "r = Relu(x) y = Softmax(r)", 17, "float[1,4] r", "float[1,4] y");
  const Model opened = must(Model::open(path("m.onnx")));
  BOOST_CHECK(opened.dimension_names() == std::vector<std::string>{"batch"});
  BOOST_CHECK_EQUAL(to_string(must(opened.import({{"batch", 3}})).graph.outputs[0].shape), "3x4");
  BOOST_CHECK_EQUAL(to_string(must(opened.import_for({{Shape{5, 4}}})).graph.outputs[0].shape),
                    "5x4");
  expect_error(opened.import_for({{Shape{5, 3}}}).status(), Code::bad_input, "is given as [5x3]");
  expect_error(opened.import().status(), Code::bad_input, "--dim 'batch=SIZE'");
}

BOOST_AUTO_TEST_CASE(an_initializer_that_is_listed_as_an_input_is_none) {
  write("float[2] x, float[2] w", "y = Mul(x, w)", 9, "float[2] w = {2, 3}");
  BOOST_CHECK_EQUAL(whole().inputs.size(), 1);
  expect({2, 6}, {{1, 2}});
}

BOOST_AUTO_TEST_CASE(functions_nest_and_pass_their_attributes_on) {
  write("float[2] x", "t = app.Outer<slope=0.5>(x) y = app.Outer(t)", 17, "", "float[] y",
        fmt::format(
            "{0} Outer<slope>(x) => (y) {{ t = app.Inner<a: float = @slope>(x) y = Add(t, t) }}"
            "{0} Inner<a>(x) => (y) {{ y = LeakyRelu<alpha: float = @a>(x) }}",
            kApp));
  model.mutable_graph()->mutable_node(0)->set_name("block");
  save();
  expect({-0.08, 12}, {{-4, 3}});
  BOOST_CHECK_EQUAL(whole().steps[0].nodes[0], "block/t/y");
}

BOOST_AUTO_TEST_CASE(an_if_takes_the_branch_that_the_sizes_choose) {
  write("float[n] x",
        "y = If<then_branch = t () => (float[] a) { a = Neg(late) },"
        "       else_branch = e () => (float[] b) { b = app.Odd(x) }>(c) "
        "s = Size(x) c = Equal(s, two) late = Abs(x)",
        17, "int64 two = {2}");
  BOOST_CHECK_EQUAL(layers({{"n", 2}}), "pointwise input=2 expr=-abs(x)\n");
  expect_error(must(import({{"n", 3}})).whole(), Code::bad_input, "1 app.Odd");
  write("bool c, float[2] x",
        "y = If<then_branch = t () => (float[] a) { a = Neg(x) }, else_branch = e () => (float[] "
        "b) { b = Abs(x) }>(c)");
  expect_refusal("its condition must be a constant");
}

BOOST_AUTO_TEST_CASE(what_exporters_spell_out_becomes_one_step) {
  const std::string conv = "c = Conv<pads=[1,1,1,1]>(x, w) ";
  write("float[1,8,13,11] x",
        conv + "a = Add(c, three) b = Clip(a, zero, six) m = Mul(c, b) y = Div(m, six)", 11,
        "float three = {3}, float zero = {0}, float six = {6}");
  add_waves("w", {8, 8, 3, 3});
  BOOST_CHECK_EQUAL(layers(), "conv input=1x8x13x11 out=8 kernel=3 pad=1 act=hardswish\n");
  write("float[1,8,14,12] x", "p = Pad(x, pads) y = Conv<strides=[2,2]>(p, w)", 17,
        "int64[8] pads = {0,0,0,0,0,0,1,1}");
  add_waves("w", {8, 8, 3, 3});
  BOOST_CHECK_EQUAL(layers(), "conv input=1x8x14x12 out=8 kernel=3 stride=2 pad=0x0x1x1\n");
}

BOOST_AUTO_TEST_CASE(shape_arithmetic_is_exact_in_int64) {
  write(
      "float[1] x",
      "a = Add(big, one) d = Sub(a, big) m = Mod(a, ten) y = Concat<axis=0>(d, none, m)", 17,
      "int64[1] big = {9007199254740992}, int64[1] one = {1}, int64 ten = {10}, int64[0] none = {}",
      "int64[] y");
  expect({1, 3});
}

BOOST_AUTO_TEST_CASE(ranks_past_six_are_merged) {
  const std::string input = "float[2,2,2,2,2,2,2] x";
  Floats counted(128);
  std::iota(counted.begin(), counted.end(), 0);
  Floats mirrored;
  for (int i = 0; i < 128; ++i) {
    int bits = 0;
    for (int bit = 0; bit < 7; ++bit) bits |= (i >> bit & 1) << (6 - bit);
    mirrored.push_back(bits);
  }
  write(input, "y = Transpose(x)");
  expect(mirrored, {counted});
  write(input,
        "m = ReduceMax<axes=[0,2,4,6]>(x) d = Sub(m, x) s = Slice(d, zero, one) y = ReduceMin(s)",
        17, "int64[3] zero = {0,0,0}, int64[3] one = {1,1,1}");
  expect({80}, {counted});
}

BOOST_AUTO_TEST_CASE(fused_nodes_mean_what_they_replaced) {
  for (const auto& [fused, plain] : std::vector<std::pair<std::string, std::string>>{
           {"y = com.microsoft.FusedConv<activation=\"HardSigmoid\", "
            "activation_params=[0.3,0.4]>(x, k, b, x)",
            "c = Conv(x, k, b) a = Add(c, x) y = HardSigmoid<alpha=0.3, beta=0.4>(a)"},
           {"y = com.microsoft.FusedGemm<activation=\"LeakyRelu\", activation_alpha=0.3>(w, w, b)",
            "g = Gemm(w, w, b) y = LeakyRelu<alpha=0.3>(g)"},
           {"y = com.microsoft.FusedMatMul<transB=1, alpha=2.0>(x, x)",
            "t = Transpose<perm=[0,2,1]>(x) m = MatMul(x, t) y = Add(m, m)"},
           {"y = com.microsoft.BiasGelu(x, b)", "a = Add(x, b) y = Gelu(a)"},
           {"y = com.microsoft.SkipLayerNormalization(x, w, b, b, b)",
            "a = Sum(x, w, b) y = LayerNormalization<epsilon=0.0>(a, b, b)"},
           {"y = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x)",
            "y = Attention<q_num_heads=2, kv_num_heads=2>(x, x, x)"}}) {
    const auto write_with = [&](const std::string& nodes) {
      write("float[2,4,4] x", nodes);
      add_waves("k", {4, 4, 1});
      add_waves("w", {4, 4});
      add_waves("b", {4});
    };
    BOOST_TEST_INFO_SCOPE(fused);
    write_with(plain);
    const Floats wanted = run();
    write_with(fused);
    expect(wanted);
  }
}

BOOST_AUTO_TEST_CASE(a_refusal_names_every_type_and_what_to_do) {
  write("float[1,2,2,2] x",
        "a = NonZero(x) b = app.Odd(a) r = Relu(b) y = com.microsoft.nchwc.Conv(r)");
  for (const char* words : {"1 NonZero, 1 app.Odd", "ORT_ENABLE_EXTENDED"}) expect_refusal(words);
  write("uint8[2,2] x", "y = com.microsoft.QAttention(x, x)");
  expect_refusal("quantise the model in the QDQ form");
  write("float[2] x", "y = Relu<leak=1>(x)", 99);
  expect_refusal("its attribute 'leak'");
  write("double[2] x", "y = Relu(x)");
  expect_refusal("the input 'x': its elements are float64");
}

BOOST_AUTO_TEST_CASE(quantising_rounds_and_saturates) {
  write("float[3] x", "q = QuantizeLinear(x, s) y = DequantizeLinear(q, s)", 17, "float s = {0.5}");
  expect({0, 1, 127.5}, {{-1, 1.2, 999}});
}

BOOST_AUTO_TEST_CASE(weights_are_read_only_when_they_are_loaded) {
  write("float[1,300] x", "y = Gemm<transB=1>(x, w)");
  add_waves("w", {2, 300});
  const Graph graph = whole();
  const Tensor& weights = graph.tensors[graph.steps.at(0).constants[0]];
  BOOST_CHECK_EQUAL(decode(must(weights.load()).bytes, DataType::f32)[3], waves(600, 'w')[301]);
  std::filesystem::resize_file(path("m.onnx"), 100);
  expect_error(weights.load().status(), Code::bad_input, "m.onnx: it was cut short");
}

BOOST_AUTO_TEST_CASE(external_weights_are_read_from_the_folder_alone) {
  const Scratch elsewhere;
  const std::string data = "pad" + raw(Floats(300, 2));
  put_bytes(path("w.bin"), data);
  put_bytes(elsewhere.path("w.bin"), data);
  std::filesystem::create_symlink("w.bin", path("near.bin"));
  std::filesystem::create_symlink(elsewhere.path("w.bin"), path("far.bin"));
  for (const char* location : {"w.bin", "./near.bin"}) {
    write_external({{"location", location}, {"offset", "3"}});
    expect({600}, {Floats(300, 1)});
  }
  const std::string up = std::filesystem::relative(elsewhere.path("w.bin"), path(""));
  for (const std::string& location :
       {up, elsewhere.path("w.bin"), path("w.bin"), std::string("far.bin")}) {
    write_external({{"location", location}});
    expect_refusal("outside the model's folder");
  }
  write_external({{"location", "w.bin"}, {"offset", "4"}});
  expect_refusal("has only 1203");
  write_external({{"location", "w.bin"}, {"length", "1203"}});
  expect_refusal("don't suit its shape");
  write_external({{"location", "w.bin"}, {"offset", "-1"}});
  expect_refusal("offset in its weights file is '-1'");
  write_external({{"location", "gone.bin"}});
  expect_error(evaluate(whole(), {Bytes(1200)}).status(), Code::bad_input,
               "'gone.bin' is not there");
}

BOOST_AUTO_TEST_CASE(a_hostile_model_is_refused_by_name) {
  write("float[2] x", "a = Add(x, y) y = Relu(a)");
  expect_refusal("is in a cycle");
  write("float[2] x", "y = Relu(x) y = Neg(x)");
  expect_refusal("'y' is already defined");
  write("float[2] x", "y = app.F(x)", 17, "", "float[] y",
        kApp + std::string("F(x) => (y) { y = app.F(x) }"));
  expect_refusal("call themselves");
  std::string doubling = kApp + std::string("F25(x) => (y) { y = Identity(x) }");
  for (int i = 0; i < 25; ++i) {
    doubling +=
        fmt::format("{} F{}(x) => (y) {{ t = app.F{}(x) y = app.F{}(t) }}", kApp, i, i + 1, i + 1);
  }
  write("float[2] x", "y = app.F0(x)", 17, "", "float[] y", doubling);
  expect_refusal("limit of 100000 nodes");
  write("float[2] x", "y = Expand(x, s)", 17, "int64[3] s = {4294967296, 4294967296, 2}");
  expect_refusal("past the limit");
  write("float[2] x", "y = ConstantOfShape(s)", 17, "int64[1] s = {2000000000}");
  expect_refusal("past the limit");
  write("float[2] x", "y = Add(x, w)");
  add_weights("w", {1000000000, 2}).set_raw_data("short");
  save();
  expect_refusal("'w' has 5 bytes of data");
}

// Bytes are changed, and so are the numbers, the types and the edges that the bytes stand for.
BOOST_AUTO_TEST_CASE(a_damaged_model_imports_or_is_refused) {
  write("float[1,2,4,4] x, int64[3] i",
        "c = Conv<pads=[1,1,1,1], strides=[1,1], group=1>(x, w) p = "
        "AveragePool<kernel_shape=[3,3], ceil_mode=1>(c) "
        "r = Resize<axes=[2,3]>(p, none, none, two) s = Shape<start=1>(r) g = Gather<axis=1>(r, i) "
        "e = Pad(g, pads) l = Slice(e, zero, two) a, b = Split<axis=2>(l) k = Concat<axis=1>(a, b) "
        "t = Transpose<perm=[0,1,3,2]>(k) m = MatMul(k, t) f = Reshape(r, s) n = "
        "ReduceMean<axes=[1]>(m) "
        "y = Einsum<equation=\"...ij,...kl->...i\">(n, f)",
        18,
        "int64[2] two = {2, 2}, int64[2] zero = {0, 0}, float[0] none = {}, int64[8] pads = "
        "{0,0,1,0,0,0,1,0}");
  add_waves("w", {2, 2, 3, 3});
  whole();
  const std::vector<std::pair<std::string_view, importer::Rule>> rules(
      importer::rules_by_type().begin(), importer::rules_by_type().end());
  const std::array<Index, 10> numbers{0, 1, 2, 3, -1, -5, 300, kMaxElements, INT64_MAX, INT64_MIN};
  std::mt19937 random(1);
  const auto any = [&](auto&& list) -> auto& { return *(list.begin() + random() % list.size()); };
  const char* asked = std::getenv("HONE_MUTATIONS");
  const Index rounds = asked != nullptr ? std::atoll(asked) : 1500;
  Index imported = 0;
  for (Index round = 0; round < rounds; ++round) {
    onnx::ModelProto changed = model;
    onnx::GraphProto& graph = *changed.mutable_graph();
    onnx::NodeProto& node = any(*graph.mutable_node());
    for (Index changes = round % 4; changes > 0; --changes) {
      const int kind = random() % 6;
      const auto& [type, rule] = any(rules);
      if (kind == 0) node.set_op_type(std::string(type));
      if (kind == 0) node.clear_attribute();
      if (kind == 1) any(*node.mutable_input()) = any(any(graph.node()).input());
      if (kind == 2) node.add_input(any(any(graph.node()).input()));
      if (kind == 3)
        any(*graph.mutable_input(0)
                 ->mutable_type()
                 ->mutable_tensor_type()
                 ->mutable_shape()
                 ->mutable_dim())
            .set_dim_value(any(numbers));
      auto& constants = *any(*graph.mutable_initializer()).mutable_int64_data();
      if (kind == 4 && !constants.empty()) any(constants) = any(numbers);
      if (kind != 5 || !importer::rules_by_type().contains(node.op_type())) continue;
      onnx::AttributeProto& added = *node.add_attribute();
      added.set_name(
          std::string(any(split(importer::rules_by_type().at(node.op_type()).attributes, ' '))));
      for (int count = 1 << random() % 3; count > 0; --count) added.add_ints(any(numbers));
    }
    std::string text = changed.SerializeAsString();
    if (round % 4 == 0) any(text) = static_cast<char>(random());
    const Result<Model> opened = Model::from_memory({std::as_bytes(std::span(text))});
    const Result<Imported> result = opened ? opened->import() : opened.status();
    BOOST_REQUIRE_MESSAGE(result || result.status().code() == Code::bad_input,
                          result.status().message());
    if (result) require_ok(optimise(result->graph).check());
    imported += result.ok();
  }
  BOOST_CHECK(imported > rounds / 20 && imported < rounds - rounds / 20);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
