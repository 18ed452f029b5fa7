// Normalisations. A scale or a bias that depends on data is applied by a step of its own.
#include <algorithm>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

// `line` normalises `view`, which has the elements of `x`. The operands broadcast to `x`, and the
// step's own constants are of the shape `own`, in that rank.
Value normalised(Builder& b, const std::string& line, const Value& x, const Value& view,
                 const Shape& own, const Value& scale, const std::optional<Value>& bias) {
  const auto is_weights = [&](const Value& each) {
    return b.as_weights(each).is_constant && broadcast(each.shape, own) == own;
  };
  const auto weights = [&](const Value& each) {
    return b.cast(b.expand(b.as_weights(each), own), x.type);
  };
  if (is_weights(scale) && (!bias || is_weights(*bias))) {
    const Values constants{weights(scale), bias ? weights(*bias) : Value{}};
    return b.step(line, {view}, constants).as(x.shape);
  }
  const Value plain = b.step(line, {view}, {b.filled(x.type, own, 1), Value{}}).as(x.shape);
  return bias ? b.pointwise("x*y+z", {plain, scale, *bias}) : b.pointwise("x*y", {plain, scale});
}

Values layer_normalisation(Builder& b, const Node& node) {
  const Value& x = node[0];
  const LayerNorm norm{x.axis(node.integer("axis", -1)), node.real("epsilon", 1e-5F),
                       node.type != "LayerNormalization"};
  const Value y = norm(b, x, node[1], node.has_input(2) ? node.inputs[2] : std::nullopt);
  if (norm.is_rms) return {b.cast(y, node[1].type)};
  if (!node.wants(1) && !node.wants(2)) return {y};
  const Shape axes = counting(norm.axis, x.rank());
  const Value mean = b.reduce(b.cast(x, Type::f32), axes, "mean");
  const Value variance = b.reduce(b.pointwise("(x-y)*(x-y)", {x, mean}, Type::f32), axes, "mean");
  return {y, mean, b.pointwise("1/sqrt(x+" + literal(norm.epsilon) + ")", {variance})};
}

Values skip_layer_normalisation(Builder& b, const Node& node) {
  const bool is_rms = node.type != "com.microsoft.SkipLayerNormalization";
  const std::size_t bias = is_rms ? 3 : 4;
  if (node.wants(1) || node.wants(2)) skip("it gives its statistics too");
  const Value sum = b.add(node.has_input(bias) ? b.add(node[0], node[bias]) : node[0], node[1]);
  const LayerNorm norm{sum.axis(-1), node.real("epsilon", 1e-12F), is_rms};
  return {norm(b, sum, node[2], !is_rms && node.has_input(3) ? node.inputs[3] : std::nullopt),
          {},
          {},
          sum};
}

Values embed_layer_normalisation(Builder& b, const Node& node) {
  const Value& tokens = node[0].of_rank(2, 2);
  const auto rows = [&](std::size_t table, const Value& indices) {
    return b.gather(node[table].of_rank(2, 2), indices, 0);
  };
  Value sum = b.add(rows(2, tokens),
                    rows(3, node.has_input(8) ? node[8] : b.positions(tokens.shape[1], 1, 2)));
  if (node.has_input(1)) sum = b.add(sum, rows(4, node[1]));
  const LayerNorm norm{sum.axis(-1), node.real("epsilon", 1e-12F)};
  const Value lengths =
      node.has_input(7)
          ? b.reduce(b.pointwise("eq(x,1)", {node[7].of_rank(2, 2)}, Type::i32), {1}, "sum")
          : b.filled(Type::i32, {tokens.shape[0]}, 0);
  return {norm(b, sum, node[5], node[6]), lengths.as({tokens.shape[0]}), sum};
}

Values group_normalisation(Builder& b, const Node& node) {
  const Value& x = node[0].of_rank(2, kMaxAxes);
  const Index channels = x.shape[1];
  const Index groups = node.type == "InstanceNormalization" ? channels : node.integer("num_groups");
  if (groups < 1 || channels % groups != 0)
    refuse("{} channels don't make {} groups", channels, groups);
  // In opset 18 the scale and the bias were one a group.
  const auto per_channel = [&](const Value& given) {
    const bool is_per_group = given.elements() == groups && groups != channels;
    const Value each = is_per_group ? b.tile(given.along(0, 2), {1, channels / groups}) : given;
    return each.as({channels}).along(1, x.rank());
  };
  const Index width = x.rank() > 2 ? x.shape.back() : 1;
  const Value view =
      x.as({x.shape[0], channels, x.elements(2, std::max<Index>(x.rank() - 1, 2)), width});
  const std::string line = fmt::format("group_norm {} groups={} epsilon={}", input_list({view}),
                                       groups, node.real("epsilon", 1e-5F));
  const Value scale = per_channel(node[1]);
  return {normalised(b, line, x, view, scale.shape, scale, per_channel(node[2]))};
}

