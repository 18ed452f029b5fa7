#include "kernels/graph/executor.hpp"

#include <algorithm>
#include <array>

#include "kernels/backends/devices.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/graph/arena.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/tests/graph/builder.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

void check_random_networks(Backend backend, int count) {
  const auto device = must(open_device(backend));
  for (int seed = 1000; seed < 1000 + count; ++seed) {
    const Graph graph = random_graph(seed, 10);
    BOOST_TEST_CONTEXT("seed " << seed << "\n" << steps_text(graph)) {
      check_network(graph, *device, seed % 4 == 3 ? Layout::nchw : Layout::nhwc);
    }
  }
}

struct Executing : GraphBuilder {
  Catalog catalog = builtin_variants();
  std::unique_ptr<Device> device = must(open_device(Backend::cpu));
  Shaped x = input({4, 64});
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(executor, Executing)

BOOST_AUTO_TEST_CASE(blocks_that_live_at_once_never_overlap_and_the_arena_is_tight) {
  std::mt19937_64 random(1);
  double excess = 0;
  constexpr int kRounds = 50;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Lifetime> blocks;
    for (Index step = 0; step < 100; ++step) {
      const Index bytes = 64 * (random() % 100);
      blocks.push_back(
          {bytes, step, step + 1 + static_cast<Index>(random() % 4 == 0 ? random() % 12 : 0)});
    }
    const Arena arena = Arena::of(blocks);
    for (std::size_t a = 0; a < blocks.size(); ++a) {
      BOOST_REQUIRE(arena.offsets[a] + blocks[a].bytes <= arena.bytes);
      for (std::size_t b = a + 1; b < blocks.size() && blocks[b].first <= blocks[a].last; ++b) {
        BOOST_REQUIRE(
            std::max(arena.offsets[a], arena.offsets[b]) >=
            std::min(arena.offsets[a] + blocks[a].bytes, arena.offsets[b] + blocks[b].bytes));
      }
    }
    BOOST_TEST(arena.bytes <= 1.15 * arena.most_live);
    excess += 1.0 * arena.bytes / arena.most_live - 1;
  }
  BOOST_TEST(excess / kRounds < 0.03);
}

BOOST_AUTO_TEST_CASE(a_chain_takes_two_tensors_and_a_slice_of_whole_rows_takes_none) {
  Shaped y = x;
  for (int i = 0; i < 6; ++i) y = step("permute {} order=1x0", {pointwise("tanh(x)", {y})});
  const Graph graph = finish({pointwise("-x", {step("slice {} start=1x0 output=2x64", {y})})});
  BOOST_TEST(steps_that_run(graph, device->info()).size() == graph.steps.size() - 1);
  BOOST_TEST(must(PreparedNetwork::make(graph, catalog, *device))->arena_bytes() == 2 * 1024);
  check_network(graph, *device, Layout::nhwc);
}

BOOST_AUTO_TEST_CASE(an_output_may_be_an_input_a_constant_or_another_output) {
  const Shaped y = pointwise("x*x", {x});
  check_network(finish({x, constant({3}), y, y.as({256})}), *device, Layout::nhwc);
}

BOOST_AUTO_TEST_CASE(a_run_refuses_ports_that_are_missing_short_or_overlapping) {
  const Graph graph = lay_out(finish({pointwise("-x", {x})}));
  Session session = must(Session::make(must(PreparedNetwork::make(graph, catalog, *device))));
  const auto buffer = must(device->allocate(2048));
  const auto run = [&](Index offset) {
    return session.run(std::array{BufferView{buffer.get()}},
                       std::array{BufferView{buffer.get(), offset}});
  };
  expect_error(session.run({}, {}), Code::bad_input, "1 inputs and 1 outputs");
  expect_error(run(1028), Code::bad_input, "output 'output 0' needs 1024 bytes");
  expect_error(run(1020), Code::bad_input, "overlaps input");
}

BOOST_AUTO_TEST_CASE(a_network_past_the_memory_is_refused_before_any_weight_is_read) {
  Graph graph = finish({x});
  TensorId large = x.tensor;
  const auto add = [&](const char* line, std::vector<TensorId> read) {
    return graph.add(must(parse_problem(line)), std::move(read));
  };
  large = add("tile input=4x64 repeats=1024x1024", {large});
  for (int i = 0; i < 4000; ++i) {
    const TensorId unread = graph.add(
        Tensor::constant(DataType::f32, Index{1} << 28, [] { return failure("was read"); }));
    large = add("add input=268435456", {large, unread});
  }
  graph.outputs = {{"large", {Index{1} << 28}, large}};
  expect_error(PreparedNetwork::make(graph, catalog, *device).status(), Code::bad_input,
               "past the limit of");
}

BOOST_AUTO_TEST_CASE(a_graph_with_a_wrong_edge_is_refused_with_the_cause) {
  const Graph sound = finish({step("gemm m=4 n=64 k=64", {pointwise("-x", {x})})});
  const auto expect = [&](const char* words, auto damage) {
    Graph graph = sound;
    damage(graph);
    expect_error(graph.check(), Code::bad_input, words);
  };
  expect("no tensor 99", [](Graph& g) { g.steps[0].inputs[0] = 99; });
  expect("before it is written", [](Graph& g) { std::swap(g.steps[0], g.steps[1]); });
  expect("written twice", [](Graph& g) { g.steps[1].outputs = g.steps[0].outputs; });
  expect("in number", [](Graph& g) { g.steps[1].constants.pop_back(); });
  expect("256 of f32 are needed",
         [](Graph& g) { g.tensors[g.steps[0].outputs[0]].elements = 255; });
  expect("must be constant", [](Graph& g) { g.tensors[g.steps[1].constants[0]].loader = nullptr; });
  expect("empty shape", [](Graph& g) { g.inputs[0].shape = {-4, -64}; });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(networks_on_cpu)
BOOST_AUTO_TEST_CASE(random_graphs_match_the_reference) {
  check_random_networks(Backend::cpu, 150);
}
BOOST_AUTO_TEST_SUITE_END()

// Each step compiles a program, which is slow in software.
BOOST_AUTO_TEST_SUITE(networks_on_opencl)
BOOST_AUTO_TEST_CASE(random_graphs_match_the_reference) {
  check_random_networks(Backend::opencl, 4);
}
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(networks_on_gles)
BOOST_AUTO_TEST_CASE(random_graphs_match_the_reference) {
  check_random_networks(Backend::gles, 20);
}
BOOST_AUTO_TEST_SUITE_END()
