// ONNX's Resize of the height and the width, without antialiasing.
#include <algorithm>
#include <cmath>

#include "kernels/ops/resize/resampling.hpp"

namespace hone::internal::resize {
namespace {

Index taps_of(const Attributes& attributes) {
  const std::string_view mode = attributes.word("mode");
  return mode == "nearest" ? 1 : (mode == "linear" ? 2 : 4);
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  HONE_TRY(require_image(input));
  const Size2 size = attributes.pair("output");
  const Shape output{input[0], input[1], size.height, size.width};
  for (const auto& [name, axis] : {std::pair("scale_y", 2), {"scale_x", 3}}) {
    const double scale = attributes.real(name);
    if (scale < 0) return bad_input("{} is {}, but can't be negative", name, attributes.text(name));
    if (scale * input[axis] == output[axis] || attributes.word("coordinates") == "align_corners") {
      HONE_TRY(attributes.set(name, "0"));
    }
  }
  if (attributes.integer("exclude_outside") > 1) return bad_input("exclude_outside takes 0 or 1");
  const Index taps = taps_of(attributes);
  if (taps != 1) HONE_TRY(attributes.set("rounding", "round_prefer_floor"));
  if (taps != 4) {
    HONE_TRY(attributes.set("cubic_a", "-0.75"));
    attributes.set("exclude_outside", Index{0});
  }
  const double flops = taps == 1 ? 0 : 2.0 * taps * taps * element_count(output);
  return Signature{{storage.input(input), storage.output(output)}, flops};
}

Arithmetic reference(const Problem& problem) {
  return [r = Resampling::of(problem)](auto operands, Index output) {
    const Index line = output / r.columns.output;
    const Index plane = line / r.rows.output;
    const auto rows = r.rows.taps_at(line % r.rows.output);
    const auto columns = r.columns.taps_at(output % r.columns.output);
    Sum sum;
    for (const Sampler::Tap& y : std::span(rows).first(r.rows.taps)) {
      for (const Sampler::Tap& x : std::span(columns).first(r.columns.taps)) {
        sum.add(y.weight * x.weight *
                operands[0][(plane * r.rows.input + y.input) * r.columns.input + x.input]);
      }
    }
    return sum;
  };
}

// Keys's kernel, at a distance of up to two.
double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return a * (distance - 1) * (distance - 2) * (distance - 2);
}

double rounded(double x, std::string_view rounding) {
  if (rounding == "floor") return std::floor(x);
  if (rounding == "ceil") return std::ceil(x);
  return rounding == "round_prefer_ceil" ? std::floor(x + 0.5) : std::ceil(x - 0.5);
}

// The input under an output's first tap, which may lie outside.
double window_start(const Sampler& sampler, double x) {
  if (sampler.taps > 1) return std::floor(x) - (sampler.taps == 4 ? 1 : 0);
  return rounded(x, sampler.rounding);
}

}  // namespace

double Sampler::coordinate(Index at) const {
  const double length = scale == 0 ? output : scale * input;
  // Multiplying first keeps ties exact. A given scale is a float, which stands for such numbers as
  // 0.6, so what is a tie to a float's precision is one.
  const auto unscaled = [&](double x) {
    if (scale == 0) return x * input / output;
    const double tie = std::round(2 * x / scale) / 2;
    return taps == 1 && std::abs(x / scale - tie) <= std::min(tie * 0x1p-24, 0.01) ? tie
                                                                                   : x / scale;
  };
  if (coordinates == "asymmetric") return unscaled(at);
  if (coordinates == "align_corners") return output > 1 ? at * (input - 1.0) / (output - 1) : 0;
  if (coordinates == "tf_half_pixel_for_nn") return unscaled(at + 0.5);
  if (coordinates == "pytorch_half_pixel" && output == 1) return 0;
  const double shift =
      coordinates == "half_pixel_symmetric" ? input * (1 - output / length) / 2 : 0;
  return shift + unscaled(at + 0.5) - 0.5;
}

Index Sampler::first_input(Index at) const {
  return static_cast<Index>(std::clamp(window_start(*this, coordinate(at)), 0.0, input - 1.0));
}

std::array<Sampler::Tap, 4> Sampler::taps_at(Index at) const {
  const double x = coordinate(at);
  const double start = window_start(*this, x);
  std::array<Tap, 4> all;
  const std::span used(all.data(), taps);
  std::array<bool, 4> is_inside{};
  double inside = 0;
  for (Index i = 0; i < taps; ++i) {
    const double distance = std::abs(x - start - i);
    used[i].input = static_cast<Index>(std::clamp(start + i, 0.0, input - 1.0));
    if (taps > 1) used[i].weight = taps == 2 ? 1 - distance : cubic_weight(distance, cubic_a);
    is_inside[i] = used[i].input == start + i;
    inside += is_inside[i] ? used[i].weight : 0;
  }
  for (Index i = 0; excludes_outside && inside != 0 && i < taps; ++i) {
    used[i].weight = is_inside[i] ? used[i].weight / inside : 0;
  }
  // A tap with no weight takes half of the heaviest one's work.
  for (Tap& tap : used) {
    if (tap.weight != 0) continue;
    Tap& heaviest = *std::ranges::max_element(used, {}, &Tap::weight);
    heaviest.weight /= 2;
    tap = heaviest;
  }
  return all;
}

Resampling Resampling::of(const Problem& problem) {
  const Attributes& attributes = problem.attributes();
  const Shape& input = problem.input().shape;
  const auto sampler = [&](int axis, std::string_view scale) {
    return Sampler{.input = input[axis],
                   .output = problem.output().shape[axis],
                   .taps = taps_of(attributes),
                   .scale = attributes.real(scale),
                   .coordinates = attributes.word("coordinates"),
                   .rounding = attributes.word("rounding"),
                   .cubic_a = attributes.real("cubic_a"),
                   .excludes_outside = attributes.integer("exclude_outside") == 1};
  };
  const Index depth = problem.layout() == Layout::nhwc ? input[1] : 1;
  return {input[0] * input[1] / depth, depth, sampler(2, "scale_y"), sampler(3, "scale_x")};
}

Operator declare() {
  using Kind = Attribute::Kind;
  const auto word = [](std::string_view name, std::vector<std::string_view> words) {
    return Attribute{name, Kind::word, words[0], 0, words};
  };
  return {
      .name = "resize",
      .attributes = {{"input", Kind::list},
                     {"output", Kind::pair},
                     word("mode", {"nearest", "linear", "cubic"}),
                     word("coordinates",
                          {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric",
                           "align_corners", "asymmetric", "tf_half_pixel_for_nn"}),
                     word("rounding", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
                     {"scale_y", Kind::real, "0"},
                     {"scale_x", Kind::real, "0"},
                     {"cubic_a", Kind::real, "-0.75"},
                     {"exclude_outside", Kind::integer, "0", 0}},
      .signature = signature,
      .arithmetic = reference};
}

}  // namespace hone::internal::resize
