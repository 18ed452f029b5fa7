// The fusions that save passes over memory and launches: data movement, squeeze-and-excite, and a
// normalisation.
#include <algorithm>
#include <numeric>

#include "kernels/backends/devices.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/graph/placement.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/tests/graph/builder.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

const Fuses kAlways = [](const Problem&, auto) { return true; };

struct LaunchFusions : GraphBuilder {
  Shaped x = input({2, 8, 4, 6});

  Shaped conv(const Shaped& from, Index out, const std::string& more = "") {
    return step(fmt::format("conv {{}} out={} kernel=1 {}", out, more), {from});
  }

  Shaped shuffle_unit(const Shaped& kept, const Shaped& changed) {
    const Shaped both = step("concat {} axis=1", {kept, conv(changed, 4)});
    return step("permute {} order=0x2x1x3x4", {both.as({2, 2, 4, 4, 6})}).as(x.shape);
  }
  Shaped half(const Shaped& from, Index first) {
    return step(fmt::format("slice {{}} start=0x{}x0x0 output=2x4x4x6", first), {from});
  }
  Shaped shuffled() {
    const Shaped first = shuffle_unit(conv(x, 4), x);
    return conv(shuffle_unit(half(first, 0), half(first, 4)), 3);
  }

  Shaped gates_of(const Shaped& image) {
    return conv(conv(step("pool {} mode=global", {image}), 3, "act=relu"), 8, "act=hardsigmoid");
  }
  Shaped excited() {
    const Shaped image = conv(x, 8);
    return pointwise("x*y", {gates_of(image), image});
  }

  Shaped normalised(const std::string& norm) {
    const Shaped filtered = step("conv {} out=8 groups=8 kernel=5 pad=2", {x});
    return step("layer_norm {} " + norm, {step("permute {} order=0x2x3x1", {filtered})});
  }

  // The steps that run once `fusion` has joined all it can, but for convs and changes of layout.
  std::string left_by(Graph (*fusion)(Graph, const Fuses&), const std::vector<Shaped>& outputs) {
    const Graph graph = finish(outputs);
    const Graph laid_out = lay_out(optimise(graph));
    BOOST_TEST(steps_text(fusion(laid_out, [](const Problem&, auto) { return false; })) ==
               steps_text(laid_out));
    const Graph joined = fusion(laid_out, kAlways);
    check_same_outputs(graph, joined);
    Graph shown;
    for (const Step* each : steps_that_run(joined, {})) {
      if (!each->nodes.empty() && each->problem.op().name != "conv") shown.steps.push_back(*each);
    }
    return steps_text(shown);
  }

  void check_all_on(Backend backend) {
    const Shaped residual = pointwise("relu(x+y)", {conv(x, 8), conv(x, 8, "act=relu")});
    check_network(finish({shuffled(), excited(), normalised("axes=3"), residual}),
                  *must(open_device(backend)), Layout::nhwc);
  }
};

// Concats, permutes, slices and tiles of each other, through reshapes.
Graph random_moves(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](Index end) { return static_cast<Index>(random() % end); };
  GraphBuilder build(seed);
  Shaped y = build.input({2, 4, 6});
  std::vector<Shaped> outputs;
  for (int i = 0; i < 5; ++i) {
    if (below(2) == 0) {
      const Index elements = element_count(y.shape);
      const Index outer = std::gcd(elements, 1 + below(6));
      const Index inner = std::gcd(elements / outer, 1 + below(12));
      y.shape = {outer, elements / outer / inner, inner};
    }
    const Index axis = below(3);
    const auto slice = [&](Index first, Index count, Index stride) {
      Shape start(3);
      Shape steps(3, 1);
      Shape part = y.shape;
      std::tie(start[axis], part[axis], steps[axis]) = std::tuple(first, count, stride);
      return build.step(fmt::format("slice {{}} start={} output={} step={}", to_string(start),
                                    to_string(part), to_string(steps)),
                        {y});
    };
    Shape other = y.shape;
    const Index extent = y.shape[axis];
    const Index kind = below(7);
    if (kind < 2) {
      if (kind == 0) other[axis] = 1 + below(4);
      y = build.step(fmt::format("concat {{}} axis={}", axis), {build.input(other), y});
    } else if (kind == 2 && extent > 1) {
      const Index stride = 1 + below(2);
      outputs.push_back(
          build.pointwise("-x", {slice(stride == 1 ? extent / 2 : 1, extent / 2, stride)}));
      y = slice(0, extent / 2, stride);
    } else if (kind == 3) {
      const Index first = below(extent);
      y = below(3) == 0 ? slice(first, first + 1, -1) : slice(first, extent - first, 1);
    } else if (kind == 4) {
      y = build.step("tile {} repeats=1x2x1", {y});
    } else {
      Shape order{0, 1, 2};
      std::swap(order[axis], order[(axis + 1) % 3]);
      y = build.step("permute {} order=" + to_string(order), {y});
    }
  }
  outputs.push_back(y);
  return build.finish(outputs);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(launch_fusions, LaunchFusions)

