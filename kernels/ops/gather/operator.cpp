// Entries of the first input along one axis, picked by the second, whose shape replaces that axis.
#include <cstring>
#include <numeric>

#include "kernels/ops/gather/lookup.hpp"

namespace hone::internal::gather {
namespace {

// `outer`, with `inner` in place of one of its numbers.
Shape spliced(Shape outer, Index axis, const Shape& inner) {
  outer.insert(outer.erase(outer.begin() + axis), inner.begin(), inner.end());
  return outer;
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& table = attributes.list("input");
  const Index rank = std::ssize(table);
  HONE_ASSIGN(const Index axis, resolve_axis(attributes, rank, rank - 1));
  Operand indices = storage.input(attributes.list("indices"));
  indices.name = "indices";
  indices.dtype = DataType::i32;
  const auto reach = static_cast<double>(std::min(table[axis] + 2, Index{1} << 30));
  indices.typical = {-reach, reach};
  Shape output = spliced(table, axis, indices.shape);
  if (output.size() > kMaxRank) {
    return bad_input("the output has rank {}, past the limit of {}", output.size(), kMaxRank);
  }
  return Signature{{storage.input(table), indices, storage.output(std::move(output))}};
}

Gather reference(const Problem& problem) {
  const Shape& table = problem.input().shape;
  const Index axis = problem.attributes().integer("axis");
  return [entries = table[axis], inner = strides_of(table)[axis],
          count = problem.input(1).elements()](HostInputs inputs, Index output) {
    std::int32_t index = 0;
    std::memcpy(&index, &inputs[1][output / inner % count * sizeof(index)], sizeof(index));
    const Index outer = output / inner / count;
    return Origin{0, (outer * entries + entry_at(index, entries)) * inner + output % inner};
  };
}

}  // namespace

Lookup Lookup::of(const Problem& problem) {
  const Operand& table = problem.input();
  const Operand& indices = problem.input(1);
  const Shape& sizes = problem.output().shape;
  const Index axis = problem.attributes().integer("axis");
  const Shape in_table = spliced(table.strides(), axis, Shape(indices.shape.size()));
  const Shape in_indices = spliced(Shape(table.shape.size()), axis, indices.strides());
  const Shape in_output = problem.output().strides();
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return -in_output[i]; });

  Lookup lookup{{1}, {1}, {0}, table.shape[axis], table.strides()[axis]};
  for (const std::size_t i : order) {
    if (sizes[i] == 1) continue;
    const bool joins = lookup.table_strides.back() == sizes[i] * in_table[i] &&
                       lookup.index_strides.back() == sizes[i] * in_indices[i];
    if (!joins && lookup.sizes.back() > 1) {
      lookup.sizes.push_back(1);
      lookup.table_strides.emplace_back();
      lookup.index_strides.emplace_back();
    }
    lookup.sizes.back() *= sizes[i];
    lookup.table_strides.back() = in_table[i];
    lookup.index_strides.back() = in_indices[i];
  }
  return lookup;
}

Operator declare() {
  return {.name = "gather",
          .attributes = {{"input", Attribute::Kind::list},
                         {"indices", Attribute::Kind::list},
                         {"axis", Attribute::Kind::integer, "", -kMaxElements}},
          .signature = signature,
          .gather = reference};
}

}  // namespace hone::internal::gather
