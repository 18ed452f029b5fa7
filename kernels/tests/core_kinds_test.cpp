#include "kernels/backends/cpu/core_kinds.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>

#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/core/device_names.hpp"
#include "kernels/tests/expect.hpp"

namespace hone::internal::cpu {
namespace {

// Four Cortex-A55s and four A76s in one DynamIQ cluster, as Linux 6 shows them.
struct Board {
  Board() {
    put("sys/devices/system/cpu/present", "0-7\n");
    std::string cpuinfo;
    for (int core = 0; core < 8; ++core) {
      const bool is_big = core >= 4;
      const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/", core);
      put(folder + "regs/identification/midr_el1",
          is_big ? "0x00000000414fd0b0\n" : "0x00000000412fd050\n");
      put(folder + "cpu_capacity", is_big ? "1024\n" : "256\n");
      put(folder + "topology/cluster_id", "0\n");
      cpuinfo += fmt::format(
          "processor\t: {}\nBogoMIPS\t: 48.00\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
          "CPU variant\t: {}\nCPU part\t: {}\nCPU revision\t: 0\n\n",
          core, is_big ? "0x4" : "0x2", is_big ? "0xd0b" : "0xd05");
    }
    put("proc/cpuinfo", cpuinfo);
  }
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  ~Board() {
    std::error_code ignored;
    std::filesystem::remove_all(root, ignored);
  }

  void put(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  void remove_of_each(const std::string& name) const {
    for (int core = 0; core < 8; ++core) {
      std::filesystem::remove_all(root /
                                  fmt::format("sys/devices/system/cpu/cpu{}/{}", core, name));
    }
  }

  std::unique_ptr<CpuDevice> open(const std::vector<int>& allowed = {0, 1, 2, 3, 4, 5, 6,
                                                                     7}) const {
    return must(CpuDevice::open({}, {"Unknown", kinds_of_cores(root, allowed, {}), {Isa::scalar}}));
  }

  std::string description(const std::vector<int>& allowed = {0, 1, 2, 3, 4, 5, 6, 7}) const {
    const DeviceInfo info = open(allowed)->info();
    return fmt::format("{}; {}; {}", info.name, info.traits, info.cores);
  }

  std::filesystem::path root =
      std::filesystem::temp_directory_path() / fmt::format("hone-board-{}", getpid());
};

constexpr std::string_view kBoard = "Cortex-A55 + Cortex-A76; scalar midr-412fd050 midr-414fd0b0; ";

}  // namespace

BOOST_AUTO_TEST_SUITE(on_cpu)

BOOST_FIXTURE_TEST_CASE(a_board_is_the_same_device_from_a_shell_an_app_and_a_cpuset, Board) {
  BOOST_TEST(description() == fmt::format("{}4+4", kBoard));
  BOOST_TEST(open()->core_sets()[0].cores == (std::vector{4, 5, 6, 7}));
  BOOST_TEST(description({0, 1, 6}) == fmt::format("{}1+2", kBoard));
  BOOST_TEST(description({0, 1}) == fmt::format("{}0+2", kBoard));
  remove_of_each("regs");
  BOOST_TEST(description() == fmt::format("{}4+4", kBoard));
  put("proc/cpuinfo", "");
  BOOST_TEST(description() == "Unknown; scalar capacity-1024 capacity-256; 4+4");
}

BOOST_FIXTURE_TEST_CASE(the_rating_and_not_the_order_says_which_cores_are_fast, Board) {
  for (int core = 4; core < 8; ++core)
    put(fmt::format("sys/devices/system/cpu/cpu{}/cpu_capacity", core), "100");
  BOOST_TEST(open()->core_sets()[0].cores == (std::vector{0, 1, 2, 3}));
  remove_of_each("cpu_capacity");
  BOOST_TEST(open()->core_sets()[0].cores == (std::vector{4, 5, 6, 7}));
}

BOOST_FIXTURE_TEST_CASE(unlike_cores_get_work_by_their_speed, Board) {
  const auto device = open();
  std::map<Index, Index> pieces;
  std::mutex mutex;
  Schedule(*device, {.parameters = {{"threads", 8}, {"grain", 1}}}, 200).run([&](Piece piece) {
    const std::scoped_lock lock(mutex);
    pieces[piece.begin] = piece.end - piece.begin;
  });
  std::vector<Index> lengths;
  lengths.reserve(pieces.size());
  for (const auto& [begin, length] : pieces) lengths.push_back(length);
  BOOST_TEST(lengths == (std::vector<Index>{40, 40, 40, 40, 10, 10, 10, 10}));
}

BOOST_AUTO_TEST_CASE(a_name_that_was_stored_reads_as_the_one_that_is_given_now) {
  BOOST_TEST(full_name("Unknown", "neon midr-410fd034", "") == "Cortex-A53");
  BOOST_TEST(full_name("Qualcomm", "neon midr-511f0011 midr-51df805e", "") ==
             "Arm-51001 + Kryo-4xx-Silver");
  BOOST_TEST(full_name("AMD EPYC", "avx2 cpuid-00a00f11", "") == "AMD EPYC");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal::cpu
