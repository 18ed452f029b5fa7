// Sizes just below, at and above the edges of tiles that random problems seldom reach.
#include "kernels/backends/cpu/topology.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/checks.hpp"
#include "kernels/tests/expect.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

// `config` may be partial. A line with no layout is in NCHW.
void check_sweep(const std::string& line, std::string_view config) {
  static const std::vector<cpu::Isa> isas = must(cpu::Topology::detect()).isas;
  const Catalog catalog = builtin_variants();
  std::uint64_t seed = 0;
  for (const cpu::Isa isa : isas) {
    const auto device =
        must(open_device(Backend::cpu, {.threads = 1, .isa = std::string(to_string(isa))}));
    for (const Layer& layer : must(parse_sweep(line, {.layouts = {Layout::nchw}}))) {
      const Candidates candidates = must(Candidates::of(catalog, layer.problem, *device));
      check_config(*device, candidates, candidates.closest(must(Config::parse(config))).value(),
                   ++seed);
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(on_cpu)

BOOST_AUTO_TEST_CASE(strips_are_right_at_each_width_alone_and_in_pairs) {
  for (const char* config :
       {"strips tile_planes=1 block_rows=8", "strips tile_planes=2 block_rows=16"}) {
    check_sweep(
        "conv input=1x2x9x7,1x2x9x16,1x2x9x17,1x2x9x32,1x2x9x33 out=2 groups=2 kernel=3,5,7 "
        "stride=1,2 pad=0,3",
        config);
  }
  // Planes that are neither the first nor the last are read in place.
  check_sweep("conv input=1x12x19x19 out=12 groups=12 kernel=3,5 stride=1,2 pad=1", "strips");
}

BOOST_AUTO_TEST_CASE(vectors_may_span_groups_of_any_width) {
  for (const int width : {2, 3, 4, 6, 8, 12, 15, 17, 24}) {
    check_sweep(
        fmt::format("conv input=1x{0}x2x15 out={0} groups=7 kernel=3 stride=1,2 pad=1 layout=nhwc",
                    7 * width),
        "groups");
  }
}

BOOST_AUTO_TEST_CASE(a_deconv_that_keeps_only_padding_gives_exact_zeros) {
  const Catalog catalog = builtin_variants();
  const auto device = must(open_device(Backend::cpu, {.threads = 1}));
  for (const Layer& layer : must(parse_sweep("deconv input=1x6x1x1 out=8 kernel=3 "
                                             "pad=-2x0x3x0,3x0x-2x0,0x-2x0x3,0x3x0x-2,-2x0x2x0"))) {
    const Candidates candidates = must(Candidates::of(catalog, layer.problem, *device));
    for (const auto& [variant, space] : candidates.entries()) {
      const std::optional<Config> config = space.closest({variant->name, {{"outputs", 6}}});
      if (config) check_config(*device, candidates, *config, 5);  // Which has no bias.
    }
  }
}

BOOST_AUTO_TEST_CASE(dots_are_right_for_each_number_of_vectors_and_each_rest_of_the_depth) {
  check_sweep("gemm m=2,11 n=1,4,5,8,9,12,13,16,17 k=4,5,6,7", "dots");
  check_sweep("gemm m=2,11 n=1 k=8,15,16,17,47", "dots");
}

BOOST_AUTO_TEST_CASE(shuffles_are_right_around_whole_cache_lines) {
  for (const int ways : {2, 3, 4, 9, 16, 17, 18}) {
    for (const int length : {5, 15, 16, 17, 48, 58}) {
      for (const char* config : {"copy stream=0", "copy stream=1"}) {
        check_sweep(fmt::format("permute input=2x{0}x{1},2x{1}x{0} order=0x2x1", ways, length),
                    config);
      }
    }
  }
  check_sweep("slice input=3x67 start=0x0 output=3x3,3x8,3x9,3x16,3x17,3x34 step=1x2", "copy");
  check_sweep("depth_to_space input=1x36x2x17 block=2,3 mode=crd,dcr layout=nhwc", "copy");
  check_sweep("space_to_depth input=1x1x2x34,1x3x2x34,1x4x2x34 block=2 mode=crd,dcr layout=nhwc",
              "copy");
  check_sweep("concat input=37x1+37x1,5x16+5x80,5x3+5x58 axis=1 dtype=f32,u8", "rows stream=1");
}

BOOST_AUTO_TEST_SUITE_END()
