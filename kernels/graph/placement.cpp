#include "kernels/graph/placement.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/geometry/strided_copy.hpp"
#include "kernels/graph/arena.hpp"

namespace hone::internal {
namespace {

bool lies_in_place(const StridedCopy& copy) {
  return copy.input != StridedCopy::kFill &&
         std::ranges::all_of(copy.dimensions, [](const auto& each) {
           return each.size == 1 || each.source_stride == each.target_stride;
         });
}

// A concat whose inputs are all made to lie within its output, so that it has nothing to do.
bool is_gathered_in_place(const Step& step) {
  const Problem& problem = step.problem;
  return problem.op().name == "concat" &&
         std::ranges::all_of(problem.inputs(), [&](const Operand& input) {
           return input.within > 0 && input.within == problem.output().shape[1];
         });
}

// For each step that copies one aligned run of its input, where that starts.
std::vector<std::optional<Index>> view_offsets(const Graph& graph, const DeviceInfo& device) {
  std::vector<bool> is_output(graph.tensors.size());
  for (const Port& output : graph.outputs) is_output[output.tensor] = true;
  std::vector<std::optional<Index>> offsets;
  for (const Step& step : graph.steps) {
    std::optional<Index>& offset = offsets.emplace_back();
    const Problem& problem = step.problem;
    if (problem.op().copies == nullptr || step.outputs.size() > 1 || is_output[step.outputs[0]])
      continue;
    const std::vector<StridedCopy> copies = problem.op().copies(problem);
    if (!problem.is_dense()) {
      if (copies.size() == 1 && lies_in_place(copies[0]))
        offset = copies[0].source_offset * element_bytes(problem.dtype());
      continue;
    }
    const StridedCopy run = copies[0].merged();
    const Index start = run.source_offset * element_bytes(problem.dtype());
    if (copies.size() == 1 && run.input == 0 && run.dimensions.size() == 1 &&
        run.dimensions[0].source_stride == 1 && start % device.alignment == 0) {
      offset = start;
    }
  }
  return offsets;
}

}  // namespace

std::vector<const Step*> steps_that_run(const Graph& graph, const DeviceInfo& device) {
  std::vector<const Step*> steps;
  for (std::size_t i = 0; const std::optional<Index>& offset : view_offsets(graph, device)) {
    if (!offset && !is_gathered_in_place(graph.steps[i])) steps.push_back(&graph.steps[i]);
    ++i;
  }
  return steps;
}

Placement Placement::of(const Graph& graph, const DeviceInfo& device,
                        std::span<const Index> workspaces) {
  // Until the arena is laid out, the index of a location in it is that of its block.
  Placement placement{std::vector<Location>(graph.tensors.size())};
  std::vector<Location>& tensors = placement.tensors;
  for (TensorId id = 0; id < std::ssize(tensors); ++id) {
    if (graph.tensors[id].is_constant()) tensors[id] = {Location::Kind::constant, id};
  }
  Index port = 0;
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& each : *ports) tensors[each.tensor] = {Location::Kind::port, port++};
  }

  const Index alignment =
      std::lcm(std::lcm(device.alignment, device.buffer_alignment), cpu::kCacheLine);
  std::vector<Lifetime> blocks;
  const auto add_block = [&](Index bytes) {
    const Index now = std::ssize(placement.workspaces);
    blocks.push_back({round_up(bytes, alignment), now, now});
    return Location{.index = std::ssize(blocks) - 1};
  };
  // Each piece of such a concat has a place in the whole, whose block the first to be written adds.
  std::map<TensorId, std::pair<TensorId, Index>> pieces;
  for (const Step& step : graph.steps) {
    if (!is_gathered_in_place(step)) continue;
    for (const StridedCopy& copy : step.problem.op().copies(step.problem)) {
      pieces[step.inputs[copy.input]] = {step.outputs[0],
                                         copy.target_offset * element_bytes(step.problem.dtype())};
    }
  }
  std::vector<bool> has_block(tensors.size());
  const auto place = [&](TensorId id) {
    const auto [whole, offset] = pieces.contains(id) ? pieces[id] : std::pair(id, Index{0});
    if (tensors[whole].kind == Location::Kind::arena) {
      if (!has_block[whole]) tensors[whole] = add_block(graph.tensors[whole].bytes());
      has_block[whole] = true;
      blocks[tensors[whole].index].last = std::ssize(placement.workspaces);
    }
    tensors[id] = tensors[whole];
    tensors[id].offset += offset;
  };

  const std::vector<std::optional<Index>> views = view_offsets(graph, device);
  for (std::size_t i = 0; i < graph.steps.size(); ++i) {
    const Step& step = graph.steps[i];
    if (is_gathered_in_place(step)) continue;
    if (views[i]) {
      tensors[step.outputs[0]] = tensors[step.inputs[0]];
      tensors[step.outputs[0]].offset += *views[i];
      continue;
    }
    const Index now = std::ssize(placement.workspaces);
    for (const TensorId id : step.inputs) {
      if (tensors[id].kind == Location::Kind::arena) blocks[tensors[id].index].last = now;
    }
    std::ranges::for_each(step.outputs, place);
    placement.workspaces.push_back(add_block(workspaces[now]));
  }

  const Arena arena = Arena::of(blocks);
  for (auto* locations : {&tensors, &placement.workspaces}) {
    for (Location& each : *locations) {
      // A tensor that nothing uses has no block.
      if (each.kind != Location::Kind::arena || each.index >= std::ssize(blocks)) continue;
      each.offset += arena.offsets[each.index];
    }
  }
  placement.arena_bytes = arena.bytes;
  placement.most_live_bytes = arena.most_live;
  return placement;
}

}  // namespace hone::internal
