// A network that is built layer by layer, with generated weights. Its tensors stay on the device,
// and its operators share one workspace.
#pragma once

#include <map>

#include "app.hpp"

namespace example {

class Network {
 public:
  struct Tensor {
    hone::Shape shape;
    hone::View view;
  };

  Network(hone::Device device, hone::Layout layout) : device_(std::move(device)), layout_(layout) {}

  Tensor input(const hone::Shape& shape);

  // The inputs' shapes are added to `line`: layer("conv out=8 kernel=3", {x}).
  Tensor layer(const std::string& line, const std::vector<Tensor>& inputs);

  // Waits for the device only after the last run.
  void run(int runs);

  // Runs, and gives the last layer's output in N x C x H x W order.
  std::vector<float> output();

  // How many layers got their config from each source: "exact", "default" and so on.
  std::map<std::string, int> sources() const;

  // How long hone took to prepare the layers, which is mostly compiling and packing weights.
  double preparing_seconds() const { return preparing_seconds_; }

 private:
  struct Step {
    hone::Operator op;
    std::vector<hone::View> inputs;
    hone::View output;
  };

  hone::Device device_;
  hone::Layout layout_;
  std::vector<hone::Buffer> buffers_;
  std::vector<Step> steps_;
  std::optional<hone::Buffer> workspace_;
  double preparing_seconds_ = 0;
};

}  // namespace example
