#include "kernels/engines/product/gpu/direct.hpp"

#include <algorithm>
#include <utility>

#include "kernels/backends/gpu/images.hpp"

namespace hone::internal::gpu {
namespace {

constexpr Index kMostPartialSums = Index{4} << 20;

// The axes of the outputs, and then those of the reduction.
enum Dimension { kImage, kOutput, kY, kX, kChannel, kTapY, kTapX, kDimensions };
using Point = std::array<Index, kDimensions>;

struct Interval {
  Index first = 0;
  Index last = 0;
  Index count() const { return last - first + 1; }
};

Interval operator+(Interval a, Interval b) { return {a.first + b.first, a.last + b.last}; }
Interval operator*(Interval a, Index factor) { return {a.first * factor, a.last * factor}; }

struct Box {
  Point start{};
  Point size{};
  Interval operator[](Dimension axis) const { return {start[axis], start[axis] + size[axis] - 1}; }
  Index outputs() const { return size[kImage] * size[kOutput] * size[kY] * size[kX]; }
};

class Cutter {
 public:
  Cutter(const Problem& problem, Index group_size, const Limits& limits)
      : problem_(problem),
        c_(simplified(problem)),
        source_(Strides::input(c_)),
        target_(Strides::output(c_)),
        group_size_(group_size),
        window_(limits.usable_window() / element_bytes(c_.dtype)) {}

  Plan plan() {
    weights_ = c_.is_matmul ? Region::input(problem_, 1)
                            : plan_.add_constant(problem_, kWeights, c_.dtype);
    if (!c_.is_matmul) bias_ = plan_.add_constant(problem_, kBias, c_.dtype);
    cut({.size = {c_.batch, c_.out_channels, c_.output.height, c_.output.width, c_.group_channels(),
                  c_.kernel.height, c_.kernel.width}});
    return std::move(plan_);
  }

 private:
  // Along one axis of the input. It is clamped, so it may hold more than is read.
  Interval reach(Interval at, Interval taps, Index Size2::* axis, Index pad) const {
    const Index stride = c_.stride.*axis;
    const Interval spread = taps * c_.dilation.*axis;
    const Interval read = c_.transposed ? Interval{(at.first + pad - spread.last) / stride,
                                                   (at.last + pad - spread.first) / stride}
                                        : at * stride + spread + Interval{-pad, -pad};
    return {std::clamp<Index>(read.first, 0, c_.input.*axis - 1),
            std::clamp<Index>(read.last, 0, c_.input.*axis - 1)};
  }

  Interval groups_of(const Box& box) const {
    return {box[kOutput].first / c_.group_outputs(), box[kOutput].last / c_.group_outputs()};
  }

  Interval input_of(const Box& box) const {
    const Interval pixels =
        reach(box[kY], box[kTapY], &Size2::height, c_.pad.top) * c_.input.width +
        reach(box[kX], box[kTapX], &Size2::width, c_.pad.left);
    return box[kImage] * source_.image + groups_of(box) * source_.group +
           box[kChannel] * source_.channel + pixels * source_.pixel;
  }

  // Of the box's output channels, for a tensor with these steps.
  Interval channels_of(const Box& box, Index group_step, Index output_step) const {
    const Interval groups = groups_of(box);
    const Index outputs = c_.group_outputs();
    const Interval within =
        groups.count() > 1 ? Interval{0, outputs - 1}
                           : Interval{box[kOutput].first % outputs, box[kOutput].last % outputs};
    return groups * group_step + within * output_step;
  }

  Interval output_of(const Box& box) const {
    return box[kImage] * target_.image + channels_of(box, target_.group, target_.channel) +
           (box[kY] * c_.output.width + box[kX]) * target_.pixel;
  }

  Interval weights_of(const Box& box) const {
    return channels_of(box, c_.weight_index(1, 0, 0, 0), c_.weight_index(0, 1, 0, 0)) +
           box[kChannel] * c_.weight_index(0, 0, 1, 0) + box[kTapY] * c_.kernel.width + box[kTapX];
  }

