"""`hone bench MODEL --peers`, against a mock of ONNX Runtime for a model that is one Relu."""

import shutil
import sys
import unittest

from terminal import AWKWARD, GEMM, SOURCE, Terminal

RELU = "/usr/share/libonnx-testdata/data/node/test_relu/model.onnx"
CPU = ["--backend=cpu", "--threads=1"]
NETWORKS = ["--peers", "--benchmark_filter=/network/", *CPU]

MOCK = """
import os
import numpy as np

__version__ = "9.8"
print("chatter")

class SessionOptions:
    pass

class InferenceSession:
    def __init__(self, model, options, providers):
        assert os.path.isfile(model) and options.intra_op_num_threads == 1
        self.runs = 0

    def run(self, names, feeds):
        assert names == ["y"]
        x = feeds["x"]
        self.runs += 1
        return [eval(os.environ.get("ANSWER", "np.maximum(x, 0)"))]
"""


class NetworkPeers(Terminal):
    def setUp(self):
        super().setUp()
        self.write("mocks/onnxruntime.py", MOCK)
        # Whatever the machine has, the other two are absent.
        self.write(
            "mocks/sitecustomize.py", "import sys\nsys.modules.update(openvino=None, MNN=None)"
        )
        self.environment |= {"HONE_PYTHON": sys.executable, "PYTHONPATH": f"{self.folder}/mocks"}
        shutil.copy(RELU, self.folder / "a.onnx")

    def test_one_table_has_each_network_with_and_without_the_database(self):
        awkward = AWKWARD.replace("/", "") + ".onnx"
        shutil.copy(RELU, self.folder / awkward)
        self.hone("tune", GEMM, "--db=a.db", "--trials=1", *CPU)
        done = self.hone("bench", "a.onnx", awkward, "--db=a.db", *NETWORKS)
        self.assertRegex(done.stdout, r"run +ONNX Runtime +hone +ratio +hone --db +ratio\n")
        self.assertIn("hone --db against ONNX Runtime 9.8, on 2 networks: geometric", done.stdout)
        self.assertNotIn("chatter", done.stdout + done.stderr)
        for absent in ["OpenVINO", "MNN"]:
            self.assertEqual(done.stderr.count(f"{absent} is not installed"), 1)
        self.assertEqual(list(self.folder.glob("*/job.json")) + list(self.folder.glob("hit")), [])

    def test_a_package_is_compared_with_the_onnx_file_beside_it(self):
        self.hone("pack", "a.onnx", "-o", "a.hone")
        (row,) = self.json("bench", "a.hone", *NETWORKS)
        (own,), (peer,) = row["layouts"], row["peers"]
        self.assertEqual((row["problem"], peer["name"]), ("network/a", "ONNX Runtime"))
        for field in ["seconds", "ready_seconds"]:
            self.assertGreater(min(own[field], peer[field]), 0)
        self.assertGreater(own["peak_bytes"], 0)
        frozen = self.hone(
            "bench", SOURCE / "results/tests/package-1.hone", "--dim=seq=3", *NETWORKS
        )
        self.assertIn("no peer is timed", frozen.stderr)

    def test_a_peer_that_is_wrong_or_fails_is_left_out_with_the_reason(self):
        for environment, reason in [
            ({"ANSWER": "x"}, "against hone's: the output 'y': element"),
            ({"ANSWER": "x[0]"}, "it gives too few elements"),
            ({"ANSWER": "1 / 0"}, "division by zero"),
            ({"ANSWER": "np.maximum(x, 0) if self.runs < 9 else os._exit(1)"}, "it ended"),
            ({"HONE_PYTHON": "./none"}, "can't start ./none"),
        ]:
            done = self.hone("bench", "a.onnx", *NETWORKS, **environment)
            self.assertIn(f"network/a: ONNX Runtime is not timed: {reason}", done.stderr)
            self.assertRegex(done.stdout, r"run +hone\n")

    def test_a_bad_filter_is_refused(self):
        for pattern, words in [("(", "not a regular expression"), ("-cpu", "matches no")]:
            done = self.hone(
                "bench", GEMM, "--peers", f"--benchmark_filter={pattern}", *CPU, status=2
            )
            self.assertIn(words, done.stderr)


if __name__ == "__main__":
    unittest.main()
