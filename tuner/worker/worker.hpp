// The process in which candidates run, so that one which crashes or hangs costs only itself.
//
//   verb     other fields                     what it does                       reply
//   open     backend kernel, DeviceOptions'   opens the device                   device
//   compile  problem config                   fills the program cache
//   load     problem                          makes its operands and reference
//   prepare  config                           packs and compiles
//   measure  config samples cutoff hold cold  verifies it if it is new; times it  seconds...
//   verify   problem config                   checks it alone, and keeps nothing
//   network  path key, each name and size     loads it; runs its default plan    seconds
//   enter    first second afresh              prepares those two plans
//   race     first second, and RaceRules'     checks them if new; times them     laps first...
//   second...
//
// A reply to a request that failed has a `code` and an `error` instead.
#pragma once

#include "kernels/core/variant.hpp"
#include "tuner/worker/channel.hpp"
#include "tuner/worker/plan_tester.hpp"

namespace hone::internal {

// Gives a network as optimise() leaves it.
using NetworkLoader = std::function<Result<Graph>(const NetworkSource&)>;

// All that a worker program's main() does. It returns when the tuner has gone.
int serve_tuner(const Catalog& catalog, NetworkLoader load_network = {});

inline Message request_to(const std::string& verb) { return Message{}.add("verb", verb); }
Message open_request(Backend backend, const WorkerOptions& worker);

}  // namespace hone::internal