  static Index iterations_of(const Box& box) {
    return box.size[kTapY] * (2 + box.size[kTapX] * (2 + box.size[kChannel]));
  }

  // How far a box is past the limits. Zero if it fits.
  double excess(const Box& box) const {
    const auto over = [](Index value, Index limit) {
      return std::max(1.0 * value / limit - 1, 0.0);
    };
    return over(input_of(box).count(), window_) + over(output_of(box).count(), window_) +
           over(weights_of(box).count(), window_) + over(iterations_of(box), kSafeIterations);
  }

  static std::array<Box, 2> halves(const Box& box, int axis) {
    std::array parts{box, box};
    parts[0].size[axis] = divide_up(box.size[axis], 2);
    parts[1].start[axis] += parts[0].size[axis];
    parts[1].size[axis] -= parts[0].size[axis];
    return parts;
  }

  // Of the axes from `first` to `end`, the one whose halves are least past the limits, or the
  // longest of several.
  int best_axis(const Box& box, int first, int end) const {
    int best = -1;
    std::pair<double, Index> least;
    for (int axis = first; axis < end; ++axis) {
      if (box.size[axis] == 1) continue;
      const auto [a, b] = halves(box, axis);
      const std::pair cost{excess(a) + excess(b), -box.size[axis]};
      if (best >= 0 && cost >= least) continue;
      best = axis;
      least = cost;
    }
    return best;
  }

  // Cuts the reduction of a box while that helps most. Gives the axis of the outputs that must be
  // cut first, or -1.
  int cut_reduction(const Box& box, std::vector<Box>& passes) const {
    if (excess(box) == 0) {
      passes.push_back(box);
      return -1;
    }
    const int axis = best_axis(box, 0, kDimensions);
    if (axis < kChannel) return axis;
    for (const Box& half : halves(box, axis)) {
      if (const int needed = cut_reduction(half, passes); needed >= 0) return needed;
    }
    return -1;
  }

  void cut(const Box& box) {
    std::vector<Box> passes;
    int axis = cut_reduction(box, passes);
    if (axis < 0 && c_.activation.has_residual()) passes.push_back(passes.back());
    if (axis < 0 && passes.size() > 1 && box.outputs() > kMostPartialSums) {
      axis = best_axis(box, 0, kChannel);
    }
    if (axis >= 0) {
      for (const Box& half : halves(box, axis)) cut(half);
      return;
    }
    // The passes hand their sums on through two buffers in turn. Every box uses the same workspace.
    const Index reserved = std::exchange(plan_.workspace_bytes, 0);
    std::array<Region, 2> sums;
    for (std::size_t i = 0; i < std::min<std::size_t>(passes.size() - 1, 2); ++i) {
      sums[i] = plan_.add_workspace(box.outputs());
    }
    plan_.workspace_bytes = std::max(plan_.workspace_bytes, reserved);
    for (std::size_t i = 0; i < passes.size(); ++i) {
      const Interval written = output_of(box);
      add(passes[i], i == 0 ? bias_.only(box.start[kOutput], box.size[kOutput]) : sums[(i - 1) % 2],
          i + 1 == passes.size() ? Region::output(problem_).only(written.first, written.count())
                                 : sums[i % 2]);
    }
  }

