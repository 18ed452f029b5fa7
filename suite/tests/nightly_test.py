"""`hone nightly`, `compare` and `report` on this machine. No test depends on a real time."""

import json
import unittest
from pathlib import Path
from xml.etree import ElementTree

from terminal import AWKWARD, BUILD, FLATTEN, GEMM, HONE, QUICKLY, Terminal

PLANTED = BUILD / "tests/planted_hone"
DEMO = Path(__file__).resolve().parents[1] / "workloads/demo.onnx"


class Nightly(Terminal):
    def nightly(self, *words, **options):
        return self.hone("nightly", GEMM, "--db=a.db", *QUICKLY, *words, **options)

    def test_stores_tuned_default_and_calibrations_on_every_backend(self):
        self.hone(
            "nightly",
            GEMM,
            "--db=a.db",
            "--benchmark_repetitions=2",
            "--label",
            AWKWARD,
            "--commit=abc",
        )
        rows = self.query(
            "SELECT backend, purpose, label, commit_id, seconds, samples FROM measurement_list"
        )
        self.assertEqual(len({row[:2] for row in rows}), 15)
        for _, _, label, commit, seconds, samples in rows:
            self.assertEqual((label, commit), (AWKWARD, "abc"))
            self.assertGreaterEqual(len(json.loads(samples)), 2)
            self.assertLessEqual(seconds, max(json.loads(samples)) * 1.001)
        self.assertEqual(self.query("SELECT state, compiler > '' FROM runs"), [("finished", 1)])

    def test_a_workload_that_grew_is_slower_by_its_model_and_names_the_layers(self):
        lines = "gemm m={} n=128 k=128\nconv input=1x16x16x16 out=16 kernel=3 count={}\n" + FLATTEN
        for sizes in [(16, 1), (1600, 100)]:
            self.write("app.txt", lines.format(*sizes))
            result = self.hone("nightly", "app.txt", "--db=a.db", "--layout=nhwc", *QUICKLY)
        self.assertLess(len((result.stdout + result.stderr).splitlines()), 25)
        self.query("UPDATE runs SET waiting = 0")
        self.query("UPDATE measurements SET seconds = 1 WHERE purpose NOT IN ('tuned', 'default')")
        self.assertRegex(self.hone("compare", "--db=a.db", status=3).stdout, "^app is .* as slow")
        found = self.json("compare", "--db=a.db", status=3)
        total = found["networks"][0]
        self.assertEqual((total["name"], total["cause"]), ("app/nhwc", "model"))
        self.assertEqual(
            {(step["old_problem"], step["new_count"]) for step in total["steps"]},
            {("gemm m=16 n=128 k=128", 1), (None, 100)},
        )
        self.assertNotIn("workload/", str(found["benchmarks"]))
        self.assertNotIn("workload/", str(self.query("SELECT problem FROM measurement_list")))

    def test_a_network_is_stored_with_its_figures_and_steps_and_held_to_its_limit(self):
        words = ["nightly", DEMO, "--db=a.db", "--name", AWKWARD, "--layout=nhwc", *QUICKLY]
        self.hone(*words, f"--limit={AWKWARD}=1h")
        self.assertIn(
            "over its limit", self.hone(*words, f"--limit={AWKWARD}=1us", status=3).stdout
        )
        self.hone("compare", "--db=a.db", status=3)
        found = self.json("compare", "--db=a.db", f"--limit={AWKWARD}=1h", "--min-effect=999%")
        self.assertEqual((found["networks"][0]["name"], found["regressions"]), (AWKWARD, 0))
        for row in self.query(
            "SELECT length(structure), seconds, median_seconds, p99_seconds, first_seconds,"
            " peak_bytes, error FROM network_list"
        ):
            self.assertTrue(row[0] == 16 and 0 < row[1] <= row[2] <= row[3], row)
            self.assertTrue(row[4] > 0 and row[5] > 1000 and 0 < row[6] < 1e-3, row)
        ((whole, steps, least),) = self.query(
            "SELECT (SELECT sum(seconds) FROM network_list), sum(count * seconds),"
            " min(least_seconds) FROM step_list"
        )
        self.assertAlmostEqual(steps / whole, 1, places=4)
        self.assertGreater(least, 0)
        self.assertTrue(
            any(json.loads(row[0]) for row in self.query("SELECT nodes FROM step_list"))
        )

    def test_one_config_is_timed_once_and_more_only_while_it_is_slower_than_usual(self):
        query = """SELECT count(DISTINCT samples), max(json_array_length(samples))
                   FROM measurement_list WHERE problem = ? AND label = ?"""
        for label, usual in [("first", 1), ("fast", 1), ("slow", 1e-12)]:
            if label != "first":
                self.query("UPDATE measurements SET seconds = ?", usual)
            self.nightly("--label", label, "--settle=5s", "--benchmark_min_time=1x")
            ((timings, samples),) = self.query(query, GEMM, label)
            self.assertEqual((timings, samples > 3), (1, label == "slow"))
        rows = self.json("nightly", GEMM, "--db=a.db", *QUICKLY, "--benchmark_filter=/tuned")
        self.assertEqual(
            {row["run_name"] for row in rows["benchmarks"]}, {f"cpu/{GEMM}/tuned/manual_time"}
        )

    def test_old_runs_are_pruned_or_thinned(self):
        self.hone("a.db", "70", "4", "1", "5", program=BUILD / "tests/invent_history")
        before = self.json("compare", "--db=a.db", status=3)["headline"]
        dry = self.json("db", "prune", "a.db", "--keep=20", "--dry-run")["runs"]
        thinned = self.json("db", "prune", "a.db", "--keep=20", "--thin")["runs"]
        self.assertTrue(0 < thinned < dry)
        self.assertEqual(self.query("SELECT count(*) FROM runs"), [(350 - thinned,)])
        self.assertEqual(self.json("db", "prune", "a.db", "--older-than=36500d")["runs"], 0)
        self.assertGreater(self.json("db", "prune", "a.db", "--older-than=1s")["runs"], 0)
        self.assertEqual(self.query("SELECT count(*) FROM runs WHERE unit = 'phone-2'"), [(1,)])
        self.assertEqual(self.json("compare", "--db=a.db", status=3)["headline"], before)

    def test_explain_answers_offline_and_export_selects_by_any_field(self):
        self.hone("a.db", "1", "3", program=BUILD / "tests/invent_history")
        layer = "conv input=1x64x28x28 out=64 kernel=3 pad=1"
        for words in [["--device=gpu a"], ["--unit=phone-1"]]:
            (row,) = self.json("explain", layer, "--db=a.db", "--layout=nhwc", *words)
            self.assertEqual((row["device"], row["source"]), ("Example GPU A", "stale"))
            self.assertIn("tiled group_x=8", row["config"])
        rows = self.json("explain", layer, "--db=a.db", "--offline")
        self.assertEqual(len({row["device"] for row in rows}), 5)
        self.assertIn("it was tuned in nhwc", rows[0]["reason"])
        missing = self.hone("explain", layer, "--db=a.db", "--device=Mali", status=2)
        self.assertIn("Example CPU (neon, 4 threads)", missing.stderr)

        listed = self.json("db", "list", "a.db")
        for field, value in listed[0].items():
            self.hone("db", "export", "a.db", "b.db", f"--where={field} = {value}")
            wanted = [row for row in listed if row[field] == value]
            self.assertEqual(self.json("db", "list", "b.db"), wanted, field)
        for words, count in [
            (["--where=threads>=4", "--where=Driver!~r3", "--where=time<1s"], 6),
            (["--where=problem~nhwc", "--where=confirmed=1970-01-01"], 10),
            (["--device=Example CPU (neon, 4 threads)"], 3),
        ]:
            self.assertEqual(len(self.json("db", "list", "a.db", *words)), count)

    def test_a_merge_names_its_conflicts(self):
        self.hone("a.db", "1", "1", program=BUILD / "tests/invent_history")
        self.hone("db", "merge", "b.db", "a.db")
        self.query("UPDATE choices SET id = 1, config = 'later', gain_low = 0.9, confirmed_at = 9")
        self.assertEqual(len(self.json("db", "merge", "c.db", "a.db", "b.db")["conflicts"]), 5)
        self.assertIn("over later", self.hone("db", "merge", "b.db", "a.db").stdout)

    def test_retune_takes_only_what_is_stale_or_missing(self):
        self.assertIn("after", self.nightly("--retune=20s").stderr)
        before = self.query("SELECT * FROM choices")
        result = self.nightly("--retune=1h", "--all")
        self.assertEqual(self.query("SELECT * FROM choices"), before)
        self.assertIn("exact: ", result.stdout)
        self.query("UPDATE choices SET source_hash = 'old'")
        self.nightly("--retune=20s")
        self.assertEqual(
            self.query("SELECT count(*) FROM choices WHERE source_hash <> 'old'"), [(1,)]
        )

    def test_a_layer_that_crashes_or_is_wrong_does_not_end_the_run(self):
        for fault, outcome, status in [("crash", "crashed", 1), ("wrong", "wrong", 4)]:
            self.nightly(
                FLATTEN, "--label", fault, program=PLANTED, PLANT=f"gemm {fault}", status=status
            )
            rows = self.query(
                "SELECT problem, outcome FROM measurement_list WHERE label = ? AND purpose = 'tuned'",
                fault,
            )
            self.assertEqual(dict(rows), {GEMM: outcome, FLATTEN: "ok"})
            self.hone("compare", "--db=a.db", status=status if status == 4 else (1, 3))

    def test_a_layer_that_fails_after_some_repetitions_does_not_end_the_run(self):
        words = [
            "bench",
            GEMM,
            FLATTEN,
            *QUICKLY[:2],
            "--benchmark_repetitions=200",
            "--benchmark_min_time=0.003",
        ]
        found = self.json(*words, program=PLANTED, PLANT="gemm tire", status=1)["benchmarks"]
        errors = [each.get("error_message") for each in found if each["run_type"] == "iteration"]
        self.assertEqual((errors[0], errors[199], errors[200:]), (None, "tired", [None] * 200))

    def test_its_json_works_with_google_benchmarks_compare(self):
        for name in ["old.json", "new.json"]:
            self.write(name, self.nightly("--json", "--benchmark_repetitions=9").stdout)
        words = [
            "/usr/share/benchmark/compare.py",
            "--no-color",
            "benchmarks",
            "old.json",
            "new.json",
        ]
        self.assertIn(
            f"cpu/{GEMM}/tuned/manual_time_pvalue",
            self.hone(*words, program="/usr/bin/python3").stdout,
        )

    def test_pace_and_cold_are_modes_with_their_own_history(self):
        self.nightly("--pace", "0.002s", "--cold")
        self.nightly()
        found = self.json("compare", "--db=a.db")["benchmarks"]
        self.assertEqual(
            {(each["mode"], each["verdict"]) for each in found},
            {("--cold --pace 2ms", "new"), (None, "new")},
        )
        command = next(each["command"] for each in found if each["mode"])
        repeated = self.hone("-c", f'hone() {{ "$0" "$@"; }}; {command} --json', HONE, program="sh")
        (result,) = json.loads(repeated.stdout)["benchmarks"]
        self.assertEqual(result["iterations"], 20)
        self.assertTrue(result["label"].startswith("given: "))

    def test_throttled_samples_are_taken_again_after_a_cool_down(self):
        for name, text in {
            "devices/system/cpu/cpufreq/policy0/scaling_governor": "schedutil",
            "devices/system/cpu/cpufreq/policy0/scaling_cur_freq": "1800000",
            "class/devfreq/gpu/cur_freq": "800000000",
            "class/thermal/thermal_zone0/temp": "81500",
            "class/thermal/thermal_zone1/temp": "-273000",
            "class/thermal/cooling_device0/type": "pwm-fan",
            "class/thermal/cooling_device0/cur_state": "3",
            "class/thermal/cooling_device1/type": "cpufreq-cpu0",
            "class/thermal/cooling_device1/cur_state": "2",
        }.items():
            self.write(f"sys/{name}", text + "\n")
        self.assertIn("stays throttled", self.nightly("--sysfs=sys", "--cool-down=0.1s").stderr)
        self.assertEqual(self.query("SELECT min(throttled) FROM measurements"), [(1,)])
        self.assertEqual(
            self.query("SELECT governor, clocks, celsius, retaken FROM runs"),
            [("schedutil", "cpu 1800 MHz, gpu 800 MHz", 81.5, 0)],
        )

        process = self.start(HONE, "nightly", GEMM, "--db=b.db", "--sysfs=sys", *QUICKLY)
        next(line for line in process.stderr if "cool down" in line)
        self.write("sys/class/thermal/cooling_device1/cur_state", "0\n")
        self.finish(process)
        self.assertEqual(
            self.query("SELECT max(throttled), retaken FROM measurements, runs", database="b.db"),
            [(0, 1)],
        )

    def test_a_regression_gives_status_3_in_every_format_until_accepted(self):
        self.nightly("--label=old")
        self.nightly("--label=new")
        self.query("UPDATE runs SET waiting = 0")
        self.query("UPDATE measurements SET spread = 0, throttled = 0, seconds = 1e-3")
        self.query(
            "UPDATE measurements SET seconds = 2e-3 WHERE purpose = 'tuned' AND run = (SELECT id FROM runs WHERE label = 'new')"
        )
        for labels in [[], ["old", "new"], ["--baseline=old"]]:
            worst = self.json("compare", "--db=a.db", *labels, status=3)["benchmarks"][0]
            self.assertEqual((worst["verdict"], round(worst["ratio"], 6)), ("slower", 2))
        junit = self.hone("compare", "--db=a.db", "--format=junit", status=3).stdout
        self.assertEqual(len(ElementTree.fromstring(junit).findall(".//failure")), 1)
        self.assertIn(
            "### 1 regression",
            self.hone("compare", "--db=a.db", "--format=markdown", status=3).stdout,
        )
        self.hone("compare", "--db=a.db", "--min-effect=150%")
        self.hone("compare", "--db=a.db", "--accept", "--only=/default")
        self.hone("compare", "--db=a.db", status=3)
        self.hone("compare", "--db=a.db", "--accept")
        self.hone("db", "merge", "b.db", "a.db")
        self.hone("db", "prune", "b.db", "--all-trials")
        self.assertIn("slower (accepted)", self.hone("compare", "--db=b.db").stdout)

    def test_against_alternates_two_builds_until_it_decides(self):
        # A build whose times are the real ones, scaled far past any noise.
        self.write(
            "old",
            f'#!/bin/sh\necho >>calls\n"{HONE}" "$@" | sed -E "s/(real_time.: [0-9.]+)e.*/\\1e$POWER,/"\n',
        )
        for power, verdict, status in [("-9", "slower", 3), ("+9", "faster", 0)]:
            result = self.json(
                "compare", "--against=./old", GEMM, "--backend=cpu", POWER=power, status=status
            )
            self.assertEqual([each["verdict"] for each in result["benchmarks"]], [verdict])
        self.assertEqual((self.folder / "calls").read_text(), "\n" * 20)
        self.hone(
            "compare",
            "--against",
            HONE,
            GEMM,
            "--backend=cpu",
            program=PLANTED,
            PLANT="gemm wrong",
            status=4,
        )

    def test_bad_input_is_named_and_makes_no_file(self):
        for words, message in [
            (["nightly", "gemm m=0", "--db=a.db"], "gemm"),
            (["nightly", GEMM, "--db=a.db", "--label=a\nb"], "one line"),
            (["nightly", GEMM, "--db=a.db", "--benchmark_repetitions=0"], "from 1"),
            (["nightly", GEMM, "--db=a.db", "--target=board"], "ssh://"),
            (
                ["nightly", GEMM, "--db=a.db", "--target=adb://x", "--bundle=none"],
                "neither a bundle",
            ),
            (["nightly", DEMO, "--db=a.db", "--limit=dem=8ms"], "there is 'demo'"),
            (["nightly", DEMO, "--db=a.db", "--limit=demo=8"], "with its unit"),
            (["db", "list", "a.db", "--where=speed>1"], "the fields are problem"),
            (["db", "prune", "a.db", "--thin"], "goes with"),
            (["bench", GEMM, "--pace=fast"], "length of time"),
            (["compare", "--db=a.db"], "a.db"),
            (["compare", "--db=a.db", "one"], "two labels"),
            (["compare", "--db=a.db", "--min-effect=0.05"], "percentage"),
            (["compare", "--db=a.db", "--cold"], "goes with --against"),
            (["compare", "--against=./none", GEMM], "can't start ./none"),
            (["report", "--db=a.db", "--out=page"], "a.db"),
        ]:
            with self.subTest(words):
                self.assertIn(message, self.hone(*words, status=2).stderr)
                self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
