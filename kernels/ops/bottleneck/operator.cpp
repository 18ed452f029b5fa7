// A depthwise conv with the 1x1 conv that expands its input, the one that projects its output, or
// both, as in MobileNet's inverted bottleneck.
#include <mutex>

#include "kernels/ops/bottleneck/layers.hpp"

namespace hone::internal::bottleneck {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  HONE_ASSIGN(const Layers layers, Layers::from(attributes, storage));
  Signature whole{{storage.input(attributes.list("input"))}};
  for (const Problem* layer : layers.all()) {
    whole.operands.insert(whole.operands.end(), layer->constants().begin(),
                          layer->constants().end());
    whole.flops += layer->flops();
  }
  whole.operands.push_back(layers.all().back()->output());
  return whole;
}

// Each layer by conv's own reference. All but the last are computed whole, once.
Arithmetic reference(const Problem& problem) {
  struct Last {
    std::once_flag computed;
    std::vector<std::vector<float>> operands;
    Arithmetic arithmetic;
  };
  return [layers = Layers::of(problem), last = std::make_shared<Last>()](OperandValues operands,
                                                                         Index output) {
    std::call_once(last->computed, [&] {
      std::vector<float> values = operands[0];
      const std::vector<const Problem*> all = layers.all();
      for (std::size_t i = 0; i < all.size(); ++i) {
        last->operands = {std::exchange(values, {}), operands[1 + 2 * i], operands[2 + 2 * i]};
        last->arithmetic = all[i]->op().arithmetic(*all[i]);
        for (Index at = 0; i + 1 < all.size() && at < all[i]->output().elements(); ++at) {
          const double sum = last->arithmetic({last->operands}, at).value;
          values.push_back(static_cast<float>(all[i]->activation()(sum)));
        }
      }
    });
    return last->arithmetic({last->operands}, output);
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "bottleneck",
          .attributes = with_activation({{"input", Kind::list},
                                         {"expand", Kind::integer, "0", 0},
                                         {"expand_act", Kind::activation, "none"},
                                         {"kernel", Kind::pair},
                                         {"stride", Kind::pair, "1"},
                                         {"pad", Kind::padding, "0", 0},
                                         {"dilation", Kind::pair, "1"},
                                         {"depthwise_act", Kind::activation, "none"},
                                         {"out", Kind::integer, "0", 0}}),
          .signature = signature,
          .arithmetic = reference,
          .takes_residual = true};
}

}  // namespace hone::internal::bottleneck
