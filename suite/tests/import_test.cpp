// `hone import`: a model as its layers.
#include "suite/tests/onnx_text.hpp"

namespace hone::internal {
namespace {

struct Models : TextModels {
  // What follows a Conv that gives `c`, 1x2x8x8, becomes of that Conv.
  std::string after_conv(const std::string& nodes, const std::string& outputs = "float[] y") {
    write("float[1,3,8,8] x, float[2,3,1,1] w", "c = Conv(x, w) " + nodes, 17,
          "float[2] s = {1, 2}, float[2,1,1] b = {1, 2}, float lo = {0}, float hi = {6}", outputs);
    const std::string line = succeed("import m.onnx").out;
    return line.substr(std::string("conv input=1x3x8x8 out=2 kernel=1").size());
  }
};

constexpr const char* kImage = "float[1,3,8,8] x, float[2,3,3,3] w";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(onnx_import, Models)

BOOST_AUTO_TEST_CASE(every_activation_folds_after_scales_and_shifts) {
  const std::string norm = "n = BatchNormalization(c, s, s, s, s) ";
  BOOST_CHECK_EQUAL(after_conv(norm + "y = Relu(n)"), " act=relu\n");
  BOOST_CHECK_EQUAL(after_conv(norm + "y = Clip(n, lo, hi)"), " act=relu6\n");
  BOOST_CHECK_EQUAL(after_conv("y = LeakyRelu(c)"), " act=leaky_relu slope=0.01\n");
  BOOST_CHECK_EQUAL(after_conv("a = Add(b, c) y = Sigmoid(a)"), " act=sigmoid\n");
  BOOST_CHECK_EQUAL(after_conv("y = HardSwish(c)"), " act=hardswish\n");
  BOOST_CHECK_EQUAL(after_conv("h = HardSigmoid<alpha=0.1666667>(c) y = Mul(c, h)"),
                    " act=hardswish\n");
}

BOOST_AUTO_TEST_CASE(nothing_folds_over_an_output) {
  BOOST_CHECK_EQUAL(after_conv("y = Relu(c)", "float[] y, float[] c"),
                    "\npointwise input=1x2x8x8 expr=relu(x)\n");
}

BOOST_AUTO_TEST_CASE(the_layers_round_a_node_that_hone_cannot_run_are_listed) {
  BOOST_CHECK_EQUAL(after_conv("d = Det(c) y = Softmax(d)"), "\nsoftmax input=1x2 axis=1\n");
  BOOST_CHECK(succeed("import m.onnx").says("skipped 1 Det"));

  const std::string nodes = "o = app.Odd(x) y = Softmax(o)";
  write("float[batch,4] x", nodes, 17, "float[batch,5] o");
  BOOST_CHECK_EQUAL(succeed("import m.onnx --dim batch=3").out, "softmax input=3x5 axis=1\n");
  write("float[batch,4] x", nodes, 17, "float[1,5] o");
  refuse("import m.onnx --dim batch=3", "the shape after the app.Odd that gives 'o'");
}

BOOST_AUTO_TEST_CASE(a_residual_sum_takes_the_activation_and_its_convolution_does_not) {
  BOOST_CHECK_EQUAL(after_conv("m = Softmax(c) a = Add(c, m) r = Relu(a) y = GlobalAveragePool(r)"),
                    "\nsoftmax input=1x2x8x8 axis=3\nadd input=1x2x8x8 act=relu\npool "
                    "input=1x2x8x8 mode=average\n");
}

BOOST_AUTO_TEST_CASE(automatic_padding_allows_for_dilation_and_stride) {
  write("float[1,16,16,16] x, float[16,16,3,3] w",
        "a = Conv<auto_pad=\"SAME_UPPER\", dilations=[2,2]>(x, w) "
        "b = Conv<auto_pad=\"SAME_LOWER\", strides=[2,2]>(a, w) "
        "y = ConvTranspose<auto_pad=\"SAME_UPPER\", strides=[2,2]>(b, w)");
  BOOST_CHECK_EQUAL(succeed("import m.onnx").out,
                    "conv input=1x16x16x16 out=16 kernel=3 pad=2 dilation=2\n"
                    "conv input=1x16x16x16 out=16 kernel=3 stride=2 pad=1x1x0x0\n"
                    "deconv input=1x16x8x8 out=16 kernel=3 stride=2 pad=0x0x1x1\n");
}

BOOST_AUTO_TEST_CASE(the_printed_workload_is_the_model_with_its_counts) {
  write("float[2,5,4] x, float[4,4] w, float[1,2,2,2] z",
        "a = MatMul(x, w) b = MatMul(a, w) y = Transpose<perm=[0,2,1]>(b) f = Flatten(z)", 17, "",
        "float[] y, float[] f");
  const Outcome outcome = succeed("import m.onnx");
  BOOST_CHECK_EQUAL(
      outcome.out,
      "gemm m=10 n=4 k=4 count=2\npermute input=2x5x4 order=0x2x1\nflatten input=1x2x2x2\n");
  put_bytes(path("w.txt"), outcome.out);
  const std::string layers = succeed("verify w.txt --backend cpu").out;
  const std::string whole = succeed("verify m.onnx --backend cpu").out;
  BOOST_CHECK_EQUAL(whole.substr(0, layers.size()), layers);
  BOOST_TEST(whole.substr(layers.size()).ends_with("network/m  [0 of 4 steps exact]\n"));
}

BOOST_AUTO_TEST_CASE(a_symbolic_dimension_needs_dim_and_then_flows_through_shape_arithmetic) {
  write("float[batch,3,2,2] x, float[12,5] w",
        "s = Shape(x) n = Gather(s, zero) u = Unsqueeze(n, axes) t = Concat<axis=0>(u, rest) "
        "r = Reshape(x, t) y = Gemm(r, w)",
        17, "int64 zero = {0}, int64[1] axes = {0}, int64[1] rest = {-1}");
  refuse("import m.onnx", "--dim 'batch=SIZE'");
  refuse("import m.onnx --dim batch=0", "--dim");
  refuse("import m.onnx --dim batch=4 --dim bacth=4", "'bacth'");
  BOOST_CHECK_EQUAL(succeed("import m.onnx --dim batch=4").out, "gemm m=4 n=5 k=12\n");
}

// As PyTorch exports F.pad(x, (1, 2, 3, 4)).
BOOST_AUTO_TEST_CASE(padding_that_the_model_computes_is_followed) {
  write(kImage,
        "s = Shape(given) n = Gather(s, first) k = Sub(eight, n) "
        "z = ConstantOfShape<value=int64[1] {0}>(k) a = Concat<axis=0>(given, z) "
        "r = Reshape(a, pairs) b = Slice(r, last, least, first, last) t = Transpose<perm=[1,0]>(b) "
        "f = Reshape(t, last) c = Cast<to=7>(f) p = Pad(x, c) y = Conv(p, w)",
        17,
        "int64[4] given = {1, 2, 3, 4}, int64[1] first = {0}, int64[1] eight = {8}, "
        "int64[2] pairs = {-1, 2}, int64[1] last = {-1}, int64[1] least = {-9223372036854775807}");
  BOOST_CHECK_EQUAL(succeed("import m.onnx").out,
                    "conv input=1x3x8x8 out=2 kernel=3 pad=3x1x4x2\n");
}

// As PyTorch exports x.expand(4, -1, -1, -1).
BOOST_AUTO_TEST_CASE(an_expansion_that_the_model_computes_is_followed) {
  write(kImage,
        "s = Shape(given) o = ConstantOfShape<value=int64[1] {1}>(s) m = Mul(o, minus) "
        "q = Equal(given, m) t = Where(q, o, given) e = Expand(x, t) y = Conv(e, w)",
        17, "int64[4] given = {4, -1, -1, -1}, int64 minus = {-1}");
  BOOST_CHECK_EQUAL(succeed("import m.onnx").out,
                    "tile input=1x3x8x8 repeats=4x1x1x1\nconv input=4x3x8x8 out=2 kernel=3\n");
}

BOOST_AUTO_TEST_CASE(a_shape_that_depends_on_data_names_the_node_and_the_remedy) {
  const std::string inputs = std::string(kImage) + ", int64[4] sizes";
  const std::string nodes = "r = Reshape(x, sizes) y = Conv(r, w)";
  write(inputs, nodes);
  refuse("import m.onnx", "the Reshape that gives 'r' depends on data");
  refuse("import m.onnx", "value_info");
  write(inputs, nodes, 17, "float[1,3,4,16] r");
  BOOST_CHECK_EQUAL(succeed("import m.onnx").out, "conv input=1x3x4x16 out=2 kernel=3\n");
}

BOOST_AUTO_TEST_CASE(a_spectrogram_has_its_frames_and_bins) {
  for (const auto& [attribute, bins] :
       {std::pair{"", 201}, {"<onesided=1>", 201}, {"<onesided=0>", 400}}) {
    write("float[1,16000,1] x, float[400] w",
          fmt::format("s = STFT{}(x, step, w) y = Flatten(s)", attribute), 17,
          "int64 step = {160}");
    BOOST_CHECK_EQUAL(succeed("import m.onnx").out, fmt::format("flatten input=1x98x{}x2\n", bins));
  }
}

BOOST_AUTO_TEST_CASE(libonnx_serves_a_new_opset_only_where_its_rule_still_holds) {
  const std::string constants =
      "float[0] none = {}, float[4] all = {1,1,0.5,0.5}, float[1] one = {0.5}";
  write("float[1,3,8,8] x", "r = Resize<mode=\"linear\", antialias=1>(x, none, all) y = Softmax(r)",
        18, constants);
  BOOST_CHECK_EQUAL(succeed("import m.onnx").out, "softmax input=1x3x4x4 axis=3\n");
  const std::string nodes =
      "r = Resize<mode=\"linear\", antialias=1, axes=[3]>(x, none, one) y = Softmax(r)";
  write("float[1,3,8,8] x", nodes, 18, constants);
  refuse("import m.onnx", "the shape after the Resize that gives 'r'");
  write("float[1,3,8,8] x", nodes, 18, constants + ", float[1,3,8,4] r");
  BOOST_CHECK_EQUAL(succeed("import m.onnx").out, "softmax input=1x3x8x4 axis=3\n");
}

BOOST_AUTO_TEST_CASE(weights_stored_elsewhere_are_not_needed) {
  write("float16[1,3,8] x", "y = Conv<strides=[2]>(x, w)");
  onnx::TensorProto& weights = add_weights("w", {2, 3, 3}, onnx::TensorProto::FLOAT16);
  weights.set_data_location(onnx::TensorProto::EXTERNAL);
  save();
  BOOST_CHECK_EQUAL(succeed("import m.onnx").out,
                    "conv input=1x3x1x8 out=2 kernel=1x3 stride=1x2 dtype=f16\n");
}

BOOST_AUTO_TEST_CASE(a_broken_model_gives_status_2_and_names_the_node) {
  write(kImage, "y = Conv<strides=[0,1]>(x, w)");
  refuse("import m.onnx", "m.onnx: the Conv that gives 'y': strides");
  write("float[1,3,8,8] x, float[2,3] w", "y = Conv(x, w)");
  refuse("import m.onnx", "one rank");
  write("float[1,4,8,8] x, float[2,3,3,3] w", "y = Conv(x, w)");
  refuse("import m.onnx", "don't suit");
  write(kImage, "p = LpPool<kernel_shape=[2,2], strides=[0,0]>(x) y = Conv(p, w)");
  refuse("import m.onnx", "the LpPool that gives 'p'");
  write(kImage, "y = Conv(absent, w)");
  refuse("import m.onnx", "'absent'");
  write("float[1,1,4,4,4] x, float[1,1,1,1,1] w", "y = Conv<strides=[0,0,0]>(x, w)");
  refuse("import m.onnx", "the Conv that gives 'y'");
  for (const std::string& bytes :
       {model.SerializeAsString().substr(0, 40), std::string("text"), std::string()}) {
    put_bytes(path("m.onnx"), bytes);
    refuse("verify m.onnx", "not an ONNX model");
  }
}

BOOST_AUTO_TEST_CASE(other_formats_get_a_way_to_convert_them) {
  for (const auto& [name, bytes, words] : {std::tuple{"m.tflite", "", "tf2onnx"},
                                           {"m.onnx", "\x1c   TFL3", "tf2onnx"},
                                           {"m.ORT", "", "the .onnx file"},
                                           {"m.pt", "PK\x03\x04", "torch.onnx.export"}}) {
    put_bytes(path(name), bytes);
    refuse(std::string("import ") + name, words);
    refuse(std::string("verify ") + name, words);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
