// Runs one part that hone has taken, at whatever sizes come. Threads may run it at once.
#pragma once

#include <mutex>

#include "hone/hone.hpp"
#include "suite/provider/fallback.hpp"
#include "suite/provider/size_cache.hpp"

namespace hone::internal::provider {

// As hone::ThreadPool, on the threads of the session whose part this thread is running.
void run_on_session_threads(int threads, void (*task)(void*, int), void* context);

class Part {
 public:
  // `fused` is the node that stands for the claim in ONNX Runtime's graph. `device` outlives the
  // part.
  Part(Claim claim, const OrtNode* fused, hone::Device& device, Settings settings, Log log);

  void run(OrtKernelContext* context);

 private:
  // What one run at a time needs. On a GPU it has a buffer for each port.
  struct Lane {
    hone::Session session;
    std::vector<hone::Buffer> buffers;
  };

  struct Sized {
    std::mutex mutex;
    bool is_tried = false;
    std::optional<hone::Network> network;
    std::vector<Lane> idle;
  };

  std::shared_ptr<Sized> sized_for(std::span<const TensorView> inputs);
  hone::Network network_for(std::span<const TensorView> inputs) const;
  Lane lane_of(const hone::Network& network);
  void run_lane(Lane& lane, std::span<const TensorView> inputs, OrtKernelContext* context);
  void fall_back(std::span<const OrtValue* const> inputs, OrtKernelContext* context);
  bool is_port(std::size_t input) const {
    return !claim_.computed_sizes.contains(claim_.inputs[input]);
  }

  Claim claim_;
  Model model_;
  std::vector<std::size_t> input_places_;  // Of the claim's ports, among the fused node's.
  std::vector<std::size_t> output_places_;
  hone::Device& device_;
  Settings settings_;
  Log log_;
  SizeCache<Sized> sizes_;
  std::mutex fallback_mutex_;
  std::optional<Fallback> fallback_;
};

}  // namespace hone::internal::provider
