// Real tuners and workers, crashing, being killed and sharing a file.
#include <poll.h>
#include <unistd.h>

#include <SQLiteCpp/Database.h>

#include <csignal>
#include <list>
#include <map>
#include <random>

#include "kernels/backends/devices.hpp"
#include "kernels/core/child_process.hpp"
#include "results/store.hpp"
#include "results/tests/scratch.hpp"
#include "tuner/worker/device_lock.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr const char* kProblem = "flatten input=4x256";
constexpr std::size_t kSoundConfigs = 60;

// A planted_tuner. Its workers share its standard error, so the pipe ends only when all have gone.
class Tuner {
 public:
  Tuner(std::vector<std::string> arguments, const std::string& lock_folder)
      : child_(start(std::move(arguments), lock_folder)) {}

  // Gives false once the tuner and all its workers have gone.
  bool read_more() {
    pollfd watched{child_.connection(0), POLLIN, 0};
    BOOST_REQUIRE_MESSAGE(poll(&watched, 1, 120'000) == 1, "a tuner or a worker is still there");
    char byte = 0;
    if (read(child_.connection(0), &byte, 1) != 1) return false;
    output += byte;
    return true;
  }

  void kill_it() const { kill(child_.id(), SIGKILL); }

  int finish() {
    while (read_more()) continue;
    const ChildExit exit = child_.wait();
    return exit.signal == 0 ? exit.status : -1;
  }

  std::size_t committed() const { return std::ranges::count(output, '.'); }

  std::string output;

 private:
  static ChildProcess start(std::vector<std::string> words, const std::string& lock_folder) {
    words.insert(words.begin(), {"sh", "-c", R"(exec "$@" 2>&1)", "sh", PLANTED_TUNER});
    return must(ChildProcess::start({.command = std::move(words),
                                     .environment = {"TMPDIR=" + lock_folder},
                                     .connected = {STDOUT_FILENO}}));
  }

  ChildProcess child_;
};

struct Processes : Scratch {
  std::map<std::string, Outcome> outcomes(const std::string& problem = kProblem) const {
    std::map<std::string, Outcome> found;
    Store store = must(Store::open(database, Store::Access::create));
    for (const Trial& trial : must(store.trials(Setup::of(device->info()), problem))) {
      found[trial.config] = trial.outcome;
    }
    const std::string verdict =
        SQLite::Database(database.c_str()).execAndGet("PRAGMA integrity_check").getString();
    BOOST_CHECK_EQUAL(verdict, "ok");
    return found;
  }

  void expect_faults_recorded(const char* compilers) const {
    Tuner tuner({"faulty", database, kProblem, compilers}, path(""));
    BOOST_REQUIRE_MESSAGE(tuner.finish() == 0, tuner.output);
    using enum Outcome;
    const std::map<std::string, Outcome> found = outcomes();
    for (const auto& [fault, outcome] : std::map<std::string, Outcome>{{"crash", crashed},
                                                                       {"exit", crashed},
                                                                       {"hang", timeout},
                                                                       {"lose_device", lost_device},
                                                                       {"no_time", zero_time},
                                                                       {"do_nothing", wrong},
                                                                       {"wrong", wrong},
                                                                       {"overrun", wrong},
                                                                       {"underrun", wrong},
                                                                       {"spoil_input", wrong},
                                                                       {"bad_build", failed},
                                                                       {"slow_build", timeout}}) {
      BOOST_CHECK_MESSAGE(found.at("faulty fault=" + fault) == outcome, fault);
    }
    BOOST_CHECK(must(Choices::open(database)).rows()[0].choice.config.starts_with("sound"));
  }

  std::string database = path("a.db");
  std::unique_ptr<Device> device = must(open_device(Backend::cpu));
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(faults, Processes)

BOOST_AUTO_TEST_CASE(each_is_recorded_and_none_is_chosen) { expect_faults_recorded("0"); }

BOOST_AUTO_TEST_CASE(compiling_ahead_survives_them_too) {
  expect_faults_recorded("3");
  BOOST_CHECK(bytes_in(path("compiled")).find("sound grain=2\n") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(those_of_the_machine_are_not_recorded) {
  Tuner tuner({"unlucky", database, kProblem}, path(""));
  BOOST_REQUIRE_MESSAGE(tuner.finish() == 0, tuner.output);
  BOOST_CHECK_EQUAL(tuner.committed(), 5);
  const std::map<std::string, Outcome> sound{{"sound grain=1", Outcome::ok},
                                             {"sound grain=2", Outcome::ok}};
  BOOST_CHECK(outcomes() == sound);
}

BOOST_AUTO_TEST_CASE(a_hung_worker_dies_with_its_tuner) {
  Tuner tuner({"faulty", database, kProblem}, path(""));
  while (!tuner.output.ends_with('!')) BOOST_REQUIRE(tuner.read_more());
  tuner.kill_it();
  BOOST_CHECK_EQUAL(tuner.finish(), -1);
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_FIXTURE_TEST_SUITE(durability, Processes)

BOOST_AUTO_TEST_CASE(a_tuner_killed_at_random_moments_loses_no_trial_and_resumes) {
  std::mt19937 random(1);
  std::size_t committed = 0;
  for (int run = 0; run < 16; ++run) {
    Tuner tuner({"sound", database, kProblem}, path(""));
    for (const std::size_t dots = run < 4 ? 0 : random() % 6; tuner.committed() < dots;) {
      if (!tuner.read_more()) break;
    }
    usleep(random() % 12'000);
    tuner.kill_it();
    tuner.finish();
    committed += tuner.committed();
    // Every other run has to recover the file by itself.
    if (run % 2 == 1) BOOST_CHECK_GE(outcomes().size(), committed);
  }
  Tuner last({"sound", database, kProblem}, path(""));
  BOOST_CHECK_EQUAL(last.finish(), 0);
  BOOST_CHECK_LT(committed + last.committed(), kSoundConfigs);
  BOOST_CHECK_EQUAL(outcomes().size(), kSoundConfigs);
  BOOST_CHECK_EQUAL(must(Choices::open(database)).rows().size(), 1);
}

BOOST_AUTO_TEST_CASE(four_tuners_make_and_write_one_file_at_once) {
  const auto problem = [](int i) { return fmt::format("flatten input=4x{}", 256 + i); };
  std::list<Tuner> tuners;
  for (int i = 0; i < 4; ++i) {
    // With locks of their own, as if on four devices, they really do write at once.
    std::filesystem::create_directory(path(std::to_string(i)));
    tuners.emplace_back(std::vector<std::string>{"sound", database, problem(i)},
                        path(std::to_string(i)));
  }
  for (Tuner& tuner : tuners) BOOST_CHECK_MESSAGE(tuner.finish() == 0, tuner.output);
  for (int i = 0; i < 4; ++i) BOOST_CHECK_EQUAL(outcomes(problem(i)).size(), kSoundConfigs);
  BOOST_CHECK_EQUAL(must(Choices::open(database)).rows().size(), 4);
}

BOOST_AUTO_TEST_CASE(a_full_disk_ends_the_run_with_all_that_was_committed) {
  Tuner tuner({"sound", database, kProblem, "0", "100000"}, path(""));
  BOOST_CHECK_EQUAL(tuner.finish(), 1);
  BOOST_CHECK_MESSAGE(tuner.output.find("is the disk full") != std::string::npos, tuner.output);
  const std::size_t dots = tuner.output.find_first_not_of('.');
  BOOST_CHECK(dots > 0 && outcomes().size() > dots);
  BOOST_CHECK_EQUAL(Tuner({"sound", database, kProblem}, path("")).finish(), 0);
  BOOST_CHECK_EQUAL(outcomes().size(), kSoundConfigs);
}

BOOST_AUTO_TEST_CASE(tuners_take_turns_on_a_device_and_one_that_waits_is_next) {
  const std::string folder = std::filesystem::temp_directory_path();
  setenv("TMPDIR", path("").c_str(), 1);
  DeviceLock first(device->info(), 0, {});
  DeviceLock software_gpu({.backend = Backend::gles, .is_software = true}, 0, {});
  DeviceLock gpu({.backend = Backend::gles}, 0, {});
  setenv("TMPDIR", folder.c_str(), 1);
  BOOST_CHECK(first.try_take() && gpu.try_take() && !software_gpu.try_take());
  first.give_up();
  BOOST_CHECK(!first.try_take() && software_gpu.try_take());
}

BOOST_AUTO_TEST_CASE(a_stopwatch_batches_short_runs_and_passes_errors_on) {
  Index runs = 0;
  Stopwatch watch = must(Stopwatch::warm(
      *device,
      [&] {
        ++runs;
        return Status{};
      },
      1e3));
  BOOST_CHECK_EQUAL(watch.batch(), Stopwatch::kLongestBatch);
  runs = 0;
  BOOST_CHECK_GT(must(watch.sample()), 0);
  BOOST_CHECK_EQUAL(runs, watch.batch());
  expect_error(Stopwatch::warm(*device, [] { return unavailable("lost"); }).status(),
               Code::unavailable, "lost");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
