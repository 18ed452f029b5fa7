// What the tuner's benchmark programs share.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "kernels/core/candidates.hpp"
#include "results/choices.hpp"

namespace hone::internal {

// Each program defines this, and gets main(). The arguments leave out the program's name.
Status run_benchmark(std::span<char*> arguments);

// The device here that a setup describes.
Result<std::unique_ptr<Device>> open_setup(const Setup& setup);

// Removes the choices for a problem in either layout.
void leave_out(Choices& choices, std::string_view key);

// Times three configs in turn, many times over.
using Samples = std::array<std::vector<double>, 3>;
Result<Samples> interleave(const Candidates& candidates, Device& device,
                           const std::array<Config, 3>& configs);

}  // namespace hone::internal
