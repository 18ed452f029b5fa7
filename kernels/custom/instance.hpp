// A user's kernel at one problem and config, with every formula worked out.
#pragma once

#include "kernels/custom/user_kernel.hpp"

namespace hone::internal::custom {

struct Instance {
  // The buffers are the problem's operands, and then the workspaces.
  struct Argument {
    UserKernel::Argument::Kind kind;
    Index integer = 0;  // Or a buffer's place.
    float real = 0;
  };

  struct Launch {
    std::string function;
    Shape global;  // A multiple of `local`, if there is one.
    Shape local;
    std::vector<Argument> arguments;
  };

  // The config has each parameter, and the problem is one that the kernel computes.
  static Result<Instance> of(const UserKernel& kernel, const Problem& problem,
                             const Config& config);

  std::string definitions() const;  // As lines of #define.

  std::vector<std::pair<std::string, std::string>> macros;
  std::vector<Launch> launches;
  std::vector<Index> bytes;    // Of each buffer.
  std::vector<Index> offsets;  // Of each workspace within the whole, and then its end.
};

// What a prepared instance has on either kind of device: its constants, and where its buffers are.
class InstanceBuffers {
 public:
  static Result<InstanceBuffers> make(const Instance& instance, const Problem& problem,
                                      Device& device, const Constants& constants);

  BufferView view_of(std::size_t buffer, const Arguments& arguments) const;

 private:
  std::vector<std::unique_ptr<Buffer>> constants_;
  std::vector<Index> offsets_;
};

Result<Shape> shape_of(const UserKernel::Tensor& tensor, std::span<const double> values);

// That each buffer which a launch names is one of the problem's or a workspace.
Status check_arguments(const UserKernel& kernel, const Problem& problem);

// The one of hone's problems that a problem of a user's operator is checked against.
Result<Problem> checking_problem(const Problem& problem);

// The values for a formula, but for the device's limits.
std::vector<double> values_of(const UserKernel& kernel, const Shape& sizes, const Config& config);

Variant variant_of(const std::shared_ptr<const UserKernel>& kernel);

// What variant_of() is made of, on the CPU and on a GPU.
Algorithm cpu_algorithm(const std::shared_ptr<const UserKernel>& kernel);
Algorithm gpu_algorithm(const std::shared_ptr<const UserKernel>& kernel);

// `limits` are those of UserKernel::kLimits.
Space space_of(const std::shared_ptr<const UserKernel>& kernel, const Problem& problem,
               const DeviceInfo& device, const std::array<Index, 3>& limits);

}  // namespace hone::internal::custom
