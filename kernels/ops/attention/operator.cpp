// softmax(scale * queries * keys^T + mask) * values, for each head.
#include <algorithm>
#include <cmath>
#include <mutex>

#include "kernels/ops/attention/heads.hpp"

namespace hone::internal::attention {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  for (const char* name : {"pitch", "first"}) {
    if (attributes.is_default(name) || attributes.list(name).size() == 3) continue;
    return bad_input("{} is {}, but needs a number for the queries, the keys and the values", name,
                     attributes.text(name));
  }
  const Shape mask = attributes.list("mask");
  if (element_count(mask) > kMaxElements) return bad_input("mask is past the limit of a tensor");
  const Heads h(attributes);
  if (h.pitches == Shape(3, h.heads * h.k)) attributes.set("pitch", 0);
  if (h.firsts == Shape(3, 0)) attributes.set("first", 0);
  Signature all{.flops = 4.0 * h.batch * h.heads * h.m * h.n * h.k};
  for (const auto input : {Heads::queries, Heads::keys, Heads::values}) {
    if (h.firsts[input] + h.heads * h.k > h.pitches[input]) {
      return bad_input("{} heads of {} from {} on don't fit a pitch of {}", h.heads, h.k,
                       h.firsts[input], h.pitches[input]);
    }
    all.operands.push_back(storage.input({h.batch, h.tokens(input), h.pitches[input]}));
  }
  // So that the scores have a variance of one.
  const double reach = kUnitVariance / std::max(std::abs(h.scale) * std::sqrt(h.k), 1.0);
  all.operands[Heads::keys].typical = {-reach, reach};
  if (h.has_mask) {
    const Shape scores{h.batch, h.heads, h.m, h.n};
    if (!std::ranges::equal(mask, scores,
                            [](Index own, Index full) { return own == 1 || own == full; }) ||
        mask[3] != h.n) {
      return bad_input("mask {} must be {}, or have 1 for any but the last", to_string(mask),
                       to_string(scores));
    }
    all.operands.push_back(storage.input({element_count(mask)}));
  }
  all.operands.push_back(storage.output({h.batch, h.m, h.heads * h.k}));
  return all;
}

void attend(const Heads& h, OperandValues operands, Index head, Index query, Sum* outputs) {
  std::vector<double> scores(h.n);
  const float* own = &operands[Heads::queries][h.offset(Heads::queries, head, query)];
  for (Index key = 0; key < h.n; ++key) {
    const float* other = &operands[Heads::keys][h.offset(Heads::keys, head, key)];
    for (Index i = 0; i < h.k; ++i) scores[key] += double{own[i]} * other[i] * h.scale;
    if (h.has_mask) scores[key] += operands[Heads::mask][h.mask_offset(head, query) + key];
  }
  const double largest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - largest);
  for (Index key = 0; key < h.n; ++key) {
    const float* value = &operands[Heads::values][h.offset(Heads::values, head, key)];
    for (Index i = 0; i < h.k; ++i) outputs[i].add(scores[key] / total * value[i]);
  }
}

// All the outputs are computed at once, since a row of them shares its scores.
Arithmetic reference(const Problem& problem) {
  struct Outputs {
    std::once_flag computed;
    std::vector<Sum> sums;
  };
  return [h = Heads(problem.attributes()), outputs = std::make_shared<Outputs>()](
             OperandValues operands, Index output) {
    std::call_once(outputs->computed, [&] {
      outputs->sums.resize(h.batch * h.m * h.heads * h.k);
      for (Index head = 0; head < h.batch * h.heads; ++head) {
        for (Index query = 0; query < h.m; ++query)
          attend(h, operands, head, query, &outputs->sums[h.output_offset(head, query)]);
      }
    });
    return outputs->sums[output];
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "attention",
          .attributes = {{"batch", Kind::integer, "1"},
                         {"heads", Kind::integer, "1"},
                         {"m"},
                         {"n"},
                         {"k"},
                         {"scale", Kind::real, "1"},
                         {"pitch", Kind::list, "0", 0},
                         {"first", Kind::list, "0", 0},
                         {"mask", Kind::list, "0", 0}},
          .signature = signature,
          .arithmetic = reference};
}

}  // namespace hone::internal::attention
