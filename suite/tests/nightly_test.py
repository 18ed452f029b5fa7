"""`hone nightly`, `compare` and `report` on this machine. No test depends on a real time."""

import json
import unittest
from xml.etree import ElementTree

from terminal import AWKWARD, BUILD, FLATTEN, GEMM, HONE, QUICKLY, Terminal

PLANTED = BUILD / "tests/planted_hone"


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

    def test_retune_takes_only_what_is_stale_or_missing(self):
        self.assertIn("after", self.nightly("--retune=20s").stderr)
        before = self.query("SELECT * FROM choices")
        result = self.nightly("--retune=1h")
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
