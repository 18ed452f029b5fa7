// A network as data: steps, and the tensors that flow between them.
//
// A tensor is only memory. Each operand reads or writes it in its own shape and layout, so a
// reshape is no step: the reader just names another shape with as many elements.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/core/host_tensor.hpp"
#include "kernels/core/problem.hpp"

namespace hone::internal {

inline constexpr Index kMaxSteps = 100'000;

// A place in Graph::tensors.
using TensorId = Index;
inline constexpr TensorId kNoTensor = -1;

// Bytes, and whatever keeps them alive.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;

  static SharedBytes of(Bytes own) {
    const auto kept = std::make_shared<const Bytes>(std::move(own));
    return {*kept, kept};
  }
};

// Gives a constant's bytes when they are needed, so that weights wait in their file until they are
// packed, and a graph's structure can be had without them. Threads may call it at once.
using Loader = std::function<Result<SharedBytes>()>;

struct Tensor {
  DataType dtype = DataType::f32;
  Index elements = 1;
  std::shared_ptr<const Loader> loader;  // Only a constant has one.

  static Tensor constant(DataType dtype, Index elements, Loader loader) {
    return {dtype, elements, std::make_shared<const Loader>(std::move(loader))};
  }
  static Tensor constant(DataType dtype, Bytes bytes);

  bool is_constant() const { return loader != nullptr; }
  Index bytes() const { return elements * element_bytes(dtype); }

  // Of a constant. It checks their number.
  Result<SharedBytes> load() const;
};

struct Step {
  Problem problem;

  // One for each of the problem's operands of that role, with its type and its number of elements.
  // An input may be a constant tensor. An optional constant may be kNoTensor.
  std::vector<TensorId> inputs;
  std::vector<TensorId> constants;
  std::vector<TensorId> outputs;

  std::vector<std::string> nodes;  // The names of the model's nodes that it covers.

  std::string place() const;  // For messages.
};

// An input or an output of the network, row-major, in the model's own shape, which may have rank 0.
struct Port {
  std::string name;
  Shape shape;
  TensorId tensor = kNoTensor;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Step> steps;  // Each comes after those that write what it reads.
  std::vector<Port> inputs;
  std::vector<Port> outputs;  // Any tensors: inputs, constants and repeats too.

  TensorId add(Tensor tensor) {
    tensors.push_back(std::move(tensor));
    return std::ssize(tensors) - 1;
  }

  // Appends a step with a new tensor for each of its outputs, and gives the first.
  TensorId add(Problem problem, std::vector<TensorId> read, std::vector<TensorId> constants = {},
               std::vector<std::string> nodes = {});

  // All that the comments above promise, and the limit on steps. Everything else in this folder
  // takes a graph that has passed. A step's constants may still be computed, from constants alone.
  Status check() const;
};

}  // namespace hone::internal
