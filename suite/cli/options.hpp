// The options that several commands share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/device.hpp"
#include "suite/cli/command.hpp"
#include "suite/remote/target.hpp"
#include "suite/workloads/workload.hpp"

namespace hone::internal {

// --backend, --device, --threads, --cores, --isa, --max-workspace, --strict-math, --target and
// --bundle.
struct DeviceArguments {
  std::vector<Backend> backends;  // Those named, each once. Empty if none was.
  DeviceOptions device;
  std::optional<Target> target;
  std::string bundle;

  void declare(std::vector<Option>& options);

  // Without --backend, --device counts among the GPUs of each backend and leaves the CPU be.
  DeviceOptions options_for(Backend backend) const;

  // The backends named, or else every one that is present. One that is named and missing is
  // reported and left out, and `missing` becomes Code::unavailable, for the command to return once
  // it has served the others. Fails if no device opens.
  Result<std::vector<std::unique_ptr<Device>>> open_all(Status& missing) const;

  // Unless some were named, keeps to those that these kernels are written for.
  Status keep_to(const UserKernels& kernels);

  // The one backend named, or else the CPU.
  Result<std::unique_ptr<Device>> open_one() const;
};

// Whether it is one of those, other than --backend.
bool is_device_option(const std::string& name);

// Those that were given, quoted for a shell.
std::string device_options_in(const std::vector<GivenOption>& given);

// WORKLOAD..., --name, --layout, --dtype, --math, --dim, --kernel and --allow-code.
struct WorkloadArguments {
  enum class Layouts { nchw, both };  // What the command takes without --layout.

  explicit WorkloadArguments(Layouts layouts);

  std::vector<std::string> sources;
  std::vector<std::string> kernel_files;
  LoadOptions loading;

  void declare(std::vector<Option>& options);

  // --layout and --dtype alone, or what a model needs alone: the last four.
  void declare_defaults(std::vector<Option>& options);
  void declare_for_models(std::vector<Option>& options);
  Option kernel_option();

  // Prints the models' notes. The second adds all the kernels to a catalog.
  Result<std::vector<Workload>> load() const;
  Result<std::vector<Workload>> load(Catalog& catalog) const;
};

// On standard error.
void note_about(const std::string& path, const std::vector<std::string>& notes);

// Takes one line of UTF-8 text.
Setter name_setter(std::string& name);

// Takes "90", "800us", "2m30s" or "30d".
Setter duration_setter(double& seconds);

// Of two outcomes, the one that decides the exit status: wrong output, then a regression, then a
// missing device, then bad input, then any other failure.
Status graver(Status a, Status b);

}  // namespace hone::internal
