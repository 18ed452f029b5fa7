#include "results/store.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include <algorithm>

#include "results/format.hpp"
#include "results/schema.hpp"
#include "results/tests/scratch.hpp"

namespace hone::internal {
namespace {

using Access = Store::Access;

Setup phone(const std::string& driver = "r32") {
  return {Backend::opencl, "Mali-G78 'x'; DROP TABLE trials", "ARM 14 units", driver};
}

Choice choice(const std::string& problem, const std::string& config, Timestamp at) {
  return {problem, config, "hash1", 1e-3, 2e-3, {2, 1.9, 2.1}, at};
}

Trial trial(const std::string& config, Timestamp at, const std::string& hash = "hash1") {
  return {config, hash, "guided", Outcome::ok, "", {2e-3, 1e-3}, 0.5, at};
}

std::string dump(const std::string& path,
                 std::initializer_list<const char*> tables = {
                     "models", "setups", "problems", "choices", "trials", "searches", "runs",
                     "measurements", "samples", "acceptances"}) {
  SQLite::Database database(path.c_str());
  std::string text;
  for (const char* table : tables) {
    for (SQLite::Statement row(database, std::string("SELECT * FROM ") + table);
         row.executeStep();) {
      for (int i = 0; i < row.getColumnCount(); ++i) text += row.getColumn(i).getString() + "|";
    }
  }
  return text;
}

void run_sql(const std::string& path, const std::string& sql) {
  SQLite::Database(path.c_str(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(sql);
}

Result<Choices> from_bytes(const std::string& bytes) {
  return Choices::from_memory(std::as_bytes(std::span(bytes)));
}

struct Files : Scratch {
  // One trial and one choice for "gemm m=1 n=1 k=1".
  std::string make(const std::string& name, const std::string& config = "tiled x=1",
                   Timestamp at = 10, const Setup& setup = phone()) const {
    Store store = must(Store::open(path(name), Access::create));
    require_ok(store.add(setup, problem, std::vector{trial(config, at)}));
    require_ok(store.choose(setup, choice(problem, config, at),
                            Search{"guided", config, 100, Search::kNoBudget, at}));
    return path(name);
  }

  // One measurement, which is accepted.
  void add_run(const std::string& file) const {
    Store store = must(Store::open(file, Access::write));
    const Measurement measured{
        phone(), problem, Purpose::untuned, {"tiled x=1", "hash1"}, {2e-3, 1e-3}, 1e-3, 0.25};
    require_ok(store.record({"phone", 30, "night", RunState::finished, "", "abc", "GNU 12",
                             "--cold", "--threads 1", "performance", "cpu 900 MHz", 40.5, 0.5, 2},
                            {&measured, 1}));
    const History history = must(store.history());
    require_ok(store.accept(
        std::vector{std::pair(history.series.data(), history.series[0].points.data())}));
  }

  std::string make_export(const std::string& name) const {
    put_bytes(path(name), must(Store::snapshot(must(Choices::open(make("source.db"))))));
    return path(name);
  }

  std::string problem = "gemm m=1 n=1 k=1";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(store, Files)

BOOST_AUTO_TEST_CASE(gives_back_what_was_stored) {
  Store store = must(Store::open(make("a.db"), Access::write));
  const Trial crash{"tiled x=2", "hash1", "random", Outcome::crashed, "it \"died\"", {}, 0, 11};
  require_ok(store.add(phone(), problem, {&crash, 1}));

  const std::vector<Trial> trials = must(store.trials(phone(), problem));
  BOOST_REQUIRE_EQUAL(trials.size(), 2);
  BOOST_CHECK(trials[0].samples == trial("", 0).samples && trials[0].prepare_seconds == 0.5);
  BOOST_CHECK(trials[1].outcome == Outcome::crashed && trials[1].message == crash.message);
  BOOST_CHECK(must(store.trials(phone("r40"), problem)).empty());

  const Search search = *must(store.search(phone(), problem, "guided"));
  BOOST_CHECK(search.trial_limit == 100 && search.budget_seconds == Search::kNoBudget);
  const Choices choices = must(store.choices());
  BOOST_REQUIRE_EQUAL(choices.rows_of(problem).size(), 1);
  BOOST_CHECK(choices.rows()[0].choice == choice(problem, "tiled x=1", 10));
  BOOST_CHECK(choices.setups() == std::vector{phone()});
}

BOOST_AUTO_TEST_CASE(is_one_plain_file_at_rest_and_readable_while_in_use) {
  {
    Store store = must(Store::open(make("a.db"), Access::write));
    require_ok(store.add(phone(), problem, std::vector{trial("tiled x=2", 11)}));
    require_ok(store.choose(phone(), choice(problem, "tiled x=2", 12)));
    BOOST_CHECK_EQUAL(must(Choices::open(path("a.db"))).rows()[0].choice.config, "tiled x=2");
    expect_error(from_bytes(bytes_in(path("a.db"))).status(), Code::bad_input, "while in use");
  }
  const std::string bytes = bytes_in(path("a.db"));
  BOOST_CHECK_EQUAL(must(from_bytes(bytes)).rows()[0].choice.config, "tiled x=2");
  must(Choices::open(path("a.db")));
  must(Store::open(path("a.db"), Access::create));
  BOOST_CHECK(files() == std::set<std::string>{"a.db"});
  BOOST_CHECK(bytes_in(path("a.db")) == bytes);
}

BOOST_AUTO_TEST_CASE(refuses_other_files_and_leaves_them_as_they_were) {
  put_bytes(path("text"), "conv input=1x3x8x8 out=4 kernel=3\n");
  run_sql(path("foreign"), "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)");
  run_sql(make("newer"), "PRAGMA user_version = 99");
  put_bytes(path("cut"), bytes_in(make("whole")).substr(0, 5000));
  const std::set<std::string> before = files();
  for (const auto& [name, words] : {std::pair{"text", "not a hone database"},
                                    {"foreign", "another program's"},
                                    {"newer", "format 99"},
                                    {"cut", "damaged"}}) {
    const std::string bytes = bytes_in(path(name));
    expect_error(Choices::open(path(name)).status(), Code::bad_input, words);
    expect_error(Store::open(path(name), Access::create).status(), Code::bad_input, words);
    expect_error(Store::check_replaceable(path(name)), Code::bad_input, words);
    expect_error(Store::merge(path("new"), std::vector{path("whole"), path(name)}).status(),
                 Code::bad_input, words);
    BOOST_CHECK(bytes_in(path(name)) == bytes);
  }
  expect_error(Choices::open(path("missing")).status(), Code::bad_input,
               "missing: can't be opened");
  expect_error(Store::open(path("missing"), Access::write).status(), Code::bad_input, "opened");
  BOOST_CHECK(Store::open(path(""), Access::create).status().code() == Code::bad_input);
  expect_error(from_bytes("").status(), Code::bad_input, "empty");
  BOOST_CHECK(files() == before);
}

BOOST_AUTO_TEST_CASE(merges_to_the_same_rows_in_any_order_and_twice) {
  std::vector inputs{make("a.db", "old x=1", 10), make("b.db", "tied x=1", 20),
                     make("c.db", "tied x=2", 20), make("d.db", "other x=1", 5, phone("r40"))};
  std::set<std::string> dumps;
  do {
    std::filesystem::remove(path("out.db"));
    must(Store::merge(path("out.db"), inputs));
    dumps.insert(dump(path("out.db")));
  } while (std::next_permutation(inputs.begin(), inputs.begin() + 3));
  BOOST_CHECK_EQUAL(dumps.size(), 1);
  BOOST_CHECK(dump(path("out.db"), {"choices"}).find("old x=1") == std::string::npos);

  const std::string bytes = bytes_in(path("out.db"));
  inputs.push_back(path("out.db"));
  const RowCounts changed = must(Store::merge(path("out.db"), inputs));
  BOOST_CHECK(changed.choices == 0 && changed.trials == 0 && bytes_in(path("out.db")) == bytes);
  const RowCounts counts = must(must(Store::open(path("out.db"), Access::read)).counts());
  BOOST_CHECK(counts.choices == 2 && counts.trials == 4);
}

BOOST_AUTO_TEST_CASE(a_replaced_choice_stays_replaced_though_the_clock_went_back) {
  make("a.db", "first x=1", 1000);
  std::filesystem::copy(path("a.db"), path("copy.db"));
  make("a.db", "second x=1", 5);
  must(Store::merge(path("a.db"), std::vector{path("copy.db")}));
  BOOST_CHECK_EQUAL(must(Choices::open(path("a.db"))).rows()[0].choice.config, "second x=1");
}

BOOST_AUTO_TEST_CASE(an_export_has_the_choices_alone_and_opens_from_memory) {
  const std::string bytes = bytes_in(make_export("app.db"));
  BOOST_CHECK_EQUAL(dump(path("app.db"), {"choices"}), dump(path("source.db"), {"choices"}));
  BOOST_CHECK_EQUAL(dump(path("app.db"), {"trials", "searches"}), "");
  BOOST_CHECK(must(from_bytes(bytes)).rows()[0].choice == choice(problem, "tiled x=1", 10));
  BOOST_CHECK((files() == std::set<std::string>{"app.db", "source.db"}));

  BOOST_CHECK(must(from_bytes(must(Store::snapshot({})))).rows().empty());
  require_ok(Store::check_replaceable(path("app.db")));
  expect_error(Store::check_replaceable(path("source.db")), Code::bad_input, "tuning database");
}

BOOST_AUTO_TEST_CASE(no_flipped_byte_or_cut_changes_what_an_export_says) {
  const std::string bytes = bytes_in(make_export("app.db"));
  const Choices whole = must(from_bytes(bytes));
  std::size_t refused = 0;
  std::size_t flips = 0;
  for (std::size_t at = 0; at < bytes.size(); at += at < 128 ? 1 : 7, ++flips) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << at % 8));
    const Result<Choices> read = from_bytes(flipped);
    refused += read.ok() ? 0 : 1;
    // A flip can hide the seal itself, but then it has spared the rest.
    if (!read) continue;
    BOOST_REQUIRE_EQUAL(read->rows().size(), 1);
    BOOST_CHECK(read->rows()[0].choice == whole.rows()[0].choice &&
                read->setups() == whole.setups());
  }
  BOOST_CHECK_GE(refused + 2, flips);
  for (std::size_t size = 0; size < bytes.size(); size += 512) {
    BOOST_CHECK(!from_bytes(bytes.substr(0, size)).ok());
  }
}

BOOST_AUTO_TEST_CASE(an_export_can_be_tuned_into) {
  make_export("app.db");
  make("app.db", "better x=1", 20);
  BOOST_CHECK_EQUAL(must(Choices::open(path("app.db"))).rows()[0].choice.config, "better x=1");
}

BOOST_AUTO_TEST_CASE(prunes_only_what_was_superseded) {
  make("a.db", "tiled x=1", 10);
  Store store = must(Store::open(make("a.db", "tiled x=1", 20, phone("r40")), Access::write));
  require_ok(store.add(phone("r40"), problem,
                       std::vector{trial("tiled x=2", 21, "hash2"), trial("plain", 1)}));
  BOOST_CHECK_EQUAL(must(store.prune({.all_trials = true, .dry_run = true})).trials, 4);

  RowCounts removed = must(store.prune({}));
  BOOST_CHECK(removed.choices == 0 && removed.trials == 1);
  BOOST_CHECK_EQUAL(must(store.trials(phone("r40"), problem)).back().source_hash, "hash2");
  removed = must(store.prune({.old_drivers = true}));
  BOOST_CHECK(removed.choices == 1 && removed.trials == 1);
  BOOST_CHECK(must(store.choices()).setups() == std::vector{phone("r40")});
}

// The samples are dumps of files that each format's hone wrote. They freeze the identities too.
BOOST_AUTO_TEST_CASE(
    a_stored_sample_of_each_format_reads_merges_and_migrates_to_what_is_written_today) {
  const std::string today = make("today.db");
  for (int format = 1; format <= kFormat; ++format) {
    if (format == 2) add_run(today);
    const std::string name = fmt::format("format-{}.sql", format);
    run_sql(path(name), bytes_in(HONE_SOURCE_DIR "/results/tests/" + name));
    BOOST_CHECK_EQUAL(must(Choices::open(path(name))).rows().size(), 1);
    BOOST_CHECK_EQUAL(must(must(Store::open(path(name), Access::read)).history()).runs.size(),
                      format >= 2 ? 1 : 0);
    must(Store::merge(path(name + ".merged"), std::vector{path(name)}));
    must(Store::open(path(name), Access::write));
    BOOST_CHECK_EQUAL(dump(path(name)), dump(today));
    BOOST_CHECK_EQUAL(dump(path(name + ".merged")), dump(today));
  }
}

BOOST_AUTO_TEST_CASE(the_later_state_of_a_run_wins_a_merge_in_either_order) {
  Run run{.unit = "phone", .started_at = 5};
  for (const char* name : {"early.db", "late.db"}) {
    const Measurement so_far{
        phone(), problem, Purpose::tuned, {}, std::vector(name[0] == 'e' ? 1 : 2, 1e-3), 1e-3};
    require_ok(must(Store::open(path(name), Access::create)).record(run, {&so_far, 1}));
    run.state = RunState::finished;
  }
  must(Store::merge(path("a.db"), std::vector{path("early.db"), path("late.db")}));
  must(Store::merge(path("b.db"), std::vector{path("late.db"), path("early.db")}));
  require_ok(
      must(Store::open(path("b.db"), Access::write)).end_run(run, RunState::dead, "too late"));
  for (const char* name : {"a.db", "b.db"})
    BOOST_CHECK_EQUAL(dump(path(name)), dump(path("late.db")));
}

BOOST_AUTO_TEST_CASE(changes_on_a_device_reach_the_host_whole_or_not_at_all) {
  {
    Store host = must(Store::open(make("host.db"), Access::write));
    put_bytes(path("device.db"), must(host.excerpt(std::vector{problem})));
    Store device = must(Store::open(path("device.db"), Access::write));
    require_ok(device.watch_changes());
    require_ok(device.drop_choice(phone(), problem));
    require_ok(device.add(phone("r33"), "other", std::vector{trial("tiled x=2", 20)}));
    std::string first = must(device.take_changes());
    require_ok(host.apply_changes(first));
    require_ok(device.choose(phone("r33"), choice("other", "tiled x=2", 20)));
    require_ok(device.record({.unit = "phone"}));
    require_ok(host.apply_changes(must(device.take_changes())));
    first[first.size() - 1] ^= 1;
    BOOST_CHECK(!host.apply_changes(first).ok());
    BOOST_CHECK_EQUAL(must(host.counts()).trials, 2);
    put_bytes(path("choices.db"), must(host.excerpt({})));
  }
  BOOST_CHECK_EQUAL(dump(path("host.db")), dump(path("device.db")));
  BOOST_CHECK_EQUAL(dump(path("choices.db"), {"choices", "trials", "runs"}),
                    dump(path("host.db"), {"choices"}));
}

BOOST_AUTO_TEST_CASE(a_migration_happens_whole_or_not_at_all) {
  const std::string before = bytes_in(make("a.db"));
  const std::string rows = dump(path("a.db"));
  SQLite::Database database(path("a.db").c_str(), SQLite::OPEN_READWRITE);
  std::vector steps(schema_steps().begin(), schema_steps().end());
  steps.insert(steps.end(), {"CREATE TABLE units (name)", "DELETE FROM trials; NOT SQL"});
  BOOST_CHECK_THROW(migrate(database, steps), SQLite::Exception);
  BOOST_CHECK(bytes_in(path("a.db")) == before);

  steps.pop_back();
  migrate(database, steps);
  BOOST_CHECK_EQUAL(database.execAndGet("PRAGMA user_version").getInt(), kFormat + 1);
  BOOST_CHECK(database.tableExists("units") && dump(path("a.db")) == rows);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
