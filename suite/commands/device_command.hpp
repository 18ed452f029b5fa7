// A command that uses a device, which --target may put on another machine. There it runs with the
// same options, less those that stay, and with the files that they name.
#pragma once

#include <optional>

#include "kernels/core/candidates.hpp"
#include "results/store.hpp"
#include "suite/cli/options.hpp"
#include "suite/remote/remote_command.hpp"

namespace hone::internal {

class DeviceCommand : public Command {
 public:
  Status run() final;

 protected:
  explicit DeviceCommand(WorkloadArguments::Layouts layouts) : workloads_(layouts) {}

  // On the host, and again on a target.
  virtual Status check_options() const { return {}; }

  virtual Status run_here() = 0;
  virtual Status run_there();

  // With their kernels in the catalog. Kernel files alone need only their own backends.
  Result<std::vector<Workload>> load();

  // Reads and checks all that is to be carried, and only then opens `store`, if the command writes
  // one. It outlives the result. With `run`, the times of the runs before it go too.
  Result<RemoteCommand> make_remote_command(std::optional<Store>& store, bool with_trials,
                                            const Run* run = nullptr) const;

  WorkloadArguments workloads_;
  DeviceArguments devices_;
};

// The value of --config, legal and complete.
Result<Config> given_config(const std::string& text, const Candidates& candidates);

}  // namespace hone::internal
