// The process in which candidates run, so that one which crashes or hangs costs only itself.
//
//   open BACKEND OPTION...                    opens the device
//   compile PROBLEM CONFIG                    fills the program cache, and runs nothing
//   load PROBLEM                              makes its operands and its reference
//   prepare CONFIG                            packs and compiles
//   measure CONFIG SAMPLES CUTOFF HOLD COLD   verifies it if it is new, then gives times
#pragma once

#include "kernels/core/variant.hpp"
#include "tuner/worker/channel.hpp"

namespace hone::internal {

// All that a worker program's main() does. It returns when the tuner has gone.
int serve_tuner(const Catalog& catalog);

Message open_request(Backend backend, const DeviceOptions& options);

}  // namespace hone::internal
