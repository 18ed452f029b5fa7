// tune, explain and db, as a user runs them.
#include <SQLiteCpp/Database.h>

#include <csignal>

#include "suite/tests/program.hpp"

namespace hone::internal {
namespace {

// A real search, kept small. Its lock files are its own, so that it waits for no other tuner.
struct Tuning : Terminal {
  Outcome tune(const std::string& arguments) const {
    Outcome outcome = shell("TMPDIR=. '" HONE_PROGRAMS "/hone' tune " + arguments);
    BOOST_REQUIRE_MESSAGE(outcome.status == 0, arguments << " gave " << outcome.err);
    return outcome;
  }

  // A device whose speed never settles confirms nothing, and then a user runs the command again.
  Outcome tune_all(const std::string& arguments) const {
    for (int attempt = 1;; ++attempt) {
      Outcome outcome = tune(arguments);
      if (!outcome.says("never settled") || attempt == 5) return outcome;
    }
  }

  void edit(const std::string& name, const std::string& sql) const {
    SQLite::Database(path(name).c_str(), SQLite::OPEN_READWRITE).exec(sql);
  }

  std::string layer = "'conv input=1x8x12x12 out=16 kernel=3 pad=1' ";
  std::string sweep = "'gemm m=4,5,6,7 n=16 k=16' ";
  std::string quick = " --backend cpu --threads 1 --trials 3 ";
};

std::size_t occurrences(const std::string& text, const std::string& words) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(words, at)) != std::string::npos; ++at) ++count;
  return count;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tuning, Tuning)

BOOST_AUTO_TEST_CASE(what_is_tuned_is_explained_and_a_second_run_changes_nothing) {
  const Outcome first = tune_all(layer + "--db a.db" + quick);
  BOOST_CHECK(first.prints("GFLOP/s") && first.prints("nchw") && first.prints("nhwc"));
  const std::string bytes = bytes_in(path("a.db"));
  const Outcome again = tune(layer + "--db a.db --json" + quick);
  BOOST_CHECK_EQUAL(occurrences(again.out, R"("state": "kept")"), 2);
  BOOST_CHECK(bytes_in(path("a.db")) == bytes && !files().contains("a.db-wal"));

  const auto explain = [&](const std::string& problem) {
    return succeed("explain " + problem + " --db a.db --backend cpu --threads 1 --json");
  };
  BOOST_CHECK(explain(layer).prints(R"("source": "exact")"));
  BOOST_CHECK(explain("'conv input=1x8x14x14 out=16 kernel=3 pad=1'").prints(R"("nearest")"));
  BOOST_CHECK(explain("'gemm m=1 n=1 k=1'").prints(R"("source": "default")"));
  BOOST_CHECK(succeed("explain " + layer + "--db a.db --backend cpu --threads 1 --layout nchw,nhwc")
                  .prints("by its stored times"));

  edit("a.db", "UPDATE choices SET source_hash = 'older'");
  BOOST_CHECK(explain(layer).prints(R"("source": "stale")"));
  tune_all(layer + "--db a.db" + quick);
  BOOST_CHECK(explain(layer).prints(R"("source": "exact")"));
}

BOOST_AUTO_TEST_CASE(strict_math_leaves_winograd_out_of_spaces_trials_and_stored_choices) {
  const std::string wide = "'conv input=1x32x24x24 out=32 kernel=3 pad=1' --layout nhwc ";
  const std::string explain = "explain " + wide + "--backend cpu --threads 1 --json --db a.db";
  BOOST_CHECK(succeed("space " + wide).prints("winograd outputs"));
  BOOST_CHECK(!succeed("space " + wide + "--strict-math").prints("winograd outputs"));
  tune_all(wide + "--db a.db --strict-math" + quick);
  BOOST_CHECK(bytes_in(path("a.db")).find("winograd") == std::string::npos);
  edit("a.db", "UPDATE choices SET config = 'winograd'");
  BOOST_CHECK(succeed(explain).prints("winograd outputs"));
  BOOST_CHECK(!succeed(explain + " --strict-math").prints("winograd outputs"));
}

BOOST_AUTO_TEST_CASE(every_backend_is_tuned_and_gpus_can_compile_ahead) {
  const std::string problem = "'depth_to_space input=1x4x8x8 block=2' --layout nhwc --db a.db ";
  const Outcome outcome = tune_all(problem + "--trials 3 --compilers 1 --json");
  const Outcome explained = succeed("explain " + problem + "--json");
  BOOST_CHECK_EQUAL(occurrences(explained.out, R"("exact")"),
                    occurrences(explained.out, "backend"));
  BOOST_CHECK_EQUAL(occurrences(outcome.out, R"("failed_trials": 0)"),
                    occurrences(explained.out, "backend"));
  for (const std::string& name : files()) BOOST_CHECK(!name.starts_with("hone-programs"));
}

