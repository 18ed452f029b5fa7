// The process in which candidates run, so that one which crashes or hangs costs only itself.
//
//   verb     other fields                     what it does                       reply
//   open     backend, and DeviceOptions'      opens the device                   device
//   compile  problem config                   fills the program cache
//   load     problem                          makes its operands and reference
//   prepare  config                           packs and compiles
//   measure  config samples cutoff hold cold  verifies it if it is new; times it  seconds...
//
// A reply to a request that failed has a `code` and an `error` instead.
#pragma once

#include "kernels/core/variant.hpp"
#include "tuner/worker/channel.hpp"

namespace hone::internal {

// All that a worker program's main() does. It returns when the tuner has gone.
int serve_tuner(const Catalog& catalog);

inline Message request_to(const std::string& verb) { return Message{}.add("verb", verb); }
Message open_request(Backend backend, const DeviceOptions& options);

}  // namespace hone::internal
