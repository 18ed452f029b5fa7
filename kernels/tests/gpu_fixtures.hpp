// What the tests of GPUs share.
#pragma once

#include "kernels/backends/devices.hpp"
#include "kernels/backends/gpu/device.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/checks.hpp"
#include "kernels/tests/expect.hpp"

namespace hone::internal {

inline DeviceInfo renamed(DeviceInfo info, const std::string& name) {
  if (!name.empty()) info.name = name;
  return info;
}

// A real device under lower limits, which it holds every dispatch to. A window is followed by the
// rest of its buffer on OpenCL, so only GLES shows a read or write outside one.
class NarrowDevice final : public gpu::GpuDevice {
 public:
  NarrowDevice(std::unique_ptr<Device> device, const gpu::Limits& limits,
               const DeviceOptions& options = {}, const std::string& name = "")
      : GpuDevice(renamed(device->info(), name), limits, options),
        inner_(static_cast<GpuDevice*>(device.release())) {}
  ~NarrowDevice() override { forget_programs(); }

  Result<std::unique_ptr<Buffer>> allocate(Index bytes) override { return inner_->allocate(bytes); }
  Status write(BufferView to, std::span<const std::byte> bytes) override {
    return inner_->write(to, bytes);
  }
  Status read(BufferView from, std::span<std::byte> bytes) override {
    return inner_->read(from, bytes);
  }
  Status finish() override { return inner_->finish(); }
  Status copy(BufferView from, BufferView to, Index bytes) override {
    return inner_->copy(from, to, bytes);
  }
  Result<std::unique_ptr<gpu::Image>> make_image(std::span<const float> texels) override {
    return inner_->make_image(texels);
  }

  Status dispatch(gpu::Program& program, const gpu::Dispatch& dispatch) override {
    ++dispatches;
    for (const auto& window : dispatch.windows) {
      if (window.bytes > limits().window_bytes) return failure("a window of {}", window.bytes);
    }
    if (dispatch.groups > limits().groups) return failure("{} groups", dispatch.groups);
    return inner_->dispatch(program, dispatch);
  }

  Index dispatches = 0;

 private:
  Result<std::shared_ptr<gpu::Program>> build(const std::string& text) override {
    return inner_->compile(text);
  }
  Result<std::shared_ptr<gpu::Program>> load(const std::string& /*binary*/) override {
    return failure("nothing is cached");
  }

  std::unique_ptr<GpuDevice> inner_;
};

// A problem, and the variant whose default runs it. With none, the problem's default does.
struct Case {
  std::string line;
  std::string variant;
};

inline void check_case(Device& device, const Case& each) {
  BOOST_TEST_CONTEXT(each.line.substr(0, 200)) {
    const Catalog catalog = builtin_variants();
    const Candidates candidates =
        must(Candidates::of(catalog, must(parse_problem(each.line)), device));
    const std::optional<Config> config =
        each.variant.empty() ? candidates.default_config() : candidates.closest({each.variant});
    BOOST_REQUIRE(config.has_value());
    check_config(device, candidates, *config, 2);  // With signs, which show one lost term.
  }
}

}  // namespace hone::internal
