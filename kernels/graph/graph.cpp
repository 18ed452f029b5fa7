#include "kernels/graph/graph.hpp"

#include <algorithm>
#include <set>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

// Walks a graph in order, knowing of each tensor whether it has a value yet.
class GraphCheck {
 public:
  explicit GraphCheck(const Graph& graph) : graph_(graph), states_(graph.tensors.size()) {
    std::ranges::transform(graph.tensors, states_.begin(), [](const Tensor& tensor) {
      return tensor.is_constant() ? State::constant : State::unwritten;
    });
  }

  Status ports(const std::vector<Port>& all, bool are_inputs) {
    std::set<std::string_view> names;
    for (const Port& port : all) {
      const std::string place = (are_inputs ? "input " : "output ") + quote(port.name);
      if (are_inputs && !names.insert(port.name).second) return bad_input("{} is repeated", place);
      if (std::ranges::any_of(port.shape, [](Index size) { return size < 1; })) {
        return bad_input("{} has the empty shape {}", place, to_string(port.shape));
      }
      HONE_TRY(fits(port.tensor, element_count(port.shape), std::nullopt).at(place));
      HONE_TRY((are_inputs ? write(port.tensor, State::computed) : read(port.tensor)).at(place));
    }
    return {};
  }

  Status step(const Step& step) {
    const Problem& problem = step.problem;
    if (step.inputs.size() != problem.inputs().size() ||
        step.constants.size() != problem.constants().size() ||
        step.outputs.size() != problem.outputs().size()) {
      return bad_input("its edges don't match its operands in number");
    }
    State result = State::constant;
    const Operand* operand = problem.operands().data();
    for (const TensorId id : step.inputs) {
      HONE_TRY(fits(id, *operand++));
      HONE_TRY(read(id));
      if (states_[id] == State::computed) result = State::computed;
    }
    for (const TensorId id : step.constants) {
      const Operand& own = *operand++;
      if (id == kNoTensor && own.is_optional) continue;
      HONE_TRY(fits(id, own));
      if (states_[id] != State::constant) return bad_input("its {} must be constant", own.name);
    }
    for (const TensorId id : step.outputs) {
      HONE_TRY(fits(id, *operand++));
      HONE_TRY(write(id, result));
    }
    return {};
  }

 private:
  enum class State { unwritten, constant, computed };

  Status fits(TensorId id, const Operand& operand) const {
    return fits(id, operand.elements(), operand.dtype);
  }

  Status fits(TensorId id, Index elements, std::optional<DataType> dtype) const {
    if (id < 0 || id >= std::ssize(states_)) return bad_input("there is no tensor {}", id);
    const Tensor& tensor = graph_.tensors[id];
    if (tensor.elements == elements && dtype.value_or(tensor.dtype) == tensor.dtype) return {};
    return bad_input("tensor {} has {} elements of {}, where {} of {} are needed", id,
                     tensor.elements, to_string(tensor.dtype), elements,
                     to_string(dtype.value_or(tensor.dtype)));
  }

  Status read(TensorId id) const {
    if (states_[id] != State::unwritten) return {};
    return bad_input("tensor {} is read before it is written", id);
  }

  Status write(TensorId id, State state) {
    if (states_[id] != State::unwritten) return bad_input("tensor {} is written twice", id);
    states_[id] = state;
    return {};
  }

  const Graph& graph_;
  std::vector<State> states_;
};

}  // namespace

Tensor Tensor::constant(DataType dtype, Bytes bytes) {
  const Index elements = std::ssize(bytes) / element_bytes(dtype);
  return constant(dtype, elements, [shared = SharedBytes::of(std::move(bytes))] { return shared; });
}

Result<SharedBytes> Tensor::load() const {
  HONE_ASSIGN(SharedBytes loaded, (*loader)());
  if (std::ssize(loaded.bytes) == bytes()) return loaded;
  return bad_input("a constant has {} bytes, where {} are needed", loaded.bytes.size(), bytes());
}

std::string Step::place() const {
  return nodes.empty() ? problem.key() : fmt::format("{} ({})", quote(nodes[0]), problem.key());
}

TensorId Graph::add(Problem problem, std::vector<TensorId> read, std::vector<TensorId> constants,
                    std::vector<std::string> nodes) {
  std::vector<TensorId> written;
  for (const Operand& output : problem.outputs()) {
    written.push_back(add({output.dtype, output.elements()}));
  }
  constants.resize(problem.constants().size(), kNoTensor);
  steps.push_back(
      {std::move(problem), std::move(read), std::move(constants), written, std::move(nodes)});
  return written[0];
}

Status Graph::check() const {
  if (std::ssize(steps) > kMaxSteps) {
    return bad_input("{} steps are past the limit of {} for a network", steps.size(), kMaxSteps);
  }
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype < DataType::f32 || tensor.dtype > DataType::boolean) {
      return bad_input("{} is not a data type", static_cast<int>(tensor.dtype));
    }
    if (tensor.elements < 1 || tensor.elements > kMaxElements) {
      return bad_input("a tensor has from 1 element to the limit of {}, not {}", kMaxElements,
                       tensor.elements);
    }
  }
  GraphCheck walk(*this);
  HONE_TRY(walk.ports(inputs, true));
  for (const Step& step : steps) {
    if (const Status status = walk.step(step); !status.ok()) return status.at(step.place());
  }
  return walk.ports(outputs, false);
}

}  // namespace hone::internal
