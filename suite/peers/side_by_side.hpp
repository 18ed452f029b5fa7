// `hone bench --peers`: every layer against its peers, as tables or JSON.
#pragma once

#include <memory>
#include <span>

#include "results/choices.hpp"
#include "suite/workloads/workload.hpp"

namespace hone::internal::peers {

// A layer that fails is reported and left out, and decides the status.
Status bench_side_by_side(std::span<const Workload> workloads,
                          std::span<const std::unique_ptr<Device>> devices,
                          std::span<const Choices> choices, bool json);

}  // namespace hone::internal::peers
