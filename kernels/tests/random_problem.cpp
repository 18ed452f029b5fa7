#include "kernels/tests/random_problem.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/tests/expect.hpp"

namespace hone::internal {
namespace {

// Each draw is a statement of its own, or in braces, so that every compiler draws in one order.
class Draw {
 public:
  explicit Draw(std::mt19937_64& random) : random_(random) {}

  // The line may be no valid problem.
  std::string line(const Operator& op, bool is_quantised) {
    line_ = op.name;
    if (op.name == "pointwise") return pointwise();
    if (op.name == "depthwise_norm") return depthwise_norm();
    if (op.name == "reduce" || op.name == "softmax" || op.name == "cumsum" ||
        op.name.ends_with("_norm")) {
      return reduction(op.name);
    }
    if (op.name == "conv" || op.name == "deconv" || op.name == "im2col") {
      convolution(op.name);
    } else if (op.name == "attention") {
      attention();
    } else if (op.name == "bottleneck") {
      bottleneck();
    } else if (op.name == "gemm") {
      add("m", {chance(4) ? 1 : size(160)});
      add("n", {size(160)});
      add("k", {size(300)});
    } else if (op.name == "add" || op.name == "table") {
      add("input", any_shape());
    } else if (op.name == "pool") {
      pool();
    } else if (op.name == "concat") {
      concat();
    } else if (op.name == "slice" || op.name == "tile" || op.name == "pad") {
      each_axis(op.name);
    } else if (op.name == "splice") {
      splice();
    } else if (op.name == "squeeze_excite") {
      squeeze_excite();
    } else if (op.name == "gather") {
      gather();
    } else if (op.name == "resize") {
      resize();
    } else if (op.name == "matmul") {
      matmul();
    } else if (op.name == "flatten" || op.name == "permute") {
      any_rank(op.name);
    } else {
      blocks(op.name);
    }
    word("layout", {"nchw", "nhwc"});
    if (is_quantised || op.name == "table") return quantisation(Attributes(op.attributes));
    if (Attributes(op.attributes).declares("math")) word("math", {"f32", "f32", "f32", "f16"});
    if (op.moves_data()) {
      word("dtype", {"f32", "f32", "f16", "u8", "i8", "i32"});
    } else {
      word("dtype", {"f32", "f32", "f16"});
    }
    if (op.takes_residual && chance(4)) {
      word("act", {"x+y", "relu(x+y)", "silu(x+y)", "relu6(x)+y", "silu(x)+y", "x*sigmoid(y)"});
    } else if (Attributes(op.attributes).declares("act")) {
      word("act", {"none", "none", "none", "none", "none", "none", "relu", "relu6", "leaky_relu",
                   "leaky_relu slope=-1.5", "sigmoid", "hardswish", "silu", "gelu",
                   "clip(x,-0.5,1)", "tanh", "x*x-floor(x)"});
    }
    return line_;
  }

  // A wider tensor for some of a problem's operands, or nothing.
  std::string within(const Problem& problem) {
    if (!problem.attributes().declares("within") || problem.layout() != Layout::nhwc ||
        problem.inputs().size() >= kMaxRank || !chance(4)) {
      return "";
    }
    const auto wider = [&](const Operand& operand) {
      return operand.shape.size() == 4 ? operand.shape[1] + between(0, 2) * size(20) : 0;
    };
    Shape channels;
    for (const Operand& input : problem.inputs()) channels.push_back(wider(input));
    channels.push_back(problem.activation().has_residual() ? channels.back()
                                                           : wider(problem.output()));
    return " within=" + to_string(channels);
  }

 private:
  Index between(Index low, Index high) { return low + random_() % (high - low + 1); }
  bool chance(Index one_in) { return between(1, one_in) == 1; }

  // Often tiny, often beside a multiple of four, otherwise anything up to `most`.
  Index size(Index most) {
    if (chance(4)) return between(1, std::min<Index>(most, 4));
    const Index any = between(1, most);
    return chance(2) ? any : round_up(any, chance(2) ? 4 : 16) + (chance(2) ? 0 : between(-1, 1));
  }

