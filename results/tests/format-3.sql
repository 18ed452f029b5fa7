PRAGMA application_id = 1752133221;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE acceptances (
  run INTEGER NOT NULL, setup INTEGER NOT NULL, problem INTEGER NOT NULL, purpose TEXT NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose)) WITHOUT ROWID;
INSERT INTO "acceptances" VALUES(1270227585526446376,-6906078266393541015,-2476439594598054385,'default');
CREATE TABLE choices (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  id INTEGER NOT NULL, config TEXT NOT NULL, source_hash TEXT NOT NULL,
  seconds REAL NOT NULL, default_seconds REAL,
  gain REAL NOT NULL, gain_low REAL NOT NULL, gain_high REAL NOT NULL,
  confirmed_at INTEGER NOT NULL,
  PRIMARY KEY (problem, setup)) WITHOUT ROWID;
INSERT INTO "choices" VALUES(-2476439594598054385,-6906078266393541015,-2574412861782028667,'tiled x=2','hash1',0.001,0.002,2.0,1.9,2.1,50);
CREATE TABLE measurements (
  run INTEGER NOT NULL REFERENCES runs, setup INTEGER NOT NULL REFERENCES setups,
  problem INTEGER NOT NULL REFERENCES problems, purpose TEXT NOT NULL,
  config TEXT NOT NULL, source_hash TEXT NOT NULL, outcome TEXT NOT NULL, message TEXT,
  sample_count INTEGER NOT NULL, seconds REAL, spread REAL NOT NULL, throttled INTEGER NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose)) WITHOUT ROWID;
INSERT INTO "measurements" VALUES(-4108370702481826425,-6906078266393541015,5022431307498873137,'tuned','steps model=96ae6e055e8d9fdc configs=cb823b1d59983780','f0d873515b8bf6d9','ok',NULL,1,0.002,0.0,0);
INSERT INTO "measurements" VALUES(1270227585526446376,-6906078266393541015,-2476439594598054385,'default','tiled x=1','hash1','ok',NULL,2,0.001,0.25,0);
CREATE TABLE models (
  id INTEGER PRIMARY KEY, backend TEXT NOT NULL, name TEXT NOT NULL, traits TEXT NOT NULL);
INSERT INTO "models" VALUES(-5283754697520138632,'opencl','Mali-G78 ''x''; DROP TABLE trials','ARM 14 units');
CREATE TABLE network_measurements (
  run INTEGER NOT NULL, setup INTEGER NOT NULL, problem INTEGER NOT NULL, purpose TEXT NOT NULL,
  median_seconds REAL NOT NULL, p99_seconds REAL, first_seconds REAL, peak_bytes INTEGER,
  error REAL, limit_seconds REAL,
  step_set INTEGER NOT NULL, step_seconds TEXT NOT NULL, least_seconds TEXT NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose));
INSERT INTO "network_measurements" VALUES(-4108370702481826425,-6906078266393541015,5022431307498873137,'tuned',0.003,0.004,0.5,1048576,1.0e-06,0.008,-1377077384593826717,'[0.001]','[0.0005]');
CREATE TABLE problems (id INTEGER PRIMARY KEY, key TEXT NOT NULL);
INSERT INTO "problems" VALUES(-2476439594598054385,'gemm m=1 n=1 k=1');
INSERT INTO "problems" VALUES(5022431307498873137,'network/net');
CREATE TABLE rivals (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  id INTEGER NOT NULL, config TEXT NOT NULL, source_hash TEXT NOT NULL,
  seconds REAL NOT NULL, default_seconds REAL,
  gain REAL NOT NULL, gain_low REAL NOT NULL, gain_high REAL NOT NULL,
  confirmed_at INTEGER NOT NULL, retired INTEGER NOT NULL,
  PRIMARY KEY (problem, setup, id)) WITHOUT ROWID;
INSERT INTO "rivals" VALUES(-2476439594598054385,-6906078266393541015,-1672067745467670244,'tiled x=1','hash1',0.001,0.002,2.0,1.9,2.1,10,1);
CREATE TABLE runs (
  id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, unit TEXT NOT NULL,
  started_at INTEGER NOT NULL, label TEXT NOT NULL, state TEXT NOT NULL, message TEXT,
  commit_id TEXT, compiler TEXT, mode TEXT NOT NULL, options TEXT NOT NULL,
  governor TEXT, clocks TEXT, celsius REAL, waiting REAL NOT NULL, retaken INTEGER NOT NULL);
