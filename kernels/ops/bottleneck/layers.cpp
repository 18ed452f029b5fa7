#include "kernels/ops/bottleneck/layers.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"

namespace hone::internal::bottleneck {
namespace {

// The activation must not magnify rounding, or no tolerance could say which outputs are right.
Result<Attributes> conv_with(const Operator& conv, const Shape& input, Index out,
                             const Attributes& outer, std::string_view act) {
  Attributes attributes(conv.attributes);
  attributes.set("input", input);
  attributes.set("out", out);
  HONE_TRY(attributes.set("kernel", "1"));
  const Activation activation(outer.expression(act));
  if (activation.has_residual() || activation.kind == Activation::Kind::general ||
      (activation.kind == Activation::Kind::function &&
       activation.nodes.back().operation < Operation::sigmoid)) {
    return bad_input("{} is {}, but must be a clip or a named activation of x", act,
                     quote(outer.text(act)));
  }
  HONE_TRY(set_activation(attributes, activation.expression()));
  return attributes;
}

}  // namespace

Result<Layers> Layers::from(const Attributes& attributes, Storage storage) {
  const Operator& conv = *std::ranges::find(operators(), "conv", &Operator::name);
  const auto make = [&](Attributes own) {
    return Problem::make(conv, std::move(own), storage.layout, storage.dtype);
  };
  const Index expanded = attributes.integer("expand");
  const Index out = attributes.integer("out");
  if (expanded == 0 && out == 0) return bad_input("needs expand or out; without both it is a conv");
  if (expanded == 0 && !attributes.is_default("expand_act"))
    return bad_input("expand_act needs expand");
  if (out == 0 && !attributes.is_default("depthwise_act"))
    return bad_input("depthwise_act needs out; without it, use act");

  Shape shape = attributes.list("input");
  HONE_TRY(require_image(shape));
  std::optional<Problem> expand;
  if (expanded > 0) {
    HONE_ASSIGN(Attributes own, conv_with(conv, shape, expanded, attributes, "expand_act"));
    HONE_ASSIGN(expand, make(std::move(own)));
    shape = expand->output().shape;
  }
  HONE_ASSIGN(Attributes window, conv_with(conv, shape, shape[1], attributes, "depthwise_act"));
  window.set("groups", shape[1]);
  for (const char* name : {"kernel", "stride", "pad", "dilation"})
    HONE_TRY(window.set(name, attributes.text(name)));
  HONE_ASSIGN(Problem depthwise, make(std::move(window)));
  Layers layers{std::move(expand), std::move(depthwise), {}};
  if (out > 0) {
    Attributes own(conv.attributes);
    own.set("input", layers.depthwise.output().shape);
    own.set("out", out);
    HONE_TRY(own.set("kernel", "1"));
    HONE_ASSIGN(layers.project, make(std::move(own)));
  }
  return layers;
}

std::vector<const Problem*> Layers::all() const {
  std::vector<const Problem*> layers;
  if (expand) layers.push_back(&*expand);
  layers.push_back(&depthwise);
  if (project) layers.push_back(&*project);
  return layers;
}

}  // namespace hone::internal::bottleneck
