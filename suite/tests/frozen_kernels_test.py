"""Kernel files, their packages and a stored plan, as the first release with them wrote them, still
work. results/tests/kernels-1/ is never edited."""

import shutil
import unittest

import numpy as np
from terminal import BUILD, SOURCE, Terminal

FROZEN = SOURCE / "results/tests/kernels-1"
NETWORK = SOURCE / "results/tests/package-1.hone"
APP = BUILD / "bin/hone-example-network"
CPU = ["--backend=cpu", "--isa=scalar", "--threads=1"]  # As they were tuned.
PLAN = (
    "plan split gemm m=1 n=5 k=36 act=x+y; nchw 1; "
    "run reduce input=1x5x5 axes=1 mode=mean with kernel/mean"
)


class Frozen(Terminal):
    def setUp(self):
        super().setUp()
        shutil.copytree(FROZEN, self.folder, dirs_exist_ok=True)

    def given(self, *arrays):
        for i, array in enumerate(arrays):
            np.save(self.folder / f"{i}.npy", array)
        return [f"--in={i}.npy" for i in range(len(arrays))]

    def stored(self, *words):
        """The configs that the tuned devices would get."""
        rows = self.json("explain", *words, "--offline")
        self.assertLessEqual({row["source"] for row in rows}, {"exact", "stale"})
        return [row["config"] for row in rows]

    def check(self, name, backend, config, configs, x, y):
        package = [f"{name}.hone", "--allow-code"]
        for words in [package, [f"{name}.toml", "--db=export.db"]]:
            self.assertIn(f"kernel/{name} {config}", self.stored(*words)[0])
        for model in [package, [f"{name}.toml"]]:
            if model is not package or name != "affine":  # A package holds no arrays.
                verdicts = self.json("verify", *model, "--all-configs", "--threads=1")
                self.assertEqual([each["passed"] for each in verdicts], configs)
            self.hone("run", *model, *self.given(x), "--out=out.npy", f"--backend={backend}")
            np.testing.assert_array_equal(np.load(self.folder / "out.npy"), y)
            (self.folder / "out.npy").unlink()
        self.hone(package[0], "--backend", backend, "--code", "allow", program=APP)

    def test_a_function_that_is_checked_against_arrays(self):
        x = np.array([[9, 7, 5], [2, 4, 6]], "i")
        self.check("affine", "cpu", "order=up", [2, 2], x, x / 2 + 1)
        refusal = self.hone("verify", "affine.hone", "--allow-code", status=2)
        self.assertIn("use affine.toml", refusal.stderr)

    def test_an_opencl_kernel_that_is_checked_against_a_config(self):
        x = np.arange(8, dtype="f")
        self.check("triple", "opencl", "each=2", [2], x, 3 * x)

    def test_a_shader_of_two_launches_that_is_checked_against_a_problem(self):
        self.check("total", "gles", "group=2", [2], np.arange(8, dtype="f"), [28])

    def test_a_plan_that_runs_a_rival(self):
        shown = self.hone("explain", "mean.hone", "--allow-code", "--offline").stdout
        self.assertIn("plan fusions=1 layouts=1 configs=1", shown)

        # The export is made what the release would have written on this machine.
        (cpu,) = self.json("devices", *CPU)
        for sql, *values in [
            ["DELETE FROM seal"],
            [
                "UPDATE models SET name = ?, traits = ? WHERE backend = 'cpu'",
                cpu["name"],
                cpu["traits"],
            ],
            ["UPDATE setups SET cores = ? WHERE threads > 0", cpu["cores"]],
        ]:
            self.query(sql, *values, database="export.db")
        words = ["mean.hone", "--allow-code", "--db=export.db", *CPU]
        network = self.json("explain", *words)[-1]
        self.assertEqual(network["plan"], PLAN)
        steps = {row["problem"]: row["config"] for row in network["steps"]}
        self.assertEqual(steps["reduce input=1x5x5 axes=1 mode=mean"], "kernel/mean")
        apart = {"gemm m=1 n=5 k=36", "conv input=1x3x6x6 out=4 kernel=3 stride=2 pad=1 act=relu"}
        self.assertLessEqual(apart, set(steps))

        image = np.linspace(-1, 1, 108, dtype="f").reshape(1, 3, 6, 6)
        inputs = self.given(image, np.array([[0, 4, 8, 1, 5]]))
        self.hone("run", *words, *inputs, "--out=planned.npy", "--out=best.npy")
        self.hone("run", NETWORK, *inputs, "--out=plain.npy", "--out=best.npy")
        planned, plain = (np.load(self.folder / f"{name}.npy") for name in ["planned", "plain"])
        np.testing.assert_allclose(planned, plain, atol=1e-5)


if __name__ == "__main__":
    unittest.main()
