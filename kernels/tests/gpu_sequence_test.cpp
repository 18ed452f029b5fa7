// Dispatches that are enqueued together: their barriers, and OpenCL's recordings of them.
#include <array>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/backends/gpu/kernel.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/host_tensor.hpp"
#include "kernels/core/sequence.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/expect.hpp"
#if HONE_OPENCL
#include "kernels/backends/opencl/device.hpp"
#include "kernels/backends/opencl/replay.hpp"
#endif

using namespace hone;
using namespace hone::internal;

namespace {

// Steps that each double a tensor and add one, to and fro between two places in one buffer.
struct Chain {
  static constexpr Index kBytes = 256;

  explicit Chain(Backend backend)
      : device(must(open_device(backend))),
        problem(must(parse_problem("pointwise input=64 expr=2*x+1"))),
        candidates(must(Candidates::of(catalog, problem, *device))),
        prepared(must(candidates.prepare(candidates.default_config(), {}))),
        arena(must(device->allocate(2 * kBytes))) {
    for (Index i = 0; i < std::ssize(views); ++i) views[i] = {arena.get(), i % 2 * kBytes};
    for (std::size_t i = 0; i + 1 < views.size(); ++i) {
      calls.push_back({&prepared, {{&views[i], 1}, {&views[i + 1], 1}}});
    }
  }

  void fill(BufferView view, float value) const {
    BOOST_REQUIRE(device->write(view, encode(std::vector(64, value), DataType::f32)).ok());
  }

  bool holds(BufferView view, float value) const {
    Bytes bytes(kBytes);
    return device->read(view, bytes).ok() && decode(bytes, DataType::f32) == std::vector(64, value);
  }

  Catalog catalog = builtin_variants();
  std::unique_ptr<Device> device;
  Problem problem;
  Candidates candidates;
  Prepared prepared;
  std::unique_ptr<Buffer> arena;
  std::array<BufferView, 5> views;
  std::vector<KernelCall> calls;
};

[[maybe_unused]] void check_changing_ends(Backend backend) {
  Chain chain(backend);
  chain.views.front() = chain.views.back() = {};
  auto sequence = must(chain.device->make_sequence(chain.calls));
  const auto ends = must(chain.device->allocate(4 * Chain::kBytes));
  chain.fill({ends.get()}, 0);
  for (Index run = 0; run < 3; ++run) {
    chain.views.front() = {ends.get(), run * Chain::kBytes};
    chain.views.back() = {ends.get(), (run + 1) * Chain::kBytes};
    BOOST_REQUIRE(sequence->run().ok());
  }
  sequence.reset();  // With its runs still pending.
  chain.arena.reset();
  BOOST_TEST(chain.holds({ends.get(), Chain::kBytes}, 15));
  BOOST_TEST(chain.holds({ends.get(), 3 * Chain::kBytes}, 4095));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sequences)

BOOST_AUTO_TEST_CASE(a_barrier_comes_just_before_a_dispatch_that_meets_a_pending_one) {
  cpu::HostBuffer arena(nullptr, 1000);
  cpu::HostBuffer other(nullptr, 1000);
  const auto moving = [&](Index from, Index to, Buffer* target = nullptr) {
    gpu::Dispatch dispatch;
    dispatch.windows[static_cast<int>(gpu::Role::second)] = {{&arena, from}, 100};
    dispatch.windows.back() = {{target != nullptr ? target : &arena, to}, 100};
    return dispatch;
  };
  const auto barriers_in = [](const std::vector<gpu::Dispatch>& dispatches) {
    std::string text;
    gpu::Barriers barriers;
    for (const gpu::Dispatch& each : dispatches) text += barriers.precedes(each) ? "|d" : "d";
    return text;
  };
  BOOST_TEST(barriers_in({moving(0, 100), moving(0, 200), moving(0, 100, &other)}) == "ddd");
  BOOST_TEST(barriers_in({moving(0, 100), moving(300, 400), moving(199, 500)}) == "dd|d");
  BOOST_TEST(barriers_in({moving(100, 200), moving(300, 1)}) == "d|d");
  BOOST_TEST(barriers_in({moving(0, 200), moving(0, 299)}) == "d|d");
  BOOST_TEST(barriers_in({moving(0, 100), moving(100, 200), moving(100, 0)}) == "d|dd");
}

#if HONE_GLES
BOOST_AUTO_TEST_CASE(on_gles_each_run_takes_the_buffers_that_it_is_given) {
  check_changing_ends(Backend::gles);
}
#endif

#if HONE_OPENCL
BOOST_AUTO_TEST_CASE(on_opencl_each_run_takes_the_buffers_that_it_is_given) {
  check_changing_ends(Backend::opencl);
}

BOOST_AUTO_TEST_CASE(opencl_binds_once_whatever_the_driver_makes_of_command_buffers) {
  static const opencl::Library real = must(opencl::Library::open());
  static std::string_view refused;
  static int settings = 0;
  opencl::Library cl = real;
  cl.clSetKernelArg = [](cl_kernel kernel, cl_uint place, std::size_t size, const void* value) {
    ++settings;
    return real.clSetKernelArg(kernel, place, size, value);
  };
  cl.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    if (refused == "all") return static_cast<void*>(nullptr);
    if (refused == name) return reinterpret_cast<void*>(+[] { return CL_INVALID_OPERATION; });
    return real.clGetExtensionFunctionAddressForPlatform(platform, name);
  };
  Chain chain(Backend::opencl);
  const auto& kernel = static_cast<const gpu::PlannedKernel&>(chain.prepared.kernel());
  std::vector<gpu::Command> commands;
  commands.reserve(chain.calls.size());
  for (const KernelCall& call : chain.calls) commands.push_back(kernel.command(0, call.arguments));
  auto* id = static_cast<opencl::ClProgram*>(commands[0].program)->device;
  for (const char* each : {"none", "all", "clCommandNDRangeKernelKHR", "clFinalizeCommandBufferKHR",
                           "clEnqueueCommandBufferKHR"}) {
    refused = each;
    const auto replay = must(opencl::make_replay(
        cl, static_cast<gpu::GpuDevice&>(*chain.device), id,
        static_cast<cl_command_queue>(opencl::queue_of(*chain.device)), commands));
    settings = 0;
    chain.fill(chain.views[0], 0);
    for (int run = 0; run < 3; ++run) BOOST_REQUIRE(replay->run(commands).ok());
    BOOST_TEST(chain.holds(chain.views[0], 4095), "with " << each << " refused");
    BOOST_TEST(settings == 0);
  }
}
#endif

BOOST_AUTO_TEST_SUITE_END()
