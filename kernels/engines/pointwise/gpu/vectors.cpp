#include "kernels/engines/pointwise/gpu/vectors.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "kernels/backends/gpu/plan.hpp"
#include "kernels/geometry/broadcast.hpp"

namespace hone::internal::gpu {
namespace {

// A box of the output, as each operand lies under it: Broadcast::walks, cut down.
using Walks = std::vector<StridedCopy>;

Index reach_along(const StridedCopy::Dimension& dimension) {
  return (dimension.size - 1) * dimension.source_stride;
}

Index span_of(const StridedCopy& walk) {
  Index span = 1;
  for (const StridedCopy::Dimension& dimension : walk.dimensions) span += reach_along(dimension);
  return span;
}

// Whether each four outputs of a box lie over one aligned vector of the operand.
bool lies_in_vectors(const StridedCopy& walk, Index element) {
  const auto& dimensions = walk.dimensions;
  if (element > 4 || walk.source_offset % 4 != 0 || dimensions.back().source_stride != 1) {
    return false;
  }
  return std::all_of(dimensions.begin(), dimensions.end() - 1, [&](const auto& outer) {
    return outer.source_stride % 4 == 0 && dimensions.back().size % 4 == 0;
  });
}

class PointwisePlanner {
 public:
  PointwisePlanner(const Problem& problem, const Config& config, const Limits& limits)
      : problem_(problem), config_(config), limits_(limits), broadcast_(Broadcast::of(problem)) {
    cover(broadcast_.walks);
  }

  Plan take() { return std::move(plan_); }

 private:
  Index element(std::size_t operand) const {
    return element_bytes(problem_.operands()[operand].dtype);
  }

  // Halves a box until a window holds each operand's part of it, and an int its indices.
  void cover(Walks box) {
    for (std::size_t i = 0; i < box.size(); ++i) {
      if (span_of(box[i]) <= std::min(limits_.usable_window() / element(i), Index{1} << 30))
        continue;
      const auto& dimensions = box[i].dimensions;
      const auto axis = std::ranges::max_element(dimensions, {}, reach_along) - dimensions.begin();
      const Index size = dimensions[axis].size;
      const Index cut = size >= 8 ? round_up(size / 2, 4) : size / 2;
      Walks rest = box;
      for (std::size_t k = 0; k < box.size(); ++k) {
        box[k].dimensions[axis].size = cut;
        rest[k].dimensions[axis].size -= cut;
        rest[k].source_offset += cut * rest[k].dimensions[axis].source_stride;
      }
      cover(std::move(box));
      return cover(std::move(rest));
    }
    for (StridedCopy& walk : box) {
      Index stride = 1;
      for (StridedCopy::Dimension& each : std::views::reverse(walk.dimensions)) {
        each.target_stride = std::exchange(stride, stride * each.size);
      }
      walk = walk.merged();
    }
    const Index count = box.back().elements();
    const bool has_vectors =
        config_.number("vector") == 4 && lies_in_vectors(box.back(), element(box.size() - 1));
    const Index in_vectors = has_vectors ? count - count % 4 : 0;
    if (in_vectors > 0) launch(box, 0, in_vectors / 4, 4);
    if (in_vectors < count) launch(box, in_vectors, count - in_vectors, 1);
  }

  void launch(const Walks& box, Index first, Index units, Index width) {
    const Index tile = config_.number("tile");
    std::size_t rank = 1;
    for (const StridedCopy& walk : box) rank = std::max(rank, walk.dimensions.size());
    Launch& launch = plan_.add(Launch::over("kernels/engines/pointwise/gpu/vectors.cl",
                                            divide_up(units, tile), config_.number("group")));
    launch.define("EXPRESSION", broadcast_.expression, broadcast_.is_real)
        .stores_in_order(tile == 1)
        .define("TILE", tile)
        .define("RANK", static_cast<Index>(rank))
        .pass("FIRST", first)
        .pass("UNITS", units);
    if (broadcast_.activation.kind != Activation::Kind::none) launch.define(broadcast_.activation);
    for (std::size_t i = 0; i < box.size(); ++i) {
      const Role role = i + 1 == box.size() ? Role::target : static_cast<Role>(i);
      const std::string prefix =
          std::array{"SOURCE_", "SECOND_", "CONSTANTS_", "TARGET_"}[static_cast<int>(role)];
      const Region whole = role == Role::target ? Region::output(problem_)
                                                : Region::input(problem_, static_cast<int>(i));
      // The outermost size is never read, so shapes that differ only there share a program.
      Shape sizes(rank, 1);
      Shape strides(rank, 0);
      const auto& dimensions = box[i].dimensions;
      strides[0] = dimensions[0].source_stride;
      for (std::size_t k = 1; k < dimensions.size(); ++k) {
        sizes[rank - dimensions.size() + k] = dimensions[k].size;
        strides[rank - dimensions.size() + k] = dimensions[k].source_stride;
      }
      launch.list(prefix + "SIZES", sizes)
          .list(prefix + "STRIDES", strides)
          .define(prefix + "TYPE", static_cast<Index>(problem_.operands()[i].dtype))
          .bind(role, whole.part(box[i].source_offset, span_of(box[i])),
                lies_in_vectors(box[i], element(i)) ? width : 1);
    }
  }

  const Problem& problem_;
  const Config& config_;
  const Limits& limits_;
  Broadcast broadcast_;
  Plan plan_;
};

Space pointwise_space(const Problem& problem, const Limits& limits) {
  const Index count = problem.output().elements();
  const bool has_vectors = count >= 4 && element_bytes(problem.output().dtype) <= 4;
  // The elements left over from vectors take a launch, which a small tensor doesn't repay.
  const Index vector = count % 4 == 0 || count >= (1 << 16) ? 4 : 1;
  return Space{}
      .launch_axis("group", group_sizes(count, limits), 128)
      .axis("tile", up_to(divide_up(count, 1024), {1, 2, 4, 8}), count < (1 << 20) ? 1 : 2)
      .axis("vector", has_vectors ? std::vector<Value>{1, 4} : std::vector<Value>{1}, vector);
}

}  // namespace

Algorithm pointwise_algorithm() {
  return planned(pointwise_space,
                 [](const Problem& problem, const Config& config, const Limits& limits) {
                   return PointwisePlanner(problem, config, limits).take();
                 });
}

}  // namespace hone::internal::gpu
