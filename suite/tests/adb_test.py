"""--target, through a stand-in for adb that runs the device's commands on this machine."""

import os
import platform
import re
import signal
import struct
import unittest

from terminal import AWKWARD, BUILD, FLATTEN, GEMM, HONE, QUICKLY, SOURCE, Terminal

# As `adb help` describes it: a shell command's words are joined with spaces and given to the
# device's shell, whose status and two streams come back; a folder is pushed into one that exists.
ADB = """#!/bin/sh
[ "$1 $2" = "-s phone" ] || { echo "adb: device '$2' not found" >&2; exit 1; }
verb=$3
shift 3
case $verb in
  shell) echo $$ >"$DEVICE/../adb.pid"; cd / && exec env -i PATH=/usr/bin:/bin TMPDIR="$DEVICE" setsid sh -c "$*" ;;
  push) du -s "$1" >>"$DEVICE/../pushes"; cp -R "$1" "$2" && echo "$1: pushed" ;;
  *) exit 1 ;;
esac
"""
PHONE = "--target=adb://phone"


def npy(shape, values):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}".ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00v\x00" + header.encode() + struct.pack(f"<{len(values)}f", *values)


class Adb(Terminal):
    def setUp(self):
        super().setUp()
        self.device = self.folder / "the phone's tmp"
        self.device.mkdir()
        tools = self.write("tools/adb", ADB).parent
        self.environment |= {"PATH": f"{tools}:{os.environ['PATH']}", "DEVICE": str(self.device)}

    def test_commands_answer_as_they_do_here_and_the_bundle_goes_once(self):
        self.write("it's.txt", f"{GEMM} count=2\r\n{FLATTEN}")
        model = "/usr/share/libonnx-testdata/data/node/test_basic_conv_with_padding/model.onnx"
        for words in [["devices"], ["space", GEMM], ["verify", "it's.txt", model, "--json"]]:
            here = self.hone(*words, "--backend=cpu")
            self.assertEqual(self.hone(*words, "--backend=cpu", PHONE).stdout, here.stdout)
        sizes = [int(line.split()[0]) for line in (self.folder / "pushes").read_text().splitlines()]
        self.assertEqual([size > 1000 for size in sizes], [True, False, False])
        self.assertEqual(list((self.device / "hone/jobs").iterdir()), [])
        self.assertIn("gemm", self.hone("space", "gemm m=0", PHONE, status=2).stderr)

    def test_the_bundle_has_a_licence_notice_for_each_library(self):
        bundle = BUILD / "bundles" / platform.machine()
        index = (bundle / "licences/index.txt").read_text()
        notices = dict(re.findall(r"^(\S+): (\S+\.txt)", index, re.M))
        self.assertEqual(len(notices), len(index.splitlines()), index)
        for name in ["hwy", "libc.so.6", *(file.name for file in bundle.glob("*/*.so*"))]:
            self.assertRegex((bundle / "licences" / notices[name]).read_text(), "(?i)copyright")
        self.assertIn("Version 2.1", (bundle / "licences/LGPL-2.1").read_text())

    def test_a_model_goes_as_a_package(self):
        model = SOURCE / "suite/workloads/demo.onnx"
        (self.folder / "x.npy").write_bytes(npy((1, 3, 96, 96), [i % 7 for i in range(27648)]))
        for words in [["explain", model], ["run", model, "--in=image=x.npy", "--out=y.npy"]]:
            there = self.json(*words, "--backend=cpu", PHONE)
            files = [path.read_bytes() for path in self.folder.glob("y.npy")]
            self.assertEqual(self.json(*words, "--backend=cpu"), there)
        self.assertEqual(files, [(self.folder / "y.npy").read_bytes()])
        (profile,) = self.json("profile", model, "--runs=1", "--trace=t.json", PHONE)
        self.assertIn(profile["steps"][0]["problem"], (self.folder / "t.json").read_text())
        self.hone("tune", model, "--db=a.db", "--layout=nhwc", "--trials=1", "--backend=cpu", PHONE)
        row = self.json("explain", model, "--db=a.db", "--backend=cpu", PHONE)[-1]
        self.assertEqual((row["source"], row["plan"][:4]), ("exact", "plan"))

    def test_samples_go_with_a_model_and_its_f32_steps_come_back(self):
        (self.folder / "inputs").mkdir()
        for name in "ab":
            values = [i % ord(name) / 50 for i in range(27648)]
            (self.folder / f"inputs/{name}.npy").write_bytes(npy((1, 3, 96, 96), values))
        words = [SOURCE / "suite/workloads/demo.onnx", "--math=f16", "--db=a.db", "--backend=cpu"]
        options = ["--layout=nhwc", "--trials=1", "--samples=inputs", "--tolerance=1e-30"]
        (network,) = self.json("tune", *words, *options, PHONE)["networks"]
        self.assertEqual((network["accuracy"]["samples"], network["accuracy"]["error"]), (2, 0))
        plan = self.json("explain", *words)[-1]["plan"]
        self.assertEqual(plan.count("f32 "), len(network["accuracy"]["in_f32"]))
        self.assertIn("f32 ", plan)

    def test_files_go_and_come_back(self):
        (self.folder / "x.npy").write_bytes(npy((2, 3), range(6)))
        words = ["run", "permute input=2x3 order=1x0", "--in=x.npy", '--out=a "y".npy', PHONE]
        self.assertEqual(self.json(*words)["out"], 'a "y".npy')
        self.assertEqual(
            struct.unpack("<6f", (self.folder / 'a "y".npy').read_bytes()[-24:]), (0, 3, 1, 4, 2, 5)
        )
        self.hone(
            "bench",
            GEMM,
            *QUICKLY,
            "--benchmark_min_time=0.001",
            "--benchmark_out=b.json",
            PHONE,
            "--bundle",
            HONE,
        )
        self.assertIn(f"cpu/{GEMM}", (self.folder / "b.json").read_text())

    def test_tuning_resumes_from_the_hosts_trials_and_merges_back(self):
        words = ["tune", "gemm m=64 n=64 k=64", "--db=a.db", "--backend=cpu", PHONE]
        for trials, state, more in [(6, "tuned", 6), (6, "kept", 0), (9, "tuned", 3)]:
            (problem,) = self.json(*words, f"--trials={trials}")["problems"]
            self.assertEqual((problem["state"], problem["trials"]), (state, more))
        self.assertEqual(self.query("SELECT count(DISTINCT config) FROM trials"), [(9,)])
        self.assertEqual(self.json("explain", *words[1:])[0]["source"], "exact")

    def test_a_label_stays_text(self):
        self.json("nightly", GEMM, "--db=a.db", *QUICKLY, PHONE, "--label", AWKWARD)
        self.assertEqual(
            self.query("SELECT unit, label, state FROM runs"), [("phone", AWKWARD, "finished")]
        )
        self.assertEqual(list(self.folder.rglob("hit")), [])
        self.assertIn(
            "--target adb://phone", self.json("compare", "--db=a.db")["benchmarks"][0]["command"]
        )

    def test_a_missing_device_is_dead(self):
        self.hone("nightly", GEMM, "--db=a.db", "--target=adb://gone", status=5)
        (unit,) = self.json("compare", "--db=a.db", status=5)["units"]
        self.assertEqual(
            (unit["state"], unit["message"]), ("dead", "adb://gone: adb: device 'gone' not found")
        )

    def test_a_dropped_connection_keeps_the_trials_so_far(self):
        process = self.start(HONE, "tune", "resnet50", "--db=a.db", "--backend=cpu", PHONE)
        self.wait_for_rows("SELECT * FROM trials")
        os.killpg(int((self.folder / "adb.pid").read_text()), signal.SIGKILL)
        self.assertIn("connection was lost", self.finish(process, 5).stderr)
        self.assertTrue(self.query("SELECT * FROM trial_list"))


if __name__ == "__main__":
    unittest.main()
