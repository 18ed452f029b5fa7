// A variant is one algorithm for one operator on one backend, declared once. Tests, the tuner, the
// benchmarks and the runtime all derive from the declaration.
//
// The file `kernels/ops/OP/cpu_NAME.cpp` defines `Algorithm OP::cpu_NAME()`, and the build lists
// it. `gpu_NAME.cpp` does the same for both OpenCL and GLES. A variant that is an engine as it
// stands is one line of the folder's `variants.txt`.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/device.hpp"
#include "kernels/core/problem.hpp"
#include "kernels/core/quantisation.hpp"
#include "kernels/core/space.hpp"

namespace hone::internal {

// One for each of Problem::constants(), in host memory that is needed only while preparing. An
// optional one may be empty, or left off the end.
using Constants = std::vector<std::span<const std::byte>>;

// Tensors, each as its operand lies. Nothing overlaps an output or the workspace.
struct Arguments {
  std::span<const BufferView> inputs;
  std::span<const BufferView> outputs;
  BufferView workspace;  // Its contents are undefined before and after.
};

// A problem made ready under one config: weights packed, programs compiled.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Allocates nothing, and touches only its arguments, so threads may run it at once, each on its
  // own. On a GPU it only enqueues.
  virtual Status run(const Arguments& arguments) = 0;
};

using KernelResult = Result<std::unique_ptr<Kernel>>;

// The device is of the variant's backend, and the config is legal and complete.
struct Algorithm {
  std::function<Space(const Problem&, const Device&)> space;
  std::function<KernelResult(const Problem&, const Config&, Device&, const Constants&)> prepare;

  // Optional. Puts the config's programs in the device's cache and runs nothing, so that another
  // process can do it ahead of time.
  std::function<Status(const Problem&, const Config&, Device&)> compile;

  // Optional. Likewise, and fails if the device would refuse to launch them.
  std::function<Status(const Problem&, const Config&, Device&)> try_launch;

  // It takes quantised problems and no others. Otherwise it takes none of them.
  bool is_quantised = false;

  std::string extension;  // Of DeviceInfo::extensions, if it can't do without one.
};

inline Algorithm quantised(Algorithm algorithm) {
  algorithm.is_quantised = true;
  return algorithm;
}

struct Variant {
  std::string folder;  // An operator's name, or "movement" for every operator that has `copies`.
  Backend backend = Backend::cpu;
  std::string name;
  std::string source_hash;  // Of its source, the engines that it uses, and the build options.
  Algorithm algorithm;
  std::shared_ptr<const UserKernel> user;  // Null for one of hone's.

  // The algorithm's, unless the problem has a residual or an operand that it can't take.
  Space space(const Problem& problem, const Device& device) const;

  bool serves(const Operator& op) const {
    return folder == op.name || (folder == "movement" && op.copies != nullptr);
  }
  bool serves(const Problem& problem) const {
    return serves(problem.op()) && algorithm.is_quantised == problem.is_quantised();
  }
  bool runs_on(const DeviceInfo& device) const {
    return backend == device.backend &&
           (algorithm.extension.empty() || device.has(algorithm.extension));
  }
};

// A value, so that tests can plant faulty variants.
using Catalog = std::vector<Variant>;

Catalog builtin_variants();

// One of the constants, row-major. An absent one is zeros.
std::vector<float> as_floats(const Problem& problem, const Constants& constants, std::size_t index);

Quantisation quantisation_of(const Problem& problem, const Constants& constants);

}  // namespace hone::internal
