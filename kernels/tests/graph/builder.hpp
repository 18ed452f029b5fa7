// Small graphs for tests, with random weights, and the checks on them.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "kernels/core/device.hpp"
#include "kernels/graph/graph.hpp"

namespace hone::internal {

// A tensor, in the shape that its next reader will see.
struct Shaped {
  TensorId tensor = kNoTensor;
  Shape shape;

  Shaped as(Shape other) const { return {tensor, std::move(other)}; }
};

class GraphBuilder {
 public:
  explicit GraphBuilder(std::uint64_t seed = 1) : random_(seed) {}

  Shaped input(const Shape& shape);
  Shaped constant(const Shape& shape);  // From 0.5 to 1.5.
  Shaped constant(const Shape& shape, DataType dtype, const std::vector<float>& values);
  Shaped scalar(float value, std::size_t rank = 4);

  // `line` gets the inputs' shapes as its `input`, where it has "{}". Its first constants may be
  // given.
  Result<Shaped> try_step(const std::string& line, const std::vector<Shaped>& inputs,
                          const std::vector<Shaped>& given = {});
  Shaped step(const std::string& line, const std::vector<Shaped>& inputs,
              const std::vector<Shaped>& given = {});
  Shaped pointwise(const std::string& expression, const std::vector<Shaped>& inputs) {
    return step("pointwise {} expr=" + expression, inputs);
  }

  Graph finish(const std::vector<Shaped>& outputs);

 private:
  Graph graph_;
  std::mt19937_64 random_;
};

// About `steps` steps of any kind, with reshapes between them, and a few outputs.
Graph random_graph(std::uint64_t seed, int steps);

// The keys of the steps, a line each.
std::string steps_text(const Graph& graph);

// By the references, on random inputs.
void check_same_outputs(const Graph& original, const Graph& changed);

// Optimises, lays out and runs the graph, twice over a dirty arena, against the references.
void check_network(const Graph& graph, Device& device, Layout layout);

}  // namespace hone::internal
