// A peer is something that hone is measured against on one problem: another library, or a ceiling
// of the device.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/core/device.hpp"
#include "kernels/core/problem.hpp"

namespace hone::internal::peers {

// The seconds of one run, from a block of runs that follows its own warming. Nothing of the
// sampler's is left running, or spinning, when it returns.
using Sampler = std::function<Result<double>()>;

struct Peer {
  // Peers of one name are ways to do the same thing, and the fastest stands for them all.
  std::string name;
  Sampler sample;
  std::string detail;  // Such as a library's version, and the kernel that it picked.
};

// Gives no peer where it has none for the problem or the device. The device outlives them.
using PeerSource = std::function<Result<std::vector<Peer>>(const Problem&, Device&)>;

// The Sampler of work on `device`. It keeps `run`, and so all that `run` captures.
Result<Sampler> sampler_of(Device& device, std::function<Status()> run);

// On the CPU. The "FMA peak" does as many operations as the problem, with no memory traffic. The
// "copy" moves as many bytes as a problem of data movement reads and writes.
PeerSource cpu_ceilings();

// On the CPU, in the program `hone-onednn` beside this one, if that was built.
PeerSource onednn();

// On a GPU, in a build that has one: the same two ceilings, through the device's own API.
PeerSource gpu_ceilings();

// For a gemm on OpenCL, if libclblast is installed.
PeerSource clblast();

}  // namespace hone::internal::peers