BOOST_AUTO_TEST_CASE(a_concat_a_channel_shuffle_and_a_split_are_one_step) {
  BOOST_TEST(
      left_by(fuse_movement, {shuffled()}) ==
      "splice input=192+192 start=0+0 sizes=2x48x2x1+2x48x2x1 strides=2x4x1x1+2x4x1x1 axis=3\n"
      "splice input=192+192 start=0+0 sizes=192x1+192x1 strides=1x1+1x1 axis=1");
}

BOOST_AUTO_TEST_CASE(random_chains_of_movement_keep_their_outputs) {
  Index removed = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    const Graph graph = random_moves(seed);
    BOOST_TEST_CONTEXT("seed " << seed << "\n" << steps_text(graph)) {
      const Graph joined = fuse_movement(graph, kAlways);
      check_same_outputs(graph, joined);
      removed += std::ssize(steps_that_run(graph, {})) - std::ssize(steps_that_run(joined, {}));
    }
  }
  BOOST_TEST(removed > 1000);
}

BOOST_AUTO_TEST_CASE(a_splice_that_leaves_its_input_or_has_unlike_views_is_refused) {
  const auto expect = [](const std::string& attributes, const char* words) {
    expect_error(parse_problem("splice " + attributes).status(), Code::bad_input, words);
  };
  expect("input=6 start=1 sizes=2x3 strides=3x1", "goes from 1 to 6");
  expect("input=6 start=1 sizes=3 strides=-1", "goes from -1 to 1");
  expect("input=6 start=0 sizes=2x3 strides=1", "differ in rank");
  expect("input=6+6 start=0 sizes=6+6 strides=1+1", "start needs one entry");
  expect("input=6+6 start=0+0 sizes=2x3+3x2 strides=3x1+2x1", "only on axis 0");
  expect("input=6+6 start=0+0 sizes=2x3+6 strides=3x1+1 axis=1", "only on axis 1");
  expect("input=2x3 start=0 sizes=6 strides=1", "one number");
  expect("input=1 start=0 sizes=65536x65536 strides=0x0", "past the limit");
}

BOOST_AUTO_TEST_CASE(squeeze_and_excite_is_one_step_from_convs_or_from_gemms) {
  const Shaped means = step("reduce {} axes=2x3 mode=mean", {x});
  const Shaped hidden = step("gemm m=2 n=5 k=8 act=leaky_relu", {means});
  const Shaped gates = step("gemm m=2 n=8 k=5 act=sigmoid", {hidden}).as({2, 8, 1, 1});
  BOOST_TEST(left_by(fuse_squeeze_excite, {pointwise("x*y", {x, gates}), excited()}) ==
             "squeeze_excite input=2x8x4x6 hidden=5 inner=leaky_relu(x,0.1) transposed=1\n"
             "squeeze_excite input=2x8x4x6 hidden=3 gate=hardsigmoid layout=nhwc");
}

BOOST_AUTO_TEST_CASE(gates_that_are_another_images_or_are_read_twice_stay_apart) {
  const Shaped gates = gates_of(x);
  const std::string steps =
      left_by(fuse_squeeze_excite, {pointwise("x*y", {x, gates}), gates,
                                    pointwise("x*y", {pointwise("tanh(x)", {x}), gates_of(x)}),
                                    pointwise("x*y", {input(x.shape), gates_of(x)})});
  BOOST_TEST(steps.find("squeeze_excite") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_depthwise_conv_takes_in_a_norm_of_its_channels_and_no_other) {
  BOOST_TEST(left_by(fuse_norms, {normalised("axes=3 epsilon=0.5 act=gelu"), normalised("axes=2x3"),
                                  normalised("axes=3 rms=1")}) ==
             "depthwise_norm input=2x8x4x6 kernel=5 pad=2 epsilon=0.5 act=gelu layout=nhwc\n"
             "layer_norm input=2x4x6x8 axes=2x3\nlayer_norm input=2x4x6x8 axes=3 rms=1");
}

BOOST_AUTO_TEST_CASE(a_network_of_them_is_right_on_the_cpu) { check_all_on(Backend::cpu); }
#if HONE_OPENCL
BOOST_AUTO_TEST_CASE(a_network_of_them_is_right_on_opencl) { check_all_on(Backend::opencl); }
#endif
#if HONE_GLES
BOOST_AUTO_TEST_CASE(a_network_of_them_is_right_on_gles) { check_all_on(Backend::gles); }
#endif

BOOST_AUTO_TEST_SUITE_END()
