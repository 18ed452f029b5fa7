"""Users' own kernels, from their files to an app."""

import json
import re
import shutil
import unittest

import numpy as np
from terminal import BUILD, SOURCE, Terminal

EXAMPLES = SOURCE / "suite/examples/kernels"
APP = BUILD / "bin/hone-example-network"
SAMPLE = SOURCE / "results/tests/sample.onnx"
GUIDE = SOURCE / "docs/kernels.md"

SCALE = """source = "scale.c"
[sizes]
N = [64, 96]
[inputs]
x = ["N"]
[outputs]
y = ["N"]
[parameters]
STEP = [1, 2, 4, 5]
constraints = ["N % STEP == 0"]
[launch]
[check]
config = { STEP = 1 }
"""
SCALE_C = """void scale(const float* x, float* y) {
  for (int i = 0; i < N; i += STEP) for (int j = i; j < i + STEP; ++j) y[j] = 3 * x[j];
}
"""

RIVAL = """source = "rival.c"
operator = "reduce input=1x{ROWS}x{COLUMNS} axes=1 mode=mean"
[launch]
"""
RIVAL_C = """#include <stdio.h>
void rival(const float* x, float* y) {
  static int runs;
  if (runs++ == 0) fputs("the rival ran", stderr);
  for (int j = 0; j < COLUMNS; ++j) y[j] = 0;
  for (int i = 0; i < ROWS * COLUMNS; ++i) y[i % COLUMNS] += x[i] / ROWS;
}
"""

# Each faulty config returns sooner than the right one.
PLANTED = {
    "c": """void scale(const float* x, float* y) {
      for (int i = 0; i < N - (STEP == 2); ++i) y[i] = (STEP == 3 ? 4 : 3) * x[i];
      if (STEP == 1) for (volatile int i = 0; i < 100000; ++i) {}
      if (STEP == 4) y[N] = 0;
      if (STEP == 5) __builtin_trap();
      if (STEP == 6) for (volatile int i = 0; i >= 0; i = 0) {}
    #if STEP == 7
      a mistake;
    #endif
    }""",
    "cl": """__kernel void scale(__global const float* x, __global volatile float* y) {
      for (int i = 0; i < N - (STEP == 2); ++i) y[i] = (STEP == 3 ? 4 : 3) * x[i];
      if (STEP == 1) for (int i = 0; i < 100000; ++i) y[0] = 3 * x[0];
      if (STEP == 4) y[N] = 0;
      if (STEP == 5) y[1L << 44] = 0;
      if (STEP == 6) while (y[0] == y[0]) y[1] = 0;
    #if STEP == 7
      a mistake;
    #endif
    }""",
    "comp": """#version 310 es
    layout(local_size_x = LOCAL_X) in; layout(binding = 0, std430) buffer X { float x[]; };
    layout(binding = 1, std430) volatile buffer Y { float y[]; };
    void main() {
      for (int i = 0; i < N - int(STEP == 2); ++i) y[i] = (STEP == 3 ? 4.0 : 3.0) * x[i];
      if (STEP == 1) for (int i = 0; i < 10000; ++i) y[0] = 3.0 * x[0];
    #if STEP == 7
      a mistake;
    #endif
      if (STEP == 4) y[N] = 0.0;
      if (STEP == 5) y[0] += x[N];
      if (STEP == 6) x[1] = 0.0;
    }""",
}


