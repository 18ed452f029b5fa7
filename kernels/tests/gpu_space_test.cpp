// Which configs a GPU is offered, and which is its default.
#include <set>
#include <utility>

#include "kernels/tests/gpu_fixtures.hpp"
#include "kernels/verify/fixture.hpp"

namespace hone::internal {

#if HONE_GLES
BOOST_AUTO_TEST_SUITE(with_gles)

BOOST_AUTO_TEST_CASE(knows_an_architecture_by_its_drivers_names) {
  using enum gpu::Architecture;
  for (const auto& [name, architecture] : {std::pair{"Mali-G52 r1 (Panfrost)", bifrost},
                                           {"Mali-G71", bifrost},
                                           {"Mali-G710 r0p0", valhall},
                                           {"Mali-G310", valhall},
                                           {"Immortalis-G720", valhall},
                                           {"QUALCOMM Adreno(TM) 640", early_adreno},
                                           {"FD660", adreno},
                                           {"NVIDIA H200", other},
                                           {"", other}}) {
    BOOST_TEST((gpu::architecture_of(name) == architecture), name);
  }
}

BOOST_AUTO_TEST_CASE(gives_a_mobile_gpu_right_defaults_that_fit_its_registers) {
  const Catalog catalog = builtin_variants();
  const std::string dense = "conv input=1x64x28x28 out=64 kernel=3 stride=2 pad=1 layout=nhwc";
  const std::string depthwise = "conv input=1x64x28x28 out=64 kernel=3 pad=1 groups=64 layout=nhwc";
  for (const auto& [name, most] : {std::pair{"Mali-G610", 32}, {"Adreno (TM) 660", 64}}) {
    NarrowDevice device(must(open_device(Backend::gles)), {.has_fast_shared_memory = true}, {},
                        name);
    const auto default_of = [&](const std::string& line) {
      check_case(device, {line});
      return must(Candidates::of(catalog, must(parse_problem(line)), device)).default_config();
    };
    const Config product = default_of(dense);
    if (most == 32) BOOST_TEST(product.variant == "image");
    BOOST_TEST(product.number("tile_rows") * product.number("tile_columns") <= most);
    const Config windows = default_of(depthwise);
    BOOST_TEST(4 * windows.number("tile_height") * windows.number("tile_width") <= most);
  }
}

BOOST_AUTO_TEST_CASE(has_no_two_configs_that_dispatch_alike) {
  // It records what would run, and runs nothing.
  struct Recorder final : gpu::GpuDevice {
    struct Text final : gpu::Program {
      std::string binary() const override { return text; }
      std::string text;
    };
    explicit Recorder(Device& device)
        : GpuDevice(device.info(), {.group_size = 1024, .compute_units = 32}, {}), memory(device) {}
    Result<std::unique_ptr<Buffer>> allocate(Index bytes) override {
      return memory.allocate(bytes);
    }
    Status write(BufferView, std::span<const std::byte>) override { return {}; }
    Status read(BufferView, std::span<std::byte>) override { return {}; }
    Status finish() override { return {}; }
    Status copy(BufferView, BufferView, Index) override { return {}; }
    Result<std::unique_ptr<gpu::Image>> make_image(std::span<const float>) override {
      return std::make_unique<gpu::Image>();
    }
    Status dispatch(gpu::Program& program, const gpu::Dispatch& dispatch) override {
      log += fmt::format("{} {} {} ", std::hash<std::string>{}(program.binary()), dispatch.groups,
                         dispatch.parameters[1]);
      return {};
    }
    Result<std::shared_ptr<gpu::Program>> build(const std::string& text) override {
      const auto program = std::make_shared<Text>();
      program->text = text;
      return std::shared_ptr<gpu::Program>(program);
    }
    Result<std::shared_ptr<gpu::Program>> load(const std::string& text) override {
      return build(text);
    }

    Device& memory;
    std::string log;
  };
  const auto real = must(open_device(Backend::gles));
  Recorder device(*real);
  const Catalog catalog = builtin_variants();
  for (const char* line :
       {"conv input=1x8x12x12 out=8 kernel=3 pad=1",
        "conv input=1x8x12x12 out=8 kernel=3 pad=1 groups=8 layout=nhwc", "gemm m=3 n=20 k=100",
        "depth_to_space input=2x12x10x16 block=2", "permute input=40x70 order=1x0 dtype=f16",
        "im2col input=1x4x9x9 kernel=3"}) {
    const Problem problem = must(parse_problem(line));
    const Candidates candidates = must(Candidates::of(catalog, problem, device));
    Fixture fixture = must(Fixture::create(problem, device, random_operands(problem, 1)));
    std::set<std::string> logs;
    for (const Config& config : candidates.all()) {
      Prepared prepared = must(candidates.prepare(config, fixture.constants()));
      BOOST_REQUIRE(prepared.run(must(fixture.arguments(prepared))).ok());
      BOOST_TEST(logs.insert(std::exchange(device.log, {})).second, line << " | " << config.text());
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
#endif

}  // namespace hone::internal
