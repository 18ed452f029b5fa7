#include "suite/peers/network_worker.hpp"

#include <algorithm>
#include <fstream>

#include "kernels/core/files.hpp"
#include "reports/output.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/cli/options.hpp"
#include "suite/files/npy.hpp"
#include "suite/files/process.hpp"
#include "tuner/runtime/network_state.hpp"
#include "tuner/worker/channel.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal::peers {
namespace {

Index resident_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  Index kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

Status answer_turns(const std::function<Status()>& run, Index runs) {
  PipeStream requests(kWorkerDescriptor);
  for (double seconds = 0; requests >> seconds;) {
    std::vector<double> times;
    for (const double end = monotonic_seconds() + seconds;
         times.size() < 3 || monotonic_seconds() < end;) {
      const double before = monotonic_seconds();
      HONE_TRY(run());
      times.push_back((monotonic_seconds() - before) / runs);
    }
    std::ranges::sort(times);
    send_all(kWorkerDescriptor, fmt::format("{}\n", times[times.size() / 2]));
  }
  return {};
}

class NetworkWorker final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{{"--model", "MODEL", "", &model_},
                                {"--folder", "PATH", "", &folder_},
                                {"--runs", "N", "", integer_setter(runs_, 1, 1000)},
                                database_.option()};
    sizes_.declare_for_models(options);
    devices_.declare(options);
    return options;
  }

  Status run() override {
    const Status status = serve();
    if (status) return {};
    send_all(kWorkerDescriptor, fmt::format("error {}\n", printable(status.message())));
    return {status.code(), ""};
  }

 private:
  // The API's own way to open one has no --isa.
  Result<hone::Device> open_device() const {
    auto database = std::make_shared<DatabaseState>();
    HONE_ASSIGN(database->layers, database_.open());
    auto state = std::make_shared<DeviceState>();
    state->database = std::move(database);
    HONE_ASSIGN(state->device, devices_.open_one());
    return Access::make<hone::Device>(std::move(state));
  }

  Status serve() const {
    const Index resident = resident_bytes("VmRSS:");
    const double start = monotonic_seconds();
    HONE_ASSIGN(hone::Device device, open_device());
    HONE_ASSIGN(LoadedModel model,
                load_model(model_, sizes_.loading.dimensions, sizes_.loading.defaults.math));
    const hone::Network network = NetworkState::first_of(std::move(model.package));
    HONE_ASSIGN(hone::Session session, device.prepare(network));
    const double ready = monotonic_seconds() - start;

    std::vector<hone::Buffer> buffers;
    std::vector<View> inputs;
    std::vector<View> outputs;
    for (const hone::Port& port : network.inputs()) {
      HONE_ASSIGN(
          const Bytes bytes,
          read_npy(fmt::format("{}/input-{}.npy", folder_, inputs.size()), port.shape, port.dtype));
      HONE_ASSIGN(hone::Buffer buffer, device.allocate(port.bytes));
      HONE_TRY(buffer.write(bytes));
      inputs.emplace_back(buffers.emplace_back(std::move(buffer)));
    }
    for (const hone::Port& port : network.outputs()) {
      HONE_ASSIGN(hone::Buffer buffer, device.allocate(port.bytes));
      outputs.emplace_back(buffers.emplace_back(std::move(buffer)));
    }
    const auto run = [&]() -> Status {
      for (Index i = 0; i < runs_; ++i) HONE_TRY(session.run(inputs, outputs));
      return device.finish();
    };
    for (int i = 0; i < 3; ++i) HONE_TRY(run());
    const Index memory = resident_bytes("VmHWM:") - resident;

    for (std::size_t i = 0; i < outputs.size(); ++i) {
      std::string bytes(network.outputs()[i].bytes, '\0');
      HONE_TRY(buffers[inputs.size() + i].read(std::as_writable_bytes(std::span(bytes))));
      HONE_TRY(write_file_atomically(fmt::format("{}/output-{}", folder_, i), bytes));
    }
    send_all(kWorkerDescriptor, fmt::format("ready {} {} {}\n", ready, memory, hone::version()));
    return answer_turns(run, runs_);
  }

  std::string model_;
  std::string folder_;
  Index runs_ = 1;  // That are enqueued before each wait.
  DatabaseArgument database_;
  WorkloadArguments sizes_{WorkloadArguments::Layouts::nchw};
  DeviceArguments devices_;
};

}  // namespace

std::unique_ptr<Command> network_worker_command() { return std::make_unique<NetworkWorker>(); }

}  // namespace hone::internal::peers
