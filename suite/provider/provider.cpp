// What ONNX Runtime calls: the library's factory, a provider for each session, and a kernel for
// each part.
#include <algorithm>

#include "kernels/core/text.hpp"
#include "suite/provider/part.hpp"

namespace hone::internal::provider {
namespace {

struct Kernel : OrtNodeComputeInfo {
  template <typename... Args>
  explicit Kernel(Args&&... args)
      : OrtNodeComputeInfo{ORT_API_VERSION}, part(std::forward<Args>(args)...) {
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      return answer([&] { static_cast<Kernel*>(self)->part.run(context); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  Part part;
};

class Provider : public OrtEp {
 public:
  Provider(std::string name, const OrtSessionOptions* options, Log log)
      : OrtEp{ORT_API_VERSION},
        name_(std::move(name)),
        settings_(Settings::of(options, name_)),
        log_(log) {
    if (!settings_.db.empty()) database_ = hone::Database::open(settings_.db);
    for (const std::string& warning : database_.warnings()) log_.warning(warning);
    if (const std::string& warning = device_for(false).warning(); !warning.empty())
      log_.warning(warning);

    GetName = [](const OrtEp* self) noexcept {
      return static_cast<const Provider*>(self)->name_.c_str();
    };
    GetCapability = [](OrtEp* self, const OrtGraph* graph,
                       OrtEpGraphSupportInfo* support) noexcept {
      return answer([&] { static_cast<Provider*>(self)->claim(graph, support); });
    };
    Compile = [](OrtEp* self, const OrtGraph**, const OrtNode** fused, std::size_t count,
                 OrtNodeComputeInfo** kernels, OrtNode**) noexcept {
      return answer([&] { static_cast<Provider*>(self)->compile({fused, count}, kernels); });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, std::size_t count) noexcept {
      for (OrtNodeComputeInfo* kernel : std::span(kernels, count))
        delete static_cast<Kernel*>(kernel);
    };
  }

 private:
  // Two pools that spin in turn take each other's cores. So where ONNX Runtime has nodes to run,
  // hone borrows its threads. A whole model leaves those asleep, and runs on hone's own, as when
  // tuned.
  hone::Device& device_for(bool is_whole_model) {
    const bool has_own_threads = is_whole_model && settings_.backend == Backend::cpu;
    std::optional<hone::Device>& device = devices_[has_own_threads ? 1 : 0];
    if (device) return *device;
    hone::DeviceOptions options{.database = database_,
                                .index = settings_.device,
                                .threads = settings_.threads,
                                .program_cache = settings_.program_cache};
    if (!has_own_threads) options.thread_pool = run_on_session_threads;
    return device.emplace(or_refuse(hone::Device::open(settings_.backend, options)));
  }

  // A graph that hone can't even read still runs, in ONNX Runtime.
  void claim(const OrtGraph* graph, OrtEpGraphSupportInfo* support) {
    auto claims = importer::guarded([&] { return claims_of(Offer(graph), settings_, log_); });
    if (!claims) log_.warning("leaves a whole graph: " + claims.status().message());
    claims_ = claims ? *std::move(claims) : std::vector<Claim>();
    const OrtNodeFusionOptions options{ORT_API_VERSION, /*drop_constant_initializers=*/true};
    for (const Claim& each : claims_) {
      check(ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(support, each.nodes.data(),
                                                               each.nodes.size(), &options));
    }
  }

  void compile(std::span<const OrtNode*> fused, OrtNodeComputeInfo** kernels) {
    std::vector<std::unique_ptr<Kernel>> made;
    for (const OrtNode* node : fused) {
      const auto outputs =
          ask_all<const OrtValueInfo*>(ort->Node_GetNumOutputs, ort->Node_GetOutputs, node);
      const std::string output = ask<const char*>(ort->GetValueInfoName, outputs.at(0));
      const auto found = std::ranges::find_if(
          claims_, [&](const Claim& each) { return std::ranges::count(each.outputs, output) > 0; });
      if (found == claims_.end()) refuse("it took no part that gives {}", quote(output));
      made.push_back(std::make_unique<Kernel>(*found, node, device_for(found->is_whole_model),
                                              settings_, log_));
    }
    for (std::unique_ptr<Kernel>& kernel : made) *kernels++ = kernel.release();
  }

  std::string name_;
  Settings settings_;
  Log log_;
  hone::Database database_;
  std::array<std::optional<hone::Device>, 2> devices_;
  std::vector<Claim>
      claims_;  // Of the graph that was offered last, which is the next to be compiled.
};

// Whatever the backend, tensors come and go in the CPU's memory, so that is the device it names.
struct Factory : OrtEpFactory {
  explicit Factory(std::string registered)
      : OrtEpFactory{ORT_API_VERSION}, name(std::move(registered)) {
    GetName = [](const OrtEpFactory* self) noexcept {
      return static_cast<const Factory*>(self)->name.c_str();
    };
    GetVendor = [](const OrtEpFactory*) noexcept { return "hone"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return std::uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return hone::version(); };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* devices,
                             std::size_t count, OrtEpDevice** offered, std::size_t room,
                             std::size_t* used) noexcept -> OrtStatus* {
      *used = 0;
      for (const OrtHardwareDevice* device : std::span(devices, count)) {
        if (room == 0 || ort->HardwareDevice_Type(device) != OrtHardwareDeviceType_CPU) continue;
        *used = 1;
        return ort->GetEpApi()->CreateEpDevice(self, device, nullptr, nullptr, offered);
      }
      return nullptr;
    };
    CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*,
                  const OrtKeyValuePairs* const*, std::size_t, const OrtSessionOptions* options,
                  const OrtLogger* logger, OrtEp** provider) noexcept {
      return answer([&] {
        *provider =
            std::make_unique<Provider>(static_cast<Factory*>(self)->name, options, Log{logger})
                .release();
      });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
      delete static_cast<Provider*>(provider);
    };
    CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                         OrtAllocator** allocator) noexcept -> OrtStatus* {
      *allocator = nullptr;
      return nullptr;
    };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
      *transfer = nullptr;
      return nullptr;
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  }

  std::string name;
};

}  // namespace

extern "C" HONE_API OrtStatus* CreateEpFactories(const char* name, const OrtApiBase* base,
                                                 const OrtLogger* /*logger*/,
                                                 OrtEpFactory** factories, std::size_t room,
                                                 std::size_t* count) {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    const std::string message =
        fmt::format("hone: the provider was built for ONNX Runtime 1.{} or newer, and this is {}",
                    ORT_API_VERSION, base->GetVersionString());
    return base->GetApi(1)->CreateStatus(ORT_FAIL, message.c_str());
  }
  ort = api;
  return answer([&] {
    if (room == 0) refuse("ONNX Runtime has no room for the provider");
    factories[0] = new Factory(name);
    *count = 1;
  });
}

extern "C" HONE_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<Factory*>(factory);
  return nullptr;
}

}  // namespace hone::internal::provider
