"""Writes the node cases of the installed `onnx` package as files, for onnx_cases_test.cpp, and cases
of ONNX Runtime's fused nodes with its own outputs.

    write_onnx_cases.py FOLDER
"""

import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

random = np.random.default_rng(0)
FusedCase = tuple[str, list[Any], int, dict[str, Any]]  # The type, inputs, outputs and attributes.


def write(folder: Path, model: onnx.ModelProto, *arrays: Sequence[Any]) -> None:
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    for kind, values in zip(["input", "output"], arrays):
        for i, value in enumerate(values):
            if isinstance(value, (np.ndarray, np.generic)):
                value = numpy_helper.from_array(np.asarray(value))
            if isinstance(value, onnx.TensorProto):
                onnx.save_tensor(value, data / f"{kind}_{i}.pb")


def reals(*shape: int) -> np.ndarray:
    return random.normal(size=shape).astype(np.float32)


def fused_cases() -> Iterator[FusedCase]:
    x, v, image = reals(2, 5, 8), reals(8), reals(1, 4, 6, 6)
    conv = [image, reals(4, 4, 1, 1), reals(4)]
    yield "FusedConv", conv, 1, {"activation": "Relu"}
    yield "FusedConv", conv + [image], 1, {"activation": "Clip", "activation_params": [-1.0, 2.0]}
    yield "FusedConv", conv, 1, {"activation": "HardSigmoid", "activation_params": [0.1, 0.4]}
    leaky = {"activation": "LeakyRelu", "activation_alpha": 0.3}
    yield "FusedGemm", [reals(3, 5), reals(8, 5), v], 1, {"transB": 1, **leaky}
    yield "FusedMatMul", [x, x], 1, {"transB": 1, "alpha": 0.5}
    yield "FusedMatMul", [x, x], 1, {"transA": 1, "transBatchA": 1, "transBatchB": 1}
    yield "Gelu", [x], 1, {}
    yield "BiasGelu", [x, v], 1, {}
    yield "FastGelu", [x, v], 1, {}
    yield "QuickGelu", [x], 1, {"alpha": 1.5}
    yield "LayerNormalization", [x, v, reals(8)], 1, {}
    yield "SimplifiedLayerNormalization", [x, v], 1, {}
    yield "SkipLayerNormalization", [x, reals(2, 5, 8), v, reals(8), reals(8)], 1, {}
    yield "SkipSimplifiedLayerNormalization", [x, reals(2, 5, 8), v, reals(8)], 1, {}
    ones = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)
    tokens = random.integers(0, 6, (2, 5), np.int32)
    tables = [reals(6, 8), reals(7, 8), reals(2, 8)]
    yield "EmbedLayerNormalization", [tokens, ones, *tables, v, reals(8), ones], 3, {}
    projected, heads = [x, reals(8, 24) / 3, reals(24)], {"num_heads": 2}
    ends, square = np.array([3, 5], np.int32), np.tril(np.ones((2, 5, 5), np.int32))
    for mask in [ones, ends, np.array([4, 5, 1, 2], np.int32), square]:
        yield "Attention", projected + [mask], 1, heads
    yield "Attention", projected, 1, {**heads, "unidirectional": 1, "qkv_hidden_sizes": [6, 6, 12]}
    yield "Attention", projected + [None, None, reals(1, 2, 5, 5)], 1, {**heads, "scale": 0.3}
    three = [x, reals(2, 5, 8), reals(2, 5, 8), reals(24)]
    yield "MultiHeadAttention", three + [ones, reals(2, 2, 5, 5)], 1, heads
    past = [None, None, reals(2, 2, 3, 4), reals(2, 2, 3, 4)]
    yield "MultiHeadAttention", three + past, 3, {**heads, "unidirectional": 1}
    yield from quantised_cases()


def quantised_cases() -> Iterator[FusedCase]:
    """Every byte is unsigned, since ONNX Runtime saturates with signed weights on some CPUs."""

    def coding(scale: float, zero_point: int) -> list[np.ndarray]:
        return [np.array(scale, np.float32), np.array(zero_point, np.uint8)]

    def coded(scale: float, zero_point: int, *shape: int) -> list[np.ndarray]:
        return [random.integers(0, 256, shape, np.uint8), *coding(scale, zero_point)]

    x, y, out = coded(0.0213, 120, 1, 4, 5, 6), coded(0.0171, 9, 1, 4, 5, 6), coding(0.0437, 100)
    for kind in ["QLinearAdd", "QLinearMul"]:
        yield kind, x + y + out, 1, {}
    yield "QLinearConcat", out + x + y, 1, {"axis": 1}
    yield "QLinearSigmoid", x + coding(1 / 256, 0), 1, {}
    yield "QLinearLeakyRelu", x + out, 1, {"alpha": 0.2}
    yield "QLinearSoftmax", x + coding(1 / 256, 0), 1, {"axis": -1, "opset": 13}
    yield "QLinearAveragePool", x + out, 1, {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
    yield "QLinearGlobalAveragePool", x + out, 1, {"channels_last": 1}
    a, b = coded(0.0213, 120, 3, 8), coded(0.0071, 131, 8, 5)
    bias = random.integers(-999, 999, 5, np.int32)
    yield "QGemm", a + b + [bias] + out, 1, {}
    yield "QGemm", a + coded(0.0071, 131, 5, 8) + [bias], 1, {"transB": 1, "alpha": 0.5}
    yield "MatMulIntegerToFloat", [a[0], b[0], a[1], b[1], a[2], b[2], reals(5)], 1, {}
    yield "DynamicQuantizeMatMul", [reals(3, 8), *b, reals(5)], 1, {}


def write_fused(folder: Path, kind: str, inputs: list[Any], count: int, attributes: Any) -> None:
    def port(name: str, array: np.ndarray) -> onnx.ValueInfoProto:
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, element, array.shape)

    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    feeds = {name: array for name, array in zip(names, inputs) if name}
    outputs = [f"y{i}" for i in range(count)]
    domain = "" if kind.startswith(("LayerNorm", "Simplified")) else "com.microsoft"
    node = helper.make_node(kind, names, outputs, domain=domain, **attributes)
    untyped = [onnx.ValueInfoProto(name=name) for name in outputs]
    graph = helper.make_graph([node], kind, [port(*each) for each in feeds.items()], untyped)
    opsets = [helper.make_opsetid("", 14), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    for output, result in zip(model.graph.output, results):
        output.CopyFrom(port(output.name, result))
    write(folder, model, list(feeds.values()), results)


def main() -> None:
    root = Path(sys.argv[1])
    warnings.simplefilter("ignore")  # Some cases overflow on purpose.
    for case in collect_testcases():
        assert case.model is not None and case.data_sets is not None
        write(root / "node" / case.name, case.model, *case.data_sets[0])
    for i, fused in enumerate(fused_cases()):
        write_fused(root / "onnxruntime" / f"{fused[0]}_{i}", *fused)


if __name__ == "__main__":
    main()
