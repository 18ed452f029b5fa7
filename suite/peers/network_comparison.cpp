#include "suite/peers/network_comparison.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <sstream>
#include <thread>

#include "kernels/backends/cpu/device.hpp"
#include "kernels/core/files.hpp"
#include "kernels/core/temporary_folder.hpp"
#include "reports/output.hpp"
#include "suite/bench/network_reference.hpp"
#include "suite/cli/options.hpp"
#include "suite/files/npy.hpp"
#include "suite/files/process.hpp"
#include "suite/peers/network_worker.hpp"
#include "tuner/worker/channel.hpp"

namespace hone::internal::peers {
namespace {

constexpr int kOpenings = 2;  // The first also brings the files into memory.
constexpr int kTurns = 7;

// A turn is as long as this many runs, within these bounds in seconds.
constexpr double kTurnRuns = 200;
constexpr double kShortestTurn = 0.01;
constexpr double kLongestTurn = 0.3;

struct PythonPeer {
  const char* name;
  const char* module;
};
constexpr PythonPeer kPythonPeers[] = {
    {"ONNX Runtime", "onnxruntime"}, {"OpenVINO", "openvino"}, {"MNN", "MNN"}};

// This end of a worker; see network_worker.hpp.
class Engine {
 public:
  explicit Engine(ChildProcess child) : child_(std::move(child)) {}

  // Code::unavailable if it is not installed.
  static Result<std::unique_ptr<Engine>> open(const std::string& name,
                                              const std::vector<std::string>& command) {
    std::unique_ptr<Engine> engine;
    EngineFigures best;
    for (int opening = 0; opening < kOpenings; ++opening) {
      engine.reset();
      HONE_ASSIGN(ChildProcess child, ChildProcess::start({.command = command,
                                                           .input = "/dev/null",
                                                           .connected = {kWorkerDescriptor},
                                                           .is_detached = true}));
      engine = std::make_unique<Engine>(std::move(child));
      HONE_ASSIGN(const std::string greeting, engine->reply());
      EngineFigures& figures = engine->figures;
      std::string word;
      std::istringstream(greeting) >> word >> figures.ready_seconds >> figures.peak_bytes >>
          figures.version;
      if (word != "ready") return unavailable("it is not installed");
      if (opening == 0 || figures.ready_seconds < best.ready_seconds) best = figures;
    }
    best.name = name;
    engine->figures = best;
    return engine;
  }

  Result<double> take_turn(double seconds) {
    send_all(child_.connection(0), fmt::format("{}\n", seconds));
    HONE_ASSIGN(const std::string median, reply());
    return std::strtod(median.c_str(), nullptr);
  }

  EngineFigures figures;
  std::vector<double> turns;

 private:
  Result<std::string> reply() {
    std::string line;
    if (!std::getline(replies_, line)) return failure("it ended without an answer");
    if (line.starts_with("error ")) return failure("{}", printable(line.substr(6)));
    wait_until_asleep();
    return line;
  }

  // Threads that spin as they wait for work would slow the next engine's.
  void wait_until_asleep() const {
    clockid_t clock{};
    const bool has_clock = clock_getcpuclockid(child_.id(), &clock) == 0;
    const auto busy_seconds = [&] {
      timespec time{};
      if (has_clock) clock_gettime(clock, &time);
      return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
    };
    for (int i = 0; i < 100; ++i) {
      const double before = busy_seconds();
      std::this_thread::sleep_for(std::chrono::milliseconds(has_clock ? 15 : 200));
      if (busy_seconds() - before < 1e-3) return;
    }
  }

  ChildProcess child_;
  PipeStream replies_{child_.connection(0)};
};

class Contest {
 public:
  Contest(const Workload& workload, std::size_t place, std::string folder)
      : model_(workload.name),
        graph_(workload.networks[place].original),
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a workload with networks has one
        sizes_(workload.package->networks[place].dimensions),
        folder_(std::move(folder)),
        result_{.key = workload.networks[place].key} {}

  Status enter_hone(const DeviceInfo& device, const std::vector<GivenOption>& given) {
    HONE_TRY(write_arrays("input", graph_.inputs, seeded_inputs(graph_)));
    std::vector<std::string> command = own_command();
    command.insert(command.end(), {"network-worker", "--model=" + model_, "--folder=" + folder_,
                                   fmt::format("--backend={}", to_string(device.backend)),
                                   fmt::format("--device={}", device.index)});
    for (const auto& [name, size] : sizes_)
      command.push_back(fmt::format("--dim={}={}", name, size));
    for (const GivenOption& each : given) {
      if (each.name == "--math" || (is_device_option(each.name) && each.name != "--device"))
        command.push_back(each.word());
    }
    HONE_ASSIGN(engines_.emplace_back(), Engine::open("hone", command));
    HONE_ASSIGN(expected_, take_outputs());
    const std::size_t plain = command.size();
    for (const GivenOption& each : given) {
      if (each.name == "--db") command.push_back(each.word());
    }
    if (command.size() > plain) HONE_TRY(enter("hone --db", command).at("with --db"));
    own_ = engines_.size();
    return {};
  }

