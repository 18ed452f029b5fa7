// What only GPUs have: limits that cut a problem up, compiled programs, and apps' own contexts.
#include <sys/resource.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <utility>

#include "kernels/backends/devices.hpp"
#include "kernels/backends/gles/device.hpp"
#include "kernels/backends/gpu/device.hpp"
#include "kernels/backends/opencl/device.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/tests/checks.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/verify/fixture.hpp"
#if HONE_OPENCL
#include "kernels/backends/opencl/library.hpp"
#endif

using namespace hone;
using namespace hone::internal;
namespace fs = std::filesystem;

namespace {

DeviceInfo renamed(DeviceInfo info, const std::string& name) {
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

void check_case(Device& device, const Case& each) {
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

void check_cut(Backend backend, const std::vector<Case>& cases) {
  NarrowDevice device(must(open_device(backend)), {.groups = 5, .window_bytes = 8192});
  for (const Case& each : cases) {
    device.dispatches = 0;
    check_case(device, each);
    BOOST_TEST(device.dispatches > 2, each.line << " was not cut");
  }
}

struct CacheFolder {
  CacheFolder()
      : path(fs::temp_directory_path() / fmt::format("hone-{}", std::random_device{}())) {}
  ~CacheFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  std::vector<fs::path> files() const { return {fs::directory_iterator(path), {}}; }

  fs::path path;
};

// How many programs a new device compiles to get one small problem right.
Index compilations_with(Backend backend, const fs::path& cache) {
  const std::unique_ptr<Device> device = must(open_device(backend, {.program_cache = cache}));
  check_case(*device, {"permute input=5x7 order=1x0", "strided"});
  return static_cast<gpu::GpuDevice&>(*device).compilations();
}

void check_program_cache(Backend backend) {
  const CacheFolder folder;
  BOOST_TEST(compilations_with(backend, folder.path) == 1);
  BOOST_TEST(compilations_with(backend, folder.path) == 0);
  BOOST_REQUIRE(folder.files().size() == 1);
  const fs::path entry = folder.files()[0];
  for (const bool truncates : {true, false}) {
    if (truncates) {
      fs::resize_file(entry, fs::file_size(entry) / 2);
    } else {
      std::fstream file(entry, std::ios::in | std::ios::out | std::ios::binary);
      const int byte = file.seekg(100).get();
      file.seekp(100).put(static_cast<char>(~byte));
    }
    BOOST_TEST(compilations_with(backend, folder.path) == 1);
    BOOST_TEST(compilations_with(backend, folder.path) == 0);
  }
  BOOST_TEST(compilations_with(backend, entry / "not a folder") == 1);
}

// Flips a matrix at one offset of the app's buffer into another, and leaves the rest alone.
void check_adopted(Device& app, Buffer& owned, Device& adopted, Buffer& wrapped) {
  BOOST_TEST(adopted.info().traits == app.info().traits);
  BOOST_TEST(adopted.info().is_software == app.info().is_software);
  BOOST_REQUIRE(wrapped.bytes() == 1024);
  Bytes bytes(1024);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  BOOST_REQUIRE(app.write({&owned}, bytes).ok());
  const Catalog catalog = builtin_variants();
  const Problem problem = must(parse_problem("permute input=3x5 order=1x0 dtype=u8"));
  const Candidates candidates = must(Candidates::of(catalog, problem, adopted));
  const BufferView input{&wrapped, 256};
  const BufferView output{&wrapped, 512};
  Prepared prepared = must(candidates.prepare(candidates.default_config(), {}));
  BOOST_REQUIRE(prepared.run({{&input, 1}, {&output, 1}}).ok());
  Bytes expected = bytes;
  for (int i = 0; i < 15; ++i) expected[512 + i] = bytes[256 + i % 3 * 5 + i / 3];
  BOOST_REQUIRE(app.read({&owned}, bytes).ok());
  BOOST_TEST((bytes == expected));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(program_cache)

BOOST_AUTO_TEST_CASE(keeps_to_its_size_and_drops_the_least_lately_used) {
  const CacheFolder folder;
  gpu::ProgramCache cache(folder.path, 10'000);
  const std::string binary(900, 'b');
  cache.store("kept", binary);
  std::ofstream(folder.path / "the app's own file") << std::string(20'000, 'a');
  for (int i = 0; i < 40; ++i) {
    for (const fs::path& file : folder.files()) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::minutes(1));
    }
    BOOST_TEST((cache.find("kept") == binary));
    cache.store(std::to_string(i), binary);
    std::uintmax_t total = 0;
    for (const fs::path& file : folder.files()) total += fs::file_size(file);
    BOOST_TEST((total > 20'000 && total <= 30'000));
  }
  BOOST_TEST(cache.find("39").has_value());
  BOOST_TEST(!cache.find("0").has_value());
}

BOOST_AUTO_TEST_CASE(leaves_out_an_entry_that_is_past_the_limit_on_file_size) {
  const CacheFolder folder;
  gpu::ProgramCache cache(folder.path);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit lowered{1000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &lowered);
  cache.store("large", std::string(2000, 'b'));
  cache.store("small", "binary");
  setrlimit(RLIMIT_FSIZE, &before);
  BOOST_TEST(folder.files().size() == 1);
  BOOST_TEST((cache.find("small") == "binary"));
}

BOOST_AUTO_TEST_CASE(refuses_an_entry_under_another_name) {
  const CacheFolder folder;
  gpu::ProgramCache cache(folder.path);
  cache.store("a", "first");
  cache.store("b", "second");
  const std::vector<fs::path> files = folder.files();
  fs::copy_file(files[0], files[1], fs::copy_options::overwrite_existing);
  BOOST_TEST(((cache.find("a") == "first" && !cache.find("b")) ||
              (cache.find("b") == "second" && !cache.find("a"))));
}

BOOST_AUTO_TEST_SUITE_END()

#if HONE_OPENCL
BOOST_AUTO_TEST_SUITE(with_opencl)

BOOST_AUTO_TEST_CASE(cuts_problems_past_the_limits) {
  check_cut(Backend::opencl, {{"gemm m=402 n=6 k=12 dtype=f16", "registers"},
                              {"permute input=90x130 order=1x0 dtype=u8", "strided"}});
}

BOOST_AUTO_TEST_CASE(rebuilds_a_damaged_program_once) { check_program_cache(Backend::opencl); }

BOOST_AUTO_TEST_CASE(launches_a_program_once_before_caching_it) {
  const CacheFolder folder;
  const auto dispatches = [](const DeviceOptions& options) {
    NarrowDevice device(must(open_device(Backend::opencl)), {}, options);
    check_case(device, {"permute input=5x7 order=1x0", "strided"});
    return device.dispatches;
  };
  BOOST_TEST(dispatches({.program_cache = folder.path}) == dispatches({}) + 1);
  BOOST_TEST(folder.files().size() == 1);
}

BOOST_AUTO_TEST_CASE(runs_on_the_queue_and_buffers_of_an_app) {
  const auto app = must(open_device(Backend::opencl));
  const auto other = must(open_device(Backend::opencl));
  const auto owned = must(app->allocate(1024));
  void* memory = opencl::memory_of(*owned);
  {
    const auto adopted =
        must(opencl::adopt_device(opencl::context_of(*app), opencl::queue_of(*app), {}));
    check_adopted(*app, *owned, *adopted, *must(opencl::wrap_buffer(*adopted, memory)));
  }
  BOOST_TEST(app->write({owned.get()}, Bytes(1024)).ok());
  expect_error(opencl::wrap_buffer(*other, memory).status(), Code::bad_input, "another context");
  expect_error(opencl::wrap_buffer(*app, nullptr).status(), Code::bad_input, "not a buffer");
  expect_error(
      opencl::adopt_device(opencl::context_of(*app), opencl::queue_of(*other), {}).status(),
      Code::bad_input, "not one of");
}

BOOST_AUTO_TEST_CASE(mends_the_list_of_drivers_that_a_loader_cuts) {
  constexpr const char* kName = "OCL_ICD_FILENAMES";
  opencl::Library loader;
  loader.clGetPlatformIDs = [](cl_uint, cl_platform_id*, cl_uint*) {
    char* list = std::getenv(kName);
    std::replace(list, list + std::strlen(list), ':', '\0');
    return CL_SUCCESS;
  };
  setenv(kName, "a.so:b.so:c.so", 1);
  BOOST_CHECK(loader.platforms().empty());
  BOOST_CHECK_EQUAL(std::getenv(kName), "a.so:b.so:c.so");
  unsetenv(kName);
}

BOOST_AUTO_TEST_CASE(names_a_device_that_is_not_there) {
  expect_error(open_device(Backend::opencl, {.index = 99}).status(), Code::unavailable,
               "no opencl device 99");
}

BOOST_AUTO_TEST_SUITE_END()
#endif

#if HONE_GLES
BOOST_AUTO_TEST_SUITE(with_gles)

BOOST_AUTO_TEST_CASE(cuts_a_batch_past_the_limits) {
  check_cut(Backend::gles,
            {{"conv input=7x5x9x11 out=7 kernel=3 pad=1 dtype=f16", "tiled"},
             {"conv input=7x8x8x8 out=8 kernel=3 pad=1", "registers"},
             {"conv input=7x4x7x7 out=4 kernel=3 pad=1 layout=nhwc", "winograd"},
             {"conv input=3x3x13x12 out=5 kernel=3 pad=1", "im2col"},
             {"conv input=9x8x9x9 out=8 kernel=3 groups=8 layout=nhwc", "depthwise"},
             {"gemm m=402 n=8 k=12", "tiled"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2 dtype=f16", "phases"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2", "subpixel"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2", "col2im"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2 layout=nhwc", "upsample"}});
}

BOOST_AUTO_TEST_CASE(cuts_one_image_or_its_weights_past_the_limits) {
  check_cut(Backend::gles, {{"conv input=1x4x48x48 out=2 kernel=3 pad=2 dilation=2"},
                            {"conv input=1x6x40x40 out=4 kernel=3 groups=2 layout=nhwc dtype=f16"},
                            {"conv input=1x1x1x5000 out=1 kernel=1x5 stride=1x2 act=relu"},
                            {"deconv input=1x4x24x24 out=2 kernel=4 stride=2 pad=-1x1x2x0"},
                            {"gemm m=2 n=64 k=128 act=sigmoid"}});
}

BOOST_AUTO_TEST_CASE(cuts_residuals_and_fused_steps_past_the_limits) {
  check_cut(Backend::gles,
            {{"conv input=7x8x8x8 out=8 kernel=3 pad=1 act=relu(x+y) layout=nhwc", "tiled"},
             {"conv input=7x4x7x7 out=4 kernel=3 pad=1 act=x*y", "winograd"},
             {"conv input=3x3x13x12 out=5 kernel=3 pad=1 act=relu(x)+y", "im2col"},
             {"conv input=9x8x9x9 out=8 kernel=3 groups=8 act=x+y dtype=f16", "depthwise"},
             {"gemm m=2 n=64 k=128 act=x-y", "direct"},
             {"conv input=1x4x48x48 out=2 kernel=3 act=x+y", "direct"},
             {"attention batch=7 heads=2 m=9 n=21 k=12 pitch=28x48x72 first=4x24x44"},
             {"squeeze_excite input=7x12x8x8 hidden=5 layout=nhwc"},
             {"depthwise_norm input=7x12x8x8 kernel=3 layout=nhwc"}});
}

BOOST_AUTO_TEST_CASE(cuts_data_movement_past_the_limits) {
  check_cut(Backend::gles, {{"permute input=90x131 order=1x0 dtype=u8", "strided"},
                            {"permute input=96x64 order=1x0", "transpose"},
                            {"depth_to_space input=1x8x24x32 block=2 dtype=f16"},
                            {"concat input=1x1x60x60+1x2x50x56 axis=1 align=center"},
                            {"im2col input=1x3x48x48 kernel=2 stride=3 pad=1 ones=1"},
                            {"im2col input=2x4x24x24 kernel=3 stride=2 layout=nhwc dtype=f16"}});
}

BOOST_AUTO_TEST_CASE(cuts_slices_tables_images_and_matrices_past_the_limits) {
  check_cut(Backend::gles, {{"slice input=90x131 start=88x130 output=40x60 step=-2x-1 dtype=f16"},
                            {"pad input=40x60 before=0x3 after=50x0 value=7 dtype=u8"},
                            {"gather input=900x8 indices=3x100 axis=0"},
                            {"gather input=3x3000 indices=2500 axis=1 dtype=u8"},
                            {"resize input=2x8x20x9 output=13x30 mode=cubic layout=nhwc"},
                            {"resize input=1x1x1x9000 output=2x1100 mode=linear dtype=f16"},
                            {"matmul batch=7 m=20 n=21 k=30 transposed=1", "tiled"},
                            {"matmul batch=2 m=302 n=8 k=12 dtype=f16", "registers"},
                            {"matmul batch=2 m=3 n=64 k=128 act=relu"}});
}

BOOST_AUTO_TEST_CASE(cuts_broadcasts_past_the_limits) {
  check_cut(Backend::gles, {{"add input=5003 act=relu"},
                            {"pointwise input=2x3x1100+3x1100+2x1x1 expr=x*y-z to=f16"},
                            {"pointwise input=1x6x20x20+6x20x20 expr=x-y layout=nhwc"},
                            {"pointwise input=3x1+2501 expr=x+y types=i8+i64 to=u8"}});
}

BOOST_AUTO_TEST_CASE(cuts_lines_past_the_limits) {
  check_cut(Backend::gles, {{"reduce input=3x4000 axes=0 mode=argmax"},
                            {"reduce input=2x3x2400 axes=0x2 mode=mean dtype=f16"},
                            {"softmax input=90x64 axis=0"},
                            {"layer_norm input=2x2400 axes=1"},
                            {"group_norm input=1x8x24x24 groups=2 layout=nhwc"},
                            {"cumsum input=2100x3 axis=0"},
                            {"pool input=1x2x40x40 kernel=3 dilation=3 pad=4"}});
}

BOOST_AUTO_TEST_CASE(is_right_past_the_real_size_of_a_storage_block) {
  check_case(*must(open_device(Backend::gles, {.minimum_limits = true})),
             {"conv input=1x2x4100x4100 out=1 kernel=1 stride=41"});
}

BOOST_AUTO_TEST_CASE(concatenates_a_thousand_shapes_with_few_programs) {
  std::vector<std::string> inputs(1024);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = fmt::format("2x{}", i + 1);
  const auto device = must(open_device(Backend::gles));
  check_case(*device, {"concat axis=1 dtype=u8 input=" + join(inputs, "+")});
  BOOST_TEST(static_cast<gpu::GpuDevice&>(*device).compilations() < 40);
}

BOOST_AUTO_TEST_CASE(sums_more_terms_than_llvmpipe_loops) {
  const auto device = must(open_device(Backend::gles));
  for (const Case& each : std::vector<Case>{{"gemm m=1 n=3 k=700001"},
                                            {"gemm m=20 n=5 k=70000"},
                                            {"matmul batch=2 m=3 n=5 k=70000"},
                                            {"gemm m=20 n=5 k=70000", "tiled"},
                                            {"gemm m=2 n=2 k=200000", "direct"},
                                            {"conv input=1x1x300x300 out=1 kernel=300"}}) {
    check_case(*device, each);
  }
}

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

BOOST_AUTO_TEST_CASE(rebuilds_a_damaged_program_once) { check_program_cache(Backend::gles); }

BOOST_AUTO_TEST_CASE(runs_in_the_context_and_buffers_of_an_app) {
  {
    const auto app = must(open_device(Backend::gles));
    const auto owned = must(app->allocate(1024));
    must(list_devices(Backend::gles));  // This leaves the app's context current.
    const auto adopted = must(gles::adopt_device({}));
    check_adopted(*app, *owned, *adopted,
                  *must(gles::wrap_buffer(*adopted, gles::name_of(*owned))));
    BOOST_TEST(app->write({owned.get()}, Bytes(1024)).ok());
    expect_error(gles::wrap_buffer(*adopted, 4321).status(), Code::bad_input, "4321");
    const auto other = must(open_device(Backend::gles));
    expect_error(adopted->finish(), Code::bad_input, "not current");
    BOOST_TEST(app->finish().ok());
  }
  expect_error(gles::adopt_device({}).status(), Code::bad_input, "no EGL context");
}

BOOST_AUTO_TEST_SUITE_END()
#endif

// CTest runs these with the libraries, or their drivers, hidden.
BOOST_AUTO_TEST_SUITE(without_gpus, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(only_the_cpu_is_available) {
  for (const Backend backend : {Backend::opencl, Backend::gles}) {
    expect_error(list_devices(backend).status(), Code::unavailable, "");
    expect_error(open_device(backend).status(), Code::unavailable, "");
  }
  check_case(*must(open_device(Backend::cpu)), {"gemm m=3 n=4 k=5"});
}

BOOST_AUTO_TEST_SUITE_END()
