#include "kernels/graph/passes.hpp"

#include <algorithm>

#include "kernels/tests/expect.hpp"
#include "kernels/tests/graph/builder.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

struct Passes : GraphBuilder {
  Shaped x = input({1, 4, 6, 6});

  Shaped conv(const Shaped& from) { return step("conv {} out=4 kernel=1", {from}); }
  Shaped mean(const Shaped& from) { return step("reduce {} axes=3 mode=mean", {from}); }
  Shaped with(const std::string& expression, const Shaped& from, float value) {
    return pointwise(expression, {from, scalar(value)});
  }

  Graph expect_optimised(const std::vector<Shaped>& outputs, const std::string& steps) {
    const Graph graph = finish(outputs);
    Graph optimised = optimise(graph);
    BOOST_TEST(steps_text(optimised) == steps);
    check_same_outputs(graph, optimised);
    return optimised;
  }

  void expect_laid_out(const Shaped& output, const std::string& steps) {
    const Graph graph = finish({output});
    const Graph laid_out = lay_out(optimise(graph));
    BOOST_TEST(steps_text(laid_out) == steps);
    check_same_outputs(graph, laid_out);
  }
};

const std::string kConv = "conv input=1x4x6x6 out=4 kernel=1";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(passes, Passes)

BOOST_AUTO_TEST_CASE(a_conv_takes_in_its_pad_its_batch_norm_and_its_activation) {
  const Shaped padded = step("pad {} before=0x0x0x1 after=0x0x1x1", {x});
  const Shaped sums = step("conv {} out=3 kernel=3 pad=1x0", {padded});
  const Shaped normal = pointwise("x*y+z", {sums, constant({1, 3, 1, 1}), constant({3, 1, 1})});
  const Graph graph = expect_optimised({pointwise("relu(x)", {normal})},
                                       "conv input=1x4x6x6 out=3 kernel=3 pad=1x1x2x1 act=relu");
  BOOST_TEST(graph.steps[0].nodes.size() == 4);
}

BOOST_AUTO_TEST_CASE(an_output_is_converted_before_the_resize_that_enlarges_it) {
  expect_laid_out(step("resize {} output=12", {conv(x)}),
                  "permute input=4x36 order=1x0\n" + kConv +
                      " layout=nhwc\npermute input=36x4 order=1x0\nresize input=1x4x6x6 output=12");
}

BOOST_AUTO_TEST_CASE(scales_fold_into_a_grouped_deconv_and_a_gemm) {
  const Shaped wide = step("deconv {} out=6 groups=2 kernel=2", {x});
  const Shaped scaled = pointwise("y-x/y", {wide, constant({1, 6, 1, 1})});
  const Shaped rows = step("gemm m=42 n=5 k=7", {scaled}).as({6, 7, 5});
  expect_optimised({pointwise("y*x", {rows, constant({5})})},
                   "deconv input=1x4x6x6 out=6 kernel=2 groups=2\ngemm m=42 n=5 k=7");
}

BOOST_AUTO_TEST_CASE(a_scale_folds_through_a_permute_if_it_follows_the_channels) {
  const auto scaled = [&](const Shape& shape) {
    const Shaped rows = step("gemm m=24 n=6 k=6", {x}).as(x.shape);
    return pointwise("x*y", {step("permute {} order=0x3x1x2", {rows}), constant(shape)});
  };
  const std::string steps = "gemm m=24 n=6 k=6\npermute input=1x4x6x6 order=0x3x1x2\n";
  expect_optimised({scaled({6, 1, 1}), scaled({6})},
                   steps + steps + "pointwise input=1x6x4x6+6 expr=x*y");
}

BOOST_AUTO_TEST_CASE(nothing_folds_into_a_tensor_that_another_reads) {
  const Shaped sums = conv(x);
  expect_optimised({pointwise("relu(x)", {sums}), sums},
                   kConv + "\npointwise input=1x4x6x6 expr=relu(x)");
}

BOOST_AUTO_TEST_CASE(a_scale_along_another_axis_and_a_pad_before_a_max_stay) {
  const Shaped scaled = pointwise("x*y", {conv(x), constant({1, 1, 6, 1})});
  const Shaped padded = step("pad {} before=0x0x1x1 after=0x0x1x1", {scaled});
  const Graph graph = finish({step("pool {} kernel=3", {padded})});
  BOOST_TEST(steps_text(optimise(graph)) == steps_text(graph));
}

BOOST_AUTO_TEST_CASE(spelled_out_activations_get_their_names) {
  Shaped y = conv(x);
  y = with("x/y", pointwise("x*y", {y, pointwise("clip(x,0,6)", {with("x+y", y, 3)})}), 6);
  y = conv(y);
  y = pointwise("x*y", {pointwise("sigmoid(x)", {y}), y});
  y = conv(y);
  const Shaped gate = with("x+y", pointwise("erf(x)", {with("x/y", y, 1.4142135F)}), 1);
  y = conv(pointwise("x*y", {with("x*y", y, 0.5), gate}));
  const Shaped cubic = pointwise("x+y", {y, with("x*y", with("pow(x,y)", y, 3), 0.044715F)});
  const Shaped bend = with("x+y", pointwise("tanh(x)", {with("x*y", cubic, 0.7978846F)}), 1);
  y = with("x*y", pointwise("x*y", {y, bend}), 0.5);
  expect_optimised(
      {y}, fmt::format("{0} act=hardswish\n{0} act=silu\n{0} act=gelu\n{0} act=gelu_tanh", kConv));
}

