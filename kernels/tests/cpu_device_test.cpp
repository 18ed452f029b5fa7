#include <sched.h>
#include <sys/mman.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/checks.hpp"
#include "kernels/tests/expect.hpp"

using namespace hone;
using namespace hone::internal;
using namespace hone::internal::cpu;

namespace {

// A phone's three kinds of core, with this machine's instruction sets.
Topology phone() {
  return {"phone",
          {{"prime", {7}}, {"big", {4, 5, 6}}, {"little", {0, 1, 2, 3}}},
          must(Topology::detect()).isas};
}

std::set<std::string> cores_and_threads(Device& device) {
  const Catalog catalog = builtin_variants();
  const Problem problem = must(parse_problem("gemm m=500 n=100 k=20"));
  const Candidates candidates = must(Candidates::of(catalog, problem, device));
  check_config(device, candidates, candidates.default_config(), 1);
  std::set<std::string> found;
  for (const Config& config : candidates.all()) {
    found.insert(fmt::format("{}:{}", config.word("cores"), config.number("threads")));
  }
  return found;
}

Config threading(Index threads, Index grain, const char* cores = "all") {
  return {.parameters = {{"threads", threads}, {"grain", grain}, {"cores", cores}}};
}

// An app's pool in which no worker ever gets a core.
struct Starved final : Executor {
  void run(int /*threads*/, Task task, void* context) override { task(context, 0); }
};

// How many units were not done exactly once.
Index miscounted_units(const Schedule& schedule, Index units) {
  std::vector<std::atomic<int>> visits(units);
  schedule.run([&](Piece piece) {
    for (Index unit = piece.begin; unit < piece.end; ++unit) ++visits[unit];
  });
  return std::ranges::count_if(visits, [](const std::atomic<int>& count) { return count != 1; });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(on_cpu)

BOOST_AUTO_TEST_CASE(the_instruction_set_is_the_best_that_the_machine_has) {
  const auto device = must(open_device({}));
#if defined(__aarch64__)
  BOOST_TEST(device->info().isa == "neon");
#else
  const char* best = __builtin_cpu_supports("avx2") ? "avx2" : "scalar";
  BOOST_TEST(device->info().isa == (__builtin_cpu_supports("avx512vl") ? "avx512" : best));
#endif
  expect_error(open_device({.isa = "mmx"}).status(), Code::unavailable, "no instruction set 'mmx'");
}

BOOST_AUTO_TEST_CASE(an_extension_is_no_part_of_the_identity) {
  Topology topology{"server", {{"cpuid-000806f8", {0, 1}}}, {Isa::avx512, Isa::avx2}};
  const auto before = must(CpuDevice::open({}, topology));
  topology.extensions = {{Isa::avx512, "vnni"}, {Isa::avx2, "avx_vnni"}};
  const auto after = must(CpuDevice::open({}, topology));
  BOOST_TEST(after->info().extensions == std::vector<std::string>{"vnni"});
  // As databases have it. With the name, it keys their choices and histories.
  BOOST_TEST(before->info().traits == "avx512 cpuid-000806f8");
  BOOST_TEST(after->info().traits == before->info().traits);
  BOOST_TEST(after->info().name == before->info().name);

  const std::string traits = must(open_device({}))->info().traits;
  const std::set<std::string> stored{"avx512", "avx2", "neon", "scalar"};
  BOOST_TEST(stored.contains(traits.substr(0, traits.find(' '))), traits);
}

BOOST_AUTO_TEST_CASE(a_large_buffer_can_get_huge_pages_whatever_was_freed_before) {
  constexpr Index kBytes = Index{6} << 20;
  for (int i = 0; i < 3; ++i) {
    const auto buffer = must(HostBuffer::allocate(kBytes));
    BOOST_CHECK_EQUAL(reinterpret_cast<std::uintptr_t>(buffer->data()) % (2 << 20), 0);
    unsigned char is_resident = 1;
    BOOST_REQUIRE_EQUAL(mincore(buffer->data() + kBytes / 2, 1, &is_resident), 0);
    BOOST_CHECK_EQUAL(is_resident & 1, 0);
    std::fill_n(buffer->data(), kBytes, std::byte{1});
  }
}

BOOST_AUTO_TEST_CASE(unlike_cores_are_part_of_the_space) {
  const std::set<std::string> expected{"fastest:1", "fastest2:1", "fastest2:2", "fastest2:4",
                                       "all:1",     "all:2",      "all:4",      "all:8"};
  BOOST_TEST(cores_and_threads(*must(CpuDevice::open({}, phone()))) == expected);
}

BOOST_AUTO_TEST_CASE(the_allowed_cores_and_threads_bound_the_space_but_not_the_model) {
  const auto whole = must(CpuDevice::open({}, phone()));
  const auto part = must(CpuDevice::open({.cores = {0, 1, 4}}, phone()));
  const std::set<std::string> expected{"fastest:1", "all:1", "all:2", "all:3"};
  BOOST_TEST(cores_and_threads(*part) == expected);
  BOOST_TEST(whole->info().cores == "1+3+4");
  BOOST_TEST(part->info().cores == "0+1+2");
  BOOST_TEST(part->info().traits == whole->info().traits);
  const std::set<std::string> alike{":1", ":2"};
  BOOST_TEST(cores_and_threads(
                 *must(CpuDevice::open({.threads = 2, .cores = {1, 2, 3}}, phone()))) == alike);
  expect_error(CpuDevice::open({.cores = {8}}, phone()).status(), Code::bad_input, "core 8");
}

BOOST_AUTO_TEST_CASE(work_stays_on_the_chosen_cores_and_the_caller_gets_its_own_back) {
  Topology topology = must(Topology::detect());
  std::vector<int> cores;
  for (const Topology::Kind& kind : topology.kinds)
    cores.insert(cores.end(), kind.cores.begin(), kind.cores.end());
  cpu_set_t before;
  cpu_set_t after;
  sched_getaffinity(0, sizeof(before), &before);
  for (const int core : {cores.front(), cores.back()}) {
    topology.kinds = {{"big", {core}}, {"little", {CPU_SETSIZE - 1}}};
    const auto device = must(CpuDevice::open({}, topology));
    int seen = -1;
    Schedule(*device, threading(1, 1, "fastest"), 1).run([&](Piece) { seen = sched_getcpu(); });
    BOOST_TEST(seen == core);
  }
  sched_getaffinity(0, sizeof(after), &after);
  BOOST_TEST(CPU_EQUAL(&before, &after));
}

BOOST_AUTO_TEST_CASE(a_worker_is_awake_for_just_as_long_as_it_is_kept_so) {
  const auto tasks = [] {
    std::set<std::filesystem::path> all;
    for (const auto& each : std::filesystem::directory_iterator("/proc/self/task"))
      all.insert(each);
    return all;
  };
  const std::set before = tasks();
  ThreadPool pool(2, {});
  pool.start();
  std::set added = tasks();
  std::erase_if(added, [&](const auto& each) { return before.contains(each); });
  BOOST_REQUIRE(added.size() == 1);
  const auto is_asleep = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    std::string line;
    std::getline(std::ifstream(*added.begin() / "stat"), line);
    return line.find(") S ") != std::string::npos;
  };
  const auto sleeps_within = [&](int looks) {
    while (looks > 0 && !is_asleep()) --looks;
    return looks > 0;
  };
  BOOST_TEST(sleeps_within(5000));
  {
    const ThreadPool::Awake awake(pool, 2);
    int asleep = 0;  // An emulator may block it for a moment.
    for (int look = 0; look < 10; ++look) asleep += is_asleep() ? 1 : 0;
    BOOST_TEST(asleep < 5);
  }
  BOOST_TEST(sleeps_within(5000));
}

BOOST_AUTO_TEST_CASE(the_caller_does_the_share_of_threads_that_never_start) {
  Starved starved;
  const auto device = must(CpuDevice::open({}, phone(), &starved));
  BOOST_TEST(miscounted_units(Schedule(*device, threading(8, 4), 101), 101) == 0);
}

BOOST_AUTO_TEST_CASE(every_unit_is_done_once_while_callers_share_a_pool) {
  const auto device = must(open_device({.threads = 4}));
  std::atomic<Index> miscounted = 0;
  const auto call = [&] {
    for (Index units = 1; units < 600; ++units) {
      const Schedule schedule(static_cast<CpuDevice&>(*device),
                              threading(1 + units % 4, 1 + units % 3), units,
                              [](Index unit) { return unit % 17 == 0 ? 100.0 : 1.0; });
      miscounted += miscounted_units(schedule, units);
      if (units % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  std::thread other(call);
  call();
  other.join();
  BOOST_TEST(miscounted == 0);
}

// Random problems are too small to reach the limits of the kernels' fixed buffers and blocks.
BOOST_AUTO_TEST_CASE(every_variant_is_right_past_its_inner_limits) {
  const auto device = must(open_device({.threads = 3}));
  const Catalog catalog = builtin_variants();
  for (const char* line : {
           "conv input=1x2x24x24 out=3 kernel=11 dilation=2 pad=9",
           "conv input=1x3x3x3 out=3100 kernel=2 dtype=f32,f16",
           "conv input=1x1x1x3 out=1 kernel=1x3 stride=2000000000 pad=0x1000000000",
           "conv input=1x2x3x3 out=2 kernel=3 dilation=1000000 pad=1000000 groups=1,2",
           "conv input=1x1100x3x70 out=1100 kernel=3 pad=1 groups=1100",
           "conv input=2x27x21x19 out=18,45 kernel=3 stride=1,2 pad=1 groups=9 dtype=f32,f16",
           "conv input=2x19x9x35 out=1,3 kernel=1x3 pad=1 dtype=f32,f16",
           "conv input=1x19x9x35 out=38 kernel=3 pad=1 groups=19",
           "conv input=2x6x1x256 out=6,18 kernel=1x3 stride=1,2 pad=0x1 groups=1,6",
           "conv input=2x6x2x147 out=6,18 kernel=1x3 pad=0x1 groups=1,6 dtype=f32,f16",
           "pool input=2x7x45x37 kernel=3 stride=1,2,3 pad=1 mode=max,average dtype=f32,f16",
           "deconv input=1x2x2x700 out=3 kernel=3x4 stride=2 pad=1 dilation=1,3",
           "deconv input=1x1x2x2 out=1 kernel=1 stride=300 pad=-5",
           "gemm m=400 n=5 k=4200",
           "depth_to_space input=2x27x30x400 block=3 mode=dcr,crd dtype=f32,u8",
           "permute input=1x300x2x270 order=0x2x3x1 dtype=f32,f16,u8",
           "permute input=4096x8,4096x9,4096x17,4096x35 order=1x0 dtype=f32,f16,u8",
           "pad input=1x3x40x700 before=0x0x2x1 after=0x1x0x900 mode=constant,reflect,edge",
           "tile input=3x2x3x2x3x2 repeats=4x3x4x3x4x3 dtype=f32,u8",
           "resize input=1x4200x2x2 output=3 mode=linear dtype=f32,f16",
           "im2col input=1x256x2x19 kernel=2 dtype=f32,f16",
       }) {
    for (const Layer& layer : must(parse_sweep(line, {.layouts = {Layout::nchw, Layout::nhwc}}))) {
      const Candidates candidates = must(Candidates::of(catalog, layer.problem, *device));
      for (const Candidates::Entry& entry : candidates.entries()) {
        if (const auto config = entry.space.closest({.variant = entry.variant->name})) {
          check_config(*device, candidates, *config, 1);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(many_threads_leave_a_small_layer_its_tile) {
  const Catalog catalog = builtin_variants();
  const Problem problem = must(parse_problem("gemm m=197 n=192 k=768"));
  const auto tile_with = [&](int threads) {
    const auto device = must(open_device({.threads = threads}));
    return std::string(
        must(Candidates::of(catalog, problem, *device)).default_config().word("tile"));
  };
  BOOST_TEST(tile_with(16) == tile_with(1));
}

BOOST_AUTO_TEST_CASE(the_default_variant_is_one_that_fills_its_vectors) {
  const auto device = must(open_device({}));
  const Catalog catalog = builtin_variants();
  for (const auto& [line, variant] : {
           std::pair{"conv input=1x64x48x48 out=64 kernel=3 pad=1 groups=32 layout=nhwc", "groups"},
           {"conv input=1x64x48x48 out=1 kernel=3 pad=1 layout=nhwc", "direct"},
           {"conv input=1x64x48x48 out=4 kernel=3x1 pad=12 dilation=12 layout=nhwc", "indirect"},
           {"conv input=1x64x1x1 out=4 kernel=1 layout=nhwc", "dots"},
           {"conv input=1x64x1x999 out=64 kernel=1x7 groups=64", "direct"},
           {"conv input=1x64x1x20 out=64 kernel=1x7 groups=64", "rows"},
           {"pool input=1x64x14x14 kernel=2 stride=2", "planes"},
           {"pool input=1x64x1x3000 mode=average", "tiles"},
       }) {
    const Problem problem = must(parse_problem(line));
    BOOST_TEST(must(Candidates::of(catalog, problem, *device)).default_config().variant == variant,
               line);
  }
}

BOOST_AUTO_TEST_SUITE_END()
