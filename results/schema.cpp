#include "results/schema.hpp"

#include <array>

#include "results/format.hpp"

namespace hone::internal {
namespace {

// The large tables are clustered by problem and setup and have no other index. So one problem's
// rows lie together, and merging walks both files in one order.
constexpr const char* kFormat1 = R"sql(
CREATE TABLE seal (checksum TEXT NOT NULL);
CREATE TABLE models (
  id INTEGER PRIMARY KEY, backend TEXT NOT NULL, name TEXT NOT NULL, traits TEXT NOT NULL);
CREATE TABLE setups (
  id INTEGER PRIMARY KEY, model INTEGER NOT NULL REFERENCES models,
  driver TEXT NOT NULL, threads INTEGER NOT NULL, cores TEXT NOT NULL);
CREATE TABLE problems (id INTEGER PRIMARY KEY, key TEXT NOT NULL);
CREATE TABLE choices (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  id INTEGER NOT NULL, config TEXT NOT NULL, source_hash TEXT NOT NULL,
  seconds REAL NOT NULL, default_seconds REAL,
  gain REAL NOT NULL, gain_low REAL NOT NULL, gain_high REAL NOT NULL,
  confirmed_at INTEGER NOT NULL,
  PRIMARY KEY (problem, setup)) WITHOUT ROWID;
CREATE TABLE trials (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  id INTEGER NOT NULL, config TEXT NOT NULL, source_hash TEXT NOT NULL, strategy TEXT NOT NULL,
  outcome TEXT NOT NULL, message TEXT, seconds REAL, samples TEXT NOT NULL,
  prepare_seconds REAL, tried_at INTEGER NOT NULL,
  PRIMARY KEY (problem, setup, id)) WITHOUT ROWID;
CREATE TABLE searches (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  strategy TEXT NOT NULL, id INTEGER NOT NULL, space_hash TEXT NOT NULL,
  trial_limit INTEGER, budget_seconds REAL, ended_at INTEGER NOT NULL,
  PRIMARY KEY (problem, setup, strategy)) WITHOUT ROWID;
CREATE VIEW choice_list AS
  SELECT key AS problem, backend, name AS device, traits, driver, threads, cores, config,
    source_hash, seconds, default_seconds, gain, gain_low, gain_high,
    datetime(confirmed_at / 1000000, 'unixepoch') AS confirmed
  FROM choices JOIN problems ON problems.id = choices.problem
    JOIN setups ON setups.id = setup JOIN models ON models.id = model;
CREATE VIEW trial_list AS
  SELECT key AS problem, backend, name AS device, traits, driver, threads, cores,
    substr(config, 1, instr(config || ' ', ' ') - 1) AS variant, config, source_hash, strategy,
    outcome, message, seconds, samples, prepare_seconds,
    datetime(tried_at / 1000000, 'unixepoch') AS tried
  FROM trials JOIN problems ON problems.id = trials.problem
    JOIN setups ON setups.id = setup JOIN models ON models.id = model;
)sql";

// Benchmark runs. Raw samples have a table of their own, so that reading a history skips them.
constexpr const char* kFormat2 = R"sql(
CREATE TABLE runs (
  id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, unit TEXT NOT NULL,
  started_at INTEGER NOT NULL, label TEXT NOT NULL, state TEXT NOT NULL, message TEXT,
  commit_id TEXT, compiler TEXT, mode TEXT NOT NULL, options TEXT NOT NULL,
  governor TEXT, clocks TEXT, celsius REAL, waiting REAL NOT NULL, retaken INTEGER NOT NULL);
CREATE TABLE measurements (
  run INTEGER NOT NULL REFERENCES runs, setup INTEGER NOT NULL REFERENCES setups,
  problem INTEGER NOT NULL REFERENCES problems, purpose TEXT NOT NULL,
  config TEXT NOT NULL, source_hash TEXT NOT NULL, outcome TEXT NOT NULL, message TEXT,
  sample_count INTEGER NOT NULL, seconds REAL, spread REAL NOT NULL, throttled INTEGER NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose)) WITHOUT ROWID;
CREATE TABLE samples (
  run INTEGER NOT NULL, setup INTEGER NOT NULL, problem INTEGER NOT NULL, purpose TEXT NOT NULL,
  sample_count INTEGER NOT NULL, samples TEXT NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose));
CREATE TABLE acceptances (
  run INTEGER NOT NULL, setup INTEGER NOT NULL, problem INTEGER NOT NULL, purpose TEXT NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose)) WITHOUT ROWID;
CREATE VIEW measurement_list AS
  SELECT unit, label, datetime(started_at / 1000000, 'unixepoch') AS started, commit_id, mode,
    key AS problem, purpose, backend, name AS device, driver, threads, config, outcome,
    measurements.message, seconds, spread, throttled, samples
  FROM measurements LEFT JOIN samples USING (run, setup, problem, purpose)
    JOIN runs ON runs.id = run JOIN problems ON problems.id = measurements.problem
    JOIN setups ON setups.id = setup JOIN models ON models.id = model;
)sql";

// Networks, and the choices that don't stand. The index holds all that a history reads of networks,
// totals and calibrations, so that their past can be read without that of the layers.
constexpr const char* kFormat3 = R"sql(
CREATE TABLE rivals (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  id INTEGER NOT NULL, config TEXT NOT NULL, source_hash TEXT NOT NULL,
  seconds REAL NOT NULL, default_seconds REAL,
  gain REAL NOT NULL, gain_low REAL NOT NULL, gain_high REAL NOT NULL,
  confirmed_at INTEGER NOT NULL, retired INTEGER NOT NULL,
  PRIMARY KEY (problem, setup, id)) WITHOUT ROWID;
