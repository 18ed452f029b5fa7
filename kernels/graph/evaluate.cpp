#include "kernels/graph/evaluate.hpp"

#include <algorithm>
#include <set>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/graph/edges.hpp"
#include "kernels/graph/references.hpp"

namespace hone::internal {
namespace {

Result<std::vector<Bytes>> evaluate_step(const Problem& problem,
                                         const std::vector<SharedBytes>& given) {
  // The operands as they came, in logical order, and as floats.
  if (problem.bytes() > (1 << 20) && 3 * problem.bytes() > cpu::host_memory()) {
    return bad_input("computing it takes {} bytes, past the limit of {} in this machine's memory",
                     3 * problem.bytes(), cpu::host_memory());
  }
  std::vector<Bytes> logical;
  for (const Operand& operand : problem.given()) {
    const std::span<const std::byte> bytes = given[logical.size()].bytes;
    logical.push_back(from_layout({bytes.begin(), bytes.end()}, operand.shape, operand.layout));
  }
  std::vector<Bytes> outputs(problem.outputs().size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = reference_output(problem, i, logical);
  return outputs;
}

}  // namespace

Result<std::vector<SharedBytes>> evaluate_tensors(const Graph& graph,
                                                  std::span<const Index> writers,
                                                  std::span<const TensorId> wanted,
                                                  std::map<TensorId, SharedBytes> known) {
  std::set<Index> steps;
  std::map<TensorId, Index> reads;  // That are still to come.
  for (std::vector<TensorId> pending(wanted.begin(), wanted.end()); !pending.empty();) {
    const TensorId id = pending.back();
    pending.pop_back();
    if (id == kNoTensor || reads[id]++ > 0) continue;
    if (writers[id] == Edges::kNone || !steps.insert(writers[id]).second) continue;
    const Step& step = graph.steps[writers[id]];
    pending.insert(pending.end(), step.inputs.begin(), step.inputs.end());
    pending.insert(pending.end(), step.constants.begin(), step.constants.end());
  }
  const auto take = [&](std::span<const TensorId> ids, std::vector<SharedBytes>& values) -> Status {
    for (const TensorId id : ids) {
      SharedBytes& value = values.emplace_back();
      if (id == kNoTensor) continue;
      if (!known.contains(id)) {
        HONE_ASSIGN(known[id], graph.tensors[id].load());
      }
      value = known[id];
      if (--reads[id] == 0) known.erase(id);
    }
    return {};
  };
  for (const Index place : steps) {
    const Step& step = graph.steps[place];
    std::vector<SharedBytes> given;
    HONE_TRY(take(step.inputs, given));
    HONE_TRY(take(step.constants, given));
    Result<std::vector<Bytes>> outputs = evaluate_step(step.problem, given);
    if (!outputs) return outputs.status().at(step.place());
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      known[step.outputs[i]] = SharedBytes::of(std::move((*outputs)[i]));
    }
  }
  std::vector<SharedBytes> values;
  HONE_TRY(take(wanted, values));
  return values;
}

Result<std::vector<Bytes>> evaluate(const Graph& graph, const std::vector<Bytes>& inputs) {
  if (inputs.size() != graph.inputs.size()) {
    return bad_input("the network takes {} inputs, but got {}", graph.inputs.size(), inputs.size());
  }
  std::map<TensorId, SharedBytes> known;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorId id = graph.inputs[i].tensor;
    if (std::ssize(inputs[i]) != graph.tensors[id].bytes()) {
      return bad_input("input {} has {} bytes, but the network takes {}", i, inputs[i].size(),
                       graph.tensors[id].bytes());
    }
    known[id] = {inputs[i]};
  }
  std::vector<TensorId> wanted(graph.outputs.size());
  std::ranges::transform(graph.outputs, wanted.begin(), &Port::tensor);
  HONE_ASSIGN(const auto values,
              evaluate_tensors(graph, Edges(graph).writers, wanted, std::move(known)));
  std::vector<Bytes> outputs;
  outputs.reserve(values.size());
  for (const SharedBytes& each : values) outputs.emplace_back(each.bytes.begin(), each.bytes.end());
  return outputs;
}

}  // namespace hone::internal
