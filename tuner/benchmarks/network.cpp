// One side of scripts/compare_networks.py: a network as an app would run it.
//
// It prints what opening and preparing cost, and then for each line that it reads, the median time
// of half a second of runs.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <random>
#include <string>

#include "hone/onnx.hpp"
#include "kernels/core/text.hpp"
#include "tuner/benchmarks/harness.hpp"
#include "tuner/runtime/network_state.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

Index peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  Index kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

// Integers are ones, which serve as tokens, types and masks.
Bytes input_for(const hone::Port& port) {
  std::mt19937 random(1);
  std::vector<float> values(element_count(port.shape), 1);
  if (is_float(port.dtype))
    std::ranges::generate(values, [&] { return static_cast<float>(random()) * 0x1p-32F; });
  return encode(values, port.dtype);
}

}  // namespace

Status run_benchmark(std::span<char*> arguments) {
  if (arguments.size() != 3) return bad_input("usage: network_benchmark BACKEND THREADS MODEL");
  HONE_ASSIGN(const Backend backend, parse_backend(arguments[0]));
  const std::string path = arguments[2];
  const Index resident = peak_resident_bytes();
  const double start = monotonic_seconds();
  const auto threads = static_cast<int>(parse_integer(arguments[1]).value_or(-1));
  HONE_ASSIGN(hone::Device device, hone::Device::open(backend, {.threads = threads}));
  HONE_ASSIGN(const Network network,
              path.ends_with(".onnx") ? open_onnx(path) : Network::open(path));
  HONE_ASSIGN(hone::Session session, device.prepare(network));
  const double ready = monotonic_seconds() - start;

  std::vector<hone::Buffer> buffers;
  std::vector<View> inputs;
  std::vector<View> outputs;
  for (const hone::Port& port : network.inputs()) {
    HONE_ASSIGN(hone::Buffer buffer, device.allocate(port.bytes));
    HONE_TRY(buffer.write(input_for(port)));
    inputs.emplace_back(buffers.emplace_back(std::move(buffer)));
  }
  for (const hone::Port& port : network.outputs()) {
    HONE_ASSIGN(hone::Buffer buffer, device.allocate(port.bytes));
    outputs.emplace_back(buffers.emplace_back(std::move(buffer)));
  }
  const auto run = [&] {
    HONE_TRY(session.run(inputs, outputs));
    return device.finish();
  };
  for (int i = 0; i < 3; ++i) HONE_TRY(run());
  const PreparedNetwork& prepared = Access::state(session)->session.network();
  fmt::print(R"({{"ready": {}, "memory": {}, "arena": {}, "live": {}}})"
             "\n",
             ready, peak_resident_bytes() - resident, prepared.arena_bytes(),
             prepared.most_live_bytes());

  for (std::string line; std::fflush(stdout) == 0 && std::getline(std::cin, line);) {
    std::vector<double> times;
    for (const double end = monotonic_seconds() + 0.5;
         monotonic_seconds() < end || times.size() < 5;) {
      const double before = monotonic_seconds();
      HONE_TRY(run());
      times.push_back(monotonic_seconds() - before);
    }
    std::ranges::sort(times);
    fmt::print("{}\n", times[times.size() / 2]);
  }
  return {};
}

}  // namespace hone::internal