  void add(const Box& box, const Region& before, const Region& after) {
    Launch& launch = plan_.add(
        Launch::over("kernels/engines/product/gpu/direct.cl", box.outputs(), group_size_));
    define_geometry(launch, c_);
    const Interval read = input_of(box);
    const Interval weights = weights_of(box);
    const bool is_last = after.place == Region::Place::output;
    const bool ends_at_residual = is_last && c_.activation.has_residual();
    launch.define("TRANSPOSED", c_.transposed)
        .stores_in_order(4 * iterations_of(box) < kSafeIterations)
        .define("ENDS_AT_RESIDUAL", ends_at_residual)
        .define("IS_FIRST", before.place == Region::Place::constant)
        .define("IS_LAST", is_last)
        .define("IS_LONG", c_.terms() > 4096)
        .define("GROUP_OUTPUTS", c_.group_outputs())
        .define("SOURCE_IMAGE", source_.image)
        .define("SOURCE_GROUP", source_.group)
        .define("SOURCE_CHANNEL", source_.channel)
        .define("SOURCE_PIXEL", source_.pixel)
        .define("TARGET_IMAGE", target_.image)
        .define("TARGET_GROUP", target_.group)
        .define("TARGET_CHANNEL", target_.channel)
        .define("TARGET_PIXEL", target_.pixel)
        .define("WEIGHT_GROUP", c_.weight_index(1, 0, 0, 0))
        .define("WEIGHT_OUTPUT", c_.weight_index(0, 1, 0, 0))
        .define("WEIGHT_CHANNEL", c_.weight_index(0, 0, 1, 0))
        .define("BOX_IMAGES", box.size[kImage])
        .define("BOX_OUTPUTS", box.size[kOutput])
        .define("BOX_HEIGHT", box.size[kY])
        .define("BOX_WIDTH", box.size[kX])
        .define(c_.activation)
        .pass("FIRST_IMAGE", box.start[kImage])
        .pass("FIRST_OUTPUT", box.start[kOutput])
        .pass("FIRST_Y", box.start[kY])
        .pass("FIRST_X", box.start[kX])
        .pass("FIRST_CHANNEL", box.start[kChannel])
        .pass("FIRST_TAP_Y", box.start[kTapY])
        .pass("FIRST_TAP_X", box.start[kTapX])
        .pass("END_CHANNEL", box[kChannel].last + 1)
        .pass("END_TAP_Y", box[kTapY].last + 1)
        .pass("END_TAP_X", box[kTapX].last + 1)
        .bind(Role::source, ends_at_residual
                                ? after.residual()
                                : Region::input(problem_).only(read.first, read.count()))
        .bind(Role::constants, weights_.only(weights.first, weights.count()))
        .bind(Role::target, after);
    if (before.place != Region::Place::none) launch.bind(Role::second, before);
  }

  const Problem& problem_;
  Convolution c_;
  Strides source_;
  Strides target_;
  Index group_size_;
  Index window_;  // In elements.
  Plan plan_;
  Region weights_;
  Region bias_;
};

// Each product waits for two loads of its own, of a word whatever the type. That pays
// just where a group has a channel or two, and the other variants' tiles are mostly empty.
Work work_of(const Problem& problem) {
  constexpr double kPlace = 40;  // In instructions, like the next two.
  constexpr double kTap = 4;
  constexpr double kProduct = 16;
  const Convolution c = Convolution::of(problem);
  const double outputs = problem.output().elements();
  // A deconv skips the rows of its kernel that bring it nothing.
  const double taps = 1.0 * c.kernel.area() / (c.transposed ? c.stride.height : 1);
  const double terms = 1.0 * c.terms() / (c.transposed ? c.stride.area() : 1);
  return {.launches = c.activation.has_residual() ? 2.0 : 1.0,
          .bytes = problem.bytes() + 2 * outputs * terms * sizeof(float),
          .instructions = outputs * (kPlace + kTap * taps + kProduct * terms),
          .chain = 1 + terms};
}

}  // namespace

Algorithm direct_convolution() {
  return planned(
      [](const Problem& problem, const Limits& limits) {
        const double seconds = seconds_of(work_of(problem), limits);
        return Space{}
            .launch_axis("group_size", group_sizes(element_count(problem.output().shape), limits),
                         128)
            .reads_residual()
            .estimate([seconds](const Config&) { return seconds; });
      },
      [](const Problem& problem, const Config& config, const Limits& limits) {
        return Cutter(problem, config.number("group_size"), limits).plan();
      });
}

}  // namespace hone::internal::gpu
