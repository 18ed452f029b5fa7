#include "kernels/engines/copy/gpu/copy.hpp"

#include <algorithm>
#include <numeric>

namespace hone::internal::gpu {
namespace {

using Dimension = StridedCopy::Dimension;

Index span_of(const StridedCopy& copy, Side side) {
  Index span = 1;
  for (const Dimension& each : copy.dimensions) span += (each.size - 1) * each.*side.stride;
  return span;
}

void cut(StridedCopy copy, Index window, std::vector<StridedCopy>& pieces) {
  const Side side = span_of(copy, kSource) > span_of(copy, kTarget) ? kSource : kTarget;
  if (span_of(copy, side) <= window) {
    pieces.push_back(copy.merged());
    return;
  }
  Dimension& longest = *std::ranges::max_element(copy.dimensions, {}, [&](const Dimension& each) {
    return (each.size - 1) * each.*side.stride;
  });
  const Index size = longest.size;
  // A cut at a multiple of the widest vector keeps the second piece aligned.
  const Index first = size > 4 * kWidestVector ? round_up(size / 2, kWidestVector) : size / 2;
  longest.size = first;
  cut(copy, window, pieces);
  longest.size = size - first;
  copy.source_offset += first * longest.source_stride;
  copy.target_offset += first * longest.target_stride;
  cut(copy, window, pieces);
}

Index width_of(const Transfer& transfer, Side side, Index bytes) {
  const StridedCopy& copy = transfer.copy;
  return vector_width(copy, side, listed(copy, order_on(copy, kTarget), &Dimension::size),
                      bytes / transfer.target.element);
}

}  // namespace

std::vector<StridedCopy> fitted_copies(const Problem& problem, const Limits& limits) {
  std::vector<StridedCopy> pieces;
  for (const StridedCopy& copy : problem.op().copies(problem)) {
    cut(copy.merged(), limits.usable_window() / element_bytes(problem.dtype()), pieces);
  }
  return pieces;
}

Transfer Transfer::of(const Problem& problem, const StridedCopy& copy) {
  return {copy, copy.input == StridedCopy::kZeros ? Region{} : Region::input(problem, copy.input),
          Region::output(problem)};
}

Transfer Transfer::widened(Index bytes) const {
  const bool reads = source.place != Region::Place::none;
  const Dimension& inner = copy.dimensions.back();
  if (inner.target_stride != 1 || (reads && inner.source_stride != 1)) return *this;
  Index factor = std::gcd(std::max<Index>(bytes / target.element, 1), inner.size);
  factor = std::gcd(factor, std::gcd(target.origin + copy.target_offset, target.origin));
  factor = std::gcd(factor, std::gcd(source.origin + copy.source_offset, source.origin));
  const std::span outer = std::span(copy.dimensions).first(copy.dimensions.size() - 1);
  for (const Dimension& each : outer) {
    factor = std::gcd(factor, std::gcd(each.source_stride, each.target_stride));
  }
  StridedCopy wide{copy.input, copy.source_offset / factor, copy.target_offset / factor};
  for (const Dimension& each : outer) {
    wide.dimensions.push_back(
        {each.size, each.source_stride / factor, each.target_stride / factor});
  }
  wide.dimensions.push_back({inner.size / factor, inner.source_stride, 1});
  return {wide.merged(), source.widened(factor), target.widened(factor)};
}

bool Transfer::reorders() const {
  return source.place != Region::Place::none && order_on(copy, kSource) != order_on(copy, kTarget);
}

void Transfer::bind(Launch& launch, Index source_width, Index target_width) const {
  if (source.place != Region::Place::none) {
    launch.bind(Role::source, source.part(copy.source_offset, span_of(copy, kSource)),
                source_width);
  } else {
    launch.define("SOURCE_WIDTH", 1);
  }
  launch.define("ELEMENT", target.element)
      .define("RANK", std::ssize(copy.dimensions))
      .bind(Role::target, target.part(copy.target_offset, span_of(copy, kTarget)), target_width);
}

std::vector<std::size_t> order_on(const StridedCopy& copy, Side side) {
  std::vector<std::size_t> places(copy.dimensions.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](std::size_t place) {
    return std::pair(-(copy.dimensions[place].*side.stride), place);
  });
  return places;
}

std::vector<Index> listed(const StridedCopy& copy, const std::vector<std::size_t>& places,
                          Index Dimension::* member) {
  std::vector<Index> values(places.size());
  std::ranges::transform(places, values.begin(),
                         [&](std::size_t place) { return copy.dimensions[place].*member; });
  return values;
}

Index vector_width(const StridedCopy& copy, Side side, const std::vector<Index>& box, Index most) {
  Index width = std::gcd(std::max<Index>(most, 1), copy.*side.offset);
  Index run = 1;  // What is contiguous within a box.
  bool is_open = true;
  std::vector<std::size_t> order = order_on(copy, side);
  std::ranges::reverse(order);
  for (const std::size_t place : order) {
    const Dimension& each = copy.dimensions[place];
    is_open = is_open && each.*side.stride == run;
    if (!is_open) {
      width = std::gcd(width, each.*side.stride);
      continue;
    }
    width = box[place] < each.size ? std::gcd(width, each.size * run) : width;
    run *= box[place];
  }
  return std::gcd(width, run);
}

Index widest_vector(const Transfer& transfer, bool follows_source) {
  const Transfer wide = transfer.widened(kWidestVector);
  const bool is_source = follows_source && wide.source.place != Region::Place::none;
  return wide.target.element * width_of(wide, is_source ? kSource : kTarget, kWidestVector);
}

void add_copy(Plan& plan, const Transfer& transfer, const Walk& walk) {
  const Transfer wide = transfer.widened(walk.vector);
  const StridedCopy& copy = wide.copy;
  const bool is_source = walk.follows_source && wide.source.place != Region::Place::none;
  const Side lead = is_source ? kSource : kTarget;
  const Index width = width_of(wide, lead, walk.vector);
  const Index vectors = copy.elements() / width;
  const std::vector<std::size_t> order = order_on(copy, lead);
  Launch& launch = plan.add(Launch::over("kernels/engines/copy/gpu/copy.cl",
                                         divide_up(vectors, walk.tile), walk.group_size));
  launch.define("TILE", walk.tile)
      .define("IS_VECTOR_IN_ONE_ROW", copy.dimensions[order.back()].size % width == 0)
      .list("SIZES", listed(copy, order, &Dimension::size), walk.is_specialised)
      .list("SOURCE_STRIDES", listed(copy, order, kSource.stride), walk.is_specialised)
      .list("TARGET_STRIDES", listed(copy, order, kTarget.stride), walk.is_specialised)
      .pass("VECTORS", vectors);
  wide.bind(launch, is_source ? width : 1, is_source ? 1 : width);
}

}  // namespace hone::internal::gpu
