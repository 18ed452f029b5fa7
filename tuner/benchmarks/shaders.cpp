// shaders_benchmark RENDERER GROUP_SIZE SHARED_BYTES < PROBLEMS
//
// Prints the GLES programs that a GPU of that name and those limits would get, for
// scripts/measure_mobile_gpus.py. Each problem gives its default, and then each tile of each
// variant with the other parameters at that variant's defaults. A config is a line of JSON.
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "kernels/backends/gpu/plan.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"

namespace hone::internal {
namespace {

class DescribedGpu final : public gpu::GpuDevice {
 public:
  DescribedGpu(const std::string& name, const gpu::Limits& limits)
      : GpuDevice({.backend = Backend::gles,
                   .name = name,
                   .extensions = {"fp16"},
                   .memory = Index{1} << 32,
                   .max_buffer = Index{1} << 30},
                  limits, {}) {}

  Result<std::unique_ptr<Buffer>> allocate(Index /*bytes*/) override { return absent(); }
  Status write(BufferView /*target*/, std::span<const std::byte> /*bytes*/) override {
    return absent();
  }
  Status read(BufferView /*source*/, std::span<std::byte> /*bytes*/) override { return absent(); }
  Status finish() override { return absent(); }
  Status dispatch(gpu::Program& /*program*/, const gpu::Dispatch& /*dispatch*/) override {
    return absent();
  }
  Status copy(BufferView /*source*/, BufferView /*target*/, Index /*bytes*/) override {
    return absent();
  }
  Result<std::unique_ptr<gpu::Image>> make_image(std::span<const float> /*texels*/) override {
    return absent();
  }

 private:
  Result<std::shared_ptr<gpu::Program>> build(const std::string& /*text*/) override {
    return absent();
  }
  Result<std::shared_ptr<gpu::Program>> load(const std::string& /*binary*/) override {
    return absent();
  }
  static Status absent() { return unavailable("it is only described"); }
};

std::vector<Config> tiles_of(const Candidates& candidates) {
  std::vector<Config> configs{candidates.default_config()};
  std::set<std::string> known{configs[0].text()};
  for (const auto& [variant, space] : candidates.entries()) {
    std::vector<Config> wanted{{.variant = variant->name}};
    for (const Axis& axis : space.axes()) {
      if (!axis.name.starts_with("tile")) continue;
      for (const Config& start : std::exchange(wanted, {})) {
        for (const Value& value : axis.values)
          wanted.emplace_back(start).parameters.push_back({axis.name, value});
      }
    }
    for (const Config& each : wanted) {
      const std::optional<Config> legal = candidates.closest(each);
      if (legal && known.insert(legal->text()).second) configs.push_back(*legal);
    }
  }
  return configs;
}

Status print_programs(DescribedGpu& device) {
  const Catalog catalog = builtin_variants();
  for (std::string line; std::getline(std::cin, line);) {
    HONE_ASSIGN(const Problem problem, parse_problem(line));
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, device));
    for (const Config& config : tiles_of(candidates)) {
      const gpu::Planner& plan =
          gpu::planner_of(candidates.find(config.variant)->variant->algorithm);
      nlohmann::json launches = nlohmann::json::array();
      for (const gpu::Launch& launch : plan(problem, config, device.limits()).launches) {
        launches.push_back(
            {{"text", launch.text(Backend::gles)},
             {"parameters", launch.dispatch().parameters},
             {"invocations", launch.dispatch().groups * launch.dispatch().group_size}});
      }
      std::cout << nlohmann::json{{"problem", line},
                                  {"config", config.text()},
                                  {"launches", launches}}
                << '\n';
    }
  }
  return {};
}

}  // namespace
}  // namespace hone::internal

int main(int count, char** words) try {
  if (count != 4)
    return std::cerr << "usage: shaders_benchmark RENDERER GROUP_SIZE SHARED_BYTES\n", 2;
  namespace gpu = hone::internal::gpu;
  hone::internal::DescribedGpu device(
      words[1], {.group_size = std::atoi(words[2]),
                 .shared_bytes = std::atoi(words[3]),
                 .compute_units = gpu::usual_compute_units(gpu::architecture_of(words[1]))});
  const hone::Status status = hone::internal::print_programs(device);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return static_cast<int>(status.code());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
