#include "kernels/geometry/splice.hpp"

#include <algorithm>
#include <numeric>

namespace hone::internal {
namespace {

using View = Splice::View;

// Makes two dimensions of one, of which the second has `inner` elements, if that divides it.
bool split_dimension(Splice& splice, std::size_t dimension, Index inner) {
  for (View& view : splice.views) {
    if (view.sizes[dimension] % inner != 0) return false;
    const Index stride = view.strides[dimension];
    view.sizes[dimension] /= inner;
    view.strides[dimension] *= inner;
    view.sizes.insert(view.sizes.begin() + dimension + 1, inner);
    view.strides.insert(view.strides.begin() + dimension + 1, stride);
  }
  if (splice.axis > dimension) ++splice.axis;
  return true;
}

// What one step along a dimension of a view does to the coordinates of the box that it reads.
struct Move {
  std::size_t digit = 0;
  Index step = 0;
};

// Splits the reader's dimensions until each moves the view at `place` along one axis of `box`.
std::optional<std::vector<Move>> align(Splice& reader, std::size_t place, const Shape& box) {
  const Shape worths = strides_of(box);
  std::vector<Move> moves;
  for (std::size_t dimension = reader.rank(); dimension > 0;) {
    const Index size = reader.views[place].sizes[dimension - 1];
    const Index stride = size > 1 ? reader.views[place].strides[dimension - 1] : 0;
    if (stride < 0) return std::nullopt;
    Move move;
    if (stride > 0) {
      while (worths[move.digit] > stride) ++move.digit;
      if (stride % worths[move.digit] != 0) return std::nullopt;
      move.step = stride / worths[move.digit];
    }
    moves.insert(moves.begin(), move);
    const Index extent = box[move.digit];
    if (move.step == 0 || (size - 1) * move.step < extent) {
      --dimension;
    } else if (extent % move.step != 0 ||
               !split_dimension(reader, dimension - 1, extent / move.step)) {
      return std::nullopt;
    }
  }
  return moves;
}

std::optional<Splice> composed(Splice reader, std::size_t place, const Splice& writer) {
  const Shape box = writer.sizes();
  const std::optional<std::vector<Move>> moves = align(reader, place, box);
  if (!moves) return std::nullopt;
  const View view = reader.views[place];

  // The view goes from `first` to `last` in the box, and no coordinate may carry into another.
  Shape first = strides_of(box);
  for (std::size_t i = 0; i < box.size(); ++i) first[i] = view.start / first[i] % box[i];
  Shape last = first;
  std::vector<std::size_t> crossing;  // The dimensions that move along the writer's axis.
  for (std::size_t i = 0; i < moves->size(); ++i) {
    const auto [digit, step] = (*moves)[i];
    last[digit] += (view.sizes[i] - 1) * step;
    if (last[digit] >= box[digit]) return std::nullopt;
    if (step > 0 && digit == writer.axis) crossing.push_back(i);
  }

  std::vector<View> parts;
  Index end = 0;
  for (const View& source : writer.views) {
    const Index begin = end;
    end += source.sizes[writer.axis];
    if (end <= first[writer.axis] || begin > last[writer.axis]) continue;
    View part{source.input, 0, view.sizes, {}};
    Shape corner = first;
    corner[writer.axis] -= begin;
    if (first[writer.axis] < begin || last[writer.axis] >= end) {
      if (crossing.size() > 1 || (reader.views.size() > 1 && crossing[0] != reader.axis)) {
        return std::nullopt;
      }
      const Index step = (*moves)[crossing[0]].step;
      const auto steps_to = [&](Index bound) {
        return std::min(divide_up(std::max<Index>(bound - first[writer.axis], 0), step),
                        view.sizes[crossing[0]]);
      };
      if (steps_to(begin) == steps_to(end)) continue;
      part.sizes[crossing[0]] = steps_to(end) - steps_to(begin);
      corner[writer.axis] += steps_to(begin) * step;
    }
    part.start = source.start + offset_at(corner, source.strides);
    for (const auto [digit, step] : *moves) part.strides.push_back(step * source.strides[digit]);
    parts.push_back(std::move(part));
  }
  if (parts.size() > 1) reader.axis = crossing[0];
  reader.views.insert(reader.views.erase(reader.views.begin() + place), parts.begin(), parts.end());
  return reader;
}

Splice concatenation(const Problem& problem) {
  const Operand& output = problem.output();
  const Index axis = problem.attributes().integer("axis");
  const Index rows = output.elements() / (output.shape[axis] * output.strides()[axis]);
  Splice splice{.axis = 1};
  for (const Operand& input : problem.inputs()) {
    const Index run = input.elements() / rows;
    splice.views.push_back({std::ssize(splice.views), 0, {rows, run}, {run, 1}});
  }
  return splice;
}

}  // namespace

Splice Splice::from(const Attributes& attributes) {
  Splice splice{.axis = static_cast<std::size_t>(attributes.integer("axis"))};
  for (const Shape& sizes : attributes.lists("sizes")) {
    const Index i = std::ssize(splice.views);
    splice.views.push_back(
        {i, attributes.lists("start")[i][0], sizes, attributes.lists("strides")[i]});
  }
  return splice;
}

std::optional<Splice> Splice::of(const Problem& problem) {
  if (problem.op().copies == nullptr || problem.outputs().size() > 1 || !problem.is_dense())
    return std::nullopt;
  if (problem.op().name == "splice") return from(problem.attributes()).merged();
  const std::vector<StridedCopy> copies = problem.op().copies(problem);
  if (copies.size() != problem.inputs().size()) return std::nullopt;
  if (problem.op().name == "concat") return concatenation(problem).merged();
  if (copies.size() > 1 || copies[0].input != 0) return std::nullopt;
  const StridedCopy copy = copies[0].merged();
  View view{0, copy.source_offset, {}, {}};
  for (const StridedCopy::Dimension& each : copy.dimensions) {
    if (each.target_stride < 0) return std::nullopt;
    view.sizes.push_back(each.size);
    view.strides.push_back(each.source_stride);
  }
  return Splice{{std::move(view)}};
}

Shape Splice::sizes() const {
  Shape box = views[0].sizes;
  for (const View& view : std::span(views).subspan(1)) box[axis] += view.sizes[axis];
  return box;
}

Splice Splice::merged() const {
  const Shape box = sizes();
  Splice result;
  for (const View& view : views) result.views.push_back({view.input, view.start, {1}, {1}});
  bool is_empty = true;
  for (std::size_t i = 0; i < box.size(); ++i) {
    if (box[i] == 1) continue;
    const bool is_axis = i == axis && views.size() > 1;
    bool joins = is_empty || !is_axis;
    for (std::size_t k = 0; k < views.size(); ++k) {
      const View& outer = result.views[k];
      joins = joins && (outer.sizes.back() == 1 ||
                        outer.strides.back() == views[k].sizes[i] * views[k].strides[i]);
    }
    for (std::size_t k = 0; k < views.size(); ++k) {
      View& view = result.views[k];
      if (!joins) {
        view.sizes.push_back(1);
        view.strides.push_back(1);
      }
      view.sizes.back() *= views[k].sizes[i];
      if (views[k].sizes[i] > 1) view.strides.back() = views[k].strides[i];
    }
    if (is_axis) result.axis = result.rank() - 1;
    is_empty = false;
  }
  return result;
}

std::optional<Splice> Splice::through(std::size_t place, const Splice& writer) const {
  // A shuffle steps both within a view and from view to view, which are then two axes.
  Index common = writer.views[0].sizes[writer.axis];
  for (const View& view : writer.views) common = std::gcd(common, view.sizes[writer.axis]);
  Splice finer = writer;
  if (common > 1) split_dimension(finer, writer.axis, common);
  const std::optional<Splice> whole = composed(*this, place, writer);
  return whole ? whole : composed(*this, place, finer);
}

std::vector<StridedCopy> Splice::copies() const {
  const Shape to = strides_of(sizes());
  std::vector<StridedCopy> all;
  all.reserve(views.size());
  for (Index begin = 0; const View& view : views) {
    all.push_back({static_cast<int>(view.input), view.start, begin * to[axis],
                   StridedCopy::over(view.sizes, view.strides, to).dimensions});
    begin += view.sizes[axis];
  }
  return all;
}

}  // namespace hone::internal