INSERT INTO "runs" VALUES(-4108370702481826425,1,'phone',40,'later','finished',NULL,NULL,NULL,'','',NULL,NULL,NULL,0.0,0);
INSERT INTO "runs" VALUES(1270227585526446376,1,'phone',30,'night','finished',NULL,'abc','GNU 12','--cold','--threads 1','performance','cpu 900 MHz',40.5,0.5,2);
CREATE TABLE samples (
  run INTEGER NOT NULL, setup INTEGER NOT NULL, problem INTEGER NOT NULL, purpose TEXT NOT NULL,
  sample_count INTEGER NOT NULL, samples TEXT NOT NULL,
  PRIMARY KEY (run, setup, problem, purpose));
INSERT INTO "samples" VALUES(1270227585526446376,-6906078266393541015,-2476439594598054385,'default',2,'[0.002,0.001]');
INSERT INTO "samples" VALUES(-4108370702481826425,-6906078266393541015,5022431307498873137,'tuned',1,'[0.003]');
CREATE TABLE seal (checksum TEXT NOT NULL);
CREATE TABLE searches (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  strategy TEXT NOT NULL, id INTEGER NOT NULL, space_hash TEXT NOT NULL,
  trial_limit INTEGER, budget_seconds REAL, ended_at INTEGER NOT NULL,
  PRIMARY KEY (problem, setup, strategy)) WITHOUT ROWID;
INSERT INTO "searches" VALUES(-2476439594598054385,-6906078266393541015,'guided',5904406161349089618,'tiled x=1',100,NULL,10);
CREATE TABLE setups (
  id INTEGER PRIMARY KEY, model INTEGER NOT NULL REFERENCES models,
  driver TEXT NOT NULL, threads INTEGER NOT NULL, cores TEXT NOT NULL);
INSERT INTO "setups" VALUES(-6906078266393541015,-5283754697520138632,'r32',0,'');
CREATE TABLE step_nodes (
  step_set INTEGER NOT NULL, place INTEGER NOT NULL, number INTEGER NOT NULL, name TEXT NOT NULL,
  PRIMARY KEY (step_set, place, number)) WITHOUT ROWID;
INSERT INTO "step_nodes" VALUES(-1377077384593826717,0,0,'a "b"');
INSERT INTO "step_nodes" VALUES(-1377077384593826717,0,1,'c
d');
CREATE TABLE step_sets (
  id INTEGER NOT NULL, place INTEGER NOT NULL, problem TEXT NOT NULL, count INTEGER NOT NULL,
  config TEXT NOT NULL, source_hash TEXT NOT NULL,
  PRIMARY KEY (id, place)) WITHOUT ROWID;
INSERT INTO "step_sets" VALUES(-1377077384593826717,0,'gemm m=1 n=1 k=1',2,'tiled x=1','hash1');
CREATE TABLE trials (
  problem INTEGER NOT NULL REFERENCES problems, setup INTEGER NOT NULL REFERENCES setups,
  id INTEGER NOT NULL, config TEXT NOT NULL, source_hash TEXT NOT NULL, strategy TEXT NOT NULL,
  outcome TEXT NOT NULL, message TEXT, seconds REAL, samples TEXT NOT NULL,
  prepare_seconds REAL, tried_at INTEGER NOT NULL,
  PRIMARY KEY (problem, setup, id)) WITHOUT ROWID;
INSERT INTO "trials" VALUES(-2476439594598054385,-6906078266393541015,-6198440022202552208,'tiled x=1','hash1','guided','ok',NULL,0.001,'[0.002,0.001]',0.5,10);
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
CREATE INDEX long_histories ON measurements (
  run, setup, problem, purpose, config, source_hash, outcome, message, seconds, spread, throttled)
  WHERE config GLOB 'steps *' OR purpose NOT IN ('tuned', 'default');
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
COMMIT;
