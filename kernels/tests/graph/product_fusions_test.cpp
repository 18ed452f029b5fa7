// The fusions around products, by the steps that they leave and by the outputs before and after.
#include "kernels/backends/devices.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/graph/placement.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/tests/graph/builder.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

struct ProductFusions : GraphBuilder {
  // The steps that run, less the permutes of the input and the output.
  std::string fused(const std::vector<Shaped>& outputs, std::string_view refused = "nothing") {
    const Graph graph = finish(outputs);
    const Graph joined = fuse(lay_out(optimise(graph)), [&](const Problem& problem, auto) {
      return problem.key().find(refused) == std::string::npos;
    });
    check_same_outputs(graph, joined);
    check_network(graph, *must(open_device(Backend::cpu, {.threads = 3})), Layout::nhwc);
    Graph running;
    for (const Step* each : steps_that_run(joined, {})) {
      if (!each->nodes.empty()) running.steps.push_back(*each);
    }
    return steps_text(running);
  }

  Shaped inverted_residual() {
    const Shaped x = step("conv {} out=8 kernel=3", {input({1, 2, 8, 8})});
    const Shaped wide = step("conv {} out=24 kernel=1 act=relu6", {x});
    const Shaped filtered = step("conv {} out=24 groups=24 kernel=3 pad=1 act=silu", {wide});
    return pointwise("x+y", {x, step("conv {} out=8 kernel=1", {filtered})});
  }

  // Of two images, with 5 tokens and 3 heads of 4.
  Shaped heads_of(const Shaped& rows, const char* order = "0x2x1x3") {
    return step(fmt::format("permute {{}} order={}", order), {rows.as({2, 5, 3, 4})});
  }
  Shaped weighed(const Shaped& scores, const Shaped& values) {
    const Shaped weights = step("softmax {} axis=3", {scores});
    return step("matmul batch=6 m=5 n=4 k=5", {weights, values}).as({2, 3, 5, 4});
  }
};

const std::string kStem = "conv input=1x2x8x8 out=8 kernel=3 layout=nhwc\n";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(product_fusions, ProductFusions)

BOOST_AUTO_TEST_CASE(a_gemm_takes_a_residual_from_either_side_and_any_function_of_both) {
  const Shaped x = input({5, 7});
  const auto gemm = [&](const Shaped& from) { return step("gemm m=5 n=7 k=7", {from}); };
  const Shaped first = pointwise("relu(x+y)", {x, gemm(x)});
  const Shaped second = pointwise("x-y", {first, pointwise("silu(x)", {gemm(first)})});
  BOOST_TEST(fused({second}) == "gemm m=5 n=7 k=7 act=relu(x+y)\ngemm m=5 n=7 k=7 act=y-silu(x)");
}

BOOST_AUTO_TEST_CASE(a_product_that_another_step_reads_keeps_its_own_output) {
  const Shaped x = input({5, 7});
  const Shaped product = step("gemm m=5 n=7 k=7", {x});
  BOOST_TEST(fused({product, pointwise("x+y", {x, product})}) ==
             "gemm m=5 n=7 k=7\npointwise input=5x7+5x7 expr=x+y");
}

BOOST_AUTO_TEST_CASE(an_inverted_residual_is_one_step) {
  BOOST_TEST(fused({inverted_residual()}) ==
             kStem +
                 "bottleneck input=1x8x6x6 expand=24 expand_act=relu6 kernel=3 pad=1 "
                 "depthwise_act=silu out=8 act=x+y layout=nhwc");
}

BOOST_AUTO_TEST_CASE(two_of_its_layers_join_where_three_would_not_pay) {
  BOOST_TEST(fused({inverted_residual()}, "depthwise_act") ==
             kStem +
                 "bottleneck input=1x8x6x6 expand=24 expand_act=relu6 kernel=3 pad=1 act=silu "
                 "layout=nhwc\nconv input=1x24x6x6 out=8 kernel=1 act=x+y layout=nhwc");
}

BOOST_AUTO_TEST_CASE(convs_write_into_a_concat_and_read_its_slices_in_place) {
  const Shaped both = step("conv {} out=8 kernel=3", {input({2, 2, 8, 8})});
  const Shaped first = step("slice {} start=0x0x0x0 output=2x4x6x6", {both});
  const Shaped second = step("slice {} start=0x4x0x0 output=2x4x6x6", {both});
  const Shaped sum = pointwise("x+y", {second, step("conv {} out=4 kernel=3 pad=1", {second})});
  const Shaped all = step("concat {} axis=1", {first, second, sum});
  BOOST_TEST(fused({step("conv {} out=3 kernel=1", {all})}) ==
             "conv input=2x2x8x8 out=8 kernel=3 within=0x12 layout=nhwc\n"
             "conv input=2x4x6x6 out=4 kernel=3 pad=1 act=x+y within=12x12x12 layout=nhwc\n"
             "conv input=2x12x6x6 out=3 kernel=1 layout=nhwc");
}

