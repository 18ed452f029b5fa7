// The user's own inputs for a network, from the folder that --samples names.
#pragma once

#include <string>
#include <vector>

#include "kernels/graph/graph.hpp"

namespace hone::internal {

// The files of each sample in turn, in the order of the network's inputs. A sample is a folder with
// an INPUT.npy for each input, or for a network of one input any .npy file.
Result<std::vector<std::string>> sample_files(const std::string& folder, const Graph& graph);

// For each of the graphs, which are one model at several sizes, the samples that have its shapes.
// Every sample suits one, and every one has a sample.
using Sample = std::vector<Bytes>;
Result<std::vector<std::vector<Sample>>> read_samples(std::span<const std::string> files,
                                                      std::span<const Graph* const> graphs);

}  // namespace hone::internal
