// Matrix products.
#include <algorithm>
#include <cctype>

#include "kernels/core/text.hpp"
#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

Value transposed_if(Builder& b, const Value& x, bool is_transposed) {
  if (!is_transposed || x.rank() < 2) return x;
  return b.permute(x, joined({counting(0, x.rank() - 2), {-1, -2}}));
}

Values gemm(Builder& b, const Node& node) {
  const Value a = transposed_if(b, node[0].of_rank(1, kMaxAxes), node.flag("transA"));
  const Value weights = b.as_weights(node[1].of_rank(2, 2));
  const bool is_transposed = node.flag("transB");
  const Index n = weights.shape[is_transposed ? 0 : 1];
  const Index k = weights.shape[is_transposed ? 1 : 0];
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  std::optional<Value> c;
  if (node.has_input(2) && beta != 0) c = node[2].of_rank(0, a.rank());
  Value y;
  if (weights.is_constant && a.shape.back() == k && a.elements() * n > 0) {
    const Value matrix = b.scaled(transposed_if(b, weights, is_transposed), alpha);
    Value bias;
    if (c && b.as_weights(*c).is_constant && (c->rank() == 0 || c->elements() == c->shape.back())) {
      bias = b.expand(b.scaled(b.as_weights(*c), beta).as({c->elements()}), {n});
      c.reset();
    }
    y = b.step(fmt::format("gemm m={} n={} k={}", a.elements() / k, n, k), {a}, {matrix, bias})
            .as(joined({part_of(a.shape, 0, a.rank() - 1), {n}}));
  } else {
    y = b.scaled(b.matmul(a, weights, is_transposed), alpha);
  }
  return {fused_activation(b, node, c ? b.add(y, b.scaled(*c, beta)).as(y.shape) : y)};
}

Values fused_matmul(Builder& b, const Node& node) {
  // The first axis may be the matrix's rows, with the batch after it.
  const auto operand = [&](const Value& x, bool is_batch_moved) {
    if (!is_batch_moved || x.rank() < 3) return x;
    return b.permute(x, joined({counting(1, x.rank() - 1), {0, x.rank() - 1}}));
  };
  const Value a = transposed_if(b, operand(node[0], node.flag("transBatchA")), node.flag("transA"));
  const Value product =
      b.matmul(a, operand(node[1], node.flag("transBatchB")), node.flag("transB"));
  return {b.scaled(product, node.real("alpha", 1))};
}

// An operand of Einsum, with a letter for each axis.
struct Term {
  Value value;
  std::string letters;

  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  Shape sizes(std::string_view of) const {
    Shape shape;
    for (const char letter : of) shape.push_back(value.shape[letters.find(letter)]);
    return shape;
  }

  // With these axes in this order. It is summed over the others.
  Value as(Builder& b, std::string_view kept) const {
    Shape order;
    Shape summed;
    for (const char letter : kept) order.push_back(letters.find(letter));
    for (Index axis = 0; axis < value.rank(); ++axis) {
      if (kept.find(letters[axis]) == std::string::npos) summed.push_back(axis);
    }
    return b.permute(b.reduce(value, summed, "sum"), joined({summed, order})).as(sizes(kept));
  }
};

// The axes of an ellipsis get letters that no equation has, counted from the last.
std::string without_ellipsis(std::string_view text, Index axes) {
  std::string letters(text);
  const std::size_t at = letters.find("...");
  if (at != std::string::npos) letters.erase(at, 3);
  if (!std::ranges::all_of(letters, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    refuse("its equation has the term {}", quote(text));
  }
  for (Index i = 0; i < axes && at != std::string::npos; ++i)
    letters.insert(at, 1, char(kMaxAxes - i));
  return letters;
}

Term term_of(const Value& value, std::string_view text) {
  Term term{value, without_ellipsis(text, value.rank() + 3 - std::ssize(text))};
  if (std::ssize(term.letters) != value.rank()) {
    refuse("the term {} doesn't suit {}", quote(text), to_string(value.shape));
  }
  for (std::size_t axis = 0; axis < term.letters.size(); ++axis) {
    if (term.letters.rfind(term.letters[axis]) != axis) skip("it takes a diagonal");
  }
  return term;
}

// `later` has the letters that something after these two needs.
Term contracted(Builder& b, const Term& x, const Term& y, const std::string& later) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  const auto is_needed = [&](char letter) { return later.find(letter) != std::string::npos; };
  for (const char c : x.letters) {
    if (y.has(c)) (is_needed(c) ? batch : inner) += c;
    if (!y.has(c) && is_needed(c)) rows += c;
  }
  for (const char c : y.letters) {
    if (!x.has(c) && is_needed(c)) columns += c;
  }
  const Shape depth = broadcast(x.sizes(inner), y.sizes(inner));
  const auto matrices = [&](const Term& term, const std::string& own) {
    const Value whole =
        b.expand(term.as(b, batch + own + inner), joined({term.sizes(batch + own), depth}));
    return whole.as(
        joined({term.sizes(batch), {element_count(term.sizes(own)), element_count(depth)}}));
  };
  const Value left = matrices(x, rows);
  const Value right = matrices(y, columns);
  const Value product =
      inner.empty()
          ? b.pointwise("x*y",
                        {left, right.as(joined({y.sizes(batch), {1, right.shape[batch.size()]}}))})
          : b.matmul(left, right, true);
  return {product.as(joined(
              {part_of(product.shape, 0, std::ssize(batch)), x.sizes(rows), y.sizes(columns)})),
          batch + rows + columns};
}

Values einsum(Builder& b, const Node& node) {
  std::string equation = node.attribute("equation").text;
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::vector<std::string_view> texts =
      split(std::string_view(equation).substr(0, arrow), ',');
  if (texts.size() != node.inputs.size()) refuse("its equation is for {} inputs", texts.size());
  if (std::ssize(texts) > kMaxAxes) skip("it has more than {} inputs", kMaxAxes);
  std::vector<Term> terms;
  std::map<char, Index> uses;
  for (const std::string_view text : texts) {
    terms.push_back(term_of(node[terms.size()], text));
    for (const char letter : terms.back().letters) ++uses[letter];
  }
  std::string result;
  Index elided = 0;
  for (const auto& [letter, count] : uses) {
    elided += letter <= kMaxAxes;
    if (letter <= kMaxAxes || count == 1) result += letter;
  }
  if (arrow != std::string::npos) result = without_ellipsis(equation.substr(arrow + 2), elided);
  for (const char letter : result) {
    if (uses.erase(letter) == 0) refuse("its equation's result has a letter twice, or a new one");
  }
  Term product = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string later = result;
    for (std::size_t j = i + 1; j < terms.size(); ++j) later += terms[j].letters;
    product = contracted(b, product, terms[i], later);
  }
  return {product.as(b, result)};
}

}  // namespace

Rules product_rules() {
  return {{"Gemm com.microsoft.FusedGemm",
           "alpha beta transA transB broadcast activation activation_alpha activation_beta "
           "activation_gamma",
           gemm},
          {"MatMul com.microsoft.FusedMatMul com.microsoft.TransposeMatMul",
           "alpha transA transB transBatchA transBatchB", fused_matmul},
          {"Einsum", "equation", einsum}};
}

}  // namespace hone::internal::importer
