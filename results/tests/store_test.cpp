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
                     "measurements", "samples", "acceptances", "rivals", "network_measurements",
                     "step_sets", "step_nodes"}) {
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

  // A night of one network, and a choice that replaces another.
  void add_network(const std::string& file) const {
    Store store = must(Store::open(file, Access::write));
    const auto steps = std::make_shared<std::vector<MeasuredStep>>(
        std::vector<MeasuredStep>{{problem, 2, "tiled x=1", "hash1", {"a \"b\"", "c\nd"}}});
    const Measurement measured{
        phone(),
        "network/net",
        Purpose::tuned,
        subject_of(digest_of("net"), *steps),
        {3e-3},
        2e-3,
        0,
        false,
        NetworkRecord{3e-3, 4e-3, 0.5, 1 << 20, 1e-6, 8e-3, steps, {1e-3}, {5e-4}}};
    require_ok(store.record({"phone", 40, "later", RunState::finished}, {&measured, 1}));
    require_ok(store.choose(phone(), choice(problem, "tiled x=2", 50)));
  }

  std::string with_gain(const std::string& name, const std::string& config, Timestamp at,
                        double gain, const std::string& hash = "hash1") const {
    require_ok(
        must(Store::open(path(name), Access::create))
            .choose(
                phone(),
                {problem, config, hash, 1e-3, 1e-3 * gain, {gain, gain - 0.03, gain + 0.03}, at}));
    return path(name);
  }

  // Merges them in every order, at once and one by one. Gives the config that stands.
  std::string winner_of(std::vector<std::string> inputs) const {
    std::set<std::string> dumps;
    std::ranges::sort(inputs);
    do {
      for (const bool at_once : {true, false}) {
        std::filesystem::remove(path("out.db"));
        for (const std::string& input : inputs) {
          must(Store::merge(path("out.db"), at_once ? inputs : std::vector{input}));
        }
        dumps.insert(dump(path("out.db")));
      }
    } while (std::ranges::next_permutation(inputs).found);
    BOOST_CHECK_EQUAL(dumps.size(), 1);
    const Choices choices = must(Choices::open(path("out.db")));
    return choices.rows().empty() ? "none" : choices.rows()[0].choice.config;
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

BOOST_AUTO_TEST_CASE(a_confirmed_gain_wins_a_merge_over_a_later_run_that_found_none) {
  const std::vector inputs{with_gain("long.db", "winograd x=1", 10, 1.55),
                           with_gain("short.db", "tiled x=1", 20, 1),
                           with_gain("third.db", "tiled x=2", 15, 1.2)};
  BOOST_CHECK_EQUAL(winner_of(inputs), "winograd x=1");
  const RowCounts changed = must(Store::merge(inputs[0], std::vector{inputs[1]}));
  BOOST_REQUIRE_EQUAL(changed.conflicts.size(), 1);
  const auto& [setup, kept, lost, reason] = changed.conflicts[0];
  BOOST_CHECK(setup == phone() && kept.problem == problem && kept.gain.ratio == 1.55);
  BOOST_CHECK(lost.config == "tiled x=1" && reason == "its confirmed gain is smaller");
  BOOST_CHECK(must(Store::merge(inputs[0], std::vector{inputs[1]})).conflicts.empty());
}

BOOST_AUTO_TEST_CASE(a_gain_loses_once_it_is_outdated_wrong_or_replaced) {
  const std::string best = with_gain("best.db", "winograd x=1", 10, 1.55);
  const std::string later = with_gain("later.db", "tiled x=1", 30, 1.1);
  const auto tried = [&](const std::string& name, const Trial& one) {
    require_ok(must(Store::open(path(name), Access::create)).add(phone(), problem, {&one, 1}));
    return path(name);
  };
  BOOST_CHECK_EQUAL(winner_of({best, later, tried("same.db", trial("winograd x=2", 20))}),
                    "winograd x=1");
  BOOST_CHECK_EQUAL(winner_of({best, later, tried("new.db", trial("winograd x=2", 20, "hash2"))}),
                    "tiled x=1");
  Trial wrong = trial("winograd x=1", 20);
  wrong.outcome = Outcome::wrong;
  BOOST_CHECK_EQUAL(winner_of({best, later, tried("wrong.db", wrong)}), "tiled x=1");

  std::filesystem::copy(best, path("retuned.db"));
  BOOST_CHECK_EQUAL(winner_of({best, with_gain("retuned.db", "tiled x=3", 5, 1.05), later}),
                    "tiled x=1");
  require_ok(must(Store::open(path("retuned.db"), Access::write)).drop_choice(phone(), problem));
  BOOST_CHECK_EQUAL(winner_of({best, path("retuned.db")}), "none");
}

BOOST_AUTO_TEST_CASE(a_plan_that_keeps_steps_in_f32_wins_over_a_faster_one) {
  BOOST_CHECK_EQUAL(
      winner_of({with_gain("a.db", "plan f32 3", 10, 1), with_gain("b.db", "plan nchw 1", 20, 2)}),
      "plan f32 3");
}

BOOST_AUTO_TEST_CASE(a_network_comes_back_with_its_steps_and_goes_with_its_run) {
  add_network(make("a.db"));
  Store store = must(Store::open(path("a.db"), Access::write));
  const History history = must(store.history());
  const Series& series = history.series.at(0);
  BOOST_CHECK_EQUAL(structure_in(*series.points[0].subject), digest_of("net"));
  const NetworkRecord record =
      must(store.network_records(std::vector{SeriesPoint(&series, series.points.data())}))[0]
          .value_or(NetworkRecord{});
  BOOST_REQUIRE(record.p99_seconds == 4e-3 && record.peak_bytes == 1 << 20 && record.error == 1e-6);
  BOOST_CHECK(record.step_seconds == std::vector{1e-3} &&
              record.steps->at(0).nodes.at(1) == "c\nd");
  BOOST_CHECK_EQUAL(SQLite::Database(path("a.db").c_str())
                        .execAndGet("SELECT network || count || nodes || seconds FROM step_list")
                        .getString(),
                    R"(net2["a \"b\"","c\nd"]0.001)");
  BOOST_CHECK_EQUAL(must(store.prune({.runs = {history.runs.data()}})).runs, 1);
  BOOST_CHECK_EQUAL(dump(path("a.db"), {"runs", "measurements", "samples", "network_measurements",
                                        "step_sets", "step_nodes"}),
                    "");
}

BOOST_AUTO_TEST_CASE(a_long_history_of_layers_is_read_in_part_and_that_of_networks_whole) {
  Store store = must(Store::open(path("a.db"), Access::create));
  std::vector<Measurement> night{
      {phone(), "network/net", Purpose::tuned, subject_of("1", {}), {}, 1}};
  night.push_back({phone(), "1", Purpose::tuned, {}, {}, 1});
  constexpr Index kRuns = 3 * kLeastLayerRuns;
  for (Index i = 0; i < kRuns; ++i) {
    require_ok(store.record({"phone", i, std::to_string(i), RunState::finished}, night));
  }
  const auto points = [&](const std::string& key, const HistoryScope& scope) {
    const History history = must(store.history(scope));
    return std::ranges::find(history.series, key, &Series::problem)->points.size();
  };
  BOOST_CHECK_EQUAL(points("network/net", {.layer_points = 1}), kRuns);
  BOOST_CHECK_EQUAL(points("1", {}), kRuns);
  BOOST_CHECK_EQUAL(points("1", {.layer_points = 1}), kLeastLayerRuns);
  BOOST_CHECK_EQUAL(points("1", {.labels = {"9"}, .layer_points = 1}), kLeastLayerRuns + 10);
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
  BOOST_CHECK_EQUAL(
      SQLite::Database(path("app.db").c_str()).execAndGet("PRAGMA user_version").getInt(), 2);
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
    if (format == 3) add_network(today);
    const std::string name = fmt::format("format-{}.sql", format);
    run_sql(path(name), bytes_in(HONE_SOURCE_DIR "/results/tests/" + name));
    BOOST_CHECK_EQUAL(must(Choices::open(path(name))).rows().size(), 1);
    BOOST_CHECK_EQUAL(must(must(Store::open(path(name), Access::read)).history()).runs.size(),
                      format - 1);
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