class Kernels(Terminal):
    def setUp(self):
        super().setUp()
        self.write("scale.toml", SCALE)
        self.write("scale.c", SCALE_C)

    def edit(self, name, *pairs):
        text = (self.folder / name).read_text()
        for old, new in pairs:
            self.assertIn(old, text)
            text = text.replace(old, new)
        self.write(name, text)

    def example(self, name, *pairs):
        shutil.copytree(EXAMPLES, self.folder, dirs_exist_ok=True)
        self.edit(f"{name}.toml", *pairs)

    def tune(self, *words, **options):
        return self.json("tune", *words, "--db=a.db", **options)["problems"]

    def sources(self, *words):
        return set(re.findall(r'"source": "(\w+)"', self.hone("explain", *words, "--json").stdout))

    def outputs(self, package, *inputs, words=()):
        for i, array in enumerate(inputs):
            np.save(self.folder / f"{i}.npy", array)
        given = [f"--in={i}.npy" for i in range(len(inputs))]
        self.hone("run", package, "--allow-code", *given, "--out=out.npy", *words)
        return np.load(self.folder / "out.npy")


class Examples(Kernels):
    def random(self, *shape):
        return np.random.default_rng(sum(shape)).random(shape, "f")

    def to_an_app(self, name, backend, *inputs):
        words = [f"{name}.toml", f"--backend={backend}"]
        self.assertEqual(self.tune(*words, "--trials=3")[0]["failed_trials"], 0)
        self.hone("pack", words[0], "--db=a.db", "-o", "app.hone")
        for source in self.folder.glob(f"{name}.*"):
            source.unlink()
        if name != "gemm":  # For which hone has variants of its own.
            refusal = self.hone("app.hone", "--backend", backend, program=APP, status=2)
            self.assertIn("allow_code", refusal.stderr)
        self.hone("app.hone", "--backend", backend, "--code", "allow", program=APP)
        self.assertEqual(self.sources("app.hone", "--allow-code", words[1]), {"exact"})
        return self.outputs("app.hone", *inputs, words=words[1:])

    def test_blur(self):
        self.example("blur", ("1080", "21"), ("1920", "37"))
        image, taps = self.random(21, 37), self.random(7, 7)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 3, "edge"), (7, 7))
        result = self.to_an_app("blur", "opencl", image, taps)
        np.testing.assert_allclose(result, (windows * taps).sum((2, 3)), rtol=1e-5)

    def test_sum(self):
        self.example("sum", ("4_194_304", "4000"))
        values = self.random(4000)
        np.testing.assert_allclose(self.to_an_app("sum", "gles", values), values.sum(), rtol=1e-5)

    def test_gemm(self):
        self.example("gemm", ("1024", "32"))
        a, b = self.random(1, 32, 32), 1 - self.random(1, 32, 32)
        np.testing.assert_allclose(self.to_an_app("gemm", "opencl", a, b), a @ b, rtol=1e-5)
        self.assertTrue(self.query("SELECT 1 FROM trial_list WHERE config LIKE 'kernel/gemm %'"))

    def test_the_guides_own(self):
        blocks = dict(reversed(re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.S)))
        self.write("scale.toml", blocks["toml"])
        self.write("scale.cl", blocks["c"])
        x = self.random(4096)
        np.testing.assert_array_equal(self.to_an_app("scale", "opencl", x), 3 * x)

    def test_a_package_uses_a_rival_that_won_only_where_the_app_allows_it(self):
        self.write("rival.toml", RIVAL)
        self.write("rival.c", RIVAL_C)
        words = [SAMPLE, "--dim=seq=5", "--kernel=rival.toml"]
        self.tune(*words, "--backend=cpu", "--trials=8")
        ((problem, config, source),) = self.query(
            "SELECT DISTINCT problem, config, source_hash FROM trials "
            "WHERE config LIKE 'kernel/%' AND outcome = 'ok'"
        )

        # No test depends on a time, so it is made the winner.
        self.query("DELETE FROM choices WHERE config LIKE 'plan %'")
        change = "UPDATE choices SET config = ?, source_hash = ? WHERE problem = ?"
        self.query(change, config, source, problem)
        self.hone("pack", *words, "--db=a.db", "-o", "app.hone")
        (self.folder / "rival.c").unlink()
        for allowed in [[], ["--code", "allow"]]:
            run = self.hone("app.hone", "--backend", "cpu", *allowed, program=APP)
            self.assertEqual("the rival ran" in run.stderr, bool(allowed))
            for command in [
                ["verify"],
                ["profile", "--runs=1"],
                ["tune", "--db=b.db", "--trials=4"],
            ]:
                permission = ["--allow-code"] if allowed else []
                run = self.hone(*command, "app.hone", "--backend=cpu", *permission)
                self.assertEqual("the rival ran" in run.stderr, bool(allowed), command)


