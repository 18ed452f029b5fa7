#include <array>
#include <atomic>
#include <thread>

#include "hone/hone.h"
#include "hone/hone.hpp"
#include "hone/onnx.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/text.hpp"
#include "kernels/tests/random_problem.hpp"
#include "kernels/verify/fixture.hpp"
#include "results/package.hpp"
#include "results/store.hpp"
#include "results/tests/scratch.hpp"
#include "tuner/runtime/tests/sample.hpp"

// Counts the allocations of every thread.
static std::atomic<long> allocations;

[[gnu::visibility("default")]] void* operator new(std::size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes > 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::visibility("default")]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::visibility("default")]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace hone {
namespace {

using internal::bytes_in;
using internal::expect_error;
using internal::put_bytes;
using Source = Selection::Source;

constexpr const char* kConv = "conv input=1x32x24x24 out=32 kernel=3 pad=1";
constexpr const char* kFourThreads = "indirect threads=4";

struct Stored : internal::Scratch {
  // Stores a choice for this machine's CPU with four threads, as a tuning would.
  std::string store(const std::string& name, const std::string& key, const std::string& config,
                    double seconds = 1e-3) const {
    const auto device = must(internal::open_device(Backend::cpu, {.threads = 4}));
    std::string hash;
    for (const internal::Variant& variant : internal::builtin_variants()) {
      if (key.starts_with(variant.folder) && config.starts_with(variant.name) &&
          variant.backend == Backend::cpu) {
        hash = variant.source_hash;
      }
    }
    require_ok(
        must(internal::Store::open(path(name), internal::Store::Access::create))
            .choose(internal::Setup::of(device->info()), {key, config, hash, seconds, 1, {}, 1}));
    return path(name);
  }

  static std::string exported(const std::string& file) {
    return must(internal::Store::snapshot(must(internal::Choices::open(file))));
  }
};

Device cpu_with(const Database& database, int threads = 4) {
  return must(Device::open(Backend::cpu, {.database = database, .threads = threads}));
}

Selection selected(const Database& database, const std::string& line = kConv, int threads = 4) {
  return must(cpu_with(database, threads).select(must(Problem::parse(line))));
}

// kConv with every weight 1, on an input of ones.
struct Ones {
  explicit Ones(Device& device, const PrepareOptions& options = {})
      : op(must(device.prepare(must(Problem::parse(kConv)), {bytes_of(Floats(32 * 32 * 9, 1))},
                               options))),
        x(buffer_of(device, Floats(32 * 24 * 24, 1))),
        y(must(device.allocate(x.bytes()))) {}

  bool is_right() const {
    const Floats values = floats_in(y);
    return std::abs(values[0] - 4 * 32) < 0.1 &&
           std::abs(values[values.size() - 26] - 9 * 32) < 0.1;
  }

  Operator op;
  Buffer x;
  Buffer y;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(api, Stored)

BOOST_AUTO_TEST_CASE(a_problem_gives_its_shapes_with_no_device) {
  const Problem problem = must(Problem::parse(
      "DECONV out=6 input=1x4x5x5 kernel=2x2 stride=2 groups=2", Layout::nhwc, DataType::f16));
  BOOST_CHECK_EQUAL(problem.key(),
                    "deconv input=1x4x5x5 out=6 kernel=2 stride=2 groups=2 layout=nhwc dtype=f16");
  BOOST_CHECK(problem.weights_shape() == (Shape{4, 3, 2, 2}));
  BOOST_CHECK_EQUAL(problem.bytes_of(problem.output_shape()), 2 * 6 * 10 * 10);
  expect_error(Problem::parse("gemm m=1").status(), Code::bad_input, "n is missing");
}

BOOST_AUTO_TEST_CASE(operators_chain_in_one_buffer_and_outlive_their_device_and_weights) {
  for (const Backend backend : internal::kAllBackends) {
    std::optional<Device> device = must(Device::open(backend));
    const std::int64_t step = std::max<std::int64_t>(device->alignment(), 16);
    Floats weights{1, 2, 3, 4};
    Operator gemm = must(device->prepare(must(Problem::parse("gemm m=2 n=2 k=2")),
                                         {bytes_of(weights), bytes_of({10, 20})}));
    Operator flip = must(device->prepare(must(Problem::parse("permute input=2x2 order=1x0"))));
    Buffer arena = must(device->allocate(3 * step));
    std::ranges::fill(weights, 0);
    device.reset();
    require_ok(arena.write(bytes_of({1, 0, 1, 1}), 2 * step));
    require_ok(gemm.run({{arena, 2 * step}}, {arena, step}));
    require_ok(flip.run({{arena, step}}, arena));
    BOOST_CHECK(floats_in(arena, 4) == (Floats{11, 14, 22, 26}));
    expect_error(arena.write(bytes_of({1}), 3 * step), Code::bad_input, "fit");
  }
}

BOOST_AUTO_TEST_CASE(an_apps_memory_is_used_in_place_and_misuse_is_refused) {
  Device device = cpu_with({});
  Device other = cpu_with({});
  Operator flip = must(device.prepare(must(Problem::parse("permute input=2x2 order=1x0"))));
  Floats memory{1, 2, 3, 4, 0, 0, 0, 0, 0};
  const Buffer x = must(device.wrap_host(memory.data(), 16));
  const Buffer y = must(device.wrap_host(&memory[4], 16));
  require_ok(flip.run({x}, y));
  BOOST_CHECK(memory == (Floats{1, 2, 3, 4, 1, 3, 2, 4, 0}));

  const auto refused = [&](const Status& status, const char* words) {
    expect_error(status, Code::bad_input, words);
  };
  refused(flip.run({x}, must(device.wrap_host(&memory[3], 16))), "overlaps");
  refused(flip.run({x}, must(device.wrap_host(reinterpret_cast<char*>(&memory[4]) + 1, 16))),
          "multiple of 4");
  refused(flip.run({x}, must(other.allocate(16))), "another device");
  refused(flip.run({x}, {y, 4}), "needs 16 bytes");
  refused(flip.run({x, x}, y), "takes 1 inputs");
  refused(flip.run({View()}, y), "no buffer");
  refused(device.wrap_gles(1).status(), "cpu backend");
  refused(device.allocate(std::int64_t{1} << 60).status(), "limit");
  refused(device.prepare(must(Problem::parse(kConv))).status(), "weights");
}

BOOST_AUTO_TEST_CASE(a_shared_workspace_must_be_given_and_a_run_allocates_nothing) {
  Device device = cpu_with({});
  Ones conv(device, {.shared_workspace = true, .config = kFourThreads});
  BOOST_CHECK(conv.op.selection().source == Source::given);
  expect_error(conv.op.run({conv.x}, conv.y), Code::bad_input, "workspace");
  const Buffer workspace = must(device.allocate(conv.op.workspace_bytes()));
  const long before = allocations;
  const bool has_run = conv.op.run({conv.x}, conv.y, workspace).ok();
  const long after = allocations;
  BOOST_CHECK(has_run && conv.is_right());
  BOOST_CHECK(before > 0 && after == before);
}

BOOST_AUTO_TEST_CASE(a_sessions_run_allocates_nothing) {
  Device device = cpu_with({});
  const Network network = must(Network::open(kSamplePackage));
  Session session = must(device.prepare(network));
  const SampleRun run(device, network);
  const long before = allocations;
  const bool has_run = run.on(session).ok();
  const long after = allocations;
  BOOST_CHECK(has_run && run.is_right());
  BOOST_CHECK(before > 0 && after == before);
}

BOOST_AUTO_TEST_CASE(no_variant_allocates_while_it_runs_on_the_cpu) {
  using namespace internal;
  const Catalog catalog = builtin_variants();
  const auto device = must(open_device(Backend::cpu, {.threads = 2}));
  std::mt19937_64 random(1);
  std::set<std::string> allocating;
  for (const internal::Operator& op : operators()) {
    for (int draw = 0; draw < 60; ++draw) {
      const internal::Problem problem = random_problem(op, random, 200'000);
      const Result<Candidates> candidates = Candidates::of(catalog, problem, *device);
      if (!candidates) continue;
      Fixture fixture = must(Fixture::create(problem, *device, random_operands(problem, 1)));
      for (const auto& [variant, space] : candidates->entries()) {
        const std::optional<Config> config = space.closest({.variant = variant->name});
        if (!config) continue;
        Prepared prepared = must(candidates->prepare(*config, fixture.constants()));
        const Arguments arguments = must(fixture.arguments(prepared));
        const long before = allocations;
        const bool has_run = prepared.run(arguments).ok();
        const long after = allocations;
        BOOST_REQUIRE(has_run);
        if (after > before) allocating.insert(fmt::format("{}/{}", op.name, variant->name));
      }
    }
  }
  BOOST_CHECK_EQUAL(join({allocating.begin(), allocating.end()}, " "), "");
}

BOOST_AUTO_TEST_CASE(an_apps_thread_pool_does_the_work) {
  int most = 0;
  const ThreadPool pool = [&](int threads, void (*task)(void*, int), void* context) {
    most = std::max(most, threads);
    std::vector<std::jthread> workers;
    for (int slot = 0; slot < threads; slot += 2) workers.emplace_back(task, context, slot);
  };
  Device device = must(Device::open(Backend::cpu, {.threads = 4, .thread_pool = pool}));
  Ones conv(device, {.config = kFourThreads});
  require_ok(conv.op.run({conv.x}, conv.y));
  BOOST_CHECK(conv.is_right());
  BOOST_CHECK_EQUAL(most, 4);
}

BOOST_AUTO_TEST_CASE(the_later_database_wins_and_the_thread_limit_holds) {
  const Database first = Database::open(store("a.db", kConv, "indirect threads=2"));
  const std::string asset = exported(store("b.db", kConv, kFourThreads));
  const Database second = Database::from_memory(std::as_bytes(std::span(asset)));
  const Selection layered = selected(first.layered_with(second));
  BOOST_CHECK(layered.source == Source::exact &&
              layered.config.find("threads=4") != std::string::npos);
  BOOST_CHECK(selected(second.layered_with(first)).config.find("threads=2") != std::string::npos);
  const Selection limited = selected(second, kConv, 2);
  BOOST_CHECK(limited.source == Source::nearest &&
              limited.config.find("threads=2") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(strict_math_keeps_a_nan_to_its_own_outputs_whatever_is_stored) {
  const Database database =
      Database::open(store("a.db", kConv, "winograd outputs=6 block_tiles=12"));
  const auto spoiled_pixels = [&](bool is_strict) {
    Device device = must(
        Device::open(Backend::cpu, {.database = database, .threads = 4, .strict_math = is_strict}));
    Ones conv(device);
    Floats input(32 * 24 * 24, 1);
    input[6 * 24 + 6] = std::nanf("");
    require_ok(conv.x.write(bytes_of(input)));
    require_ok(conv.op.run({conv.x}, conv.y));
    return std::ranges::count_if(floats_in(conv.y), [](float y) { return std::isnan(y); }) / 32;
  };
  BOOST_CHECK_GT(spoiled_pixels(false), 9);
  BOOST_CHECK_EQUAL(spoiled_pixels(true), 9);
}

BOOST_AUTO_TEST_CASE(a_damaged_database_gives_a_warning_and_defaults) {
  const std::string good = exported(store("a.db", kConv, kFourThreads));
  std::vector<std::string> damaged{"", "not a database"};
  for (std::size_t at = 1; at < good.size(); at += good.size() / 20 + 1) {
    damaged.push_back(good.substr(0, at));
    damaged.emplace_back(good)[at] ^= 0x10;
  }
  for (const std::string& bytes : damaged) {
    put_bytes(path("bad.db"), bytes);
    const Database both = Database::open(path("bad.db"))
                              .layered_with(Database::from_memory(std::as_bytes(std::span(bytes))));
    BOOST_CHECK_EQUAL(both.warnings().size(), 2);
    BOOST_CHECK(selected(both).source == Source::fallback);
  }
}

BOOST_AUTO_TEST_CASE(missed_problems_make_a_workload) {
  Device device = cpu_with(Database::open(store("a.db", kConv, kFourThreads)));
  const Ones tuned(device);
  for (const Layout layout : {Layout::nchw, Layout::nhwc, Layout::nhwc}) {
    must(device.prepare(must(Problem::parse("flatten input=1x2x3x4", layout))));
  }
  require_ok(device.write_missed(path("missed.txt")));
  BOOST_CHECK_EQUAL(
      bytes_in(path("missed.txt")),
      "flatten input=1x2x3x4 layout=nchw\nflatten input=1x2x3x4 layout=nhwc count=2\n");
}

BOOST_AUTO_TEST_CASE(ranking_puts_coverage_before_time) {
  store("a.db", kConv, kFourThreads, 3);
  const Database database =
      Database::open(store("a.db", kConv + std::string(" layout=nhwc"), kFourThreads, 2));
  const Device untuned = cpu_with({});
  const Device tuned = cpu_with(database);
  const auto ranked =
      must(rank({&untuned, &tuned}, {kConv + std::string(" count=5"), "flatten input=2x2"}));
  BOOST_REQUIRE_EQUAL(ranked.size(), 4);
  BOOST_CHECK(ranked[0].device == 1 && ranked[0].layout == Layout::nhwc && ranked[0].seconds == 10);
  BOOST_CHECK(ranked[1].seconds == 15 && ranked[1].covered == 1 && ranked[1].problems == 2);
  BOOST_CHECK_EQUAL(ranked[2].covered, 0);
}

BOOST_AUTO_TEST_CASE(the_c_api_gives_statuses_and_lets_no_exception_through) {
  hone_problem* problem = nullptr;
  BOOST_CHECK_EQUAL(hone_problem_parse("gemm m=1", HONE_NCHW, HONE_F32, &problem), HONE_BAD_INPUT);
  BOOST_CHECK_EQUAL(hone_error_message(), "gemm: the attribute n is missing");
  BOOST_CHECK_EQUAL(hone_problem_parse(nullptr, HONE_NCHW, HONE_F32, &problem), HONE_BAD_INPUT);
  BOOST_CHECK_EQUAL(hone_problem_parse(kConv, HONE_NCHW, 99, &problem), HONE_BAD_INPUT);
  BOOST_REQUIRE_EQUAL(hone_problem_parse(kConv, HONE_NCHW, HONE_F32, &problem), HONE_OK);

  hone_options* options = nullptr;
  hone_device* device = nullptr;
  BOOST_REQUIRE_EQUAL(hone_options_create(&options), HONE_OK);
  hone_options_set_threads(options, 4);
  BOOST_CHECK_EQUAL(hone_options_set_strict_math(options, 1), HONE_OK);
  hone_options_add_database(options, store("a.db", kConv, kFourThreads).c_str());
  bool is_broken = false;  // Preparing uses the pool too.
  const auto pool = [](void* broken, int, hone_task task, void* context) {
    if (*static_cast<bool*>(broken)) throw std::runtime_error("no threads");
    task(context, 0);
  };
  hone_options_set_thread_pool(options, pool, &is_broken);
  BOOST_CHECK_EQUAL(hone_device_open(7, options, &device), HONE_BAD_INPUT);
  BOOST_REQUIRE_EQUAL(hone_device_open(HONE_BACKEND_CPU, options, &device), HONE_OK);
  hone_options_destroy(options);
  std::array<hone_estimate, 2> estimates{};
  BOOST_CHECK_EQUAL(hone_rank(&device, 1, &kConv, 1, HONE_F32, estimates.data()), HONE_OK);
  BOOST_CHECK(estimates[0].layout == HONE_NCHW && estimates[0].seconds == 1e-3);

  const Floats filters(32 * 32 * 9);
  const hone_weights weights{filters.data(), filters.size() * sizeof(float)};
  const std::int64_t bytes = hone_problem_output(problem).bytes;
  hone_operator* op = nullptr;
  hone_buffer* buffer = nullptr;
  BOOST_REQUIRE_EQUAL(hone_operator_prepare(device, problem, &weights, nullptr, 0, &op), HONE_OK);
  BOOST_REQUIRE_EQUAL(hone_buffer_allocate(device, 2 * bytes, &buffer), HONE_OK);
  hone_device_destroy(device);
  hone_problem_destroy(problem);
  BOOST_CHECK_EQUAL(hone_operator_source(op), "exact");
  const hone_view input{buffer, 0};
  is_broken = true;
  BOOST_CHECK_EQUAL(hone_operator_run(op, &input, 1, {buffer, bytes}, nullptr), HONE_FAILURE);
  BOOST_CHECK_EQUAL(hone_error_message(), "no threads");
  hone_operator_destroy(op);
  hone_buffer_destroy(buffer);
}

BOOST_AUTO_TEST_CASE(a_session_runs_with_no_allocation) {
  Device device = must(Device::open(Backend::cpu, {.threads = 2}));
  const Network network = must(Network::open(kSamplePackage));
  Session session = must(device.prepare(network));
  const SampleRun run(device, network);
  const long before = allocations;
  const Status in_order = run.on(session);
  const Status named = session.run_named({{"tokens", run.tokens}, {"image", run.image}},
                                         {{kBest, run.best}, {"scores", run.scores}});
  const long after = allocations;
  BOOST_CHECK(in_order && named && run.is_right());
  BOOST_CHECK_EQUAL(after, before);
}

BOOST_AUTO_TEST_CASE(a_devices_database_wins_over_the_packages_choices) {
  const Stored stored;
  const Network bare = must(Network::open(kSamplePackage));
  const auto step_of = [](const Network& network, const Database& database) {
    Device device = must(Device::open(Backend::cpu, {.database = database, .threads = 4}));
    const std::vector<Session::Step> steps = must(device.prepare(network)).steps();
    const auto step =
        std::ranges::find_if(steps, [](auto& each) { return each.key.starts_with("conv"); });
    BOOST_CHECK_EQUAL(device.missed().find(step->key) == std::string::npos,
                      step->selection.source == Source::exact);
    return *step;
  };
  const std::string key = step_of(bare, {}).key;
  internal::Package package = must(internal::Package::open(kSamplePackage));
  package.choices =
      must(internal::Choices::open(stored.store("a.db", key, "indirect threads=1", 1)));
  put_bytes(stored.path("a.hone"), must(internal::Store::pack(package)));
  const Network tuned = must(Network::open(stored.path("a.hone")));
  BOOST_CHECK_EQUAL(step_of(tuned, {}).selection.seconds, 1);
  BOOST_CHECK_EQUAL(step_of(bare, Database::open(stored.path("a.hone"))).selection.seconds, 1);
  const Database later = Database::open(stored.store("b.db", key, "indirect threads=1", 2));
  BOOST_CHECK_EQUAL(step_of(tuned, later).selection.seconds, 2);
}

BOOST_AUTO_TEST_CASE(the_c_api_gives_each_operand_its_own_type) {
  hone_problem* problem = nullptr;
  BOOST_REQUIRE_EQUAL(
      hone_problem_parse("gather input=7x3 indices=2 axis=0", HONE_NCHW, HONE_F16, &problem),
      HONE_OK);
  BOOST_CHECK_EQUAL(hone_problem_input(problem, 0).bytes, 42);
  BOOST_CHECK_EQUAL(hone_problem_input(problem, 1).bytes, 8);
  BOOST_CHECK_EQUAL(hone_problem_input_dtype(problem, 1), HONE_I32);
  BOOST_CHECK_EQUAL(hone_problem_output_dtype(problem), HONE_F16);
  hone_problem_destroy(problem);
}

#ifdef TEST_ONNX
BOOST_AUTO_TEST_CASE(an_onnx_file_opens_in_process) {
  const std::string path = HONE_SOURCE_DIR "/results/tests/sample.onnx";
  const Network network = must(open_onnx(path, {{"seq", 5}}));
  for (const Backend backend : {Backend::cpu, Backend::gles}) {
    Device device = must(Device::open(backend));
    Session session = must(device.prepare(network));
    const SampleRun run(device, network);
    BOOST_CHECK(run.on(session) && run.is_right());
  }
  expect_error(open_onnx(path).status(), Code::bad_input, "seq");
  expect_error(open_onnx(path, {{"seq", 5}, {"sq", 1}}).status(), Code::bad_input, "'sq'");
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone
