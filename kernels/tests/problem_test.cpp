#include <cmath>

#include "kernels/core/syntax.hpp"
#include "kernels/tests/expect.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

std::string key(std::string_view line) { return must(parse_problem(line)).key(); }

void expect_refusal(const std::string& line, const std::string& words) {
  expect_error(parse_sweep(line).status(), Code::bad_input, words);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(problems)

// Databases are keyed by these lines. None may ever change.
BOOST_AUTO_TEST_CASE(keys_are_frozen) {
  for (const char* line : {
           "conv input=1x3x8x8 out=4 kernel=3",
           "conv input=2x4x9x9 out=6 kernel=3x2 stride=2x1 pad=0x1x2x3 dilation=1x2 groups=2",
           "conv input=1x1x1x1 out=1 kernel=1 act=leaky_relu slope=0.01 layout=nhwc dtype=f16",
           "deconv input=1x2x2x2 out=3 kernel=2 stride=2 pad=-1x1 act=relu output_pad=0x1",
           "gemm m=1 n=2 k=3 act=hardswish dtype=f16",
           "im2col input=1x2x5x5 kernel=3 stride=2 pad=1 dilation=2 ones=1 dtype=u8",
           "reorg input=1x4x4x4 stride=2 mode=darknet",
           "space_to_depth input=1x2x2x4 block=2 mode=crd",
           "depth_to_space input=1x8x2x2 block=2 layout=nhwc dtype=i32",
           "concat input=1x1x4x4+1x2x2x2 axis=1 align=center",
           "flatten input=2x3x2x2 axis=2 mode=memory",
           "permute input=1x2x3 order=0x2x1 dtype=i8",
           "pool input=1x1x9x9 kernel=3 pad=2 mode=average count_pad=1 dilation=2",
           "reduce input=2x3x4 axes=1 mode=argmin last=1 dtype=u8",
           "softmax input=2x3 axis=1 log=1",
           "layer_norm input=2x3x4 axes=1x2 epsilon=1e-06 rms=1",
           "group_norm input=1x4x2x2 groups=2 act=relu",
           "cumsum input=2x3 axis=0 dtype=i32",
           "pointwise input=2x3+3 expr=where(y,-(x+1)*0.5,-inf) types=f32+bool to=f16",
           "add input=4 act=x/(1+abs(x))",
       }) {
    BOOST_TEST(key(line) == line);
  }
}

BOOST_AUTO_TEST_CASE(an_expression_has_one_spelling) {
  const auto text = [](std::string_view given) { return must(Expression::parse(given)).text(); };
  BOOST_TEST(text("((x) - (y*z)) - (1.50 - -2e0)") == "x-y*z-(1.5--2)");
  BOOST_TEST(text("(-x)*(y/(z*x))+-(-(3))") == "-x*(y/(z*x))+3");
  BOOST_TEST(text("16777217+0.1000000001+1e-5+1e20+-0") == "16777217+0.1+1e-05+1e+20+0");
  for (const auto& [given, canonical] : {std::pair{"clip(x,0,6)", " act=relu6"},
                                         {"max(x,0)", " act=relu"},
                                         {"SiLU(x)", " act=silu"},
                                         {"(x)", ""},
                                         {"leaky_relu(x,0.1)", " act=leaky_relu"},
                                         {"leaky_relu(x, 0.2)", " act=leaky_relu slope=0.2"}}) {
    BOOST_TEST(key(fmt::format("add input=4 act={}", given)) ==
               fmt::format("add input=4{}", canonical));
  }
  BOOST_TEST(key("pointwise input=4+4 expr=x types=f16+f16 to=f16 dtype=f16") ==
             "pointwise input=4+4 expr=x dtype=f16");
  BOOST_TEST(must(parse_sweep("pointwise input=4 expr=min(x,1),clip(x,0,min(x,2)),x")).size() ==
             3U);
}

BOOST_AUTO_TEST_CASE(substituting_keeps_the_meaning_and_the_limit) {
  const Expression outer = must(Expression::parse("x*x-y"));
  const Expression sum = must(outer.with(std::array{must(Expression::parse("z+1"))}));
  BOOST_TEST(sum.text() == "(z+1)*(z+1)-y");
  BOOST_TEST(sum.size() == 9);
  BOOST_TEST((!sum.uses(0) && sum.uses(1) && sum.uses(2)));
  BOOST_TEST(sum(std::array{0.0, 2.0, 3.0}) == 14);
  Expression large = sum;
  for (int i = 0; i < 2; ++i) large = must(outer.with(std::array{large}));
  expect_error(outer.with(std::array{large}).status(), Code::bad_input, "limit of 64");
}

BOOST_AUTO_TEST_CASE(a_bad_expression_is_refused_with_its_cause) {
  const std::string line = "pointwise input=4 expr=";
  expect_refusal(line + "x+", "expected a number, a variable or a function at the end");
  expect_refusal(line + "x;y", "expected one of + - * / at ';y'");
  expect_refusal(line + "(x", "expected ')'");
  expect_refusal(line + "swish(x)", "'swish' is neither");
  expect_refusal(line + "add(x,x)", "'add' is neither");
  expect_refusal(line + "min(x)", "min takes two arguments");
  expect_refusal(line + "x*1e39", "'1e39' is not a number in the range of f32");
  expect_refusal(line + "x*y", "uses y, but has no input");
  expect_refusal(line + std::string(100'000, '(') + "x", "nests past the limit");
  expect_refusal(line + std::string(100'000, '-') + "1", "nests past the limit");
  expect_refusal(line + "exp(x) dtype=i32", "exp needs a float");
  expect_refusal(line + "x*0.5 dtype=u8", "0.5 needs a float");
  expect_refusal(line + "x types=f32+f32", "one type for each");
  expect_refusal("pointwise input=2x3+2 expr=x", "2 meets 3");
  expect_refusal("pointwise input=1+1+1+1 expr=x", "limit of 3");
  expect_refusal("pointwise input=65536x1+65536 expr=x", "past the limit");
  expect_refusal("add input=4 act=x*y", "may use only x");
}

BOOST_AUTO_TEST_CASE(every_spelling_has_one_key) {
  BOOST_TEST(key(" CONV\tkernel = 3X3 Pad=1x1x1x1 out=04 stride=1 act=none count=7 layout=NCHW "
                 "input=1x3x8x8 slope=0.10\r") == "conv input=1x3x8x8 out=4 kernel=3 pad=1");
  BOOST_TEST(key("gemm k=3 n=2 m=1 layout=nhwc") == "gemm m=1 n=2 k=3");
  BOOST_TEST(key("concat input=2x3 + 2x4 axis=-1") == "concat input=2x3+2x4 axis=1");
  BOOST_TEST(key("flatten input=2x3x4 axis=-2") == "flatten input=2x3x4");
  BOOST_TEST(key("reduce input=2x3x4 axes=-1x0 mode=sum") == "reduce input=2x3x4 axes=0x2");
  BOOST_TEST(key("permute input=2x3 order=-1x0") == "permute input=2x3 order=1x0");
  BOOST_TEST(key("slice input=4x4 start=0x1 output=2x1 step=1x-3") ==
             "slice input=4x4 start=0x1 output=2x1");
  BOOST_TEST(key("resize input=1x1x4x4 output=8x8 mode=linear rounding=ceil scale_x=2") ==
             "resize input=1x1x4x4 output=8 mode=linear");
  BOOST_TEST(key("gemm m=1 n=1 k=1 act=leaky_relu slope=2e-1") ==
             "gemm m=1 n=1 k=1 act=leaky_relu slope=0.2");
}

BOOST_AUTO_TEST_CASE(a_layer_is_a_key_less_its_layout) {
  for (const char* key : {"add input=1x2x3x4", "add input=1x2x3x4 dtype=f16"}) {
    BOOST_CHECK_EQUAL(layer_of(key), key);
    BOOST_CHECK_EQUAL(layer_of(must(parse_problem(key, {{Layout::nhwc}})).key()), key);
  }
}

BOOST_AUTO_TEST_CASE(commas_sweep_and_defaults_fill_in) {
  const char* line = "conv input=1x64x56x56,4x64x56x56 out=64 kernel=3 dilation=1, 2, 4 count=2";
  BOOST_TEST(must(parse_sweep(line)).size() == 6);
  const LineDefaults both{.layouts = {Layout::nchw, Layout::nhwc}, .dtype = DataType::f16};
  const std::vector<Layer> layers = must(parse_sweep(line, both));
  BOOST_TEST(layers.size() == 12);
  BOOST_TEST(layers[3].count == 2);
  BOOST_TEST(layers[3].problem.key() ==
             "conv input=1x64x56x56 out=64 kernel=3 dilation=2 layout=nhwc dtype=f16");
  BOOST_TEST(must(parse_sweep("gemm m=1 n=1 k=1", both)).size() == 1);
  BOOST_TEST(must(parse_sweep("flatten input=1x2x3x4 layout=nhwc", both)).size() == 1);
}

BOOST_AUTO_TEST_CASE(output_shapes_follow_onnx) {
  const auto output = [](const char* line) {
    return to_string(must(parse_problem(line)).output().shape);
  };
  BOOST_TEST(output("deconv input=1x3x28x28 out=6 kernel=3 stride=2 pad=1 output_pad=1") ==
             "1x6x56x56");
  BOOST_TEST(output("conv input=1x3x10x9 out=2 kernel=3 stride=2 pad=0x1x1x0") == "1x2x5x4");
  BOOST_TEST(output("flatten input=2x3x4x5 axis=2 layout=nhwc") == "6x20");
  BOOST_TEST(output("flatten input=2x3x4x5 axis=2 layout=nhwc mode=memory") == "8x15");
  BOOST_TEST(output("flatten input=2x3 axis=0") == "1x6");
}

BOOST_AUTO_TEST_CASE(a_refusal_names_the_thing_and_the_mend) {
  expect_refusal("convo input=1", "unknown operator 'convo'");
  expect_refusal("gemm m=1 n=1 k=1 pad=1", "gemm: unknown attribute 'pad'");
  expect_refusal("gemm m=1 n=1", "k is missing");
  expect_refusal("gemm m=1 n=1 k=1 k=2", "'k' is given twice");
  expect_refusal("gemm m=1 n=1 k", "name=value");
  expect_refusal("gemm m=0 n=1 k=1", "at least 1");
  expect_refusal("gemm m=1.5 n=1 k=1", "a whole number");
  expect_refusal("gemm m=1 n=1 k=1 dtype=i32", "use f32, f16, u8 or i8");
  expect_refusal("softmax input=4 axis=0 dtype=u8", "use f32 or f16");
  expect_refusal("gemm m=1 n=1 k=32769 dtype=u8", "past the limit of 32768");
  expect_refusal("gemm m=1 n=1 k=1 act=silu dtype=u8", "may only clamp");
  expect_refusal("gemm m=1 n=1 k=1 table=1", "table needs dtype=u8 or i8");
  expect_refusal("gemm m=1 n=1 k=1 slope=0.2", "needs act=leaky_relu");
  expect_refusal("gemm m=1 n=1 k=1 act=leaky_relu slope=nan", "takes a number");
  expect_refusal("gemm m=1 n=1 k=1 count=0", "count takes");
  expect_refusal("conv input=1,64,56,56 out=1 kernel=1", "write 'input=1x64x56x56'");
  expect_refusal("flatten input=(1, 64, 56, 56)", "write 'input=1x64x56x56'");
  expect_refusal("conv input=1x1x8x8 out=1 kernel=3,3", "write 'kernel=3x3'");
  expect_refusal("conv input=1x8x8 out=1 kernel=1", "must be NxCxHxW");
  expect_refusal("conv input=1x1x2x2 out=1 kernel=3", "more than the padded input's 2");
  expect_refusal("conv input=1x1x8x8 out=1 kernel=1 pad=-1", "at least 0");
  expect_refusal("conv input=1x4x8x8 out=6 kernel=1 groups=4", "groups 4 must divide");
  expect_refusal("deconv input=1x1x2x2 out=1 kernel=2 output_pad=1", "output_pad 1 must be less");
  expect_refusal("deconv input=1x1x2x2 out=1 kernel=1 pad=1", "leaving nothing");
  expect_refusal("reorg input=1x4x26x27 stride=2", "reorg: width 27 is not a multiple of stride 2");
  expect_refusal("reorg input=1x3x4x4 stride=2 mode=darknet", "multiple of 4");
  expect_refusal("concat input=1x1x4x4+1x1x3x4 axis=1 align=center", "odd");
  expect_refusal("concat input=2x3+3x3 axis=1", "on axis 0");
  expect_refusal("concat input=2x3 axis=2", "outside -2 to 1");
  expect_refusal("permute input=2x3 order=0x0", "once");
  expect_refusal("pool input=1x1x1x1 kernel=2 dilation=2 pad=1", "steps over the input's height");
  expect_refusal("reduce input=2x3 axes=1x-1", "axis 1 twice");
  expect_refusal("reduce input=2x3 axes=0x1 mode=argmax", "takes one axis");
  expect_refusal("layer_norm input=2x3x4 axes=0x2", "must be consecutive");
  expect_refusal("group_norm input=1x6x2x2 groups=4", "not a multiple of 4 groups");
  expect_refusal("slice input=2x3 start=0x1 output=2x3 step=-1", "from 0 to -1");
  expect_refusal("tile input=2x3 repeats=2", "each of the input's 2 axes");
  expect_refusal("pad input=2 before=1 after=1 value=256 dtype=u8", "that u8 holds");
  expect_refusal("gather input=2x2x2x2 indices=1x1x1x1 axis=0", "rank 7");
}

BOOST_AUTO_TEST_CASE(sizes_past_a_limit_are_refused_without_overflow) {
  expect_refusal("flatten input=1x1x1x1x1x1x1", "limit of 6");
  expect_refusal("flatten input=99999999999999999999999", "limit of 2147483647");
  expect_refusal("flatten input=2147483647x2147483647x2147483647", "limit of 2147483647 elements");
  expect_refusal("gemm m=65536 n=65536 k=1", "output 65536x65536");
  expect_refusal("conv input=1x1x1x1 out=1 kernel=2147483647 dilation=2147483647", "limit");
  expect_refusal("deconv input=1x1x40000x1 out=1 kernel=1 stride=2147483647", "limit");
  expect_refusal("depth_to_space input=1x1x1x1 block=2147483647", "not a multiple");
  std::string inputs = "1";
  std::string sizes = "1";
  for (int i = 0; i < 1024; ++i) inputs += "+1";
  for (int i = 2; i < 50; ++i) sizes += "," + std::to_string(i);
  expect_refusal("concat axis=0 input=" + inputs, "limit of 1024");
  expect_refusal("gemm m=" + sizes + " n=" + sizes + " k=" + sizes, "limit of 100000 problems");
}

BOOST_AUTO_TEST_CASE(every_half_survives_a_round_trip_and_ties_go_to_even) {
  int changed = 0;
  for (int bits = 0; bits < 65536; ++bits) {
    const float value = from_half(bits);
    changed += !std::isnan(value) && to_half(value) != bits ? 1 : 0;
  }
  BOOST_TEST(changed == 0);
  BOOST_TEST(from_half(0x3c00) == 1.0F);
  BOOST_TEST(from_half(to_half(2049)) == 2048.0F);
  BOOST_TEST(from_half(to_half(2051)) == 2052.0F);
  BOOST_TEST(std::isinf(from_half(to_half(65520))));
}

BOOST_AUTO_TEST_SUITE_END()
