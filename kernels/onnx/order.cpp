#include "kernels/onnx/order.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/core/text.hpp"
#include "kernels/onnx/refusal.hpp"

namespace hone::internal::importer {
namespace {

// Depth first, with a stack of its own, since a chain may be as long as the model.
std::vector<const StoredNode*> sorted_nodes(const StoredGraph& graph) {
  std::unordered_map<std::string_view, const StoredNode*> givers;
  for (const std::string& name : graph.inputs) givers.emplace(name, nullptr);
  for (const StoredNode& node : graph.nodes) {
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      if (givers.emplace(name, &node).second && !graph.initializers.contains(name)) continue;
      refuse("{}: its output {} is already defined", place_of(node), quote(name));
    }
  }
  enum class State { unseen, open, done };
  std::vector<State> states(graph.nodes.size());
  std::vector<const StoredNode*> sorted;
  std::vector<std::pair<const StoredNode*, std::size_t>> stack;
  const auto enter = [&](const StoredNode* node) {
    State& state = states[node - graph.nodes.data()];
    if (state == State::open) refuse("{} is in a cycle: it needs its own output", place_of(*node));
    if (state == State::done) return;
    state = State::open;
    stack.emplace_back(node, 0);
  };
  for (const StoredNode& root : graph.nodes) {
    for (enter(&root); !stack.empty();) {
      const StoredNode* node = stack.back().first;
      const std::size_t next = stack.back().second++;
      const std::size_t inputs = node->inputs.size();
      if (next == inputs + node->captured.size()) {
        states[node - graph.nodes.data()] = State::done;
        sorted.push_back(node);
        stack.pop_back();
        continue;
      }
      const auto giver =
          givers.find(next < inputs ? node->inputs[next] : node->captured[next - inputs]);
      if (giver != givers.end() && giver->second != nullptr) enter(giver->second);
    }
  }
  return sorted;
}

}  // namespace

std::vector<const StoredNode*> nodes_in_order(const StoredGraph& graph,
                                              std::unordered_set<std::string_view>& read) {
  const std::vector<const StoredNode*> sorted = sorted_nodes(graph);
  std::vector<const StoredNode*> needed;
  const auto is_read = [&](const std::string& name) {
    return !name.empty() && read.contains(name);
  };
  for (const StoredNode* each : std::views::reverse(sorted)) {
    const StoredNode& node = *each;
    if (std::ranges::none_of(node.outputs, is_read)) continue;
    needed.push_back(&node);
    read.insert(node.inputs.begin(), node.inputs.end());
    read.insert(node.captured.begin(), node.captured.end());
  }
  read.erase("");
  return {needed.rbegin(), needed.rend()};
}

std::string type_of(const StoredNode& node) {
  const std::string quoted = quote(node.type);
  return quoted == "'" + node.type + "'" && !node.type.empty() ? node.type : quoted;
}

std::string place_of(const StoredNode& node) {
  if (!node.name.empty() || node.outputs.empty()) return type_of(node) + " " + quote(node.name);
  return fmt::format("the {} that gives {}", type_of(node), quote(node.outputs[0]));
}

}  // namespace hone::internal::importer
