// Resize and Upsample. The operator takes the last two axes of four, and interpolation is
// separable, so other axes are brought there.
#include <algorithm>
#include <cmath>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

struct Resized {
  Index size = 1;
  float scale = 0;  // Zero if it is the ratio of the sizes.
};

std::vector<Resized> resized_axes(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Shape axes = x.axes(node.integers("axes", counting(0, x.rank())));
  const bool has_sizes = node.has_input(3) && node[3].elements() > 0;
  Numbers given;
  if (node.has("scales")) {
    given.assign(node.attribute("scales").reals.begin(), node.attribute("scales").reals.end());
  } else {
    const bool is_old = node.type == "Upsample" || node.opset < 11;
    given = b.numbers(node[has_sizes ? 3 : (is_old ? 1 : 2)], has_sizes ? "sizes" : "scales");
  }
  if (given.size() != axes.size())
    refuse("it has {} sizes or scales for {} axes", given.size(), axes.size());
  const std::string policy =
      node.word("keep_aspect_ratio_policy", "stretch not_larger not_smaller");
  float common = policy == "not_larger" ? HUGE_VALF : 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const float ratio = given[i] / x.shape[axes[i]];
    common = policy == "not_larger" ? std::min(common, ratio) : std::max(common, ratio);
  }
  std::vector<Resized> all;
  for (const Index size : x.shape) all.push_back({size});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!(given[i] > 0)) refuse("a size or a scale is {}", static_cast<double>(given[i]));
    Resized& each = all[axes[i]];
    if (has_sizes && policy == "stretch") {
      each.size = to_index(given[i]);
    } else {
      each.scale = has_sizes ? common : given[i];
      const float exact = each.scale * static_cast<float>(each.size);  // In f32, as runtimes do.
      each.size = to_index(has_sizes ? std::round(exact) : exact);
    }
  }
  return all;
}

std::string resize_settings(const Node& node, bool shrinks) {
  const bool is_old = node.type == "Upsample" || node.opset < 11;
  const std::string mode = node.word("mode", "nearest linear cubic bilinear");
  if (node.flag("antialias") && mode != "nearest" && (shrinks || mode == "cubic"))
    skip("it antialiases");
  const std::string coordinates =
      node.word("coordinate_transformation_mode",
                "half_pixel pytorch_half_pixel half_pixel_symmetric align_corners asymmetric "
                "tf_half_pixel_for_nn");
  const std::string rounding =
      node.word("nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
  // ONNX leaves the old rounding open. This is ONNX Runtime's.
  const char* old_rounding = shrinks ? "ceil" : "floor";
  return fmt::format("mode={} coordinates={} rounding={} cubic_a={} exclude_outside={:d}",
                     mode == "bilinear" ? "linear" : mode, is_old ? "asymmetric" : coordinates,
                     is_old ? old_rounding : rounding, node.real("cubic_coeff_a", -0.75F),
                     node.flag("exclude_outside"));
}

Values resize(Builder& b, const Node& node) {
  const std::vector<Resized> to = resized_axes(b, node);
  Shape shape;
  Shape changed;
  bool shrinks = false;
  for (Index axis = 0; axis < node[0].rank(); ++axis) {
    const auto [size, scale] = to[axis];
    shape.push_back(size);
    shrinks |= size < node[0].shape[axis];
    if (size != node[0].shape[axis] || (scale != 0 && scale != 1)) changed.push_back(axis);
  }
  const std::string settings = resize_settings(node, shrinks);
  if (element_count(check_shape(shape)) == 0) return {b.filled(node[0].type, shape, 0)};
  if (changed.empty()) return {node[0]};
  const auto image = [&](const Value& x, const Resized& height, const Resized& width) {
    return b.step(fmt::format("resize {} output={}x{} scale_y={} scale_x={} {}", input_list({x}),
                              height.size, width.size, height.scale, width.scale, settings),
                  {x});
  };
  const bool is_integral = !is_real(node[0].type);
  if (is_integral && !settings.starts_with("mode=nearest")) skip("it interpolates integers");
  Value x = is_integral ? b.cast(node[0], Type::f32) : node[0];
  if (x.rank() == 4 && changed.front() >= 2) {
    x = image(x, to[2], to[3]);
  } else if (x.rank() == 4 && changed.front() == 1 && changed.back() <= 2) {
    x = b.permute(image(b.permute(x, {0, 3, 1, 2}), to[1], to[2]), {0, 2, 3, 1});
  } else {
    for (const Index axis : changed) {
      const Value part = x.around(axis);
      const Index inner = part.shape[2];
      x.shape[axis] = to[axis].size;
      x = (inner == 1 ? image(part.as({1, part.shape[0], 1, part.shape[1]}), {}, to[axis])
                      : image(part.as_rank(4), to[axis], {inner}))
              .as(x.shape);
    }
  }
  return {b.cast(x, node[0].type)};
}

}  // namespace

Rules resize_rules() {
  return {{"Resize Upsample",
           "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
           "extrapolation_value keep_aspect_ratio_policy mode nearest_mode scales",
           resize}};
}

}  // namespace hone::internal::importer
