// Nodes that go by indices or by positions. Each kind of gather is one from a flat tensor.
#include <algorithm>
#include <utility>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

// Counted from the start, and clamped, as `gather` takes them.
Value index_within(Builder& b, const Value& indices, Index size) {
  return b.pointwise("clip(where(lt(x,0),x+y,x),0,y-1)",
                     {b.cast(indices, Type::i32), scalar(Type::i32, size)});
}

Values gather_elements(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Value& indices = node[1].of_rank(x.rank(), x.rank());
  const Index axis = x.axis(node.integer("axis", 0));
  Shape strides = strides_of(x.shape);
  const Value stride = scalar(Type::i32, std::exchange(strides[axis], 0));
  Shape shape = indices.shape;
  shape[axis] = 1;
  const Value starts = b.generated(Type::i32, shape, [shape, strides](Index i) {
    Index start = 0;
    for (std::size_t at = shape.size(); at-- > 0; i /= shape[at])
      start += i % shape[at] * strides[at];
    return start;
  });
  const Value places =
      b.pointwise("x*y+z", {index_within(b, indices, x.shape[axis]), stride, starts});
  return {b.gather(x.as({x.elements()}), places, 0)};
}

// Which row of `x` each tuple of indices names, where a row is all that the tuple leaves open.
Value rows_named(Builder& b, const Value& x, const Value& indices, Index batch_axes) {
  const Index last = indices.of_rank(1, kMaxAxes).rank() - 1;
  const Index depth = indices.shape[last];
  if (batch_axes < 0 || batch_axes > last || batch_axes + depth > x.rank()) {
    refuse("indices {} don't suit {}", to_string(indices.shape), to_string(x.shape));
  }
  Value rows = b.positions(x.elements(0, batch_axes), 0, 1)
                   .as(joined({part_of(x.shape, 0, batch_axes), Shape(last + 1 - batch_axes, 1)}));
  for (Index i = 0; i < depth; ++i) {
    const Index size = x.shape[batch_axes + i];
    rows = b.pointwise("x*y+z", {rows, scalar(Type::i32, size),
                                 index_within(b, b.slice(indices, last, {i, 1}), size)});
  }
  return rows.as(part_of(indices.shape, 0, last));
}

Values gather_rows(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Index batch_axes = node.integer("batch_dims", 0);
  const Value rows = rows_named(b, x, node[1], batch_axes);
  const Index named = batch_axes + node[1].shape.back();
  return {
      b.gather(x.as(joined({{x.elements(0, named)}, part_of(x.shape, named, x.rank())})), rows, 0)};
}

// Exporters write an assignment to a slice so. With constant indices, it is a gather from the old
// rows and the new.
Values scatter_rows(Builder& b, const Node& node) {
  node.word("reduction", "none");
  const Value& x = node[0];
  const Value rows = rows_named(b, x, node[1], 0);
  const Shape targets = b.integers(rows, "indices");
  const Index count = x.elements(0, node[1].shape.back());
  const Index width = x.elements(node[1].shape.back(), x.rank());
  auto updates = std::make_shared<std::map<Index, Index>>();
  for (Index i = 0; i < std::ssize(targets); ++i) (*updates)[targets[i]] = count + i;
  const Value sources = b.generated(
      Type::i32, {count}, [updates](Index i) { return updates->contains(i) ? updates->at(i) : i; });
  const Value all = b.concat({x.as({count, width}), node[2].as({rows.elements(), width})}, 0);
  return {b.gather(all, sources, 0).as(x.shape)};
}

Values one_hot(Builder& b, const Node& node) {
  const Index depth = to_index(b.number(node[1], "depth"));
  const Index rank = node[0].rank() + 1;
  const Index axis = node[0].as_rank(rank).axis(node.integer("axis", -1));
  Shape shape = node[0].shape;
  shape.insert(shape.begin() + axis, 1);
  const Value is_on = b.pointwise("eq(where(lt(x,0),x+z,x),y)",
                                  {b.cast(node[0], Type::i32).as(shape),
                                   b.positions(depth, axis, rank), scalar(Type::i32, depth)},
                                  Type::boolean);
  const Value values = node[2].as({2});
  return {b.pointwise("where(x,y,z)",
                      {is_on, b.slice(values, 0, {1, 1}), b.slice(values, 0, {0, 1})},
                      values.type)};
}

Values triangle(Builder& b, const Node& node) {
  const Value& x = node[0].of_rank(2, kMaxAxes);
  const Value is_kept =
      b.pointwise(node.flag("upper", true) ? "le(z,y-x)" : "le(y-x,z)",
                  {b.positions(x.shape[x.rank() - 2], 0, 2), b.positions(x.shape.back(), 1, 2),
                   node.has_input(1) ? node[1].as({}) : scalar(Type::i32, 0)},
                  Type::boolean);
  return {b.pointwise("where(y,x,0)", {x, is_kept})};
}

}  // namespace

Rules indexing_rules() {
  return {{"GatherElements", "axis", gather_elements},
          {"GatherND", "batch_dims", gather_rows},
          {"ScatterND", "reduction", scatter_rows},
          {"OneHot", "axis", one_hot},
          {"Trilu com.microsoft.Trilu", "upper", triangle},
          {"Gather", "axis", [](Builder& b, const Node& node) -> Values {
             return {b.gather(node[0], node[1], node[0].axis(node.integer("axis", 0)))};
           }}};
}

}  // namespace hone::internal::importer