  Status enter_peers(const cpu::CpuDevice& device) {
    // The peers take a package's network from the ONNX file of the same name.
    const std::string model =
        is_package_file(model_) ? std::filesystem::path(model_).replace_extension(".onnx").string()
                                : model_;
    if (!is_regular_file(model)) {
      result_.warnings.push_back(
          fmt::format("{}: no peer is timed, as there is no {}", result_.key, printable(model)));
      return {};
    }
    const std::string script = folder_ + "/network_peer.py";
    HONE_TRY(write_file_atomically(script, network_peer_script()));
    HONE_TRY(write_file_atomically(folder_ + "/job.json", job(model, device).text()));
    HONE_TRY(write_arrays("expected", graph_.outputs, expected_));
    const char* const named = std::getenv("HONE_PYTHON");
    const std::string python = named != nullptr && *named != '\0' ? named : "python3";
    for (const auto& [name, module] : kPythonPeers) {
      const Status status = enter(name, {python, "-B", script, module, folder_});
      if (status.code() == Code::unavailable) {
        result_.warnings.push_back(fmt::format(
            "{} is not installed: {} has no module {}; HONE_PYTHON names another interpreter", name,
            printable(python), module));
      } else if (!status) {
        leave_out(name, status);
      }
    }
    return {};
  }

  Result<NetworkComparison> time() {
    HONE_ASSIGN(const double one_run, engines_[0]->take_turn(0));
    const double length = std::clamp(kTurnRuns * one_run, kShortestTurn, kLongestTurn);
    for (int round = 0; round < kTurns; ++round) {
      for (std::size_t turn = 0; turn < engines_.size(); ++turn) {
        const std::size_t i = round % 2 == 0 ? turn : engines_.size() - 1 - turn;
        if (engines_[i] == nullptr) continue;
        const Result<double> seconds = engines_[i]->take_turn(length);
        if (seconds) {
          engines_[i]->turns.push_back(*seconds);
          continue;
        }
        if (i < own_) return seconds.status();
        leave_out(engines_[i]->figures.name, seconds.status());
        engines_[i].reset();
      }
    }
    for (std::size_t i = 0; i < engines_.size(); ++i) {
      if (engines_[i] == nullptr) continue;
      std::vector<double>& turns = engines_[i]->turns;
      std::ranges::sort(turns);
      engines_[i]->figures.seconds = turns[kTurns / 2];
      (i < own_ ? result_.own : result_.peers).push_back(engines_[i]->figures);
      if (turns[kTurns / 2] <= 2 * turns[0]) continue;
      result_.warnings.push_back(
          result_.key +
          ": rounds differ over twofold, so the machine is too busy for these ratios");
    }
    return result_;
  }

 private:
  Status write_arrays(std::string_view stem, const std::vector<Port>& ports,
                      const std::vector<Bytes>& arrays) const {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      HONE_TRY(write_npy(fmt::format("{}/{}-{}.npy", folder_, stem, i), ports[i].shape,
                         graph_.tensors[ports[i].tensor].dtype, arrays[i]));
    }
    return {};
  }

  Result<std::vector<Bytes>> take_outputs() const {
    std::vector<Bytes> outputs;
    for (const Port& port : graph_.outputs) {
      const std::string path = fmt::format("{}/output-{}", folder_, outputs.size());
      const Index size = graph_.tensors[port.tensor].bytes();
      HONE_ASSIGN(const std::string text, read_file(path, size, "this output"));
      if (std::ssize(text) < size) return wrong_output("it gives too few elements");
      const std::span bytes = std::as_bytes(std::span(text));
      outputs.emplace_back(bytes.begin(), bytes.end());
      std::error_code ignored;
      std::filesystem::remove(path, ignored);
    }
    return outputs;
  }

  Json job(const std::string& model, const cpu::CpuDevice& device) const {
    const auto names = [](const std::vector<Port>& ports) {
      std::vector<Json> all;
      all.reserve(ports.size());
      for (const Port& port : ports) all.emplace_back(port.name);
      return Json::row(all);
    };
    const std::vector<int>& cores = device.core_sets().back().cores;
    return Json::object({{"model", model},
                         {"dimensions", Json::object({sizes_.begin(), sizes_.end()})},
                         {"inputs", names(graph_.inputs)},
                         {"outputs", names(graph_.outputs)},
                         {"threads", device.info().threads},
                         {"cores", Json::row({cores.begin(), cores.end()})}});
  }

  Status enter(const std::string& name, const std::vector<std::string>& command) {
    HONE_ASSIGN(std::unique_ptr<Engine> engine, Engine::open(name, command));
    HONE_ASSIGN(const std::vector<Bytes> outputs, take_outputs());
    HONE_TRY(NetworkReference(graph_, expected_).compare(outputs).status().at("against hone's"));
    engines_.push_back(std::move(engine));
    return {};
  }

  void leave_out(const std::string& name, const Status& reason) {
    result_.warnings.push_back(
        fmt::format("{}: {} is not timed: {}", result_.key, name, reason.message()));
  }

  std::string model_;
  const Graph& graph_;
  Dimensions sizes_;
  std::string folder_;
  NetworkComparison result_;
  std::vector<Bytes> expected_;  // hone's outputs without the databases.
  std::vector<std::unique_ptr<Engine>> engines_;
  std::size_t own_ = 0;  // How many of the first are hone.
};

}  // namespace

Result<NetworkComparison> compare_network(const Workload& workload, std::size_t place,
                                          const Device& device,
                                          const std::vector<GivenOption>& given) {
  const std::string& key = workload.networks[place].key;
  TemporaryFolder folder;
  HONE_ASSIGN(const std::string path, folder.path());
  Contest contest(workload, place, path);
  HONE_TRY(contest.enter_hone(device.info(), given).at(key));
  if (device.info().backend == Backend::cpu) {
    HONE_TRY(contest.enter_peers(static_cast<const cpu::CpuDevice&>(device)).at(key));
  }
  Result<NetworkComparison> result = contest.time();
  return result ? result : result.status().at(key);
}

}  // namespace hone::internal::peers
