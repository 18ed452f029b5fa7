#pragma once

#include "kernels/backends/gles/context.hpp"
#include "kernels/backends/gpu/user_launch.hpp"

namespace hone::internal::gles {

// `program` is the name of the launch's. The context outlives the result.
Result<std::unique_ptr<gpu::BoundLaunch>> bind_launch(const Context& context, unsigned program,
                                                      gpu::UserLaunch launch);

}  // namespace hone::internal::gles