BOOST_AUTO_TEST_CASE(a_budget_that_covers_nothing_says_so) {
  const Outcome outcome = tune(sweep + "--db a.db --backend cpu --budget 0.001ms");
  BOOST_CHECK(outcome.prints("4 left untuned"));
}

BOOST_AUTO_TEST_CASE(an_interrupt_prints_what_was_done_and_leaves_one_sound_file) {
  const Outcome outcome =
      shell("TMPDIR=. '" HONE_PROGRAMS
            "/hone' tune resnet50 --db a.db --backend cpu & "
            "for i in $(seq 1200); do [ -e a.db-wal ] && break; sleep 0.1; done; kill $!; wait $!");
  BOOST_CHECK_EQUAL(outcome.status, 128 + SIGTERM);
  BOOST_CHECK(outcome.prints("left untuned") && outcome.says("the same command resumes"));
  BOOST_CHECK(!files().contains("a.db-wal"));
  BOOST_CHECK(!succeed("db merge b.db a.db --json").prints(R"("trials": 0)"));
}

BOOST_AUTO_TEST_CASE(shards_merge_into_the_whole_which_exports_and_prunes) {
  tune_all(sweep + "--db 1.db --shard 1/2" + quick);
  tune_all(sweep + "--db 2.db --shard 2/2" + quick);
  BOOST_CHECK(succeed("db merge all.db 1.db 2.db").prints("took 4 choices"));
  BOOST_CHECK(succeed("db merge all.db 2.db 1.db").prints("took 0 choices and 0 trials"));
  BOOST_CHECK_EQUAL(occurrences(succeed("db diff 1.db all.db --json").out, R"("added")"), 2);

  BOOST_CHECK(
      succeed("db export all.db app.db --workload 'gemm m=4,9 n=16 k=16'").prints("1 choice "));
  BOOST_CHECK(succeed("explain 'gemm m=4 n=16 k=16' --db app.db --backend cpu --threads 1")
                  .prints("exact"));
  refuse("db export all.db app.db --backend gles", "no choice to export");
  refuse("db export all.db app.db --device 'no such'", "no choice to export");
  refuse("db export all.db 1.db", "tuning database");
  refuse("db export all.db all.db", "tuning database");
  succeed("db export all.db app.db");

  BOOST_CHECK(succeed("db prune all.db").prints("0 choices and 0 trials"));
  BOOST_CHECK(!succeed("db prune all.db --all-trials").prints(" 0 trials"));
  BOOST_CHECK(succeed("db diff all.db app.db").says("0 of 4 choices differ"));
}

BOOST_AUTO_TEST_CASE(a_listing_keeps_a_device_name_as_text) {
  tune_all("'gemm m=4 n=16 k=16' --db a.db" + quick);
  edit("a.db", R"(UPDATE models SET name = '=SUM(1,"2")')");
  BOOST_CHECK(succeed("db list a.db --csv").prints(R"x(,"'=SUM(1,""2"")",)x"));
  BOOST_CHECK(succeed("db list a.db --json").prints(R"x("device": "=SUM(1,\"2\")")x"));
  BOOST_CHECK_EQUAL(succeed("db list a.db --device sum").lines(), 2);
}

BOOST_AUTO_TEST_CASE(bad_input_makes_no_database_and_changes_no_file) {
  const std::string tune = "tune --backend cpu --db a.db ";
  refuse(tune + "'conv input=1x8'", "conv");
  refuse(tune + layer + "--strategy clever", "guided, exhaustive, random, launch");
  for (const char* budget : {"0", "soon", "5x", "1m30", "inf", "1e3"}) {
    refuse(tune + layer + "--budget " + budget, "such as 90s");
  }
  for (const char* shard : {"0/2", "3/2", "2", "1/2/2"})
    refuse(tune + layer + "--shard " + shard, "I/N");
  refuse("tune " + layer + "--backend cpu --db no/a.db", "no/a.db: can't be opened");

  put_bytes(path("notes"), "not a database");
  for (const std::string& command :
       {"tune " + layer + "--backend cpu --db notes", "explain " + layer + "--db notes",
        std::string("db list notes"), std::string("db prune notes"),
        std::string("db diff notes notes"), std::string("db merge new.db notes"),
        std::string("db export notes new.db")}) {
    refuse(command, "notes: is not a hone database");
  }
  BOOST_CHECK_EQUAL(bytes_in(path("notes")), "not a database");
  refuse("explain " + layer + "--db missing.db", "missing.db");
  refuse("db prune missing.db", "missing.db");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
