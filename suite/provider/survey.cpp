#include "suite/provider/survey.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/text.hpp"
#include "kernels/onnx/walk.hpp"

namespace hone::internal::provider {
namespace {

using importer::Node, importer::Value, importer::Values;
using TrialValues = std::map<std::string, Value>;

bool is_one_of(std::string_view type, std::string_view types) {
  return std::ranges::count(split(types, ' '), type) > 0;
}

// An int64 that depends on data may pass 32 bits in these.
bool may_overflow(const Node& node, const Values& outputs) {
  if (outputs.empty() || outputs[0].type != Type::i64 || outputs[0].is_constant) return false;
  return is_one_of(node.type, "Mul Pow ReduceProd ReduceSumSquare ReduceL2 MatMul Gemm Einsum") ||
         (is_one_of(node.type, "Cast CastLike") && is_real(node[0].type));
}

// What ONNX Runtime infers for a node that it runs. It often loses a symbolic size, which is then
// taken to be that of the first input, unless it may depend on data. A wrong guess costs only
// speed.
Value guess_output(const OfferedNode& offered, const OfferedTensor& tensor, const Node& node,
                   const Dimensions& symbols) {
  if (!tensor.shape) return {};
  const bool follows_input =
      node.has_input(0) && !node[0].doubt && node[0].shape.size() == tensor.shape->size() &&
      !is_one_of(offered.type,
                 "NonZero NonMaxSuppression Unique Compress TopK If Loop Scan Reshape Slice Expand "
                 "Tile Pad Range Resize Split ConstantOfShape RoiAlign MaxRoiPool");
  Shape shape;
  for (const auto& [size, symbol] : *tensor.shape) {
    if (size < 0 && !symbols.contains(symbol) && !follows_input) return {};
    shape.push_back(size >= 0                  ? size
                    : symbols.contains(symbol) ? symbols.at(symbol)
                                               : node[0].shape[shape.size()]);
  }
  return {tensor.type, shape};
}

Survey walk_sketch(const Offer& offer, const Region& region, const Model& sketch,
                   const TrialValues& given, const Dimensions& symbols) {
  Survey survey;
  importer::Options options;
  std::vector<std::optional<Shape>> shapes(region.inputs.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const auto input = given.find(region.inputs[i]);
    if (input == given.end()) continue;
    survey.values.insert(*input);
    shapes[i] = input->second.shape;
    if (input->second.numbers) options.known[input->first] = *input->second.numbers;
  }
  options.survey = [&](const importer::StoredNode& stored, const Node& node,
                       const Result<Values>& translated) {
    const auto place = static_cast<std::size_t>(*parse_integer(stored.name));
    const OfferedNode& offered = offer.nodes[place];
    Values outputs = translated ? *translated : Values{};
    if (!translated) {
      survey.has_misfit |= translated.status().code() == Code::bad_input;
      survey.reasons[place] = translated.status().message();
      for (const std::string& name : offered.outputs) {
        outputs.push_back(
            name.empty() ? Value{} : guess_output(offered, offer.tensors.at(name), node, symbols));
      }
    } else if (may_overflow(node, outputs)) {
      survey.reasons[place] = "its int64 may pass 32 bits";
    } else {
      survey.runnable.insert(place);
    }
    for (std::size_t i = 0; i < std::min(outputs.size(), offered.outputs.size()); ++i) {
      if (outputs[i].type != Type::unknown) survey.values[offered.outputs[i]] = outputs[i];
    }
    return outputs;
  };
  // If the walk stops, the nodes that it didn't reach are ONNX Runtime's.
  if (const Result<Imported> imported = walk(sketch.file(), shapes, options)) {
    for (const Step& step : imported->graph.steps) survey.flops += step.problem.flops();
  }
  return survey;
}

// One image of three channels, or one sequence, and `side` for every other open size.
TrialValues trial_inputs(const Offer& offer, const Names& names, Index side, Dimensions& symbols) {
  TrialValues inputs;
  for (const std::string& name : names) {
    const OfferedTensor& tensor = offer.tensors.at(name);
    if (!tensor.shape) continue;
    Shape shape;
    for (const auto& [size, symbol] : *tensor.shape) {
      const bool is_batch = shape.empty() && tensor.shape->size() > 1;
      const bool is_channels = shape.size() == 1 && tensor.shape->size() == 4;
      const Index trial = is_batch ? 1 : is_channels ? 3 : side;
      shape.push_back(size >= 0        ? size
                      : symbol.empty() ? trial
                                       : symbols.emplace(symbol, trial).first->second);
    }
    inputs[name] = {tensor.type, shape};
  }
  return inputs;
}

}  // namespace

Survey survey_graph(const Offer& offer) {
  NodeList all(offer.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  const Region region = offer.region_of(std::move(all));
  const Model sketch = or_refuse(Model::from_memory(offer.model_of(region, true)));
  Survey best;
  for (const Index side : {128, 224, 384, 32}) {
    Dimensions symbols;
    const TrialValues inputs = trial_inputs(offer, region.inputs, side, symbols);
    Survey survey = walk_sketch(offer, region, sketch, inputs, symbols);
    const bool is_last = !survey.has_misfit;
    if (survey.runnable.size() >= best.runnable.size()) best = std::move(survey);
    if (is_last) break;
  }
  return best;
}

Survey survey_region(const Offer& offer, const Region& region, const Survey& whole) {
  const Model sketch = or_refuse(Model::from_memory(offer.model_of(region, true)));
  return walk_sketch(offer, region, sketch, whole.values, {});
}

}  // namespace hone::internal::provider
