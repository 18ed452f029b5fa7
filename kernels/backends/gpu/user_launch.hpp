// A launch of a program that hone didn't write, which takes its own arguments in its own order.
#pragma once

#include <functional>
#include <variant>

#include "kernels/backends/gpu/device.hpp"

namespace hone::internal::gpu {

struct UserLaunch {
  struct Tensor {
    Index place = 0;  // What a run is asked for it by.
    Index bytes = 0;
    bool is_written = false;
  };

  std::shared_ptr<Program> program;
  std::string function;
  Shape global;  // In invocations, and a multiple of `local`.
  Shape local;   // OpenCL's driver chooses if it is empty.

  // On GLES the tensors go to the bindings from 0, and the numbers to the locations from 0.
  std::vector<std::variant<Tensor, std::int32_t, float>> arguments;
};

class BoundLaunch {
 public:
  virtual ~BoundLaunch() = default;

  // It only enqueues, after all earlier work.
  virtual Status run(const std::function<BufferView(Index place)>& view_of) = 0;
};

}  // namespace hone::internal::gpu