  Shape pair(Index low, Index high, Index usual) {
    if (chance(2)) return {usual};
    return chance(2) ? Shape{between(low, high)} : Shape{between(low, high), between(low, high)};
  }

  Index batch() { return chance(2) ? 1 : between(2, 3); }

  void add(std::string_view name, const Shape& numbers) {
    line_ += fmt::format(" {}={}", name, to_string(numbers));
  }

  void word(std::string_view name, const std::vector<std::string_view>& words) {
    line_ += fmt::format(" {}={}", name, words[between(0, std::ssize(words) - 1)]);
  }

  void convolution(std::string_view op) {
    const bool depthwise = op != "im2col" && chance(4);
    const Index groups = depthwise ? size(40) : (op != "im2col" && chance(4) ? between(2, 3) : 1);
    add("input",
        {batch(), groups * (depthwise ? 1 : size((groups == 1 && chance(4) ? 80 : 36) / groups)),
         size(18), size(36)});
    if (op == "im2col") {
      add("ones", {between(0, 1)});
    } else {
      add("out", {groups * (depthwise && !chance(5) ? 1 : size(depthwise ? 3 : 70 / groups))});
      add("groups", {groups});
    }
    if (chance(6)) {
      add("kernel", {1});
      return;
    }
    add("kernel", pair(1, depthwise ? 7 : 5, 3));
    add("stride", pair(1, 3, op == "deconv" ? 2 : 1));
    add("dilation", pair(1, chance(4) ? 7 : 2, 1));
    const Index least = op == "deconv" ? -2 : 0;
    add("pad", chance(2) ? pair(0, 6, 1)
                         : Shape{between(least, 3), between(least, 3), between(least, 3),
                                 between(least, 3)});
    if (op == "deconv") add("output_pad", pair(0, 2, 0));
  }

  // Only a 32-bit output shows a sum that is off by one, so it comes often.
  std::string quantisation(const Attributes& declared) {
    word("dtype", {"u8", "i8"});
    const bool is_product = declared.declares("table");
    if (is_product) {
      word("asymmetric", {"0", "0", "1"});
      word("to", {"i32", "i32 dynamic=1", "f32", "f32 dynamic=1 act=gelu", "u8", "i8 act=relu6",
                  "u8 dynamic=1", "u8 table=1", "i8 table=1 add=1", "u8 add=1 add_act=relu"});
      return line_;
    }
    word("to", {"dtype", "dtype", "u8", "i8"});
    if (declared.declares("act")) word("act", {"none", "relu", "clip(x,-0.5,1)"});
    return line_;
  }

  void attention() {
    const Shape scores{batch(), between(1, 3), size(110), size(140)};
    const Index k = size(70);
    line_ += fmt::format(" batch={} heads={} m={} n={} k={}", scores[0], scores[1], scores[2],
                         scores[3], k);
    word("scale", {"1", "0.125", "-0.5"});
    if (const Index width = scores[1] * k; chance(2)) {
      add("pitch", {width + 1, 2 * width, 3 * width});
      add("first", {between(0, 1), width, between(0, 2 * width)});
    }
    const auto or_one = [&](int axis) { return chance(2) ? 1 : scores[axis]; };
    if (chance(2)) add("mask", {or_one(0), or_one(1), or_one(2), scores[3]});
  }

  void bottleneck() {
    add("input", {batch(), size(40), size(18), size(36)});
    const Index absent = between(0, 3);
    if (absent != 0) {
      add("expand", {size(150)});
      word("expand_act", {"none", "relu6", "silu", "leaky_relu(x,0.2)"});
    }
    add("kernel", {between(1, 5), 1 + 2 * between(1, 3)});
    add("stride", pair(1, 3, 1));
    add("dilation", pair(1, 3, 1));
    add("pad", chance(2) ? pair(0, 3, 1)
                         : Shape{between(0, 6), between(0, 3), between(0, 6), between(0, 6)});
    if (absent == 1) return;
    word("depthwise_act", {"none", "relu", "hardswish"});
    add("out", {size(90)});
  }

