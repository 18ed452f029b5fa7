// `hone bench --peers`: every layer and whole network against its peers, as tables or JSON.
#pragma once

#include <memory>
#include <span>

#include "results/choices.hpp"
#include "suite/cli/command.hpp"
#include "suite/workloads/workload.hpp"

namespace hone::internal::peers {

// Whether it is the one flag of Google Benchmark's that applies here.
bool is_filter_flag(std::string_view flag);

// A row that fails is reported and left out, and decides the status. `command` has the options for
// the processes that run networks. configure_benchmarks() comes first.
Status bench_side_by_side(std::span<const Workload> workloads,
                          std::span<const std::unique_ptr<Device>> devices,
                          std::span<const Choices> choices, const Command& command, bool json);

}  // namespace hone::internal::peers
