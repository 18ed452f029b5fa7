#include "kernels/engines/copy/gpu/strided.hpp"

#include <algorithm>
#include <set>

#include "kernels/engines/copy/gpu/copy.hpp"

namespace hone::internal::gpu {
namespace {

// Past this many shapes, the copies share programs and take their sizes as parameters.
constexpr std::size_t kMostPrograms = 8;

Space space(const Problem& problem, const Limits& limits) {
  std::array<Index, 2> widest{};  // Following the target, and the source.
  bool reorders = false;
  Transfer largest;
  Work work{.launches = 0};
  for (const StridedCopy& copy : fitted_copies(problem, limits)) {
    const Transfer transfer = Transfer::of(problem, copy);
    for (const int side : {0, 1}) {
      widest[side] = std::max(widest[side], widest_vector(transfer, side == 1));
    }
    reorders = reorders || transfer.reorders();
    if (copy.elements() >= largest.copy.elements()) largest = transfer;
    work.launches += 1;
    work.bytes += 2.0 * copy.elements() * transfer.target.element *
                  (transfer.widened(4).scatters() ? kScattering : 1);
  }
  std::vector<Value> vectors;
  for (Index bytes = element_bytes(problem.dtype()); bytes <= kWidestVector; bytes *= 2) {
    vectors.emplace_back(bytes);
  }
  const Index items = divide_up(largest.copy.elements() * largest.target.element, kWidestVector);
  const bool fills_device = items > limits.compute_units * 4096;
  // A larger tile takes vectors that are far apart, which then can't be stored as whole words.
  const bool has_words = widest[0] >= 4 || limits.has_narrow_stores;
  return Space{}
      .axis("order",
            reorders ? std::vector<Value>{"target", "source"} : std::vector<Value>{"target"})
      .axis("vector", vectors, widest[0])
      .axis("tile", up_to(divide_up(items, 32), {1, 2, 4, 8}), fills_device && has_words ? 2 : 1)
      .launch_axis("group_size", group_sizes(items, limits), 256)
      .require("no run is that many bytes long and aligned",
               [widest](const Config& config) {
                 return config.number("vector") <= widest[config.word("order") == "source" ? 1 : 0];
               })
      .estimate([seconds = seconds_of(work, limits)](const Config&) { return seconds; });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const std::vector<StridedCopy> copies = fitted_copies(problem, limits);
  std::set<Shape> shapes;
  for (const StridedCopy& copy : copies) {
    shapes.insert(listed(copy, order_on(copy, kTarget), &StridedCopy::Dimension::size));
  }
  const Walk walk{.follows_source = config.word("order") == "source",
                  .vector = config.number("vector"),
                  .tile = config.number("tile"),
                  .group_size = config.number("group_size"),
                  .is_specialised = shapes.size() <= kMostPrograms};
  Plan launches;
  for (const StridedCopy& copy : copies) add_copy(launches, Transfer::of(problem, copy), walk);
  return launches;
}

}  // namespace

Algorithm strided_algorithm() { return planned(space, plan); }

}  // namespace hone::internal::gpu
