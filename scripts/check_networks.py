#!/usr/bin/env python3
"""Checks that `hone run` gives ONNX Runtime's outputs, from each model and from its package.

It prints each run's largest error, as a share of the output's largest magnitude, and fails past
1e-3. The input is NAME.input.npy if that lies beside the model, since a network may magnify
rounding without bound on inputs unlike its own. Otherwise floats are drawn from a normal
distribution, and an integer input is tokens, or ones that end in zeros if its name has "mask" or
"type" in it. It needs numpy and onnxruntime.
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
    def hone(*words: object) -> None:
        done = subprocess.run([given.hone, *map(str, words)], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    symbols = {size for port in session.get_inputs() for size in port.shape}
    dims = {name: sizes for name, sizes in (d.split("=") for d in given.dim) if name in symbols}
    package = folder / "model.hone"
    hone("pack", model, "-o", package, *(f"--dim={name}={sizes}" for name, sizes in dims.items()))
    is_right = True
    for point in itertools.product(*(sizes.split(",") for sizes in dims.values())):
        sizes = dict(zip(dims, map(int, point)))
        feeds = {port.name: drawn(port, sizes) for port in session.get_inputs()}
        if (sample := model.with_suffix(".input.npy")).exists():
            feeds[session.get_inputs()[0].name] = np.load(sample)
        expected = session.run(None, feeds)
        for i, array in enumerate(feeds.values()):
            np.save(folder / f"in{i}.npy", array)
        arrays = [f"--in={folder}/in{i}.npy" for i in range(len(feeds))]
        arrays += [f"--out={folder}/out{i}.npy" for i in range(len(expected))]
        cells = []
        for backend, source in itertools.product(given.backend.split(","), (model, package)):
            hone("run", source, "--backend", backend, *arrays)
            error = np.max(
                [
                    np.abs(np.load(folder / f"out{i}.npy") - right).max() / np.abs(right).max()
                    for i, right in enumerate(expected)
                ]
            )
            is_right = is_right and error <= TOLERANCE
            cells.append(f"{backend}{source.suffix} {error:.0e}")
        print(model.stem, *point, *cells, sep="  ", flush=True)
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--backend", default="cpu,opencl,gles")
    parser.add_argument("--dim", action="append", default=[], help="as for hone pack: seq=32,64")
    parser.add_argument("--hone", default="build/bin/hone")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [check(model, given, Path(folder)) for model in given.models]
    sys.exit(0 if all(verdicts) else f"An error is past {TOLERANCE}.")


if __name__ == "__main__":
    main()
