"""Models that ONNX Runtime has quantised, and half arithmetic held to a tolerance."""

import logging
import unittest

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from terminal import Terminal

CPU = ["--backend=cpu", "--threads=2"]
SHAPE = (1, 3, 24, 24)

NETWORK = """
<ir_version: 9, opset_import: ["" : 17]>
network (float[1,3,24,24] x) => (float[1,144,20] y) <float[4] twice = {1, 1, 2, 2},
    int64[3] rows = {1, 24, 144}> {
  a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w0, b0)
  b = Relu(a)
  c = Conv<group=16, pads=[1,1,1,1]>(b, w1, b1)
  d = Sigmoid(c)
  e = Mul(c, d)
  f = Conv(e, w2, b2)
  g = Add(f, b)
  h = MaxPool<kernel_shape=[2,2], strides=[2,2]>(g)
  i = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(h)
  j = ConvTranspose<strides=[2,2]>(i, w3, b3)
  k = Resize<mode="nearest">(h, , twice)
  l = Concat<axis=1>(j, k)
  m = LeakyRelu(l)
  n = Reshape(m, rows)
  o = Transpose<perm=[0,2,1]>(n)
  y = MatMul(o, w4)
}"""
WEIGHTS = [(16, 3, 3, 3), (16, 1, 3, 3), (16, 16, 1, 1), (16, 8, 2, 2), (24, 20)]

# The middle product's input is past f16's range.
STEEP = """
<ir_version: 9, opset_import: ["" : 17]>
steep (float[64,256] x) => (float[64,256] y) {
  first = MatMul(x, w0)
  middle = MatMul(first, w1)
  y = MatMul(middle, w2)
}"""


def sample(seed, shape=SHAPE):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def model_of(text, arrays):
    model = parser.parse_model(text)
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in arrays.items())
    return model


def network():
    arrays = {}
    for i, shape in enumerate(WEIGHTS):
        arrays[f"w{i}"] = sample(i, shape) / np.float32(np.sqrt(np.prod(shape[1:])))
    for i, size in enumerate([16, 16, 16, 8]):
        arrays[f"b{i}"] = sample(i, (size,)) / 4
    return model_of(NETWORK, arrays)


def node_by_node(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})[0]


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = ({"x": sample(seed)} for seed in range(8))

    def get_next(self):
        return next(self.feeds, None)


class NarrowModels(Terminal):
    def setUp(self):
        super().setUp()
        logging.disable(logging.WARNING)
        self.model, self.quantised = self.folder / "model.onnx", self.folder / "quantised.onnx"
        onnx.save(network(), self.model)

    def run_on(self, path, x, *words):
        np.save(self.folder / "x.npy", x)
        self.hone("run", path, "--in=x.npy", "--out=y.npy", *words)
        return np.load(self.folder / "y.npy")

    def check_quantised(self, backends, products):
        x = sample(99)
        exact = node_by_node(self.model, x)
        cost = np.linalg.norm(node_by_node(self.quantised, x) - exact)
        self.hone("pack", self.quantised, "-o", "app.hone")
        for backend in backends:
            y = self.run_on("app.hone", x, f"--backend={backend}")
            self.assertLess(np.linalg.norm(y - exact), 1.2 * cost, backend)
        self.hone("verify", self.quantised, "--layout=nhwc", *CPU)
        (profile,) = self.json("profile", self.quantised, "--runs=1", *CPU)
        maths = [step["math"] for step in profile["steps"] if step["flops"] > 0]
        self.assertEqual(maths.count("int8"), products, maths)
        return profile["steps"]

    def test_the_qdq_form_runs_in_integers_from_end_to_end(self):
        for activations, weights, per_channel, backends in [
            (QuantType.QUInt8, QuantType.QInt8, True, ["cpu", "opencl", "gles"]),
            (QuantType.QInt8, QuantType.QInt8, False, ["cpu", "gles"]),
            (QuantType.QUInt8, QuantType.QUInt8, True, ["cpu"]),
        ]:
            quantization.quantize_static(
                self.model,
                self.quantised,
                Calibration(),
                per_channel=per_channel,
                activation_type=activations,
                weight_type=weights,
            )
            steps = self.check_quantised(backends, 5)
            self.assertEqual([step["math"] for step in steps].count("f32"), 2, steps)

    def test_the_qlinear_operators_run_in_integers(self):
        # ONNX Runtime leaves the ConvTranspose in floats.
        quantization.quantize_static(
            self.model,
            self.quantised,
            Calibration(),
            quant_format=QuantFormat.QOperator,
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QUInt8,
        )
        self.check_quantised(["cpu", "gles"], 4)

    def test_dynamic_quantisation_runs_in_integers(self):
        quantization.quantize_dynamic(self.model, self.quantised, weight_type=QuantType.QUInt8)
        self.check_quantised(["cpu", "gles"], 4)

    def test_half_arithmetic_is_within_its_tolerance(self):
        exact = node_by_node(self.model, sample(1))
        for backend in ["cpu", "gles"]:
            y = self.run_on(self.model, sample(1), "--math=f16", f"--backend={backend}")
            self.assertLess(np.abs(y - exact).max(), 2e-2 * np.abs(exact).max())

    def test_samples_keep_in_f32_just_the_product_that_needs_it(self):
        scales = [np.float32(scale) for scale in (1e5, 1e-7, 0.1)]
        arrays = {f"w{i}": sample(i, (256, 256)) * scale for i, scale in enumerate(scales)}
        onnx.save(model_of(STEEP, arrays), self.model)
        (self.folder / "inputs").mkdir()
        x = sample(5, (64, 256))
        np.save(self.folder / "inputs/one.npy", x)
        self.write("inputs/.DS_Store", "")
        half = ["--math=f16", "--backend=gles"]
        tune = ["tune", self.model, "--db=a.db", "--trials=2", *half]
        self.assertFalse(np.isfinite(self.run_on(self.model, x, *half)).all())

        (network,) = self.json(*tune, "--samples=inputs", "--tolerance=1e-2")["networks"]
        self.assertEqual(network["accuracy"]["in_f32"], ["middle"])
        self.assertLess(network["accuracy"]["error"], 1e-2)
        self.hone(*tune[:3], "--trials=3", *half)
        self.hone("pack", self.model, "--math=f16", "--db=a.db", "-o", "app.hone")
        exact = node_by_node(self.model, x)
        y = self.run_on("app.hone", x, "--backend=gles")
        self.assertLess(np.abs(y - exact).max(), 1e-2 * np.abs(exact).max())
        (profile,) = self.json("profile", "app.hone", "--runs=1", *CPU)
        self.assertEqual(sum("math=f16" in step["problem"] for step in profile["steps"]), 2)

        np.save(self.folder / "inputs/two.npy", x[:4])
        for words, more in [
            ("the sample is 4x256, but the model takes 64x256", ["--samples=inputs"]),
            ("nowhere", ["--samples=nowhere"]),
            ("--tolerance goes with --samples", ["--tolerance=0.1"]),
            ("above zero", ["--samples=inputs", "--tolerance=0,01"]),
        ]:
            self.assertIn(words, self.hone(*tune, *more, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
