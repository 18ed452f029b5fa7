#include "kernels/engines/copy/gpu/copy.hpp"

#include <algorithm>
#include <numeric>

namespace hone::internal::gpu {
namespace {

using Dimension = StridedCopy::Dimension;

// Of a copy whose three lists fit among the parameters.
constexpr Index kMostPassedRank = (kParameters - 4) / 3;

Index span_of(const Shape& sizes, const Shape& strides) {
  Index span = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i) span += (sizes[i] - 1) * std::abs(strides[i]);
  return span;
}

void cut(Part part, const std::vector<Reach>& sides, std::vector<Part>& parts) {
  const Reach& side = *std::ranges::max_element(
      sides, {}, [&](const Reach& each) { return span_of(part.sizes, each.strides) - each.most; });
  if (span_of(part.sizes, side.strides) <= side.most) {
    parts.push_back(std::move(part));
    return;
  }
  const auto span_along = [&](std::size_t i) {
    return (part.sizes[i] - 1) * std::abs(side.strides[i]);
  };
  std::size_t longest = 0;
  for (std::size_t i = 1; i < part.sizes.size(); ++i) {
    if (span_along(i) > span_along(longest)) longest = i;
  }
  const Index size = part.sizes[longest];
  // A cut at a multiple of the widest vector keeps the second piece aligned.
  const Index first = size > 4 * kWidestVector ? round_up(size / 2, kWidestVector) : size / 2;
  part.sizes[longest] = first;
  cut(part, sides, parts);
  part.sizes[longest] = size - first;
  part.first[longest] += first;
  cut(part, sides, parts);
}

// One member of each of the copy's dimensions.
Shape each_of(const StridedCopy& copy, Index Dimension::* member) {
  Shape values(copy.dimensions.size());
  std::ranges::transform(copy.dimensions, values.begin(), member);
  return values;
}

Region side_of(const StridedCopy& copy, Side side, const Region& whole) {
  const Part all{Shape(copy.dimensions.size()), each_of(copy, &Dimension::size)};
  return all.in(whole.part(copy.*side.offset, 0), each_of(copy, side.stride));
}

Index width_of(const Transfer& transfer, Side side, Index bytes) {
  const StridedCopy& copy = transfer.copy;
  return vector_width(copy, side, listed(copy, order_on(copy, kTarget), &Dimension::size),
                      bytes / transfer.target.element);
}

}  // namespace

Region Part::in(const Region& whole, const Shape& strides) const {
  Index lowest = 0;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    lowest += (sizes[i] - 1) * std::min<Index>(strides[i], 0);
  }
  return whole.part(offset_at(first, strides), 0).only(lowest, span_of(sizes, strides));
}

std::vector<Part> fitted_parts(const Shape& sizes, const std::vector<Reach>& sides) {
  std::vector<Part> parts;
  cut({Shape(sizes.size()), sizes}, sides, parts);
  return parts;
}

std::vector<StridedCopy> fitted_copies(const Problem& problem, const Limits& limits) {
  std::vector<StridedCopy> pieces;
  const Index window = limits.usable_window() / element_bytes(problem.dtype());
  for (const StridedCopy& given : problem.op().copies(problem)) {
    const StridedCopy copy = given.merged();
    const Shape from = each_of(copy, kSource.stride);
    const Shape to = each_of(copy, kTarget.stride);
    for (const Part& part :
         fitted_parts(each_of(copy, &Dimension::size), {{to, window}, {from, window}})) {
      pieces.push_back(StridedCopy{copy.input, copy.source_offset + offset_at(part.first, from),
                                   copy.target_offset + offset_at(part.first, to),
                                   StridedCopy::over(part.sizes, from, to).dimensions, copy.fill}
                           .merged());
    }
  }
  return pieces;
}

Transfer Transfer::of(const Problem& problem, const StridedCopy& copy) {
  return {copy, copy.input == StridedCopy::kFill ? Region{} : Region::input(problem, copy.input),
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
  StridedCopy wide{
      copy.input, copy.source_offset / factor, copy.target_offset / factor, {}, copy.fill};
  // A fill's word holds as many of its elements as fit.
  for (Index size = target.element; size < std::min<Index>(target.element * factor, 4); size *= 2) {
    wide.fill |= wide.fill << 8 * size;
  }
  for (const Dimension& each : outer) {
    wide.dimensions.push_back(
        {each.size, each.source_stride / factor, each.target_stride / factor});
  }
  wide.dimensions.push_back({inner.size / factor, inner.source_stride, 1});
  return {wide.merged(), source.widened(factor), target.widened(factor)};
}

bool Transfer::reorders() const {
  return copy.reads_forward() && order_on(copy, kSource) != order_on(copy, kTarget);
}

bool Transfer::scatters() const {
  if (!reorders()) return false;
  const StridedCopy::Dimension inner = copy.dimensions.back();
  const StridedCopy::Dimension source_inner = copy.dimensions[order_on(copy, kSource).back()];
  const bool has_runs = inner == source_inner && inner.size * target.element >= kWidestVector;
  return !has_runs && std::min(inner.size, source_inner.size) > 4;
}

void Transfer::bind(Launch& launch, Index source_width, Index target_width) const {
  if (source.place != Region::Place::none) {
    launch.bind(Role::source, side_of(copy, kSource, source), source_width);
  } else {
    launch.define("SOURCE_WIDTH", 1).pass("FILL", copy.fill);
  }
  launch.define("ELEMENT", target.element)
      .define("RANK", std::ssize(copy.dimensions))
      .bind(Role::target, side_of(copy, kTarget, target), target_width);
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
  const bool is_source = follows_source && wide.copy.reads_forward();
  return wide.target.element * width_of(wide, is_source ? kSource : kTarget, kWidestVector);
}

void add_copy(Plan& plan, const Transfer& transfer, const Walk& walk) {
  const Transfer wide = transfer.widened(walk.vector);
  const StridedCopy& copy = wide.copy;
  const bool is_source = walk.follows_source && wide.copy.reads_forward();
  const Side lead = is_source ? kSource : kTarget;
  const Index width = width_of(wide, lead, walk.vector);
  const Index vectors = copy.elements() / width;
  const std::vector<std::size_t> order = order_on(copy, lead);
  const bool is_literal = walk.is_specialised || std::ssize(order) > kMostPassedRank;
  Launch& launch = plan.add(Launch::over("kernels/engines/copy/gpu/copy.cl",
                                         divide_up(vectors, walk.tile), walk.group_size));
  launch.stores_in_order(!is_source && walk.tile == 1 && copy.dimensions.back().target_stride == 1)
      .define("TILE", walk.tile)
      .define("IS_VECTOR_IN_ONE_ROW", copy.dimensions[order.back()].size % width == 0)
      .list("SIZES", listed(copy, order, &Dimension::size), is_literal)
      .list("SOURCE_STRIDES", listed(copy, order, kSource.stride), is_literal)
      .list("TARGET_STRIDES", listed(copy, order, kTarget.stride), is_literal)
      .pass("VECTORS", vectors);
  wide.bind(launch, is_source ? width : 1, is_source ? 1 : width);
}

}  // namespace hone::internal::gpu