CREATE TABLE network_measurements (
  run INTEGER NOT NULL, setup INTEGER NOT NULL, problem INTEGER NOT NULL, purpose TEXT NOT NULL,
  median_seconds REAL NOT NULL, p99_seconds REAL, first_seconds REAL, peak_bytes INTEGER,
  error REAL, limit_seconds REAL,
  step_set INTEGER NOT NULL, step_seconds TEXT NOT NULL, least_seconds TEXT NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose));
CREATE TABLE step_sets (
  id INTEGER NOT NULL, place INTEGER NOT NULL, problem TEXT NOT NULL, count INTEGER NOT NULL,
  config TEXT NOT NULL, source_hash TEXT NOT NULL,
  PRIMARY KEY (id, place)) WITHOUT ROWID;
CREATE TABLE step_nodes (
  step_set INTEGER NOT NULL, place INTEGER NOT NULL, number INTEGER NOT NULL, name TEXT NOT NULL,
  PRIMARY KEY (step_set, place, number)) WITHOUT ROWID;
CREATE INDEX long_histories ON measurements (
  run, setup, problem, purpose, config, source_hash, outcome, message, seconds, spread, throttled)
  WHERE config GLOB 'steps *' OR purpose NOT IN ('tuned', 'default');
DROP VIEW measurement_list;
CREATE VIEW measurement_list AS
  SELECT unit, label, datetime(started_at / 1000000, 'unixepoch') AS started, commit_id, mode,
    key AS problem, purpose, backend, name AS device, driver, threads, config, outcome,
    measurements.message, seconds, spread, throttled, samples
  FROM measurements LEFT JOIN samples USING (run, setup, problem, purpose)
    JOIN runs ON runs.id = run JOIN problems ON problems.id = measurements.problem
    JOIN setups ON setups.id = setup JOIN models ON models.id = model
  WHERE key NOT GLOB 'workload/*';
CREATE VIEW network_list AS
  SELECT unit, label, datetime(started_at / 1000000, 'unixepoch') AS started, commit_id, mode,
    key AS problem, substr(key, instr(key, '/') + 1) AS network, purpose, backend, name AS device,
    driver, threads, substr(config, length('steps model=') + 1, 16) AS structure, seconds,
    median_seconds, p99_seconds, first_seconds, peak_bytes, error, limit_seconds
  FROM network_measurements JOIN measurements USING (run, setup, problem, purpose)
    JOIN runs ON runs.id = run JOIN problems ON problems.id = measurements.problem
    JOIN setups ON setups.id = setup JOIN models ON models.id = model;
CREATE VIEW step_list AS
  SELECT unit, label, datetime(started_at / 1000000, 'unixepoch') AS started, commit_id, mode,
    substr(key, instr(key, '/') + 1) AS network, purpose, backend, models.name AS device, driver,
    threads, place, step_sets.problem, count, config,
    (SELECT json_group_array(step_nodes.name) FROM step_nodes
     WHERE (step_nodes.step_set, step_nodes.place) = (step_sets.id, step_sets.place)) AS nodes,
    json_extract(step_seconds, '$[' || place || ']') AS seconds,
    json_extract(least_seconds, '$[' || place || ']') AS least_seconds
  FROM network_measurements JOIN step_sets ON step_sets.id = step_set
    JOIN runs ON runs.id = run JOIN problems ON problems.id = network_measurements.problem
    JOIN setups ON setups.id = setup JOIN models ON models.id = model;
)sql";

constexpr std::array kSteps{kFormat1, kFormat2, kFormat3};
static_assert(kSteps.size() == kFormat);

}  // namespace

// Lists of numbers are JSON. A tensor's `weight` is null unless it is a constant, and a weight's
// `id` is the checksum of its bytes.
const char* const kPackageTables = R"sql(
CREATE TABLE package (format INTEGER NOT NULL, sealed_bytes INTEGER NOT NULL);
CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE networks (id INTEGER PRIMARY KEY);
CREATE TABLE dimensions (
  network INTEGER NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL,
  PRIMARY KEY (network, name)) WITHOUT ROWID;
CREATE TABLE tensors (
  network INTEGER NOT NULL, id INTEGER NOT NULL, dtype TEXT NOT NULL, elements INTEGER NOT NULL,
  weight INTEGER REFERENCES weights,
  PRIMARY KEY (network, id)) WITHOUT ROWID;
CREATE TABLE steps (
  network INTEGER NOT NULL, id INTEGER NOT NULL, problem TEXT NOT NULL,
  inputs TEXT NOT NULL, constants TEXT NOT NULL, outputs TEXT NOT NULL,
  PRIMARY KEY (network, id)) WITHOUT ROWID;
CREATE TABLE nodes (
  network INTEGER NOT NULL, step INTEGER NOT NULL, id INTEGER NOT NULL, name TEXT NOT NULL,
  PRIMARY KEY (network, step, id)) WITHOUT ROWID;
CREATE TABLE ports (
  network INTEGER NOT NULL, is_output INTEGER NOT NULL, id INTEGER NOT NULL, name TEXT NOT NULL,
  shape TEXT NOT NULL, tensor INTEGER NOT NULL,
  PRIMARY KEY (network, is_output, id)) WITHOUT ROWID;
CREATE TABLE weights (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
)sql";

const char* const kKernelTable =
    "CREATE TABLE kernels (id INTEGER PRIMARY KEY, declaration TEXT NOT NULL)";

std::span<const char* const> schema_steps() { return kSteps; }

}  // namespace hone::internal
