// The C++ side of call_benchmark.py, which loads it with ctypes.
#include <chrono>

#include "hone/onnx.hpp"

// The seconds that a run takes on one thread, on zeros, as the mean of `calls`. Negative on
// failure.
extern "C" HONE_API double seconds_from_cpp(const char* model, int calls) {
  auto device = hone::Device::open(hone::Backend::cpu, {.threads = 1});
  const auto network = hone::open_onnx(model);
  if (!device || !network) return -1;
  auto session = device->prepare(*network);
  if (!session) return -1;

  std::vector<hone::Buffer> buffers;
  for (const auto* ports : {&network->inputs(), &network->outputs()}) {
    for (const hone::Port& port : *ports) {
      auto buffer = device->allocate(port.bytes);
      if (!buffer || !buffer->write(std::vector<std::byte>(port.bytes))) return -1;
      buffers.push_back(*std::move(buffer));
    }
  }
  const std::vector<hone::View> views(buffers.begin(), buffers.end());
  const auto inputs = std::span(views).first(network->inputs().size());
  const auto outputs = std::span(views).subspan(inputs.size());

  using Clock = std::chrono::steady_clock;
  Clock::time_point start;
  for (int call = -calls; call < calls; ++call) {  // The first half warms the caches.
    if (call == 0) start = Clock::now();
    if (!session->run(inputs, outputs)) return -1;
  }
  return std::chrono::duration<double>(Clock::now() - start).count() / calls;
}
