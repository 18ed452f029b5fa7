#include <algorithm>
#include <numeric>

#include "kernels/tests/graph/builder.hpp"

namespace hone::internal {
namespace {

// Each draw is a statement of its own, or in braces, so that every compiler draws in one order.
class GraphDraw {
 public:
  explicit GraphDraw(std::uint64_t seed) : build_(seed), random_(seed) {}

  Graph graph(int steps) {
    values_.push_back(
        build_.input({between(1, 2), 2 * between(1, 4), between(1, 8), between(2, 8)}));
    if (chance(3)) values_.push_back(build_.input(Shape(values_[0].shape)));
    while (std::ssize(values_) <= steps) {
      Shaped from = chance(5) ? any_value() : values_.back();
      if (chance(4)) from.shape = other_shape(from.shape);
      if (const Result<Shaped> made = step_from(from)) values_.push_back(*made);
    }
    std::vector outputs{values_.back()};
    while (chance(2)) outputs.push_back(any_value());
    return build_.finish(outputs);
  }

 private:
  Index between(Index low, Index high) { return low + random_() % (high - low + 1); }
  bool chance(Index one_in) { return between(1, one_in) == 1; }
  Shaped any_value() { return values_[between(0, std::ssize(values_) - 1)]; }
  std::string one_of(const std::vector<const char*>& words) {
    return words[between(0, std::ssize(words) - 1)];
  }

  // Mostly it splits one axis or joins two, as models do.
  Shape other_shape(Shape shape) {
    if (chance(4)) return {element_count(shape)};
    const Index axis = between(0, std::ssize(shape) - 1);
    if (axis > 0 && (shape.size() > 4 || chance(3))) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    } else if (shape.size() < kMaxRank) {
      const Index factor = std::gcd(shape[axis], between(2, 6));
      shape[axis] /= factor;
      shape.insert(shape.begin() + axis, factor);
    }
    return shape;
  }

  // An earlier value of this shape, or else a constant.
  Shaped partner(const Shape& shape) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      const Shaped other = any_value();
      if (element_count(other.shape) == element_count(shape)) return other.as(shape);
    }
    return build_.constant(shape);
  }

  Shape drawn_for(const Shape& shape, Index low, Index high) {
    Shape numbers(shape.size());
    for (Index& each : numbers) each = chance(2) ? low : between(low, high);
    return numbers;
  }

  Result<Shaped> step_from(const Shaped& x) {
    const Shape& shape = x.shape;
    const Index axis = between(0, std::ssize(shape) - 1);
    const Index size = between(1, 8);
    const auto step = [&](const std::string& head, const std::string& rest) {
      return build_.try_step(head + " {} " + rest, {x});
    };
    switch (between(0, 19)) {
      case 0:
      case 1:
        return step("conv",
                    fmt::format("out={} {}", size,
                                one_of({"kernel=1", "kernel=3 pad=1", "kernel=2 stride=2"})));
      case 2:
        return step(one_of({"conv", "deconv"}), fmt::format("out={} groups=2 kernel=2", 2 * size));
      case 3:
        return step("pool", one_of({"kernel=2", "kernel=3 pad=1 mode=average",
                                    "kernel=3 mode=average", "mode=global"}));
      case 4:
      case 5:
        return step("pointwise", "expr=" + one_of({"relu(x)", "tanh(x)", "x*0.5+1", "sigmoid(x)",
                                                   "3-x", "clip(x,-1,2)"}));
      case 6:
      case 7: {
        Shape along(shape.size(), 1);
        const Index varying = shape.size() > 1 && chance(2) ? 1 : axis;
        if (!chance(4)) along[varying] = shape[varying];
        const std::string expression = one_of({"x*y+z", "z-x/y", "(x+y)*z", "y/(x*x+z)"});
        return build_.try_step("pointwise {} expr=" + expression,
                               {x, build_.constant(along), build_.constant(along)});
      }
      case 8:
      case 9: {
        const std::string line =
            one_of({"add {}", "pointwise {} expr=x*tanh(y)", "pointwise {} expr=max(y,x)"});
        return build_.try_step(line, {x, partner(shape)});
      }
      case 10:
      case 11: {
        Shape order(shape.size());
        std::iota(order.begin(), order.end(), 0);
        for (Index i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[between(0, i)]);
        return step("permute", "order=" + to_string(order));
      }
      case 12: {
        Shape start(shape.size());
        Shape part = shape;
        start[axis] = between(0, shape[axis] - 1);
        part[axis] = between(1, shape[axis] - start[axis]);
        return step("slice", fmt::format("start={} output={}", to_string(start), to_string(part)));
      }
      case 13:
        return build_.try_step(fmt::format("concat {{}} axis={}", axis), {x, partner(shape)});
      case 14: {
        Shape sides = drawn_for(shape, 0, 2);
        if (!chance(4)) std::fill_n(sides.begin(), std::min<std::size_t>(sides.size(), 2), 0);
        return step("pad", fmt::format("before={0} after={0} {1}", to_string(sides),
                                       one_of({"", "", "mode=edge", "value=2"})));
      }
      case 15:
        return step("reduce", fmt::format("axes={} {}", axis, one_of({"mode=mean", "mode=max"})));
      case 16:
        return step("softmax", fmt::format("axis={}", axis));
      case 17:
        if (chance(2)) return step("layer_norm", fmt::format("axes={} epsilon=0.5", axis));
        return step("group_norm", "groups=2 epsilon=0.5");
      case 18:
        return product(x, size);
      default:
        if (chance(3)) return step("flatten", fmt::format("axis={}", axis));
        if (chance(2)) return step("tile", "repeats=" + to_string(drawn_for(shape, 1, 2)));
        return step("resize", fmt::format("output={}x5 mode=linear", size));
    }
  }

  Result<Shaped> product(const Shaped& x, Index columns) {
    const Index k = x.shape.back();
    const Index m = element_count(x.shape) / k;
    if (chance(2)) return build_.try_step(fmt::format("gemm m={} n={} k={}", m, columns, k), {x});
    const Shaped turned = build_.step("permute {} order=0x2x1", {partner({1, m, k})});
    return build_.try_step(fmt::format("matmul m={0} n={0} k={1}", m, k), {x, turned});
  }

  GraphBuilder build_;
  std::mt19937_64 random_;
  std::vector<Shaped> values_;
};

}  // namespace

Graph random_graph(std::uint64_t seed, int steps) { return GraphDraw(seed).graph(steps); }

}  // namespace hone::internal