BOOST_AUTO_TEST_CASE(a_function_that_is_nearly_an_activation_keeps_its_own_form) {
  expect_optimised({pointwise("clip(x,0,1000000)", {x}), pointwise("x*sigmoid(x*1.001)", {x})},
                   "pointwise input=1x4x6x6 expr=clip(x,0,1000000)\n"
                   "pointwise input=1x4x6x6 expr=x*sigmoid(x*1.001)");
}

BOOST_AUTO_TEST_CASE(a_layer_norm_is_recognised_as_pytorch_spells_it) {
  const Shaped centred = pointwise("x-y", {x, mean(x)});
  const Shaped root = pointwise("sqrt(x)", {with("x+y", mean(with("pow(x,y)", centred, 2)), 0.25)});
  const Shaped scaled = pointwise("x*y", {pointwise("x/y", {centred, root}), constant({6})});
  expect_optimised({pointwise("x+y", {scaled, constant({6})})},
                   "layer_norm input=1x4x6x6 axes=3 epsilon=0.25");
}

BOOST_AUTO_TEST_CASE(a_layer_norm_is_recognised_as_tensorflow_spells_it) {
  const Shaped centre = mean(x);
  const Shaped centred = pointwise("x-y", {x, centre});
  const Shaped root =
      pointwise("sqrt(x)", {with("x+y", mean(pointwise("x*y", {centred, centred})), 0.25)});
  const Shaped factor = pointwise("x*y", {pointwise("1/x", {root}), constant({6})});
  const Shaped shift = pointwise("x-y", {constant({6}), pointwise("x*y", {centre, factor})});
  expect_optimised({step("add {}", {pointwise("x*y", {x, factor}), shift})},
                   "layer_norm input=1x4x6x6 axes=3 epsilon=0.25");
}

BOOST_AUTO_TEST_CASE(an_rms_norm_is_recognised) {
  const Shaped root = pointwise("sqrt(x)", {with("x+y", mean(with("pow(x,y)", x, 2)), 0.25)});
  expect_optimised({pointwise("x*y", {x, with("y/x", root, 1)})},
                   "layer_norm input=1x4x6x6 axes=3 epsilon=0.25 rms=1");
}

BOOST_AUTO_TEST_CASE(an_instance_norm_between_reshapes_is_a_group_norm) {
  const Shaped normal = step("group_norm {} groups=2", {x.as({1, 2, 1, 72})}).as(x.shape);
  const Shaped y = pointwise("x*y+z", {normal, constant({4, 1, 1}), constant({4, 1, 1})});
  expect_optimised({pointwise("silu(x)", {y})}, "group_norm input=1x4x6x6 groups=2 act=silu");
}

BOOST_AUTO_TEST_CASE(constants_fold_and_a_pointwise_chain_is_one_step) {
  const Shaped table =
      step("permute {} order=0x2x1x3", {pointwise("exp(x)", {constant({1, 6, 4, 1})})});
  expect_optimised({step("add {}", {pointwise("x*y", {x, table}), input(x.shape)})},
                   "pointwise input=1x4x6x6+1x4x6x1+1x4x6x6 expr=x*y+z");
}

BOOST_AUTO_TEST_CASE(permutes_to_and_from_channels_last_move_nothing) {
  const Shaped inside = conv(step("permute {} order=0x3x1x2", {x.as({1, 6, 6, 4})}));
  const Shaped rows = step("permute {} order=0x2x3x1", {step("pool {} kernel=2", {inside})});
  expect_laid_out(
      step("gemm m=25 n=2 k=4", {rows}),
      kConv + " layout=nhwc\npool input=1x4x6x6 kernel=2 layout=nhwc\ngemm m=25 n=2 k=4");
}

BOOST_AUTO_TEST_CASE(a_channel_shuffle_stays_channels_last) {
  const Shaped groups = conv(x).as({1, 2, 2, 6, 6});
  expect_laid_out(
      conv(step("permute {} order=0x2x1x3x4", {groups}).as(x.shape)),
      fmt::format("permute input=4x36 order=1x0\n{0}\npermute input=36x2x2 order=0x2x1\n{0}\n"
                  "permute input=36x4 order=1x0",
                  kConv + " layout=nhwc"));
}

BOOST_AUTO_TEST_CASE(a_matmul_reads_a_transposed_input_in_place) {
  const Shaped keys = step("permute {} order=0x2x1", {x.as({2, 8, 9})});
  expect_laid_out(step("matmul batch=2 m=8 n=8 k=9", {x, keys}),
                  "matmul batch=2 m=8 n=8 k=9 transposed=1");
}

BOOST_AUTO_TEST_CASE(each_pass_keeps_the_outputs_of_random_graphs) {
  Index removed = 0;
  for (int seed = 0; seed < 300; ++seed) {
    const Graph graph = remove_unused(random_graph(seed, 12));
    BOOST_TEST_CONTEXT("seed " << seed << "\n" << steps_text(graph)) {
      for (const auto pass :
           {fold_constants, inline_scalars, fold_pads, recognise_norms, fold_scales,
            recognise_activations, fuse_activations, fuse_pointwise}) {
        if (const Graph changed = pass(graph); steps_text(changed) != steps_text(graph)) {
          check_same_outputs(graph, changed);
        }
      }
      const Graph optimised = optimise(graph);
      removed += std::ssize(graph.steps) - std::ssize(optimised.steps);
      check_same_outputs(graph, lay_out(optimised));
      check_same_outputs(graph, lay_out(lay_out(optimised), Layout::nchw));
    }
  }
  BOOST_TEST(removed > 100);
}

BOOST_AUTO_TEST_SUITE_END()
