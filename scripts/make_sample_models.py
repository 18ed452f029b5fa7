"""Writes the two small models that are checked in, with seeded weights. It needs onnx."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parents[1]


class Builder:
    def __init__(self) -> None:
        self.random = np.random.RandomState(1)
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def weight(self, *shape: int) -> str:
        scale = np.sqrt(2 / np.prod(shape[1:])) if len(shape) > 1 else 0.1
        values = (scale * self.random.standard_normal(shape)).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return str(self.weights[-1].name)

    def node(self, kind: str, *inputs: str, to: str = "", **attributes: Any) -> str:
        name = f"/{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [to or name], name, **attributes))
        return to or name

    def conv(self, x: str, ins: int, outs: int, side: int, stride: int = 1, group: int = 1) -> str:
        weights = self.weight(outs, ins // group, side, side), self.weight(outs)
        window = {"pads": [side // 2] * 4, "strides": [stride] * 2}
        return self.node("Conv", x, *weights, to="", group=group, **window)

    def dense(self, x: str, ins: int, outs: int) -> str:
        return self.node("Gemm", x, self.weight(outs, ins), self.weight(outs), transB=1)

    def save(self, path: str, inputs: list[Any], outputs: list[Any]) -> None:
        ports = [[helper.make_tensor_value_info(*port) for port in x] for x in (inputs, outputs)]
        graph = helper.make_graph(self.nodes, Path(path).stem, ports[0], ports[1], self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=7)
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, ROOT / path)


def demo() -> None:
    """An untrained classifier with one inverted residual block."""
    net = Builder()
    stem = net.node("HardSwish", net.conv("image", 3, 16, 3, stride=2))
    x = net.node("Relu", net.conv(stem, 16, 48, 1))
    x = net.node("Relu", net.conv(x, 48, 48, 3, group=48))
    x = net.node("Add", net.conv(x, 48, 16, 1), stem)
    x = net.node("Relu", net.conv(x, 16, 32, 3, stride=2))
    x = net.dense(net.node("Flatten", net.node("GlobalAveragePool", x)), 32, 10)
    net.node("Softmax", x, to="classes")
    inputs = [("image", TensorProto.FLOAT, [1, 3, 96, 96])]
    net.save("suite/workloads/demo.onnx", inputs, [("classes", TensorProto.FLOAT, [1, 10])])


def sample() -> None:
    """For the tests: two inputs and two outputs, integers, a scalar and a symbolic size."""
    net = Builder()
    best = "best='$(x)'; --"
    x = net.node("Flatten", net.node("Relu", net.conv("image", 3, 4, 3, stride=2)))
    words = net.node("Gather", net.weight(11, 5), "tokens")
    words = net.node("ReduceMean", words, axes=[1], keepdims=0)
    scores = net.node("Add", net.dense(x, 36, 5), words, to="scores")
    net.node("ArgMax", net.node("Squeeze", scores), to=best, keepdims=0)
    inputs = [("image", TensorProto.FLOAT, [1, 3, 6, 6]), ("tokens", TensorProto.INT64, [1, "seq"])]
    outputs = [("scores", TensorProto.FLOAT, [1, 5]), (best, TensorProto.INT64, [])]
    net.save("results/tests/sample.onnx", inputs, outputs)


if __name__ == "__main__":
    demo()
    sample()
