"""Google Benchmark's flags and formats, and what the commands do when a file can't grow."""

import csv
import json
import unittest

from terminal import BUILD, FLATTEN, GEMM, HONE, QUICKLY, SOURCE, Terminal

ONCE = [*QUICKLY[:2], "--layout=nchw", "--benchmark_min_time=1x"]


class Benchmarks(Terminal):
    def test_csv_has_a_column_for_every_counter_of_any_row(self):
        to_both = ["--benchmark_format=csv", "--benchmark_out=b.csv", "--benchmark_out_format=csv"]
        for command in [["bench"], ["nightly", "--db=a.db", "--benchmark_repetitions=2"]]:
            printed = self.hone(*command, FLATTEN, GEMM, *ONCE, *to_both).stdout
            written = (self.folder / "b.csv").read_text()
            for text in [printed, written[written.index("name,") :]]:
                rows = list(csv.DictReader(text.splitlines()))
                has_flops = {row["name"].split("/")[1]: bool(row["flops"]) for row in rows}
                self.assertEqual((has_flops[FLATTEN], has_flops[GEMM]), (False, True))

    def test_csv_goes_on_after_a_first_row_that_failed(self):
        words = ["bench", GEMM, FLATTEN, *ONCE, "--benchmark_format=csv"]
        result = self.hone(
            *words, program=BUILD / "tests/planted_hone", PLANT="gemm wrong", status=4
        )
        rows = csv.DictReader(result.stdout.splitlines())
        self.assertEqual([row["error_occurred"] for row in rows], ["true", ""])

    def test_min_time_is_seconds_or_a_number_of_runs(self):
        def rows(*flags):
            found = self.json("bench", GEMM, *ONCE, *flags)["benchmarks"]
            self.assertEqual({row["run_name"] for row in found}, {f"cpu/{GEMM}/manual_time"})
            return [row for row in found if row["run_type"] == "iteration"]

        for time in ["0.01s", "0.01", "1e-2s"]:
            (row,) = rows(f"--benchmark_min_time={time}", "--benchmark_min_warmup_time=0.001s")
            self.assertGreater(row["iterations"], 1)
        twice = ["--benchmark_min_time=37x", "--benchmark_repetitions=2"]
        self.assertEqual([row["iterations"] for row in rows(*twice)], [37, 37])
        self.assertEqual([row["iterations"] for row in rows(*twice, "--benchmark_dry_run")], [1])

    def test_a_flag_that_cant_be_carried_out_is_refused(self):
        times = ["", "s", "x", "0x", "-1x", "1.5x", "10000000000x", "1ms", "-1s", "nans", "infs"]
        for flag, message in [(f"min_time={time}", "as in 100x") for time in times] + [
            ("min_warmup_time=3x", "takes seconds"),
            ("perf_counters=CYCLES", "perf stat"),
            ("out=none/b.json", "none/b.json"),
        ]:
            result = self.hone("bench", GEMM, *ONCE, f"--benchmark_{flag}", status=2)
            self.assertIn(message, result.stderr)

    def test_nothing_warns_of_a_debug_build(self):
        result = self.hone(
            "bench", GEMM, *ONCE, "--benchmark_out=b", "--benchmark_out_format=console"
        )
        for text in [result.stderr, (self.folder / "b").read_text()]:
            self.assertIn("hone_cpu", text)
            self.assertNotIn("DEBUG", text)


class FileSizeLimit(Terminal):
    def limited(self, kibibytes, *words, to=""):
        script = f'ulimit -f {kibibytes}; exec "$@" {to}'
        result = self.hone("-c", script, "-", HONE, *words, program="bash", status=1)
        self.assertEqual(list(self.folder.rglob("*.part")), [])
        return result

    def test_every_command_names_the_limit_and_keeps_what_was_there(self):
        old = self.folder / "old.db"
        old.write_bytes((SOURCE / "suite/tests/release-0.1/tuned.db").read_bytes())
        listed = self.json("db", "list", "old.db")
        self.hone("db", "export", "old.db", "app.db")
        self.hone("report", "--db=old.db", "--out=page")
        self.hone("bench", GEMM, *ONCE, "--benchmark_out=b.json")
        kept = {
            name: (self.folder / name).read_bytes()
            for name in ["app.db", "page/index.html", "b.json"]
        }
        many = [*ONCE, "--benchmark_repetitions=100"]
        for kibibytes, words in [
            (4, ["db", "export", "old.db", "app.db"]),
            (40, ["report", "--db=old.db", "--out=page"]),
            (4, ["bench", GEMM, *many, "--benchmark_out=b.json"]),
            (40, ["db", "merge", "new.db", "old.db"]),
            (40, ["db", "prune", "old.db", "--all-trials"]),
            (40, ["nightly", GEMM, FLATTEN, "--db=old.db", *many]),
            (4, ["tune", GEMM, "--db=old.db", *QUICKLY[:2]]),
        ]:
            with self.subTest(words):
                self.assertIn("ulimit -f", self.limited(kibibytes, *words).stderr)
        self.assertIn("ulimit -f", self.limited(4, "bench", GEMM, *many, to=">out").stderr)
        self.assertEqual({name: (self.folder / name).read_bytes() for name in kept}, kept)
        self.assertEqual(self.json("db", "list", "old.db"), listed)
        self.assertTrue(json.loads(kept["b.json"])["benchmarks"])


if __name__ == "__main__":
    unittest.main()