class Faults(Kernels):
    def plant(self, ending, launch, fatal=("crashed", "timeout"), source=None):
        """Gives the message of each config's trial."""
        self.write(f"scale.{ending}", PLANTED[ending])
        self.edit(
            "scale.toml",
            ("scale.c", f"scale.{ending}"),
            ("[64, 96]", "64"),
            ("[1, 2, 4, 5]", "[1, 2, 3, 4, 5, 6, 7]"),
            ('constraints = ["N % STEP == 0"]\n[launch]', f"[launch]\n{launch}"),
        )
        self.edit(
            "scale.toml",
            ("[1, 2, 3, 4, 5, 6, 7]", "{ values = [1, 2, 3, 4, 5, 6, 7], default = 1 }"),
        )
        run = self.hone(
            "tune", "scale.toml", "--db=a.db", "--strategy=exhaustive", "--run-timeout=4s"
        )
        self.assertRegex(run.stderr, re.escape(source or f"scale.{ending}") + r":8\b")
        trials = self.query("SELECT outcome, message FROM trial_list ORDER BY config")
        outcomes, messages = zip(*trials)
        self.assertEqual(outcomes, ("ok", "wrong", "wrong", "wrong", *fatal, "failed"))
        self.assertIn("out of bounds, after the output", messages[3])
        self.assertEqual(self.query("SELECT config FROM choice_list"), [("kernel/scale step=1",)])
        return messages

    def test_faulty_configs_of_a_function_are_recorded_and_never_chosen(self):
        self.plant("c", "")

    def test_faulty_configs_of_an_opencl_kernel_are_recorded_and_never_chosen(self):
        self.plant("cl", "global = 1")

    def test_faulty_configs_of_a_shader_are_recorded_and_never_chosen(self):
        # llvmpipe drops a wild store and ends an endless loop, so a shader can't crash or hang it.
        messages = self.plant("comp", "global = 1\nlocal = 1", ("wrong", "wrong"), source="0")
        self.assertIn("nan, but should be", messages[4])
        self.assertIn("wrote to input 0", messages[5])

    def test_a_mistake_gets_its_file_and_line(self):
        for old, new, line, words in [
            ("[sizes]", "[sizes", 2, "]"),
            ("[sizes]", "[size]", 2, "no key 'size'"),
            ("scale.c", "lost.c", 1, "lost.c"),
            ("[64, 96]", "[64, -1]", 3, "whole number"),
            ('x = ["N"]', 'x = ["M"]', 5, "'M'"),
            ('x = ["N"]', 'x = ["N / 7"]', 5, "N / 7"),
            ('x = ["N"]', 'x = { shape = ["N"], type = "f33" }', 5, "f33"),
            ('y = ["N"]', 'n = ["N"]', 7, "named twice"),
            ("[1, 2, 4, 5]", "[]", 9, "empty"),
            ("[1, 2, 4, 5]", '["1; a"]', 9, "not a number or a word"),
            ("% STEP", "% STOP", 10, "'STOP'"),
            ("% STEP", "% (STEP", 10, ")"),
            ("[launch]", '[launch]\narguments = ["x", "z"]', 11, "'z'"),
            ("STEP = 1 }", "STEP = 3 }", 13, "not one of the values"),
            ("config = { STEP = 1 }", 'problem = "softmax input=3 axis=0"', 13, "operands must be"),
        ]:
            with self.subTest(new):
                self.write("scale.toml", SCALE.replace(old, new))
                message = self.hone("space", "scale.toml", status=2).stderr
                self.assertIn(f"scale.toml:{line}: ", message)
                self.assertIn(words, message)
        self.assertIn("scale.toml", self.hone("tune", "scale.c", "--db=a.db", status=2).stderr)

    def test_arrays_decide_what_is_right(self):
        files = 'files = { x = "x{N}.npy", y = "y{N}.npy" }'
        self.edit("scale.toml", ("config = { STEP = 1 }", files))
        for size in (64, 96):
            np.save(self.folder / f"x{size}", np.arange(size, dtype="f"))
            np.save(self.folder / f"y{size}", 3 * np.arange(size, dtype="f"))
        self.hone("verify", "scale.toml")
        np.save(self.folder / "y96", 3.1 * np.arange(96, dtype="f"))
        self.hone("verify", "scale.toml", status=4)
        np.save(self.folder / "y96", np.arange(95, dtype="f"))
        self.assertIn("scale.toml:13: ", self.hone("verify", "scale.toml", status=2).stderr)

    def test_a_rival_whose_default_is_wrong_is_still_searched(self):
        self.write("rival.toml", RIVAL + "[parameters]\nWRONG = { values = [0, 1], default = 1 }")
        self.write("rival.c", RIVAL_C.replace("y[j] = 0", "y[j] = WRONG"))
        words = ["reduce input=1x300x400 axes=1 mode=mean", "--kernel=rival.toml", "--backend=cpu"]
        self.assertIn("kernel/rival wrong=0", self.hone("space", *words).stdout)
        self.tune(*words, "--trials=12")
        outcomes = (
            "SELECT DISTINCT outcome FROM trials WHERE config LIKE 'kernel/%' ORDER BY config"
        )
        self.assertEqual(self.query(outcomes), [("ok",), ("wrong",)])