BOOST_AUTO_TEST_CASE(a_piece_that_cannot_be_written_in_place_is_copied_there) {
  const Shaped skip = step("conv {} out=8 kernel=3", {input({1, 2, 8, 8})});
  const Shaped small = step("pool {} kernel=2 stride=2", {skip});
  const Shaped all = step("concat {} axis=1", {step("resize {} output=6", {small}), skip});
  BOOST_TEST(fused({step("conv {} out=3 kernel=1", {all})}) ==
             "conv input=1x2x8x8 out=8 kernel=3 within=0x16 layout=nhwc\n"
             "pool input=1x8x6x6 kernel=2 stride=2 within=16x0 layout=nhwc\n"
             "resize input=1x8x3x3 output=6 layout=nhwc\n"
             "concat input=1x8x6x6 axis=1 within=0x16 layout=nhwc\n"
             "conv input=1x16x6x6 out=3 kernel=1 layout=nhwc");
}

BOOST_AUTO_TEST_CASE(a_tensor_that_a_concat_takes_twice_stays_dense) {
  const Shaped x = step("conv {} out=8 kernel=3", {input({1, 2, 8, 8})});
  BOOST_TEST(fused({step("concat {} axis=1", {x, x})}, "splice") ==
             kStem + "concat input=1x8x6x6+1x8x6x6 axis=1 layout=nhwc");
}

BOOST_AUTO_TEST_CASE(random_branches_and_joins_keep_their_outputs) {
  const auto device = must(open_device(Backend::cpu, {.threads = 2}));
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    std::mt19937_64 random(seed);
    GraphBuilder b(seed);
    std::vector<Shaped> all{b.step("conv {} out=4 kernel=1", {b.input({2, 2, 3, 3})})};
    const auto any = [&] {
      return all[all.size() - 1 - random() % std::min<std::size_t>(all.size(), 4)];
    };
    for (int i = 0; i < 10; ++i) {
      const Shaped x = any();
      const Index half = std::max<Index>(x.shape[1] / 2, 1);
      const auto part = [&](Index first, Index count) {
        all.push_back(
            b.step(fmt::format("slice {{}} start=0x{}x0x0 output=2x{}x3x3", first, count), {x}));
      };
      const auto kind = random() % 6;
      if (kind == 0 && x.shape[1] > 1) {
        part(0, half);
        part(half, x.shape[1] - half);
      } else if (kind <= 2 && x.shape[1] < 32) {
        all.push_back(
            b.step("concat {} axis=1",
                   {all[all.size() - std::min<std::size_t>(all.size(), 2)], all.back(), x}));
      } else if (kind == 3) {
        all.push_back(b.step("pool {} kernel=3 pad=1", {x}));
      } else {
        const Shaped y = b.step(
            fmt::format("conv {{}} out={} kernel=3 pad=1", std::min<Index>(x.shape[1], 8)), {x});
        all.push_back(kind == 4 && y.shape == x.shape ? b.pointwise("x+y", {x, y}) : y);
      }
    }
    BOOST_TEST_CONTEXT("seed " << seed) {
      check_network(b.finish({all.back(), any()}), *device, Layout::nhwc);
    }
  }
}

BOOST_AUTO_TEST_CASE(attention_reads_its_heads_where_one_product_left_them) {
  const Shaped all = step("permute {} order=2x0x3x1x4", {input({2, 5, 3, 3, 4})});
  const auto part = [&](int i) {
    return step(fmt::format("slice {{}} start={}x0 output=1x120", i), {all.as({3, 120})});
  };
  const Shaped keys = step("permute {} order=0x2x1", {part(1).as({6, 5, 4})});
  const Shaped scores =
      step("matmul batch=6 m=5 n=5 k=4", {pointwise("x*0.5", {part(0)}), pointwise("x/4", {keys})});
  const Shaped heads = weighed(scores.as({2, 3, 5, 5}), part(2));
  BOOST_TEST(fused({step("permute {} order=0x2x1x3", {heads})}) ==
             "attention batch=2 heads=3 m=5 n=5 k=4 scale=0.125 pitch=36x36x36 first=0x12x24");
}

BOOST_AUTO_TEST_CASE(attention_takes_in_a_mask) {
  const Shaped queries = heads_of(input({2, 5, 12}));
  const Shaped keys = heads_of(input({2, 5, 12}), "0x2x3x1");
  const Shaped scores = step("matmul batch=6 m=5 n=5 k=4", {queries, keys}).as({2, 3, 5, 5});
  const Shaped masked = pointwise("x/2+y", {scores, input({2, 1, 1, 5})});
  const Shaped heads = weighed(masked, heads_of(input({2, 5, 12})));
  BOOST_TEST(fused({step("permute {} order=0x2x1x3", {heads})}) ==
             "attention batch=2 heads=3 m=5 n=5 k=4 scale=0.5 mask=2x1x1x5");
}

BOOST_AUTO_TEST_CASE(attention_whose_heads_stay_apart_is_a_batch_of_single_heads) {
  const Shaped x = input({6, 5, 4});
  const Shaped scores = step("matmul batch=6 m=5 n=5 k=4 transposed=1", {x, x});
  BOOST_TEST(fused({weighed(scores.as({2, 3, 5, 5}), x)}) == "attention batch=6 m=5 n=5 k=4");
}

BOOST_AUTO_TEST_SUITE_END()