  void pool() {
    add("input", {batch(), size(70), size(18), size(36)});
    word("mode", {"max", "average", "average count_pad=1"});
    if (chance(4)) return;
    add("kernel", pair(1, 9, 3));
    add("stride", pair(1, 4, 2));
    add("dilation", pair(1, 4, 1));
    add("pad", chance(2) ? pair(0, 2, 0)
                         : Shape{between(0, 2), between(0, 2), between(0, 2), between(0, 2)});
  }

  std::string reduction(std::string_view op) {
    Shape shape = op == "group_norm" ? Shape{batch(), size(20), size(9), size(20)} : any_shape();
    const Index rank = std::ssize(shape);
    if (chance(3)) shape[between(0, rank - 1)] = size(chance(3) ? 40000 : 1200);
    const Index groups = op == "group_norm" && !chance(4) ? size(20) : 1;
    if (groups > 1) shape[1] = groups * (chance(4) ? 1 : shape[1]);
    add("input", shape);
    Shape axes{between(0, rank - 1)};
    const bool seeks = op == "reduce" && chance(3);
    for (Index axis = axes[0] + 1; axis < rank && !seeks; ++axis) {
      if ((op == "reduce" || axis == axes.back() + 1) && chance(2)) axes.push_back(axis);
    }
    word("layout", {"nchw", "nhwc"});
    if (op == "reduce") {
      add("axes", axes);
      if (seeks) word("mode", {"argmax", "argmin", "argmax last=1", "argmin last=1"});
      if (!seeks) word("mode", {"sum", "mean", "max", "min", "product"});
      word("dtype", {"f32", "f32", "f32", "f32", "f16", "f16", "i32", "u8", "i8", "bool"});
      return line_;
    }
    word("dtype", {"f32", "f32", "f16", op == "cumsum" ? "i32" : "f32"});
    if (op == "softmax") word("log", {"0", "0", "1"});
    if (op == "layer_norm") word("rms", {"0", "0", "1"});
    if (op.ends_with("_norm")) word("act", {"none", "none", "relu", "silu"});
    if (op == "group_norm") {
      add("groups", {groups});
    } else {
      op == "layer_norm" ? add("axes", axes) : add("axis", {axes[0] - rank});
    }
    return line_;
  }

  void blocks(std::string_view op) {
    const Index block = chance(2) ? 2 : between(1, 5);
    const bool darknet = op == "reorg" && chance(2);
    const Index depth = op == "depth_to_space" || darknet ? block * block : 1;
    const Index width = op == "depth_to_space" ? 1 : block;
    add("input", {batch(), size(darknet ? 4 : 12) * depth, size(9) * width, size(24) * width});
    add(op == "reorg" ? "stride" : "block", {block});
    if (darknet) word("mode", {"darknet"});
    if (op != "reorg") word("mode", {"dcr", "crd"});
  }

  Shape any_shape() {
    Shape shape(chance(2) ? 4 : between(1, kMaxRank));
    for (Index& each : shape) each = size(shape.size() > 4 ? 5 : 20);
    return shape;
  }

  std::string expression(Index inputs, Index depth, bool is_real) {
    if (depth == 0 || chance(8)) {
      if (!chance(4)) return std::string(1, "xyz"[between(0, inputs - 1)]);
      return is_real && chance(2) ? fmt::format("{}", between(-20, 20) / 8.0)
                                  : std::to_string(between(-3, 9));
    }
    const auto any = [&](Operation first, Operation last) {
      return static_cast<Operation>(between(static_cast<Index>(first), static_cast<Index>(last)));
    };
    Operation operation = any(Operation::add, Operation::divide);
    for (bool again = !chance(3); again; again = !is_real && !takes_integers(operation)) {
      operation = any(Operation::negate, Operation::clip);
    }
    std::vector<std::string> of(arity(operation));
    for (std::string& each : of) each = expression(inputs, depth - 1, is_real);
    if (operation == Operation::negate) return "-" + of[0];
    if (operation < Operation::add || operation > Operation::divide) {
      return fmt::format("{}({})", to_string(operation), join(of, ","));
    }
    const char sign = "+-*/"[static_cast<int>(operation) - static_cast<int>(Operation::add)];
    return fmt::format("({}{}{})", of[0], sign, of[1]);
  }

