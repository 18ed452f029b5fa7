#include "suite/commands/commands.hpp"
#include "suite/commands/device_limits.hpp"
#include "suite/files/npy.hpp"
#include "suite/tests/program.hpp"
#include "suite/workloads/workload.hpp"

namespace hone::internal {
namespace {

// As numpy.save writes it, but for the padding.
std::string npy(const std::string& type, const std::string& order, const std::string& shape,
                const std::string& data, char version = 1) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string floats(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

struct Arrays : Terminal {
  void save(const std::string& name, const Shape& shape, const std::vector<float>& values) const {
    require_ok(write_npy(path(name), shape, DataType::f32, encode(values, DataType::f32)));
  }

  std::vector<float> load(const std::string& name, const Shape& shape) const {
    return decode(must(read_npy(path(name), shape, DataType::f32)), DataType::f32);
  }
};

struct Workloads : Terminal {
  std::string read(const std::string& text, const LoadOptions& options = {}) const {
    put_bytes(path("w.txt"), text);
    const std::vector<Workload> workloads =
        must(load_workloads(std::vector{path("w.txt")}, options));
    std::string lines;
    for (const Layer& layer : workloads[0].layers) {
      lines += fmt::format("{} * {}\n", layer.problem.key(), layer.count);
    }
    return lines;
  }

  void refuse_text(const std::string& text, const std::string& words) const {
    put_bytes(path("w.txt"), text);
    refuse("verify w.txt", words);
  }
};

// Writes nothing.
struct IdleKernel final : Kernel {
  Status run(const Arguments& /*arguments*/) override { return {}; }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(workloads, Workloads)

BOOST_AUTO_TEST_CASE(a_file_reads_the_same_however_it_was_saved) {
  for (const char* text :
       {"gemm m=1 n=2 k=3\nflatten input=2x3 count=2\n",
        "\xef\xbb\xbfgemm m=1 n=2 k=3\r\n\r\nflatten input=2x3 count=2",
        "# old Mac\rGEMM\tM=1\tN=2\tK=3\t\rFlatten Input=2X3 Count=2 # two\r",
        "  gemm k = 3  n=2 m=1\n \t\nflatten input=2x3\nflatten input=2x3 axis=-1\n"}) {
    BOOST_CHECK_EQUAL(read(text), "gemm m=1 n=2 k=3 * 1\nflatten input=2x3 * 2\n");
  }
}

BOOST_AUTO_TEST_CASE(a_line_keeps_its_own_layout_and_type) {
  BOOST_CHECK_EQUAL(read("flatten input=1x2x3x4\nflatten input=2x2x3x4 layout=nchw dtype=u8",
                         {{{Layout::nhwc}, DataType::f16}}),
                    "flatten input=1x2x3x4 layout=nhwc dtype=f16 * 1\n"
                    "flatten input=2x2x3x4 dtype=u8 * 1\n");
}

BOOST_AUTO_TEST_CASE(a_mistake_is_shown_with_its_line) {
  refuse_text("\r\n# yolo\r\nreorg input=1x4x26x27 stride=2\r\n", "w.txt:3: reorg: ");
  refuse_text("conv input=1,64,56,56 out=4 kernel=3", "input=1x64x56x56");
  refuse_text("convv input=1x1x1x1", "w.txt:1: unknown operator 'convv'");
  refuse_text("# nothing\n", "no problems");
  refuse_text(std::string("\xff\xfeg\0e\0", 6), "UTF-16");
  refuse("verify resnet5", "resnet50");
  refuse("verify .", "Is a directory");
}

BOOST_AUTO_TEST_CASE(a_problem_that_divides_is_not_taken_for_a_path) {
  refuse("verify 'pointwise input=4 expr=x/y'", "uses y");
  refuse("verify runs/batch=4.txt", "is not a file");
}

BOOST_AUTO_TEST_CASE(a_workload_past_a_limit_is_refused_by_name) {
  std::string numbers = "1";
  std::string inputs = "1";
  for (int i = 2; i <= 1000; ++i) {
    numbers += fmt::format(",{}", i);
    inputs += "+1";
  }
  refuse_text(fmt::format("gemm m={0} n={0} k={0}", numbers), "100000 problems");
  std::string zeros = "0";
  for (int i = 0; i < 50'000; ++i) zeros += ",0";
  refuse_text(fmt::format("concat input={} axis={}", inputs, zeros), "64 MiB");
  refuse_text(std::string(1 << 20, 'x'), "line is past the limit");
  refuse("verify /dev/zero", "16 MiB");
}

BOOST_AUTO_TEST_CASE(the_built_in_networks_have_their_published_sizes) {
  const auto size_of = [](const std::string& name) {
    std::pair<Index, double> size;
    for (const Layer& layer : distinct_layers(must(load_workloads(std::vector{name}, {})))) {
      size.first += layer.count;
      size.second += layer.count * layer.problem.flops() / 2e9;
    }
    return size;
  };
  BOOST_CHECK_EQUAL(size_of("headline").first, 25);
  BOOST_CHECK_EQUAL(size_of("resnet50").first, 54 + 16 + 2);
  BOOST_CHECK_CLOSE(size_of("resnet50").second, 4.09, 0.5);  // Billions of multiply-adds.
  BOOST_CHECK_CLOSE(size_of("mobilenetv2").second, 0.301, 0.5);
  BOOST_CHECK_CLOSE(size_of("yolov2").second, 29.46 / 2, 0.5);
  for (const char* name : {"deeplabv3", "unet", "espcn"}) BOOST_CHECK_GT(size_of(name).first, 3);
  for (const Operator& op : operators())
    BOOST_CHECK_GT(size_of(fmt::format("{}_sweep", op.name)).first, 9);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(arrays, Arrays)

BOOST_AUTO_TEST_CASE(every_form_that_numpy_saves_reads_the_same) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  std::string swapped = floats(values);
  for (auto at = swapped.begin(); at != swapped.end(); at += 4) std::reverse(at, at + 4);
  for (const std::string& file :
       {npy("<f4", "False", "(2, 3)", floats(values)), npy(">f4", "False", "(2, 3)", swapped),
        npy("<f4", "True", "(2, 3)", floats({1, 4, 2, 5, 3, 6})),
        npy("<f4", "False", "(2L, 3L)", floats(values), 2),
        npy("<f4", "False", "(2, 3)", floats(values), 3)}) {
    put_bytes(path("x.npy"), file);
    BOOST_CHECK(load("x.npy", {2, 3}) == values);
  }
}

BOOST_AUTO_TEST_CASE(a_vector_is_written_as_numpy_writes_it) {
  save("x.npy", {2}, {1, 2});
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  BOOST_CHECK(bytes_in(path("x.npy")) ==
              std::string("\x93NUMPY\1\0v\0", 10) + header + "\n" + floats({1, 2}));
}

BOOST_AUTO_TEST_CASE(run_gives_logical_order_on_every_backend_and_layout) {
  save("x.npy", {1, 2, 1, 2}, {1, 2, 3, 4});
  save("w.npy", {2, 2, 1, 1}, {1, 10, -1, 0});
  save("b.npy", {2}, {0.5, 1.5});
  const std::string run =
      "run 'conv input=1x2x1x2 out=2 kernel=1 act=relu' --out y.npy --in x.npy --in w.npy ";
  for (const char* backend : {"cpu", "opencl", "gles"}) {
    for (const char* layout : {"nchw", "nhwc"}) {
      succeed(run + fmt::format("--in b.npy --backend {} --layout {}", backend, layout));
      BOOST_CHECK(load("y.npy", {1, 2, 1, 2}) == (std::vector<float>{31.5, 42.5, 0.5, 0}));
    }
  }
  succeed(run);
  BOOST_CHECK(load("y.npy", {1, 2, 1, 2}) == (std::vector<float>{31, 42, 0, 0}));
}

BOOST_AUTO_TEST_CASE(a_refused_run_leaves_the_old_output) {
  put_bytes(path("y.npy"), "precious");
  const std::string run = "run 'flatten input=2x3' --out y.npy --in x.npy";
  const std::string good = npy("<f4", "False", "(2, 3)", floats({1, 2, 3, 4, 5, 6}));
  for (const auto& [file, words] : std::vector<std::pair<std::string, std::string>>{
           {npy("<f8", "False", "(2, 3)", std::string(48, 0)), "astype('float32')"},
           {npy("<f2", "False", "(2, 3)", std::string(12, 0)), "dtype=f16"},
           {npy("<f4", "False", "(3, 2)", std::string(24, 0)), "x.npy: its shape is 3x2"},
           {npy("<f4", "Maybe", "(2, 3)", ""), "damaged"},
           {good.substr(0, good.size() - 1), "23 bytes"},
           {good.substr(0, 20), "cut short"},
           {"PK\3\4", ".npz"},
           {"", "not an .npy"}}) {
    put_bytes(path("x.npy"), file);
    refuse(run, words);
  }
  put_bytes(path("x.npy"), good);
  refuse(run + " --in x.npy", "one --in for each operand");
  refuse(run + " --config nonsense", "--config: unknown variant");
  refuse(run + " --db x.npy", "x.npy");
  refuse(run + " --db y.npy", "is the database");
  refuse("run 'flatten input=2x3' --in x.npy --out absent/y.npy", "absent/y.npy");
  BOOST_CHECK_EQUAL(bytes_in(path("y.npy")), "precious");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(commands, Terminal)

BOOST_AUTO_TEST_CASE(a_mistake_in_usage_gives_status_2) {
  refuse("", "name a command");
  refuse("tuen", "tuen");
  refuse("verify", "WORKLOAD");
  refuse("verify headline --backend cuda", "cuda");
  refuse("verify headline --threads 0", "--threads");
  refuse("verify headline --cores 3-1", "--cores");
  refuse("verify headline --max-workspace 1.5G", "--max-workspace");
  refuse("verify headline --dim batch=1", "'batch'");
  refuse("verify headline --db absent.db", "absent.db");
  refuse("space 'gemm m=1,2 n=2 k=2'", "sweeps 2");
  refuse("bench headline --benchmark_format=yaml", "yaml");
  refuse("bench headline --benchmark_repetition=2", "--benchmark_repetition");
  refuse("bench headline --benchmark_repetitions=-1", "from 1");
  refuse("bench headline --backend cpu --benchmark_filter=nothing", "matches no");
  BOOST_CHECK(succeed("--help").prints("verify"));
}

BOOST_AUTO_TEST_CASE(a_full_disk_under_standard_output_is_a_failure) {
  for (const char* command :
       {"--help", "devices --backend cpu", "space 'gemm m=64 n=64 k=64'",
        "bench 'gemm m=1 n=1 k=1' --backend cpu --benchmark_min_time=0.001"}) {
    const Outcome outcome = hone(command + std::string(" >/dev/full"));
    BOOST_CHECK_MESSAGE(outcome.status == 1 && outcome.says("standard output"), command);
  }
}

BOOST_AUTO_TEST_CASE(a_missing_backend_gives_status_5_only_if_it_was_asked_for) {
  const std::string verify =
      "OCL_ICD_VENDORS=/nonexistent '" HONE_PROGRAMS "/hone' verify 'gemm m=1 n=1 k=1' ";
  const Outcome asked = shell(verify + "--backend opencl,cpu");
  BOOST_CHECK(asked.status == 5 && asked.prints("ok      cpu"));
  BOOST_CHECK_EQUAL(shell(verify).status, 0);
  BOOST_CHECK_EQUAL(hone("devices --backend gles --device 99").status, 5);
}

BOOST_AUTO_TEST_CASE(the_cpu_serves_where_the_gpu_libraries_cannot_be_loaded) {
  for (const char* name : {"libOpenCL.so", "libOpenCL.so.1", "libEGL.so.1"})
    put_bytes(path(name), "");
  const std::string programs = "LD_LIBRARY_PATH=. '" HONE_PROGRAMS "'/";
  BOOST_CHECK(shell(programs + "hone verify 'gemm m=1 n=1 k=1'").says("1 check passed and 0"));
  BOOST_CHECK_EQUAL(shell(programs + "hone-example-minimal").status, 0);
  BOOST_CHECK_EQUAL(shell(programs + "hone-example-minimal --backend opencl").status, 5);
  BOOST_CHECK_EQUAL(shell(programs + "hone-example-minimal --backend gles").status, 5);
}

BOOST_AUTO_TEST_CASE(devices_and_verify_take_every_backend) {
  const Outcome devices = succeed("devices --json");
  const Outcome verified = succeed("verify 'flatten input=2x3x4x5' --json");
  for (const std::string backend : {"cpu", "opencl", "gles"}) {
    BOOST_CHECK(devices.prints("\"backend\": \"" + backend));
    BOOST_CHECK(verified.prints("layout=nhwc\", \"backend\": \"" + backend));
  }
  BOOST_CHECK(verified.says("6 checks passed and 0 failed"));
}

BOOST_AUTO_TEST_CASE(verify_tries_every_config_that_space_prints) {
  // Wider than a tile of any instruction set, so that each has several configs.
  const std::string problem = " 'gemm m=5 n=70 k=7' --backend cpu --threads 2";
  const Outcome space = succeed("space" + problem);
  BOOST_CHECK_GT(space.lines(), 3);
  BOOST_CHECK(succeed("verify --all-configs" + problem)
                  .says(fmt::format("{} checks passed", space.lines())));
}

BOOST_AUTO_TEST_CASE(verify_goes_on_after_wrong_output_and_gives_status_4) {
  static int prepared = 0;
  const Algorithm idle{[](auto&...) { return Space{}.axis("tile", {1, 2}); },
                       [](auto&...) -> KernelResult {
                         ++prepared;
                         return std::unique_ptr<Kernel>(new IdleKernel);
                       }};
  const Catalog catalog{{"gemm", Backend::cpu, "idle", "", idle}};
  std::vector<std::string> words{
      "hone",          "verify",       "flatten input=2x2", "gemm m=1,2 n=1 k=1",
      "--all-configs", "--backend=cpu"};
  std::vector<char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  BOOST_CHECK_EQUAL(run_hone(catalog, words.size(), arguments.data()), 4);
  BOOST_CHECK_EQUAL(prepared, 4);
}

BOOST_AUTO_TEST_CASE(bench_and_the_example_app_run_what_was_tuned) {
  put_bytes(path("w.txt"), "gemm m=8 n=8 k=8 count=3\n");
  succeed("tune w.txt --db t.db --backend cpu --budget 20s");
  const Outcome bench = succeed("bench w.txt --db t.db --json --benchmark_min_time=0.001");
  for (const char* words : {"\"cpu/gemm m=8 n=8 k=8/manual_time\"",
                            "\"label\": \"exact: ", "\"label\": \"default: ", "\"gles/gemm",
                            "pack_seconds", "upload_seconds"}) {
    BOOST_CHECK_MESSAGE(bench.prints(words), words);
  }
  BOOST_CHECK(bench.says("for 3 layers"));
  const Outcome app = shell("'" HONE_PROGRAMS "/hone-example-layers' w.txt --db t.db");
  BOOST_CHECK(app.status == 0 && app.prints("exact    gemm m=8 n=8 k=8"));
}

BOOST_AUTO_TEST_CASE(peers_are_timed_beside_both_layouts) {
  const Outcome table = succeed(
      "bench --peers --backend cpu --threads 1 'flatten input=1x2x3x4' 'gemm m=2,3 n=2 k=2'");
  for (const char* words : {"nhwc", "Against FMA peak", "copy", "2 layers"}) {
    BOOST_CHECK_MESSAGE(table.prints(words), words);
  }
  const Outcome json = succeed("bench --peers --json --backend cpu 'gemm m=2 n=2 k=2'");
  BOOST_CHECK(json.prints("\"name\": \"FMA peak\"") && json.prints("memory_ratio"));
  refuse("bench --peers headline --benchmark_repetitions=2", "--peers does its own timing");
}

BOOST_AUTO_TEST_CASE(a_limit_is_the_slowest_of_arithmetic_the_caches_and_a_launch) {
  const DeviceLimits limits{100, 0.5, {{10, 40}, {20, 10}, {40, 5}}};
  const auto expect = [&](LeastWork work, std::string_view name, double seconds) {
    BOOST_CHECK_EQUAL(limits.of(work).name, name);
    BOOST_CHECK_CLOSE(limits.of(work).seconds, seconds, 1e-9);
  };
  expect({10, 8}, "launch", 0.5);
  expect({300, 30}, "arithmetic", 3);
  expect({10, 30}, "bandwidth", 20.0 / 40 + 10.0 / 10);
  expect({10, 100}, "bandwidth", 20.0 / 40 + 20.0 / 10 + 60.0 / 5);
}

BOOST_AUTO_TEST_CASE(the_c_example_runs_on_every_backend_despite_a_missing_database) {
  for (const std::string backend : {"cpu", "opencl", "gles"}) {
    const Outcome app =
        shell("'" HONE_PROGRAMS "/hone-example-minimal' --db absent.db --backend " + backend);
    BOOST_CHECK_MESSAGE(app.status == 0 && app.prints("warning: absent.db"), app.err);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
