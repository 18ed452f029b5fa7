// The fusions around products, by the steps that they leave and by the outputs before and after.
#include "kernels/backends/devices.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/tests/graph/builder.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

struct ProductFusions : GraphBuilder {
  // The steps, less the permutes of the input and the output.
  std::string fused(const std::vector<Shaped>& outputs, std::string_view refused = "nothing") {
    const Graph graph = finish(outputs);
    Graph joined = fuse(lay_out(optimise(graph)), [&](const Problem& problem, auto) {
      return problem.key().find(refused) == std::string::npos;
    });
    BOOST_REQUIRE(joined.check().ok());
    check_same_outputs(graph, joined);
    check_network(graph, *must(open_device(Backend::cpu, {.threads = 3})), Layout::nhwc);
    std::erase_if(joined.steps, [](const Step& each) { return each.nodes.empty(); });
    return steps_text(joined);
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
