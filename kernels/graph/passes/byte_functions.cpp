#include "kernels/graph/passes/byte_functions.hpp"

#include <algorithm>

#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {

ByteFunction ByteFunction::of(const Dequantised& reals) {
  ByteFunction function{reals.bytes, reals.affine.dtype};
  for (int byte = lowest_byte(function.dtype); float& value : function.values) {
    value = static_cast<float>(reals.affine.real_of(byte++));
  }
  return function;
}

bool ByteFunction::is_identity(DataType to) const {
  int byte = lowest_byte(dtype);
  return to == dtype && std::ranges::all_of(values, [&](float value) {
           return value == static_cast<float>(byte++);
         });
}

const ByteFunction* ByteFunctions::find(TensorId id) const {
  const auto found = known_.find(id);
  return found != known_.end() ? &found->second : nullptr;
}

std::vector<ByteFunction> ByteFunctions::forms_of(TensorId id) const {
  constexpr std::size_t kMostForms = 8;
  std::vector<ByteFunction> forms;
  for (const ByteFunction* inner = find(id); inner != nullptr && forms.size() < kMostForms;
       inner = find(inner->bytes)) {
    ByteFunction form = *inner;
    for (float& value : form.values) {
      if (!forms.empty())
        value = forms.back().values[static_cast<int>(value) - lowest_byte(forms.back().dtype)];
    }
    forms.push_back(form);
  }
  return forms;
}

void ByteFunctions::follow(const Graph& graph, const Step& step) {
  if (std::ranges::none_of(step.inputs, [&](TensorId id) { return known_.contains(id); })) return;
  const std::optional<Formula> formula = Formula::of(step);
  if (!formula || formula->to != DataType::f32) return;
  std::vector<std::vector<ByteFunction>> forms;
  std::array<double, Formula::kMostInputs> arguments{};
  for (const Formula::Input& input : formula->inputs) {
    const Tensor& tensor = graph.tensors[input.tensor];
    if (!forms.emplace_back(forms_of(input.tensor)).empty()) {
      if (input.shape != formula->shape || input.dtype != DataType::f32) return;
      continue;
    }
    const std::vector<float> scalar =
        tensor.elements == 1 ? constant_values(tensor) : std::vector<float>{};
    if (scalar.empty()) return;
    arguments[forms.size() - 1] = scalar[0];
  }
  for (ByteFunction result : *std::ranges::find(forms, false, &std::vector<ByteFunction>::empty)) {
    const auto form_in = [&](const auto& all) {
      return std::ranges::find(all, result.bytes, &ByteFunction::bytes);
    };
    if (std::ranges::any_of(
            forms, [&](const auto& all) { return !all.empty() && form_in(all) == all.end(); }))
      continue;
    for (Index entry = 0; entry < kTableEntries; ++entry) {
      for (std::size_t i = 0; i < forms.size(); ++i) {
        if (!forms[i].empty()) arguments[i] = form_in(forms[i])->values[entry];
      }
      result.values[entry] = static_cast<float>(formula->expression(arguments));
    }
    return add(step.outputs[0], result);
  }
}

}  // namespace hone::internal
