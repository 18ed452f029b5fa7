// A quantised model is float steps between dequantising and quantising. Wherever there is an
// integer step that does the same from bytes to bytes, it takes their place. The rest stay in
// floats.
//
// The pass adds each integer step beside the float ones, and remove_unused() drops what is then not
// needed. Going forwards it notes which reals stand for bytes. At each quantising step it looks
// back for an integer way to its result.
#include <algorithm>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/geometry/convolution.hpp"
#include "kernels/graph/passes/byte_functions.hpp"
#include "kernels/graph/passes/rewriting.hpp"
#include "kernels/ops/resize/resampling.hpp"

namespace hone::internal {
namespace {

constexpr int kMostStepsBack = 8;

bool is_max_pool(const Step& step) {
  return is_step_of(step, "pool") && step.problem.attributes().word("mode") == "max";
}

// Each output is one of the first input's elements, the same one before or after quantising.
bool picks_elements(const Step& step) {
  if (is_step_of(step, "resize")) return step.problem.attributes().word("mode") == "nearest";
  return is_max_pool(step) || is_step_of(step, "gather") ||
         (step.problem.op().moves_data() && step.inputs.size() == 1 && !is_step_of(step, "pad") &&
          !is_step_of(step, "im2col"));
}

class QuantisingFusion {
 public:
  explicit QuantisingFusion(Graph graph)
      : graph_(std::move(graph)), edges_(graph_), writers_(graph_.tensors.size(), Edges::kNone) {}

  Graph run() && {
    for (Step& step : std::exchange(graph_.steps, {})) {
      for (TensorId& id : step.inputs) id = renamed(id);
      if (!replaces(step)) add(std::move(step));
    }
    for (Port& output : graph_.outputs) output.tensor = renamed(output.tensor);
    return remove_unused(std::move(graph_));
  }

 private:
  using Names = std::vector<std::string>;

  TensorId renamed(TensorId id) const { return renamed_.contains(id) ? renamed_.at(id) : id; }

  // Null unless only one step reads the tensor, so that nothing else needs its writer.
  std::optional<Step> sole_writer(TensorId id) const {
    if (id >= std::ssize(writers_) || edges_.readers[id] < 0 || writers_[id] < 0)
      return std::nullopt;
    return graph_.steps[writers_[id]];
  }

  const Dequantised* bytes_for(TensorId id) const {
    const auto found = dequantised_.find(id);
    return found != dequantised_.end() && found->second.affine.zero_point ? &found->second
                                                                          : nullptr;
  }

  void note(TensorId id, const Dequantised& reals) {
    dequantised_.emplace(id, reals);
    if (reals.affine.zero_point) functions_.add(id, ByteFunction::of(reals));
  }

  void add(Step step) {
    const TensorId output = step.outputs[0];
    const auto input = dequantised_.find(step.inputs[0]);
    if (is_dequantise(step)) {
      if (const std::optional<Affine> affine = Affine::of(graph_, step))
        note(output, {step.inputs[0], *affine});
    } else if (input != dequantised_.end() && step.problem.attributes().declares("dynamic")) {
      if (std::optional<IntegerStep> integer =
              integer_product_of(graph_, writers_, step, input->second)) {
        if (integer->is_unscaled) unscaled_.insert(output);
        step = std::move(integer->step);
      }
    } else if (input != dequantised_.end() && picks_elements(step)) {
      if (const std::optional<TensorId> bytes = picked(step, input->second.bytes))
        note(output, {*bytes, input->second.affine});
    } else {
      functions_.follow(graph_, step);
    }
    writers_[output] = std::ssize(graph_.steps);
    graph_.steps.push_back(std::move(step));
  }

  bool replaces(const Step& step) {
    std::optional<TensorId> result;
    if (is_quantise(step)) {
      const std::optional<Affine> target = Affine::of(graph_, step);
      if (target && target->zero_point)
        result = quantised(step.inputs[0], step.problem.input().shape, *target, step.nodes, 0);
    } else if (unscaled_.contains(step.inputs[0]) && is_step_of(step, "pointwise") &&
               step.problem.attributes().text("expr") == "x" &&
               step.problem.output().dtype == DataType::i32) {
      Step product = graph_.steps[writers_[step.inputs[0]]];
      product.constants.erase(product.constants.begin() + kBias + 1);
      result = emit(with_attributes(product.problem, {{"to", "i32"}}), product.inputs,
                    product.constants, product.nodes, step.nodes);
    }
    if (result) renamed_[step.outputs[0]] = *result;
    return result.has_value();
  }

