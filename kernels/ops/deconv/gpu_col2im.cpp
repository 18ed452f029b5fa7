// A plain matrix product of every input pixel with every tap, and then a pass that adds up what
// lands on each output. The product is wide however few the output channels are.
#include "kernels/engines/product/gpu/tiling.hpp"

namespace hone::internal::deconv {
namespace {

using namespace gpu;

constexpr Index kMostTaps = 256;
constexpr Index kGatherGroup = 128;

Product product_of(const Convolution& c, const Limits& limits) {
  const Index columns = c.kernel.area() * c.group_outputs();
  const Strides target = Strides::dense(c.layout, c.groups, columns, c.input.area());
  return {.images = images_per_dispatch(c, limits, 4 * target.image),
          .groups = c.groups,
          .channels = c.group_channels(),
          .columns = columns,
          .input = c.input,
          .grid = c.input,
          .source = Strides::input(c),
          .target = target,
          .weight_type = c.dtype};
}

Space space(const Problem& problem, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  if (c.kernel.area() > kMostTaps)
    return Space::none(fmt::format("needs at most {} taps", kMostTaps));
  if (element_count({c.kernel.area(), c.out_channels, c.input.area()}) > kMaxElements) {
    return Space::none(kImageTooLarge);
  }
  const Product p = product_of(c, limits);
  const double bytes = 4.0 * p.images * (2 * p.target.image + Strides::output(c).image);
  return tiling_space(p, Style::compact, limits, Passes::of(p, c, pass_cycles(bytes, limits)));
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  Product p = product_of(c, limits);
  const Factors factors{
      c, [c, plain = Factors::of(c).weights](WeightRows& given, Index group, Index channel,
                                             Index /*tap*/, std::span<float> row) {
        for (Index tap = 0; tap < c.kernel.area(); ++tap) {
          plain(given, group, channel, tap,
                row.subspan(tap * c.group_outputs(), c.group_outputs()));
        }
      }};
  Plan launches;
  const Region products = launches.add_workspace(p.images * p.target.image);
  const Region bias = launches.add_constant(problem, kBias, DataType::f32);
  ProductPlanner planner(launches, p, tiling_of(config, Style::compact), factors);
  for (const ImageRun& run : image_runs(problem, c, p.images)) {
    p.images = run.images;
    planner.add(p, run.input, products);
    Launch& launch = launches.add(Launch::over(
        "kernels/ops/deconv/col2im.cl", run.images * Strides::output(c).image, kGatherGroup));
    define_geometry(launch, c);
    launch.stores_in_order()
        .define("IMAGES", run.images)
        .define("OUTPUTS", c.out_channels)
        .define("GROUP_OUTPUTS", c.group_outputs())
        .define("SOURCE_IMAGE", p.target.image)
        .define("SOURCE_GROUP", p.target.group)
        .define("SOURCE_CHANNEL", p.target.channel)
        .define("SOURCE_PIXEL", p.target.pixel)
        .define(c.activation)
        .bind(Role::source, products)
        .bind(Role::constants, bias)
        .bind(Role::target, run.output);
  }
  return launches;
}

}  // namespace

Algorithm gpu_col2im() { return gpu::planned(space, plan); }

}  // namespace hone::internal::deconv
