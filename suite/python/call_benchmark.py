"""call_benchmark.py BUILD [MODEL.onnx...]: what a run costs from Python, over one from C++.

It alternates blocks of calls from each language in one process, on one thread. Each block has a new
session, since where one lies in memory moves its time by a percent or two. The models that it adds
do next to nothing, so that the call is all that there is to see.
"""

import ctypes
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx

ROUNDS = 41
BLOCK_SECONDS = 0.01


class Foreign:
    """An array of another library, which only DLPack reaches."""

    def __init__(self, array: Any) -> None:
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def write_model(path: Path, ports: int) -> Path:
    inputs, outputs = (", ".join(f"float[1,16] {x}{i}" for i in range(ports)) for x in "xy")
    nodes = " ".join(f"y{i} = Relu(x{i})" for i in range(ports))
    text = f'<ir_version: 8, opset_import: ["": 17]> g ({inputs}) => ({outputs}) {{ {nodes} }}'
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def seconds_from_python(network: Any, inputs: dict[str, Any], calls: int) -> float:
    for _ in range(2):  # The first round warms the caches.
        start = time.perf_counter()
        for _ in range(calls):
            network.run(inputs)
    return (time.perf_counter() - start) / calls


def main(build: str, *models: str) -> None:
    sys.path.insert(0, f"{build}/python")
    import hone

    seconds_from_cpp = ctypes.CDLL(f"{build}/lib/libcall_benchmark.so").seconds_from_cpp
    seconds_from_cpp.restype = ctypes.c_double
    print(f"{'model':24}{'arrays':8}{'C++ us':>10}{'Python us':>11}{'more us':>9}  quartiles")
    with tempfile.TemporaryDirectory() as folder:
        small = [write_model(Path(folder, f"{n}_in_{n}_out.onnx"), n) for n in (1, 3)]
        for model in [*small, *map(Path, models)]:
            network = hone.Network(model, threads=1)
            arrays = {
                port.name: np.zeros(port.shape, port.dtype) for port in network.prepare().inputs
            }
            foreign = {name: Foreign(array) for name, array in arrays.items()}
            calls = max(1, round(BLOCK_SECONDS / seconds_from_python(network, arrays, 10)))
            for kind, inputs in [("NumPy", arrays), ("DLPack", foreign)]:
                cpp, python = [], []
                for _ in range(ROUNDS):
                    cpp.append(1e6 * seconds_from_cpp(os.fsencode(model), calls))
                    network = hone.Network(model, threads=1)
                    python.append(1e6 * seconds_from_python(network, inputs, calls))
                if min(cpp) < 0:
                    sys.exit(f"{model} failed to run from C++")
                low, more, high = statistics.quantiles(b - a for a, b in zip(cpp, python))
                print(
                    f"{model.stem:24}{kind:8}{statistics.median(cpp):10.2f}"
                    f"{statistics.median(python):11.2f}{more:9.2f}  {low:.2f} to {high:.2f}"
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
