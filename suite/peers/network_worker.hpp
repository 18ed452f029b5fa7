// A worker is a process that holds one engine's copy of a network, so that each engine has its own
// threads and its own memory. hone's is a hidden command, and the peers' a Python script.
//
// It is given a folder with input-N.npy, and runs the network three times. It then writes each
// output's bytes to output-N, and greets on descriptor 3 with one of these lines:
//
//   ready SECONDS_TO_OPEN_AND_PREPARE GROWTH_IN_PEAK_RESIDENT_BYTES VERSION
//   absent
//   error MESSAGE
//
// Each line that comes back is a time in seconds. It runs for that long, and at least three times,
// and answers with the median.
#pragma once

#include <memory>
#include <string_view>

#include "suite/cli/command.hpp"

namespace hone::internal::peers {

// It runs the network through libhone's API, as an app would.
std::unique_ptr<Command> network_worker_command();

// The text of network_peer.py.
std::string_view network_peer_script();

}  // namespace hone::internal::peers