  std::optional<TensorId> emit(Result<Problem> problem, std::vector<TensorId> inputs,
                               std::vector<TensorId> constants, Names nodes,
                               const Names& later = {}) {
    if (!problem) return std::nullopt;
    for (const std::string& name : later) {
      if (nodes.empty() || nodes.back() != name) nodes.push_back(name);
    }
    return graph_.add(*std::move(problem), std::move(inputs), std::move(constants),
                      std::move(nodes));
  }

  // What a step that picks elements makes of bytes. A resize gathers columns, and then rows.
  std::optional<TensorId> picked(const Step& step, TensorId bytes, const Names& later = {}) {
    const DataType dtype = graph_.tensors[bytes].dtype;
    if (!is_step_of(step, "resize")) {
      std::vector<TensorId> inputs = step.inputs;
      inputs[0] = bytes;
      return emit(with_attributes(step.problem, {}, dtype), inputs, {}, step.nodes, later);
    }
    const auto resampling = resize::Resampling::of(step.problem);
    Shape shape = step.problem.input().shape;
    std::optional<TensorId> result = bytes;
    for (const int axis : {3, 2}) {
      const resize::Sampler& sampler = axis == 2 ? resampling.rows : resampling.columns;
      if (!result || sampler.input >= Index{1} << 24 || sampler.output >= Index{1} << 24)
        return std::nullopt;
      std::vector<float> places(sampler.output);
      for (Index i = 0; i < sampler.output; ++i)
        places[i] = static_cast<float>(sampler.taps_at(i)[0].input);
      result =
          emit(parse_problem(fmt::format("gather input={} indices={} axis={} dtype={}",
                                         to_string(shape), sampler.output, axis, to_string(dtype))),
               {*result, add_constant(graph_, DataType::i32, places)}, {}, step.nodes, later);
      shape[axis] = sampler.output;
    }
    return result;
  }

  std::optional<TensorId> looked_up(ByteFunction function, const Shape& shape, const Affine& target,
                                    const Names& nodes) {
    for (float& value : function.values) value = static_cast<float>(target.byte_of(value));
    if (function.is_identity(target.dtype)) return function.bytes;
    const std::optional<TensorId> result =
        emit(parse_problem(fmt::format("table input={} to={} dtype={}", to_string(shape),
                                       to_string(target.dtype), to_string(function.dtype))),
             {function.bytes},
             {add_constant(graph_, target.dtype, {function.values.begin(), function.values.end()})},
             nodes);
    if (result) functions_.add(*result, function);
    return result;
  }

  // An integer way to the bytes for a tensor of reals. `later` are the nodes that it then covers
  // too.
  std::optional<TensorId> quantised(TensorId real, const Shape& shape, const Affine& target,
                                    Names later, int back) {
    if (const ByteFunction* function = functions_.find(real)) {
      const Names& nodes = graph_.steps[writers_[real]].nodes;
      if (bytes_for(real) == nullptr) later.insert(later.begin(), nodes.begin(), nodes.end());
      return looked_up(*function, shape, target, later);
    }
    std::optional<Step> step = sole_writer(real);
    if (!step || back > kMostStepsBack) return std::nullopt;
    if (picks_elements(*step) || is_step_of(*step, "pad") || is_step_of(*step, "concat")) {
      return moved(*step, target, later, back + 1);
    }
    std::string activation = "none";
    if (const std::optional<Formula> formula = Formula::of(*step); formula && formula->is_unary()) {
      if (!Activation(formula->expression).is_clamp() || formula->inputs[0].dtype != DataType::f32)
        return std::nullopt;
      activation = formula->expression.text();
      later.insert(later.begin(), step->nodes.begin(), step->nodes.end());
      step = sole_writer(step->inputs[0]);
    }
    return step ? requantised(*step, activation, target, later) : std::nullopt;
  }

