"""What was written against release 0.1, or by it, still works. release-0.1/ is never edited."""

import contextlib
import json
import platform
import re
import shutil
import sqlite3
import unittest
from pathlib import Path

from terminal import BUILD, SOURCE, Terminal

RELEASE = SOURCE / "suite/tests/release-0.1"
FILES = ["tuned.db", "export.db"]
ONE_THREAD = "--threads=1"

# How the release spelt a device's traits, after the CPU's instruction set.
TRAITS = {
    "cpu": r"(?<= )(cpuid|midr)-\w{8}( (cpuid|midr)-\w{8})*",
    "opencl": r"^.*?(, \d+ units, \d+ KiB cache|(?=,)|$)",
    "gles": r"^.*, groups of \d+, \d+ KiB shared(, \d+ units)?",
}


def instruction_sets():
    """Those that the release would find here, the best first."""
    if platform.machine() == "aarch64":
        return ["neon"]
    flags = set(Path("/proc/cpuinfo").read_text().split())
    avx2 = {"avx2", "fma", "f16c", "bmi2"}
    avx512 = avx2 | {"avx512f", "avx512vl", "avx512dq", "avx512bw"}
    needs = {"avx512": avx512, "avx2": avx2, "scalar": set()}
    return [name for name in needs if needs[name] <= flags]


def rows_of(path, view):
    with contextlib.closing(sqlite3.connect(path)) as file:
        file.row_factory = sqlite3.Row
        return [dict(row) for row in file.execute(f"SELECT * FROM {view}")]


class Release(Terminal):
    def setUp(self):
        super().setUp()
        for name in FILES:
            shutil.copy(RELEASE / name, self.folder)

    def assert_holds(self, new, old):
        """Rows may have gained fields."""
        self.assertTrue(old)
        kept = [{field: row[field] for field in old[0]} for row in new]
        self.assertEqual([row for row in old if row not in kept], [])

    def restamp(self, name, *options):
        """Makes the file what the release would have written on this machine."""
        self.query("DELETE FROM seal", database=name)
        for device in {
            each["backend"]: each for each in self.json("devices", *options)[::-1]
        }.values():
            backend = device["backend"]
            isa = "substr(traits, 1, instr(traits, ' '))" if backend == "cpu" else "''"
            self.query(
                f"UPDATE models SET name = ?, traits = {isa} || ? WHERE backend = ?",
                device["name"],
                re.search(TRAITS[backend], device["traits"])[0],
                backend,
                database=name,
            )
            if backend == "cpu":
                sql = "UPDATE setups SET threads = ?, cores = ? WHERE threads > 0"
                self.query(sql, device["threads"], device["cores"], database=name)


class Databases(Release):
    def test_they_open_whole(self):
        listed = json.loads((RELEASE / "choices.json").read_text())
        for name in FILES:
            self.assert_holds(self.json("db", "list", name), listed)
        views = ["choice_list", "trial_list", "measurement_list"]
        old = {view: rows_of(self.folder / "tuned.db", view) for view in views}
        self.hone("db", "merge", "merged.db", "tuned.db", "export.db")
        self.hone("tune", "gemm m=3 n=3 k=3", "--db=tuned.db", "--backend=cpu", "--trials=1")
        for name in ["merged.db", "tuned.db"]:
            for view in views:
                self.assert_holds(rows_of(self.folder / name, view), old[view])
            self.assertTrue(self.json("compare", "--db", name)["benchmarks"])

    def test_a_layers_history_goes_on(self):
        self.restamp("tuned.db", ONE_THREAD)
        self.query(
            "UPDATE models SET traits = ? || substr(traits, instr(traits, ' '))"
            " WHERE id IN (SELECT model FROM setups JOIN measurements ON setups.id = setup)",
            instruction_sets()[0],
            database="tuned.db",
        )
        sql = """SELECT unit, problem, label FROM measurement_list
                 WHERE purpose = 'tuned' AND mode = ''"""
        unit, problem, label = self.query(sql, database="tuned.db")[0]
        words = ["--db=tuned.db", "--backend=cpu", "--unit", unit]
        self.hone(
            "nightly", problem, *words, ONE_THREAD, "--layout=nchw", "--benchmark_repetitions=2"
        )
        self.assertEqual(self.query("PRAGMA user_version", database="tuned.db"), [(3,)])
        for baseline in [[], ["--baseline", label]]:
            found = self.json("compare", *words, *baseline, status=(0, 3))["benchmarks"]
            own = [each for each in found if each["problem"] == problem]
            self.assertEqual([each["old_seconds"] > 0 for each in own], [True, True])

    def test_their_choices_are_still_used(self):
        best, *lesser = instruction_sets()
        ways = [("opencl", "", []), ("gles", "", []), ("cpu", best, [ONE_THREAD])]
        ways += [("cpu", isa, [ONE_THREAD, f"--isa={isa}"]) for isa in lesser]
        for name in FILES:
            self.restamp(name, ONE_THREAD)
            for backend, isa, options in ways:
                sql = "SELECT problem, config FROM choice_list WHERE backend = ? AND traits LIKE ?"
                stored = dict(self.query(sql, backend, f"{isa}%", database=name))
                self.assertGreaterEqual(len(stored), 4)
                found = self.json("explain", *stored, "--db", name, "--backend", backend, *options)
                self.assertEqual([row["problem"] for row in found], list(stored))
                for row in found:
                    with self.subTest(name=name, isa=isa, row=row):
                        self.assertIn(row["source"], ["exact", "stale"])
                        words = stored[row["problem"]].split()
                        self.assertLessEqual(set(words), set(row["config"].split()))


class Programs(Release):
    def test_its_examples_build_unchanged_and_run(self):
        self.hone("--install", BUILD, "--prefix", self.folder / "prefix", program="cmake")
        prefix = f"-DCMAKE_PREFIX_PATH={self.folder}/prefix"
        self.hone("-S", RELEASE / "examples", "-B", "apps", "-GNinja", prefix, program="cmake")
        self.hone("--build", "apps", program="cmake")
        self.restamp("export.db")

        def run(name, *words):
            program = self.folder / f"apps/hone-example-{name}"
            return self.hone(*words, "--db", "export.db", program=program).stdout

        for backend in ["cpu", "opencl", "gles"]:
            self.assertRegex(run("minimal", "--backend", backend), " (exact|stale) ")
        sql = "SELECT DISTINCT problem FROM choice_list WHERE problem NOT LIKE '%f16%'"
        layers = [problem for (problem,) in self.query(sql, database="export.db")]
        self.write("layers.txt", "\n".join(layers))
        sources = re.findall(r" us  (\w+) ", run("layers", "layers.txt"))
        self.assertEqual([each in ["exact", "stale"] for each in sources], [True] * len(layers))
        for network in ["espcn", "unet", "yolov2"]:
            self.assertIn("agrees with the CPU", run("network", network, "small"))


if __name__ == "__main__":
    unittest.main()
