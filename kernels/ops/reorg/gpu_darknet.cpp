// Darknet's reorg in NHWC, in one launch that works out where each element comes from. As strided
// copies it takes a launch for each wrap of a view's rows, some twenty for YOLOv2's layer.
#include "kernels/backends/gpu/images.hpp"
#include "kernels/engines/copy/gpu/copy.hpp"

namespace hone::internal::reorg {
namespace {

using namespace gpu;

Index image_elements(const Problem& problem) {
  return element_count(problem.output().shape) / problem.output().shape[0];
}

Index images_at_once(const Problem& problem, const Limits& limits) {
  return images_per_dispatch(problem.output().shape[0], limits.usable_window(),
                             {image_elements(problem) * element_bytes(problem.dtype())});
}

Space space(const Problem& problem, const Limits& limits) {
  if (problem.attributes().word("mode") != "darknet" || problem.layout() != Layout::nhwc) {
    return Space::none("needs mode darknet and NHWC");
  }
  if (images_at_once(problem, limits) == 0) return Space::none(kImageTooLarge);
  const Index element = element_bytes(problem.dtype());
  std::vector<Value> vectors;
  for (Index bytes = element; bytes <= kWidestVector; bytes *= 2) {
    if (problem.output().shape[1] * element % bytes == 0) vectors.emplace_back(bytes);
  }
  // An element's source takes half a dozen divisions by constants.
  const Work work{.bytes = 1.0 * problem.bytes(),
                  .instructions = 40.0 * problem.output().elements()};
  return Space{}
      .axis("vector", vectors, 4 * element)
      .launch_axis("group_size", group_sizes(element_count(problem.output().shape), limits), 128)
      .estimate([seconds = seconds_of(work, limits)](const Config&) { return seconds; });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Shape& in = problem.input().shape;
  const Index element = element_bytes(problem.dtype());
  const Index width = config.number("vector") / element;
  const Index total = element_count(in);
  const Index step = images_at_once(problem, limits) * image_elements(problem);
  Plan launches;
  for (Index first = 0; first < total; first += step) {
    const Index count = std::min(step, total - first);
    launches
        .add(Launch::over("kernels/ops/reorg/darknet.cl", count / width,
                          config.number("group_size")))
        .stores_in_order()
        .define("ELEMENT", element)
        .define("STRIDE", problem.attributes().integer("stride"))
        .define("CHANNELS", in[1])
        .define("HEIGHT", "WIDTH", {in[2], in[3]})
        .pass("VECTORS", count / width)
        .bind(Role::source, Region::input(problem).part(first, count))
        .bind(Role::target, Region::output(problem).part(first, count), width);
  }
  return launches;
}

}  // namespace

Algorithm gpu_darknet() { return gpu::planned(space, plan); }

}  // namespace hone::internal::reorg
