#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/io.hpp>
#include <boost/process/pipe.hpp>
#include <filesystem>

#include "kernels/backends/cpu/device.hpp"
#include "kernels/core/text.hpp"
#include "suite/peers/peer.hpp"

namespace hone::internal::peers {
namespace {

namespace process = boost::process;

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
  Server(const std::string& program, const Problem& problem, const Device& device,
         std::error_code& error)
      : child(program, problem.key(), std::to_string(device.info().threads),
              process::env["OMP_PLACES"] = openmp_places(device),
              process::env["OMP_PROC_BIND"] = "spread", (process::std_in < requests),
              (process::std_out > replies), error) {}

  std::string reply() {
    std::string line;
    return std::getline(replies, line) ? line : "error it ended without an answer";
  }

  process::opstream requests;
  process::ipstream replies;
  process::child child;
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
  const auto server = std::make_shared<Server>(program, problem, device, error);
  if (error) {
    return unavailable("oneDNN is not timed: {}: {}; `make peers` builds it", program.string(),
                       error.message());
  }
  const std::string greeting = server->reply();
  if (!greeting.starts_with("ready ")) return error_in(greeting).at(problem.key());
  const auto sample = [server]() -> Result<double> {
    server->requests << '\n' << std::flush;
    const std::string reply = server->reply();
    if (reply.starts_with("error ")) return error_in(reply);
    return std::stod(reply);
  };
  return std::vector<Peer>{{"oneDNN", sample, greeting.substr(greeting.find(' ') + 1)}};
}

}  // namespace

PeerSource onednn() { return start; }

}  // namespace hone::internal::peers