  std::string pointwise() {
    Shape whole = any_shape();
    if (chance(4)) whole[between(0, std::ssize(whole) - 1)] = size(3000);
    const bool is_mixed = chance(2);
    const bool is_real = !is_mixed || chance(2);
    const auto type = [&] {
      const auto dtype = static_cast<DataType>(between(is_real ? 0 : 2, 6));
      return std::string(to_string(dtype));
    };
    std::vector<std::string> inputs(between(1, 3));
    std::vector<std::string> types;
    for (std::string& input : inputs) {
      Shape own(whole.begin() + (chance(4) ? between(0, std::ssize(whole) - 1) : 0), whole.end());
      const bool repeats = chance(2);
      for (Index& each : own) each = repeats && chance(2) ? 1 : each;
      input = to_string(own);
      types.push_back(type());
    }
    line_ += " input=" + join(inputs, "+");
    line_ += " expr=" + expression(std::ssize(inputs), between(1, 3), is_real);
    if (is_mixed) line_ += " types=" + join(types, "+") + " to=" + type();
    word("layout", {"nchw", "nhwc"});
    word("dtype", {"f32", "f32", "f16"});
    return line_;
  }

  void concat() {
    const bool centered = chance(3);
    Shape shape = centered ? Shape{batch(), 1, size(9), size(9)} : any_shape();
    const Index axis = centered ? 1 : between(0, std::ssize(shape) - 1);
    std::vector<std::string> inputs(chance(5) ? between(5, 20) : between(1, 3));
    for (std::string& input : inputs) {
      Shape own = shape;
      own[axis] = size(12);
      for (int i = 2; centered && i < 4; ++i) own[i] += 2 * between(0, 2);
      input = to_string(own);
    }
    line_ += " input=" + join(inputs, "+") + (centered ? " align=center" : "");
    add("axis", {axis});
  }

  void each_axis(std::string_view op) {
    const Shape shape = any_shape();
    add("input", shape);
    Shape first;
    Shape second;
    Shape steps;
    // Each run of a margin is a program on a GPU, so few axes have one.
    const auto margin = [&](Index extent) {
      return chance(std::ssize(shape)) ? between(1, chance(3) ? 3 * extent : 3) : 0;
    };
    for (const Index extent : shape) {
      if (op == "slice") {
        steps.push_back((chance(3) ? between(2, 3) : 1) * (chance(4) ? -1 : 1));
        const Index most = divide_up(extent, std::abs(steps.back()));
        second.push_back(chance(2) ? most : between(1, most));
        const Index span = (second.back() - 1) * std::abs(steps.back());
        first.push_back(between(0, extent - 1 - span) + (steps.back() < 0 ? span : 0));
      } else if (op == "tile") {
        first.push_back(chance(2) ? 1 : size(extent == 1 ? 40 : 3));
      } else {
        first.push_back(margin(extent));
        second.push_back(margin(extent));
      }
    }
    if (op == "tile") return add("repeats", first);
    add(op == "slice" ? "start" : "before", first);
    add(op == "slice" ? "output" : "after", second);
    if (op == "slice") return add("step", steps);
    word("mode",
         {"constant", "constant value=-3", "constant value=-inf", "reflect", "edge", "wrap"});
  }

  void splice() {
    Shape sizes(between(1, 4));
    for (Index& each : sizes) each = size(sizes.size() > 2 ? 9 : 70);
    const bool alternates = chance(3);
    if (alternates) sizes.push_back(1);
    const Index axis = alternates ? std::ssize(sizes) - 1 : between(0, std::ssize(sizes) - 1);
    std::array<std::vector<std::string>, 4> lists;
    Shape strides;
    for (Index left = alternates ? 2 : between(1, 4); left > 0; --left) {
      if (!alternates) sizes[axis] = size(12);
      if (!alternates || strides.empty()) {
        Shape whole = sizes;
        for (Index& each : whole) each += each > 1 && chance(3) ? 4 : 0;
        strides = strides_of(whole);
        if (chance(3)) std::swap(strides[0], strides[between(0, std::ssize(sizes) - 1)]);
        if (chance(4)) strides[between(0, std::ssize(sizes) - 1)] = between(-2, 2);
      }
      Index start = chance(2) ? 0 : size(8);
      Index end = start + 1;
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        start += (sizes[i] - 1) * std::max<Index>(-strides[i], 0);
        end += (sizes[i] - 1) * std::abs(strides[i]);
      }
      for (std::size_t i = 0; const Shape& each : {Shape{end}, Shape{start}, sizes, strides}) {
        lists[i++].push_back(to_string(each));
      }
    }
    line_ += fmt::format(" input={} start={} sizes={} strides={} axis={}", join(lists[0], "+"),
                         join(lists[1], "+"), join(lists[2], "+"), join(lists[3], "+"), axis);
  }

