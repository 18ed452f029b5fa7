// A whole network's inputs and outputs, and what "correct" means for it.
//
// A floating-point output is within 1e-3 of its largest expected magnitude, or 2e-2 if the network
// has any f16 tensor or arithmetic. Rounding can tip a comparison or an argmax, so up to that share
// of the elements of any other output may differ.
//
// In a network that rounds to bytes, one tie that goes the other way tips more in each later layer,
// so two right runs can differ by as much as quantising costs. Its outputs are held to that noise.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/graph/executor.hpp"

namespace hone::internal {

// Floats have unit variance. Integers that index a table are valid for it, bytes take any value,
// and the rest, which are mostly masks, are 0 or 1.
std::vector<Bytes> seeded_inputs(const Graph& graph);

// Gives the largest error as a share of its output's scale, or Code::wrong_output with the place
// and both values.
//
// If the network rounds to bytes, an output may instead be twice as far from what is expected, in
// root mean square, as `noisy` is. Without those it may be off by half its own root mean square.
Result<double> compare_outputs(const Graph& graph, const std::vector<Bytes>& outputs,
                               const std::vector<Bytes>& expected,
                               const std::vector<Bytes>& noisy = {});

// That largest error, whatever it is. It is infinite for a NaN or an infinity that isn't expected.
double largest_error(const Graph& graph, const std::vector<Bytes>& outputs,
                     const std::vector<Bytes>& expected);

// The graph with some of its roundings to bytes going the other way, whose outputs are `noisy`.
// Nothing if it has none.
std::optional<Graph> with_rounding_noise(Graph graph);

// A buffer for each port of a graph. Sessions of it under any plan can run on them.
class PortBuffers {
 public:
  // `inputs` are the bytes of each of the graph's. The device outlives the result.
  static Result<PortBuffers> make(const Graph& graph, Device& device,
                                  const std::vector<Bytes>& inputs);

  Device& device() const { return *device_; }
  std::span<const BufferView> inputs() const { return inputs_; }
  std::span<const BufferView> outputs() const { return outputs_; }
  Index bytes() const;

  // The outputs are poisoned first, so that what is never written shows.
  Result<std::vector<Bytes>> run_and_read(Session& session) const;

 private:
  explicit PortBuffers(Device& device) : device_(&device) {}

  Result<BufferView> add(Index bytes);

  Device* device_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<BufferView> inputs_;
  std::vector<BufferView> outputs_;
  std::vector<Index> output_bytes_;
};

}  // namespace hone::internal
