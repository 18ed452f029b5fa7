#!/usr/bin/env python3
"""Checks that `hone run` gives ONNX Runtime's outputs, from each model and from its package.

It prints each run's largest error, as a share of the output's largest magnitude, and fails past
1e-3. The input is NAME.input.npy if that lies beside the model, since a network may magnify
rounding without bound on inputs unlike its own. Otherwise floats are drawn from a normal
distribution, and an integer input is tokens, or ones that end in zeros if its name has "mask" or
"type" in it. It needs numpy and onnxruntime.

With f16 tensors or --math f16, it fails past 2e-2. For a quantised model, --floats names the model
that it was made from. It then prints hone's distance from that, over the distance of the quantised
model run node by node in ONNX Runtime, and fails past 1.2.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

TOLERANCE = 1e-3
HALF_TOLERANCE = 2e-2
INTEGER_TOLERANCE = 1.2


def session_of(model: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def error_of(found: np.ndarray, right: np.ndarray, exact: np.ndarray | None) -> float:
    if exact is None:
        return float(np.abs(found - right).max() / np.abs(right).max())
    return float(np.linalg.norm(found - exact) / np.linalg.norm(right - exact))


def drawn(port: Any, sizes: dict[str, int]) -> np.ndarray:
    random = np.random.default_rng(1)
    shape = [sizes.get(size, size) for size in port.shape]
    if port.type == "tensor(float)":
        return random.normal(size=shape).astype(np.float32)
    values = random.integers(0, 2000, shape)
    if "mask" in port.name or "type" in port.name:
        values = np.broadcast_to(np.arange(shape[-1]) < 0.8 * shape[-1], shape)
    return values.astype(port.type[len("tensor(") : -1])


def check(model: Path, given: argparse.Namespace, folder: Path) -> bool:
    def hone(*words: object) -> str:
        words += (f"--math={given.math}",)
        done = subprocess.run([given.hone, *map(str, words)], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        return done.stdout

    session = session_of(model)
    symbols = {size for port in session.get_inputs() for size in port.shape}
    dims = {name: sizes for name, sizes in (d.split("=") for d in given.dim) if name in symbols}
    package = folder / "model.hone"
    hone("pack", model, "-o", package, *(f"--dim={name}={sizes}" for name, sizes in dims.items()))
    has_halves = "=f16" in hone("explain", package, "--backend=cpu")
    tolerance = INTEGER_TOLERANCE if given.floats else HALF_TOLERANCE if has_halves else TOLERANCE
    is_right = True
    for point in itertools.product(*(sizes.split(",") for sizes in dims.values())):
        sizes = dict(zip(dims, map(int, point)))
        feeds = {port.name: drawn(port, sizes) for port in session.get_inputs()}
        if (sample := model.with_suffix(".input.npy")).exists():
            feeds[session.get_inputs()[0].name] = np.load(sample)
        expected = session.run(None, feeds)
        exact = (
            session_of(given.floats).run(None, feeds) if given.floats else [None] * len(expected)
        )
        for i, array in enumerate(feeds.values()):
            np.save(folder / f"in{i}.npy", array)
        arrays = [f"--in={folder}/in{i}.npy" for i in range(len(feeds))]
        arrays += [f"--out={folder}/out{i}.npy" for i in range(len(expected))]
        cells = []
        for backend, source in itertools.product(given.backend.split(","), (model, package)):
            hone("run", source, "--backend", backend, *arrays)
            error = np.max(
                [
                    error_of(np.load(folder / f"out{i}.npy"), right, exact[i])
                    for i, right in enumerate(expected)
                ]
            )
            is_right = is_right and error <= tolerance
            cells.append(f"{backend}{source.suffix} {error:.3g}")
        print(model.stem, *point, *cells, sep="  ", flush=True)
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--backend", default="cpu,opencl,gles")
    parser.add_argument("--dim", action="append", default=[], help="as for hone pack: seq=32,64")
    parser.add_argument("--math", default="f32")
    parser.add_argument("--floats", type=Path, help="the model that a quantised one was made from")
    parser.add_argument("--hone", default="build/bin/hone")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [check(model, given, Path(folder)) for model in given.models]
    sys.exit(0 if all(verdicts) else "An error is past its tolerance.")


if __name__ == "__main__":
    main()