Values batch_normalisation(Builder& b, const Node& node) {
  if (node.flag("training_mode")) skip("it is in training mode");
  const Value& x = node[0].of_rank(2, kMaxAxes);
  const auto operand = [&](std::size_t i) {
    const Value each = b.as_weights(node[i]);
    return node.flag("spatial", true) ? each.as({x.shape[1]}).along(1, x.rank()) : each;
  };
  const Value scale = b.pointwise("x/sqrt(y+" + literal(node.real("epsilon", 1e-5F)) + ")",
                                  {operand(1), operand(4)}, Type::f32);
  const Value shift = b.pointwise("x-y*z", {operand(2), operand(3), scale}, x.type);
  return {b.pointwise("x*y+z", {x, b.cast(scale, x.type), shift})};
}

Values lp_normalisation(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Index p = node.integer("p", 2);
  if (p != 1 && p != 2) refuse("its p is {}, not 1 or 2", p);
  const Value sum = b.reduce(b.pointwise(p == 1 ? "abs(x)" : "x*x", {x}, Type::f32),
                             {x.axis(node.integer("axis", -1))}, "sum");
  return {b.pointwise(p == 1 ? "where(y,x/y,0)" : "where(y,x/sqrt(y),0)", {x, sum})};
}

Values mean_variance_normalisation(Builder& b, const Node& node) {
  const Value x = b.cast(node[0], Type::f32);
  const Shape axes = x.axes(node.integers("axes", {0, 2, 3}));
  const Value centred = b.pointwise("x-y", {x, b.reduce(x, axes, "mean")});
  const Value variance = b.reduce(b.pointwise("x*x", {centred}), axes, "mean");
  return {b.pointwise("x/(sqrt(y)+1e-9)", {centred, variance}, node[0].type)};
}

// The mean of neighbouring channels' squares is a pool, with the channels as rows.
Values local_response_normalisation(Builder& b, const Node& node) {
  const Value& x = node[0].of_rank(2, kMaxAxes);
  const Index size = check_shape({node.integer("size")})[0];
  const Value squares =
      b.pointwise("x*x", {x}, Type::f32).as({x.shape[0], 1, x.shape[1], x.elements(2, x.rank())});
  const Value means =
      b.step(fmt::format("pool {} kernel={}x1 pad={}x0x{}x0 mode=average count_pad=1",
                         input_list({squares}), size, (size - 1) / 2, size / 2),
             {squares});
  return {b.pointwise(
      fmt::format("x/pow({}+{}*y,{})", literal(node.real("bias", 1)),
                  literal(node.real("alpha", 1e-4F)), literal(node.real("beta", 0.75F))),
      {x, means.as(x.shape)})};
}

}  // namespace

Value LayerNorm::operator()(Builder& b, const Value& x, const Value& scale,
                            const std::optional<Value>& bias) const {
  const bool fits = x.rank() <= kMaxRank;
  const Value view = fits ? x : x.as({x.elements(0, axis), x.elements(axis, x.rank())});
  const std::string line =
      fmt::format("layer_norm {} axes={} epsilon={} rms={:d}", input_list({view}),
                  to_string(counting(fits ? axis : 1, view.rank())), epsilon, is_rms);
  const Shape own = joined({Shape(axis, 1), part_of(x.shape, axis, x.rank())});
  return normalised(b, line, x, view, own, scale, bias);
}

Rules normalisation_rules() {
  return {
      {"LayerNormalization RMSNormalization SimplifiedLayerNormalization",
       "axis epsilon stash_type", layer_normalisation},
      {"com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization",
       "epsilon", skip_layer_normalisation},
      {"com.microsoft.EmbedLayerNormalization", "epsilon mask_index_type",
       embed_layer_normalisation},
      {"InstanceNormalization GroupNormalization", "epsilon num_groups stash_type",
       group_normalisation},
      {"BatchNormalization", "epsilon momentum spatial is_test training_mode", batch_normalisation},
      {"LpNormalization", "axis p", lp_normalisation},
      {"MeanVarianceNormalization", "axes", mean_variance_normalisation},
      {"LRN", "alpha beta bias size", local_response_normalisation}};
}

}  // namespace hone::internal::importer