  void squeeze_excite() {
    const bool is_wide = chance(2);
    add("input",
        {batch(), size(is_wide ? 300 : 20), size(is_wide ? 7 : 70), size(is_wide ? 7 : 70)});
    add("hidden", {size(chance(4) ? 300 : 30)});
    word("inner", {"relu", "silu", "none", "leaky_relu(x,0.2)"});
    word("gate", {"sigmoid", "hardsigmoid", "clip(x*0.2+0.5,0,1)"});
    add("transposed", {between(0, 1)});
  }

  std::string depthwise_norm() {
    add("input", {batch(), 4 * size(chance(2) ? 6 : 70), size(9), size(14)});
    add("kernel", pair(1, 7, 3));
    add("stride", pair(1, 3, 1));
    add("dilation", pair(1, 2, 1));
    add("pad", chance(2) ? pair(0, 3, 1)
                         : Shape{between(0, 3), between(0, 3), between(0, 3), between(0, 3)});
    word("epsilon", {"1e-05", "0.25"});
    word("act", {"none", "none", "gelu"});
    word("dtype", {"f32", "f32", "f16"});
    return line_ + " layout=nhwc";
  }

  void gather() {
    const Shape shape = any_shape();
    add("input", shape);
    Shape indices(chance(2) ? 1 : between(1, 4));
    for (Index& each : indices) each = size(indices.size() > 1 ? 4 : 40);
    add("indices", indices);
    add("axis", {between(-std::ssize(shape), std::ssize(shape) - 1)});
  }

  void resize() {
    add("input", {batch(), size(chance(8) ? 300 : 36), size(12), size(20)});
    add("output", {size(30), size(chance(8) ? 300 : 40)});
    word("mode", {"nearest", "linear", "cubic", "cubic cubic_a=-0.5 exclude_outside=1"});
    word("coordinates", {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric",
                         "align_corners", "asymmetric", "tf_half_pixel_for_nn"});
    word("rounding", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    for (const char* scale : {"scale_y", "scale_x"})
      word(scale, {"0", "0", "0", "0.6", "2", "2.3"});
  }

  void matmul() {
    add("batch", {chance(2) ? 1 : size(5)});
    add("m", {size(chance(6) ? 600 : 70)});
    add("n", {size(140)});
    add("k", {size(chance(3) ? 300 : 40)});
    add("transposed", {between(0, 1)});
  }

  void any_rank(std::string_view op) {
    const Shape shape = any_shape();
    add("input", shape);
    if (op == "flatten") {
      add("axis", {between(-std::ssize(shape), std::ssize(shape))});
      word("mode", {"logical", "memory"});
      return;
    }
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    for (Index i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[between(0, i)]);
    add("order", order);
  }

  std::mt19937_64& random_;
  std::string line_;
};

}  // namespace

Problem random_problem(const Operator& op, std::mt19937_64& random, Index most_flops,
                       bool is_quantised) {
  Result<Problem> problem = failure("none was drawn");
  for (int attempt = 0; attempt < 1000; ++attempt) {
    Draw draw(random);
    problem = parse_problem(draw.line(op, is_quantised));
    if (problem) problem = parse_problem(problem->key() + draw.within(*problem));
    if (problem && std::max(problem->flops(), 20.0 * problem->bytes()) < most_flops) break;
  }
  return must(std::move(problem));
}

}  // namespace hone::internal
