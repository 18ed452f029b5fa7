// Each invocation gathers one vector of columns for a few rows.
#include "kernels/engines/copy/gpu/patches.hpp"

namespace hone::internal::im2col {
namespace {

using namespace gpu;

Patches patches_of(const Problem& problem) {
  const Convolution c = Convolution::of(problem);
  return {c, problem.attributes().integer("ones") == 1, 0, c.batch * c.output.area()};
}

Space space(const Problem& problem, const Limits& limits) {
  const Patches patches = patches_of(problem);
  const PatchTiling usual = PatchTiling::usual(patches, limits);
  const Index most = std::min<Index>(limits.group_size, 512);
  return Space{}
      .launch_axis("group_x", up_to(patches.columns(), {1, 2, 4, 8, 16, 32, 64}), usual.group_x)
      .launch_axis("group_y", {1, 2, 4, 8, 16, 32, 64, 128}, usual.group_y)
      .axis("tile", up_to(divide_up(patches.rows, 8), {1, 2, 4, 8}), usual.tile)
      .axis("vector", up_to(patches.widest_vector(), {1, 2, 4, 8, 16}), usual.vector)
      .require(fmt::format("a work group has from 32 to {} invocations", most),
               [most](const Config& config) {
                 const Index size = config.number("group_x") * config.number("group_y");
                 return size >= std::min<Index>(32, most) && size <= most;
               });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  Plan launches;
  add_patches(launches, patches_of(problem),
              {config.number("group_x"), config.number("group_y"), config.number("tile"),
               config.number("vector")},
              Region::input(problem), Region::output(problem), limits);
  return launches;
}

}  // namespace

Algorithm gpu_patches() { return gpu::planned(space, plan); }

}  // namespace hone::internal::im2col
