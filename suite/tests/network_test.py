"""The commands on whole networks, and the examples that load packages."""

import json
import shutil
import unittest

import numpy as np
from terminal import AWKWARD, BUILD, QUICKLY, SOURCE, Terminal

SAMPLE = SOURCE / "results/tests/sample.onnx"
FROZEN = SOURCE / "results/tests/package-1.hone"
DEMO = SOURCE / "suite/workloads/demo.onnx"
DETERMINANT = "/usr/share/libonnx-testdata/data/node/test_det_2d/model.onnx"
BEST = "best='$(x)'; --"
CPU = ["--backend=cpu", "--threads=1"]
IN_ORDER = ["--in=image.npy", "--in=tokens.npy", "--out=scores.npy", "--out=best.npy"]


class Networks(Terminal):
    def setUp(self):
        super().setUp()
        self.save("image", ((np.arange(108) * 5 % 13 - 6) / 4).astype("f").reshape(1, 3, 6, 6))
        self.save("tokens", np.array([[0, 4, 8, 1, 5]]))

    def save(self, name, array):
        np.save(self.folder / name, array)

    def take(self, name):
        array = np.load(self.folder / f"{name}.npy")
        (self.folder / f"{name}.npy").unlink()
        return array

    def refused(self, words, *arguments):
        self.assertIn(words, self.hone(*arguments, status=2).stderr)

    def test_a_model_and_its_packages_agree_at_the_size_of_the_inputs(self):
        self.hone("pack", SAMPLE, "-o", "app", "--dim", "seq=2,5,9")
        self.assertEqual(self.query("SELECT count(*) FROM networks", database="app"), [(3,)])
        self.assertEqual(self.query("SELECT count(*) FROM weights", database="app"), [(5,)])
        self.hone("run", FROZEN, *IN_ORDER)
        scores, best = self.take("scores"), self.take("best")
        self.assertEqual((best.shape, best.dtype, best), ((), np.int64, scores.argmax()))
        named = ["--in=tokens=tokens.npy", "--in=image.npy", f"--out={BEST}=best.npy"]
        for model in [SAMPLE, "app"]:
            self.hone("run", model, *IN_ORDER)
            np.testing.assert_allclose(self.take("scores"), scores, atol=1e-5)
            self.assertEqual(self.json("run", model, *named)["outputs"][0]["name"], BEST)
            self.assertEqual(self.take("best"), best)

    def test_mistakes_are_named_and_change_no_file(self):
        shutil.copy(FROZEN, self.folder / "a.hone")
        self.refused("('image', 'tokens'), but got 1", "run", "a.hone", *IN_ORDER[1:])
        self.refused("no 'x' among", "run", "a.hone", "--in=x=image.npy", *IN_ORDER[1:])
        self.refused("is the model", "run", "a.hone", *IN_ORDER[:3], "--out=a.hone")
        self.refused("one problem", "run", "a.hone", *IN_ORDER, "--layout=nhwc")
        self.save("tokens", np.zeros((1, 5), np.int32))
        self.refused("the input 'tokens' takes int64", "run", SAMPLE, *IN_ORDER)
        self.save("tokens", np.zeros((1, 4), np.int64))
        self.refused("(1x3x6x6, 1x5), not (1x3x6x6, 1x4)", "run", "a.hone", *IN_ORDER)
        self.refused("seq", "pack", SAMPLE, "-o", "b.hone")
        self.refused("'seq=4'", "verify", "a.hone", "--dim=seq=4")
        self.refused("is a package", "tune", "a.hone", "--db=a.hone", *CPU)
        self.refused("is a package", "db", "export", FROZEN, "a.hone")
        self.refused("name another file", "pack", DEMO, "-o", "image.npy")
        self.refused("Det", "pack", DETERMINANT, "-o", "b.hone")
        self.save("x", np.eye(2, dtype="f"))
        self.refused("Det", "run", DETERMINANT, "--in=x.npy", "--out=y.npy")
        self.assertEqual((self.folder / "a.hone").read_bytes(), FROZEN.read_bytes())
        self.assertEqual(len(list(self.folder.iterdir())), 4)

    def test_after_tune_and_pack_every_step_is_exact(self):
        sizes = "--dim=seq=3,5"
        self.hone("tune", "gemm m=9 n=9 k=9", "--db=a.db", "--trials=1", *CPU)
        tuned = self.json("tune", SAMPLE, sizes, "--db=a.db", "--trials=1", *CPU)
        self.assertEqual([n["steps"] - n["tuned_steps"] for n in tuned["networks"]], [0, 0])
        self.hone("pack", SAMPLE, sizes, "--db=a.db", "-o", "a.hone")
        self.assertNotIn("m=9", self.hone("db", "list", "a.hone").stdout)
        for words in [["a.hone"], [SAMPLE, sizes, "--db=a.hone"]]:
            rows = self.json("explain", *words, "--name=a", *CPU)
            self.assertEqual(
                [(row["problem"], row["source"]) for row in rows[-2:]],
                [("network/a/seq=3", "exact"), ("network/a/seq=5", "exact")],
            )
        self.assertEqual(self.json("run", "a.hone", *IN_ORDER, *CPU)["source"], "exact")

    def test_a_plan_travels_with_the_choices_and_decides_what_runs(self):
        model = [SAMPLE, "--dim=seq=5"]
        tune = ["tune", *model, "--db=a.db", "--layout=nhwc", "--trials=2", *CPU]
        (network,) = self.json(*tune)["networks"]
        self.assertLessEqual(network["seconds"], network["default_seconds"])
        self.assertEqual(self.json(*tune)["networks"][0]["state"], "kept")
        self.hone("run", SAMPLE, *IN_ORDER)
        scores, _ = self.take("scores"), self.take("best")
        self.query(
            "UPDATE choices SET config = ? WHERE config LIKE 'plan %'",
            "plan " + "; ".join(f"nchw {place}" for place in range(9)),
        )
        self.hone("db", "merge", "b.db", "a.db")
        self.hone("db", "prune", "b.db", "--all-trials", "--old-drivers")
        self.hone("db", "export", "b.db", "c.db", "--workload", *model)
        self.hone("pack", *model, "--db=c.db", "-o", "a.hone")
        self.assertIn("layouts=9", self.hone("db", "list", "a.hone").stdout)
        row = self.json("explain", "a.hone", *CPU)[-1]
        self.assertEqual((row["source"], row["plan"][:12]), ("stale", "plan nchw 0;"))
        convs = [step["problem"] for step in row["steps"] if step["problem"].startswith("conv")]
        self.assertTrue(convs and not any("nhwc" in conv for conv in convs), convs)
        self.assertEqual(self.json("run", "a.hone", *IN_ORDER, *CPU)["source"], "stale")
        np.testing.assert_allclose(self.take("scores"), scores, atol=1e-5)
        self.hone("report", "--db=a.db", "--out=report")

    def test_a_step_that_crashes_or_is_wrong_in_a_plan_is_found_and_never_chosen(self):
        for fault, outcome in [("crash", "crashed"), ("wrong", "wrong")]:
            tune = ["tune", SAMPLE, "--dim=seq=3", "--layout=nhwc", "--trials=1", "--backend=cpu"]
            planted = {
                "program": BUILD / "tests/planted_hone",
                "PLANT": f"movement {fault} threads=2",
            }
            (network,) = self.json(*tune, "--threads=2", f"--db={fault}", **planted)["networks"]
            failed = self.query(
                "SELECT config, outcome FROM trial_list WHERE outcome <> 'ok'", database=fault
            )
            self.assertEqual({row[1] for row in failed}, {outcome})
            for config, _ in failed:
                self.assertRegex(config, "^plan run permute [^;]*threads=2[^;]*$")
                self.assertNotIn(config[5:], network["config"])

    def test_profile_lists_every_step_by_time_and_writes_a_trace(self):
        for backend in ["cpu", "opencl", "gles"]:
            words = [FROZEN, "--dim=seq=3", f"--backend={backend}"]
            (profile,) = self.json("profile", *words, "--runs=3", "--trace=t.json")
            steps = profile["steps"]
            planned = self.json("explain", *words)[-1]["steps"]
            self.assertEqual(
                sorted((step["problem"], step["config"]) for step in steps),
                sorted((s["problem"], s["config"]) for s in planned for _ in range(s["count"])),
            )
            shares = [step["share"] for step in steps]
            self.assertEqual(shares, sorted(shares, reverse=True))
            self.assertAlmostEqual(sum(shares), 1)
            self.assertLessEqual({s["limit"] for s in steps}, {"arithmetic", "bandwidth", "launch"})
            events = json.loads((self.folder / "t.json").read_text())["traceEvents"][1:]
            self.assertEqual([e["args"] for e in events], sorted(steps, key=lambda s: s["step"]))
            for event, following in zip(events, events[1:], strict=False):
                self.assertLessEqual(event["ts"] + event["dur"], following["ts"])
        self.assertIn("by operator: ", self.hone("profile", DEMO, "--runs=1").stdout)
        self.refused("Det", "profile", DETERMINANT)
        self.refused("times layers", "profile", "resnet50")
        shutil.copy(FROZEN, self.folder / "a.hone")
        self.refused("is a model", "profile", "a.hone", "--trace=./a.hone")

    def test_one_row_is_added_for_the_whole_network(self):
        layers = len(self.json("import", DEMO))
        rows = self.json("verify", DEMO, "--layout=nhwc", *CPU)
        self.assertEqual([row["problem"] for row in rows[layers:]], ["network/demo"])
        quickly = [*QUICKLY, "--benchmark_min_time=0.001", "--benchmark_filter=/network/"]
        timed = self.json("bench", DEMO, "--name", AWKWARD, *quickly)["benchmarks"]
        self.assertEqual({row["run_name"] for row in timed}, {f"cpu/network/{AWKWARD}/manual_time"})
        for _ in range(2):
            self.hone("nightly", FROZEN, "--dim=seq=3", "--layout=nhwc", "--db=a.db", *quickly)
        findings = json.dumps(self.json("compare", "--db=a.db", status=(0, 3)))
        self.assertIn("network/package-1", findings)
        self.assertEqual(
            self.query("SELECT count(*) FROM measurement_list WHERE seconds > 0"), [(4,)]
        )

    def test_the_examples_time_a_package_and_classify_a_picture(self):
        self.hone("pack", DEMO, "-o", "demo.hone")
        timed = self.hone("demo.hone", program=BUILD / "bin/hone-example-network")
        self.assertIn("output classes: 1x10", timed.stdout)
        colour = np.array([250, 10, 90])
        (self.folder / "a.ppm").write_bytes(b"P6 200 150 255\n" + bytes(colour.tolist()) * 30000)
        normal = (colour / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        self.save("x", np.broadcast_to(normal.astype("f").reshape(1, 3, 1, 1), (1, 3, 96, 96)))
        self.hone("run", "demo.hone", "--in=x.npy", "--out=y.npy")
        self.write("labels", "\n".join("abcdefghij"))
        best = self.hone(
            "demo.hone", "a.ppm", "labels", program=BUILD / "bin/hone-example-classify"
        )
        self.assertEqual(
            [line.split()[2] for line in best.stdout.splitlines()],
            ["abcdefghij"[i] for i in np.argsort(-self.take("y")[0])[:5]],
        )


if __name__ == "__main__":
    unittest.main()