class Commands(Kernels):
    def test_it_goes_wherever_a_workload_goes(self):
        self.assertEqual(self.hone("space", "scale.toml").stdout.count("kernel/scale step="), 3)
        self.assertEqual([each["state"] for each in self.tune("scale.toml")], ["tuned"] * 2)
        quickly = ["--db=a.db", "--benchmark_repetitions=2"]
        self.assertIn("kernel/scale", self.hone("bench", "scale.toml", *quickly).stdout)
        self.hone("nightly", "scale.toml", *quickly)
        self.hone("report", "--db=a.db", "--out=report")
        self.assertIn("kernel/scale n=96", (self.folder / "report/index.html").read_text())
        self.hone("db", "export", "a.db", "b.db")
        self.hone("db", "merge", "c.db", "b.db")
        self.assertEqual(self.sources("scale.toml", "--db=c.db"), {"exact"})
        self.assertEqual(self.sources("scale.toml", "--db=c.db", "--offline"), {"exact"})

    def test_its_package_does_too_but_only_with_permission(self):
        self.hone("pack", "scale.toml", "-o", "app.hone")
        (self.folder / "scale.c").unlink()
        for command, *options in [
            ["tune", "--db=a.db", "--trials=2"],
            ["verify", "--db=a.db"],
            ["bench", "--db=a.db", "--benchmark_repetitions=1"],
            ["explain", "--db=a.db"],
        ]:
            with self.subTest(command):
                words = [command, "app.hone", "--dim=N=96", *options]
                self.assertIn("give --allow-code", self.hone(*words, status=2).stderr)
                shown = self.hone(*words, "--allow-code").stdout
                self.assertEqual(set(re.findall(r"kernel/scale n=(\d+)", shown)), {"96"})
        refusal = self.hone("profile", "app.hone", "--allow-code", status=2)
        self.assertIn("`hone bench` times it", refusal.stderr)

    def test_only_an_edit_that_matters_makes_choices_stale(self):
        self.write("factor.h", "#define FACTOR 3\n")
        self.edit("scale.c", ("3 *", "FACTOR *"), ("void", '#include "factor.h"\nvoid'))
        self.tune("scale.toml")
        for name in ["scale.toml", "scale.c"]:
            text = (self.folder / name).read_text().replace("\n", "\r\n")
            (self.folder / name).write_bytes(text.encode("utf-8-sig"))
        self.edit("scale.toml", ("[launch]", "# One call.\n[launch]"))
        self.assertEqual(self.sources("scale.toml", "--db=a.db"), {"exact"})
        self.write("factor.h", "#define FACTOR 4\n")
        self.assertEqual(self.sources("scale.toml", "--db=a.db"), {"stale"})
        self.tune("scale.toml")
        self.assertEqual(self.sources("scale.toml", "--db=a.db"), {"exact"})

    def test_a_space_of_a_billion_is_sampled(self):
        more = "".join(f"P{i} = {list(range(10))}\n" for i in range(9))
        self.edit("scale.toml", ("[parameters]\n", f"[parameters]\n{more}"), ("[64, 96]", "64"))
        self.assertLess(len(self.hone("space", "scale.toml").stdout.splitlines()), 10_100)
        for strategy in ["guided", "random"]:
            (problem,) = self.tune("scale.toml", "--trials=6", f"--strategy={strategy}")
            self.assertGreaterEqual(problem["trials"], 4)

    def test_a_function_is_split_over_threads(self):
        self.write(
            "scale.c", "void scale(float by, const float* x, float* y, int i) { y[i] = by * x[i]; }"
        )
        launch = '[launch]\nglobal = "N"\narguments = [0.5, "x", "y", "index"]'
        self.edit("scale.toml", ("[launch]", launch), ("[64, 96]", "500_000"))
        self.assertIn("threads=2", self.hone("space", "scale.toml", "--threads=2").stdout)
        self.tune("scale.toml", "--trials=6")
        x = np.arange(500_000, dtype="f")
        np.testing.assert_array_equal(self.outputs("scale.toml", x, words=["--db=a.db"]), x / 2)

    def test_a_header_gives_an_app_its_choices(self):
        chosen = self.tune("scale.toml")[1]
        self.hone("db", "export", "a.db", "scale.h", "--workload=scale.toml")
        self.write(
            "app.c",
            """#include <stdio.h>
            #include "scale.h"
            int main(int count, char** words) {
              const scale_choice* choice = scale_choice_for(words[count - 1], 96);
              printf("kernel/scale step=%ld", choice->parameters.step);
              return scale_choice_for(words[1], 95) != NULL;
            }""",
        )
        for language in ["c", "c++"]:
            self.hone("-x", language, "-Wall", "-Wextra", "-Werror", "app.c", program="cc")
            self.assertEqual(
                self.hone(chosen["device"], program="./a.out").stdout, chosen["config"]
            )

    def test_kernel_tuners_results_are_read_and_written(self):
        self.edit("scale.toml", ("[64, 96]", "64"))
        self.tune("scale.toml")
        self.hone("db", "export", "a.db", "cache.json", "--workload=scale.toml")
        cache = json.loads((self.folder / "cache.json").read_text())
        self.assertEqual(
            (cache["tune_params_keys"], sorted(cache["cache"])), (["STEP"], ["1", "2", "4"])
        )
        cache["cache"]["4"] |= {"time": "RuntimeFailedConfig"}

        # A run that was interrupted leaves its file open.
        self.write("cache.json", json.dumps(cache)[:-2] + ",")
        self.hone("db", "import", "b.db", "cache.json", "--workload=scale.toml")
        rows = self.query("SELECT outcome FROM trial_list ORDER BY config", database="b.db")
        self.assertEqual(rows, [("ok",), ("ok",), ("failed",)])
        self.assertEqual(self.query("SELECT * FROM choice_list", database="b.db"), [])
        (problem,) = self.json("tune", "scale.toml", "--db=b.db")["problems"]
        self.assertEqual(problem["state"], "tuned")
        self.assertLessEqual(problem["trials"], 1)


if __name__ == "__main__":
    unittest.main()
