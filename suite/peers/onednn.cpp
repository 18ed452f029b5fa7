#include <unistd.h>

#include <filesystem>

#include "kernels/backends/cpu/device.hpp"
#include "kernels/core/text.hpp"
#include "suite/files/process.hpp"
#include "suite/peers/peer.hpp"

namespace hone::internal::peers {
namespace {

// oneDNN's threads wait for each other, so it is at its best with each bound to a core of its own.
std::string openmp_places(const Device& device) {
  std::vector<std::string> places;
  for (const int core : static_cast<const cpu::CpuDevice&>(device).core_sets().back().cores) {
    places.push_back(fmt::format("{{{}}}", core));
  }
  return join(places, ",");
}

// See onednn_main.cpp for the other end.
struct Server {
  explicit Server(ChildProcess started) : child(std::move(started)) {}

  std::string reply() {
    std::string line;
    return std::getline(replies, line) ? line : "error it ended without an answer";
  }

  ChildProcess child;
  PipeStream replies{child.connection(1)};
};

Status error_in(const std::string& reply) {
  return failure("oneDNN: {}", reply.substr(reply.find(' ') + 1));
}

Result<std::vector<Peer>> start(const Problem& problem, Device& device) {
  const std::string_view op = problem.op().name;
  if (device.info().backend != Backend::cpu || problem.dtype() != DataType::f32 ||
      (op != "conv" && op != "deconv" && op != "gemm")) {
    return std::vector<Peer>{};
  }
  std::error_code error;
  const auto program =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("hone-onednn");
  Result<ChildProcess> child = ChildProcess::start(
      {.command = {program, problem.key(), std::to_string(device.info().threads)},
       .environment = {"OMP_PLACES=" + openmp_places(device), "OMP_PROC_BIND=spread"},
       .connected = {STDIN_FILENO, STDOUT_FILENO}});
  if (!child) {
    return unavailable("oneDNN is not timed: {}; `make peers` builds it", child.status().message());
  }
  const auto server = std::make_shared<Server>(*std::move(child));
  const std::string greeting = server->reply();
  if (!greeting.starts_with("ready ")) return error_in(greeting).at(problem.key());
  const auto sample = [server]() -> Result<double> {
    send_all(server->child.connection(0), "\n");
    const std::string reply = server->reply();
    if (reply.starts_with("error ")) return error_in(reply);
    return std::stod(reply);
  };
  return std::vector<Peer>{{"oneDNN", sample, greeting.substr(greeting.find(' ') + 1)}};
}

}  // namespace

PeerSource onednn() { return start; }

}  // namespace hone::internal::peers
