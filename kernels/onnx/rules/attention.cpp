// Attention, as ONNX has it and as ONNX Runtime fuses it: two products with a softmax between.
// Heads are batch x heads x length x size.
#include <cmath>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

Value split_heads(Builder& b, const Value& x, Index heads) {
  if (x.of_rank(3, 4).rank() == 4) return x;
  if (heads < 1 || x.shape[2] % heads != 0)
    refuse("{} features don't make {} heads", x.shape[2], heads);
  return b.permute(x.as({x.shape[0], x.shape[1], heads, x.shape[2] / heads}), {0, 2, 1, 3});
}

Value join_heads(Builder& b, const Value& x) {
  return b.permute(x, {0, 2, 1, 3}).as({x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

Value after_past(Builder& b, const Node& node, std::size_t past, const Value& x) {
  return node.has_input(past) ? b.concat({node[past].of_rank(4, 4), x}, 2) : x;
}

// Neighbouring heads of `x` share one of `y`, so they are more rows of one product.
Value grouped_product(Builder& b, const Value& x, const Value& y, bool is_transposed) {
  const Index groups = y.shape[1];
  if (groups < 1 || x.shape[1] % groups != 0) refuse("{} heads can't share {}", x.shape[1], groups);
  const Value rows = x.as({x.shape[0], groups, x.shape[1] / groups * x.shape[2], x.shape[3]});
  const Value product = b.matmul(rows, y, is_transposed);
  return product.as({x.shape[0], x.shape[1], x.shape[2], product.shape[3]});
}

Value scores_of(Builder& b, const Node& node, const Value& query, const Value& key) {
  const float given = node.real("scale", 0);
  const Value scaled = b.scaled(query, given != 0 ? given : 1 / std::sqrt(query.shape[3]));
  return grouped_product(b, scaled, key, true);
}

Value key_positions(Builder& b, const Value& scores) { return b.positions(scores.shape[3], 3, 4); }

// Whether each key is at most `lead` after its query.
Value causal_mask(Builder& b, const Value& scores, const Value& lead) {
  return b.pointwise("le(x,y+z)",
                     {key_positions(b, scores), b.positions(scores.shape[2], 2, 4), lead},
                     Type::boolean);
}

Values attention(Builder& b, const Node& node) {
  const Value query = split_heads(b, node[0], node.integer("q_num_heads", 0));
  const Value new_key = split_heads(b, node[1], node.integer("kv_num_heads", 0));
  const Value key = after_past(b, node, 4, new_key);
  const Value value =
      after_past(b, node, 5, split_heads(b, node[2], node.integer("kv_num_heads", 0)));
  Values stages{scores_of(b, node, query, key)};
  Value scores = stages[0];
  if (const float cap = node.real("softcap", 0); cap > 0) {
    scores = b.pointwise(fmt::format("{0}*tanh(x/{0})", literal(cap)), {scores});
  }
  stages.push_back(scores);
  bool may_lack_keys = false;
  const auto keep = [&](const Value& mask) {
    scores = b.pointwise("where(y,x,-inf)", {scores, mask});
  };
  if (node.has_input(3)) {
    Value mask = node[3].as_rank(4);
    const bool is_boolean = mask.type == Type::boolean;
    if (mask.shape[3] < scores.shape[3] && (mask.shape[3] > 1 || node.opset > 23)) {
      const Shape rest = joined({part_of(mask.shape, 0, 3), {scores.shape[3] - mask.shape[3]}});
      mask = b.concat({mask, b.filled(mask.type, rest, is_boolean ? 0 : -HUGE_VALL)}, 3);
    }
    if (is_boolean) keep(mask);
    if (!is_boolean) scores = b.add(scores, mask);
    may_lack_keys = true;
  }
  Value lead = scalar(Type::i32, key.shape[2] - new_key.shape[2]);
  if (node.has_input(6)) {
    const Value lengths = node[6].along(0, 4);
    keep(b.pointwise("lt(x,y)", {key_positions(b, scores), lengths}, Type::boolean));
    if (!node.has_input(4))
      lead = b.pointwise("x-y", {lengths, scalar(Type::i32, scores.shape[2])});
    may_lack_keys = true;
  }
  const auto lead_and = [&](Index more) { return b.add(lead, scalar(Type::i32, more)); };
  const Index left = std::min(node.integer("left_window_size", -1), kMaxElements / 2);
  const Index right = node.flag("is_causal")
                          ? 0
                          : std::min(node.integer("right_window_size", -1), kMaxElements / 2);
  if (right >= 0) keep(causal_mask(b, scores, lead_and(right)));
  if (left >= 0) keep(b.pointwise("not(x)", {causal_mask(b, scores, lead_and(-left - 1))}));
  may_lack_keys |= left >= 0;
  stages.push_back(scores.as(stages[0].shape));
  Value weights = b.along_axis("softmax", scores, 3);
  // A query with no key gives zeros.
  if (may_lack_keys)
    weights = b.pointwise("where(eq(y,-inf),0,x)", {weights, b.reduce(scores, {3}, "max")});
  stages.push_back(weights);
  const Value y = grouped_product(b, weights, value, false);
  const Index stage = node.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) refuse("its qk_matmul_output_mode is {}", stage);
  return {node[0].rank() == 3 ? join_heads(b, y) : y, key, value, stages[stage]};
}

// ONNX Runtime's mask is each batch's end, or its ends and then its starts, or ones and zeros.
Value keys_kept(Builder& b, const Value& scores, const Value& mask) {
  const Index batch = scores.shape[0];
  if (mask.rank() == 2) return mask.as({mask.shape[0], 1, 1, mask.shape[1]});
  if (mask.rank() == 3) return mask.as({mask.shape[0], 1, mask.shape[1], mask.shape[2]});
  if (mask.shape != Shape{batch} && mask.shape != Shape{2 * batch})
    skip("its mask is {}", to_string(mask.shape));
  const Value starts =
      mask.elements() > batch ? b.slice(mask, 0, {batch, batch}).along(0, 4) : scalar(mask.type, 0);
  return b.pointwise("and(lt(x,y),le(z,x))",
                     {key_positions(b, scores), b.slice(mask, 0, {0, batch}).along(0, 4), starts});
}

// The node's mask is its input `mask`, and its bias is input 5.
Value runtime_attention(Builder& b, const Node& node, const Values& heads, std::size_t mask) {
  if (node.flag("do_rotary") || node.flag("past_present_share_buffer")) {
    skip("it has rotary embeddings, or updates its past in place");
  }
  Value scores = scores_of(b, node, heads[0], heads[1]);
  const Shape shape = scores.shape;
  if (node.has_input(5)) scores = b.add(scores, node[5]);
  if (node.has_input(mask)) {
    const std::string penalty =
        "where(lt(0,x),0," + literal(node.real("mask_filter_value", -10000)) + ")";
    scores = b.add(scores, b.pointwise(penalty, {keys_kept(b, scores, node[mask])}, scores.type));
  }
  if (node.flag("unidirectional")) {
    const Value lead = scalar(Type::i32, shape[3] - shape[2]);
    scores = b.pointwise("where(y,x,-inf)", {scores, causal_mask(b, scores, lead)});
  }
  return join_heads(
      b, grouped_product(b, b.along_axis("softmax", scores.as(shape), 3), heads[2], false));
}

// It has its own projections, side by side in one matrix.
Values projected_attention(Builder& b, const Node& node) {
  if (node.has_input(4) || node.wants(1)) skip("it has a past");
  const Value& weights = node[1].of_rank(2, 2);
  const Shape sizes = node.integers("qkv_hidden_sizes", Shape(3, weights.shape[1] / 3));
  if (sizes.size() != 3) refuse("its qkv_hidden_sizes are not three");
  Value all = b.matmul(node[0].of_rank(3, 3), weights);
  if (node.has_input(2)) all = b.add(all, node[2].of_rank(1, 1));
  Values heads;
  for (Index start = 0; const Index size : sizes) {
    const Value part = b.slice(all, 2, {start, check_shape({size})[0]});
    heads.push_back(split_heads(b, part, node.integer("num_heads")));
    start += size;
  }
  return {runtime_attention(b, node, heads, 3)};
}

Values multi_head_attention(Builder& b, const Node& node) {
  if (!node.has_input(1) || !node.has_input(2))
    skip("its query, key and value are packed together");
  if (node.has_input(8) || node.has_input(9)) skip("it updates its past in place");
  Values heads;
  for (Index start = 0; const std::size_t i : {0, 1, 2}) {
    Value x = node[i].of_rank(3, i == 0 ? 3 : 4);
    if (node.has_input(3) && x.rank() == 3) {
      x = b.add(x, b.slice(node[3].of_rank(1, 1), 0, {start, x.shape[2]}));
      start += x.shape[2];
    }
    x = split_heads(b, x, node.integer("num_heads"));
    heads.push_back(i == 0 ? x : after_past(b, node, 5 + i, x));
  }
  return {runtime_attention(b, node, heads, 4), heads[1], heads[2]};
}

Values rotary_embedding(Builder& b, const Node& node) {
  const Value& given = node[0].of_rank(3, 4);
  const Index heads = given.rank() == 3 ? node.integer("num_heads") : given.shape[1];
  if (heads < 1) refuse("it has {} heads", heads);
  const Value x = given.rank() == 4
                      ? given
                      : given.as({given.shape[0], given.shape[1], heads, given.shape[2] / heads});
  const Index size = x.shape[3];
  const Index turned = node.integer("rotary_embedding_dim", 0);
  const Index half = check_shape({turned == 0 ? size : turned})[0] / 2;
  const auto table = [&](std::size_t input) {
    Value rows = (node.has_input(3) ? b.gather(node[input].of_rank(2, 2), node[3], 0) : node[input])
                     .of_rank(3, 3);
    rows.shape.insert(rows.shape.begin() + (given.rank() == 4 ? 1 : 2), 1);
    return rows;
  };
  const bool is_interleaved = node.flag("interleaved");
  const Value real = b.slice(x, 3, {0, half, is_interleaved ? 2 : 1});
  const Value imaginary = b.slice(x, 3, is_interleaved ? Stretch{1, half, 2} : Stretch{half, half});
  const Value cosines = table(1);
  const Value sines = table(2);
  Values parts{b.pointwise("x*y-z", {real, cosines, b.pointwise("x*y", {imaginary, sines})}),
               b.pointwise("x*y+z", {real, sines, b.pointwise("x*y", {imaginary, cosines})})};
  for (Value& part : parts) part = part.as(joined({real.shape, {1}}));
  const Value pairs =
      b.concat(parts, is_interleaved ? 4 : 3).as(joined({part_of(x.shape, 0, 3), {2 * half}}));
  return {b.concat({pairs, b.slice(x, 3, {2 * half, size - 2 * half})}, 3).as(given.shape)};
}

}  // namespace

Rules attention_rules() {
  return {{"Attention",
           "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
           "right_window_size scale softcap softmax_precision",
           attention},
          {"com.microsoft.Attention",
           "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
           "rotary_embedding_dim scale unidirectional",
           projected_attention},
          {"com.microsoft.MultiHeadAttention", "mask_filter_value num_heads scale unidirectional",
           multi_head_attention},
          {"RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", rotary_embedding}};
}

}  // namespace hone::internal::importer