  // The movement, of inputs that are quantised first. It is worth it if one of them is in integers.
  std::optional<TensorId> moved(const Step& step, const Affine& target, const Names& later,
                                int back) {
    const bool is_concat = is_step_of(step, "concat");
    std::vector<std::optional<TensorId>> found(is_concat ? step.inputs.size() : 1);
    for (std::size_t i = 0; i < found.size(); ++i) {
      found[i] = quantised(step.inputs[i], step.problem.input(i).shape, target,
                           is_concat ? step.nodes : Names{}, back);
    }
    if (std::ranges::none_of(found, &std::optional<TensorId>::has_value)) return std::nullopt;
    std::vector<TensorId> inputs;
    for (const std::optional<TensorId>& each : found) {
      const std::size_t i = inputs.size();
      inputs.push_back(
          each ? *each
               : in_floats(step.inputs[i], step.problem.input(i).shape, target, step.nodes));
    }
    if (picks_elements(step)) return picked(step, inputs[0], later);
    AttributeChanges changes;
    if (!is_concat && step.problem.attributes().word("mode") == "constant") {
      changes.emplace_back(
          "value",
          fmt::format("{}", target.byte_of(step.problem.attributes().real("value")) + 0.0));
    }
    return emit(with_attributes(step.problem, changes, target.dtype), inputs, {}, step.nodes,
                later);
  }

  TensorId in_floats(TensorId real, const Shape& shape, const Affine& target, const Names& nodes) {
    const int lowest = lowest_byte(target.dtype);
    return graph_.add(
        *parse_problem(fmt::format(
            "pointwise input={0}+1+1 expr=clip(round(x/y)+z,{1},{2}) types=f32+f32+{3} to={3}",
            to_string(shape), lowest, lowest + 255, to_string(target.dtype))),
        {real, add_constant(graph_, DataType::f32, {target.scale}), target.zero_tensor}, {}, nodes);
  }

  // A product, an add or an average that gives the bytes itself.
  std::optional<TensorId> requantised(Step step, const std::string& activation,
                                      const Affine& target, const Names& later) {
    const Attributes& attributes = step.problem.attributes();
    if (is_step_of(step, "reduce") && attributes.word("mode") == "mean" &&
        attributes.list("axes") == Shape{2, 3}) {
      Result<Problem> pool = parse_problem("pool mode=global input=" + attributes.text("input"));
      if (pool) step.problem = *std::move(pool);
    }
    DataType dtype = step.problem.dtype();
    if (!step.problem.is_quantised()) {
      if (!is_step_of(step, "add") && (!is_step_of(step, "pool") || is_max_pool(step)))
        return std::nullopt;
      std::vector<float> scales;
      std::vector<float> zero_points;
      for (TensorId& input : step.inputs) {
        const Dequantised* given = bytes_for(input);
        if (given == nullptr || (!scales.empty() && given->affine.dtype != dtype))
          return std::nullopt;
        dtype = given->affine.dtype;
        input = given->bytes;
        scales.push_back(given->affine.scale);
        zero_points.push_back(given->affine.zero_point.value_or(0));
      }
      step.constants = {add_constant(graph_, DataType::f32, scales),
                        add_constant(graph_, dtype, zero_points)};
    }
    AttributeChanges changes{{"to", std::string(to_string(target.dtype))}};
    if (activation != "none") changes.emplace_back("act", activation);
    step.constants.insert(
        step.constants.end(),
        {add_constant(graph_, DataType::f32, {target.scale}), target.zero_tensor});
    return emit(with_attributes(step.problem, changes, dtype), step.inputs, step.constants,
                step.nodes, later);
  }

  Graph graph_;
  Edges edges_;                 // Of the graph as it was given.
  std::vector<Index> writers_;  // Of its tensors, among the steps that are kept.
  std::map<TensorId, TensorId> renamed_;
  std::map<TensorId, Dequantised> dequantised_;
  ByteFunctions functions_;
  std::set<TensorId> unscaled_;
};

}  // namespace

Graph fuse_quantising(Graph graph) {
  if (std::ranges::none_of(graph.steps, is_dequantise)) return graph;
  return QuantisingFusion(fold_constants_but(std::move(graph), is_dequantise)).run();
}

}  // namespace hone::internal
