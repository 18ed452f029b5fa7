#include "kernels/engines/copy/gpu/joined.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/engines/copy/gpu/copy.hpp"
#include "kernels/geometry/splice.hpp"

namespace hone::internal::gpu {
namespace {

constexpr std::size_t kMostViews = kRoles - 1;

// For its spare loads, against a launch for each view.
constexpr double kSelecting = 1.15;

Region region_of(const Region& input, const Splice::View& view) {
  return Part{Shape(view.sizes.size()), view.sizes}.in(input.part(view.start, 0), view.strides);
}

// Takes runs that are whole in every view as single elements, and gives how many make one.
Index widen(Splice& splice, Index factor) {
  for (const Splice::View& view : splice.views) {
    if (view.strides.back() != 1) return 1;
    factor = std::gcd(factor, std::gcd(view.start, view.sizes.back()));
    for (std::size_t i = 0; i + 1 < splice.rank(); ++i) factor = std::gcd(factor, view.strides[i]);
  }
  for (Splice::View& view : splice.views) {
    view.start /= factor;
    view.sizes.back() /= factor;
    for (std::size_t i = 0; i + 1 < splice.rank(); ++i) view.strides[i] /= factor;
  }
  return factor;
}

Space space(const Problem& problem, const Limits& limits) {
  const std::optional<Splice> splice = Splice::of(problem);
  if (!splice || splice->views.size() < 2 || splice->views.size() > kMostViews) {
    return Space::none(fmt::format("needs 2 to {} inputs, and nothing to fill", kMostViews));
  }
  const Index element = element_bytes(problem.dtype());
  const Index bytes = problem.output().bytes();
  Index span = bytes;
  for (const Splice::View& view : splice->views) {
    const Region region = region_of({}, view);
    span = std::max(span, (region.end - region.first) * element);
  }
  if (span > limits.usable_window()) return Space::none("needs each tensor to fit a storage block");
  Work work;
  for (const StridedCopy& copy : splice->copies()) {
    const bool scatters = Transfer::of(problem, copy.merged()).widened(4).scatters();
    work.bytes += kSelecting * 2 * copy.elements() * element * (scatters ? kScattering : 1);
  }
  std::vector<Value> vectors;
  for (Index size = element; size <= kWidestVector && bytes % size == 0; size *= 2) {
    vectors.emplace_back(size);
  }
  return Space{}
      .axis("vector", vectors, kWidestVector)
      .launch_axis("group_size", group_sizes(divide_up(bytes, kWidestVector), limits), 128)
      .estimate([seconds = seconds_of(work, limits)](const Config&) { return seconds; });
}

Plan plan(const Problem& problem, const Config& config, const Limits& /*limits*/) {
  constexpr std::array kPrefixes{"SOURCE_", "SECOND_", "CONSTANTS_"};
  Splice splice = *Splice::of(problem);
  const Index width = config.number("vector") / element_bytes(problem.dtype());
  const Index factor = widen(splice, width);
  const Shape box = splice.sizes();
  const Index vectors = problem.output().elements() / width;
  const Region target = Region::output(problem).widened(factor);
  Plan launches;
  Launch& launch = launches.add(
      Launch::over("kernels/engines/copy/gpu/joined.cl", vectors, config.number("group_size")));
  launch.stores_in_order()
      .define("ELEMENT", target.element)
      .define("RANK", std::ssize(box))
      .define("INNER", strides_of(box)[splice.axis])
      .define("EXTENT", box[splice.axis])
      .define("VECTORS", vectors)
      .list("SIZES", box)
      .bind(Role::target, target, width / factor);
  Index first = 0;
  for (int i = 0; i < std::ssize(kPrefixes); ++i) {
    const std::string prefix = kPrefixes[i];
    launch.define(prefix + "FIRST", first);
    if (i == std::ssize(splice.views)) break;
    const Splice::View& view = splice.views[i];
    launch.list(prefix + "STRIDES", view.strides)
        .bind(static_cast<Role>(i), region_of(Region::input(problem, i).widened(factor), view));
    first += view.sizes[splice.axis];
  }
  return launches;
}

}  // namespace

Algorithm joined_algorithm() { return planned(space, plan); }

}  // namespace hone::internal::gpu
