// The folder of compiled programs.
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "kernels/tests/gpu_fixtures.hpp"

namespace hone::internal {
namespace {

namespace fs = std::filesystem;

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

BOOST_AUTO_TEST_SUITE_END()
#endif

#if HONE_GLES
BOOST_AUTO_TEST_SUITE(with_gles)

BOOST_AUTO_TEST_CASE(rebuilds_a_damaged_program_once) { check_program_cache(Backend::gles); }

BOOST_AUTO_TEST_SUITE_END()
#endif

}  // namespace hone::internal
