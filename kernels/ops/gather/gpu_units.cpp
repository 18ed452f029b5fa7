// One invocation for each `vector` bytes of the output. A table past a window is taken in parts,
// and each part's launch writes the outputs whose entries it holds.
#include <numeric>

#include "kernels/engines/copy/gpu/copy.hpp"
#include "kernels/ops/gather/lookup.hpp"

namespace hone::internal::gather {
namespace {

using namespace gpu;

// The most elements that move together, aligned in both the table and the output.
Index widest_unit(const Lookup& lookup, Index element) {
  if (lookup.table_strides.back() != 1) return 1;
  Index width = std::gcd(kWidestVector / element, lookup.sizes.back());
  for (std::size_t i = 0; i + 1 < lookup.sizes.size(); ++i) {
    width = std::gcd(width, lookup.table_strides[i]);
  }
  return lookup.entries > 1 ? std::gcd(width, lookup.entry_stride) : width;
}

Space space(const Problem& problem, const Limits& limits) {
  const Index element = element_bytes(problem.dtype());
  const Index widest = element * widest_unit(Lookup::of(problem), element);
  std::vector<Value> vectors;
  for (Index bytes = element; bytes <= widest; bytes *= 2) vectors.emplace_back(bytes);
  return Space{}
      .axis("vector", vectors, widest)
      .launch_axis("group_size", group_sizes(problem.output().bytes() / widest, limits), 128);
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  auto [sizes, from, by, entries, entry_stride] = Lookup::of(problem);
  const Index vector = config.number("vector");
  const Index width = vector / element_bytes(problem.dtype());
  sizes.back() /= width;
  for (std::size_t i = 0; i + 1 < from.size(); ++i) from[i] /= width;
  Shape to = strides_of(sizes);
  const Index rank = std::ssize(sizes);

  // The entries are one more dimension of the box, which only the table has.
  sizes.push_back(entries);
  from.push_back(entry_stride / width);
  by.push_back(0);
  to.push_back(0);
  const auto outer = [](const Shape& all) { return Shape(all.begin(), all.end() - 1); };
  const Index window = limits.usable_window();
  Plan launches;
  for (const Part& part :
       fitted_parts(sizes, {{to, window / vector}, {from, window / vector}, {by, window / 4}})) {
    const Index units = element_count(outer(part.sizes));
    launches.add(Launch::over("kernels/ops/gather/gather.cl", units, config.number("group_size")))
        .stores_in_order()
        .define("RANK", rank)
        .list("SIZES", outer(part.sizes))
        .list("TABLE_STRIDES", outer(from))
        .list("INDEX_STRIDES", outer(by))
        .list("TARGET_STRIDES", outer(to))
        .pass("ENTRY_STRIDE", from.back())
        .pass("ENTRIES", entries)
        .pass("FIRST_ENTRY", part.first.back())
        .pass("PART_ENTRIES", part.sizes.back())
        .pass("UNITS", units)
        .bind(Role::source, part.in(Region::input(problem).widened(width), from))
        .bind(Role::second, part.in(Region::input(problem, 1), by))
        .bind(Role::target, part.in(Region::output(problem).widened(width), to));
  }
  return launches;
}

}  // namespace

Algorithm gpu_units() { return gpu::planned(space, plan); }

}  // namespace hone::internal::gather
