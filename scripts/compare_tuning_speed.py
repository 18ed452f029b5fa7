#!/usr/bin/env python3
"""How many configs a minute hone and Kernel Tuner try of the gemm example, on one OpenCL device.

Each draws configs at random, compiles them from empty caches, checks their output and times them, with
its own default settings. It needs kernel_tuner and pyopencl. If the loader lists several devices,
keep it to one with OCL_ICD_FILENAMES or OCL_ICD_VENDORS.
"""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

KERNEL = Path(__file__).resolve().parents[1] / "tuner/benchmarks/spaces/gemm.toml"


@contextlib.contextmanager
def empty_caches() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= dict.fromkeys(["CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"], folder)
        yield


def peer_rate(trials: int) -> float:
    import kernel_tuner
    import numpy

    file = tomllib.loads(KERNEL.read_text())
    sizes, parameters = file["sizes"], file["parameters"]
    known = {name: [size] for name, size in (sizes | {"shared_bytes": 49088}).items()}
    constraints = parameters.pop("constraints")
    m, n, k = (sizes[name] for name in "MNK")
    a, b = (numpy.random.rand(*shape).astype("f") for shape in [(m, k), (k, n)])
    start = time.monotonic()
    results, _ = kernel_tuner.tune_kernel(
        *["gemm", (KERNEL.parent / file["source"]).read_text(), (n, m)],
        *[[a, b, numpy.zeros((m, n), "f")], parameters | known],
        block_size_names=["GROUP_X", "GROUP_Y"],
        grid_div_x=["GROUP_X", "TILE_X"],
        grid_div_y=["GROUP_Y", "TILE_Y"],
        restrictions=constraints,
        answer=[None, None, a @ b],
        atol=1e-2,
        strategy="random_sample",
        strategy_options={"max_fevals": trials},
        quiet=True,
    )
    return 60 * len(results) / (time.monotonic() - start)


def own_rate(hone: str, trials: int, *options: str) -> float:
    """It includes confirming the winner."""
    with tempfile.TemporaryDirectory() as folder:
        words = [hone, "tune", str(KERNEL), f"--db={folder}/a.db", "--strategy=random", "--json"]
        start = time.monotonic()
        report = json.loads(subprocess.check_output([*words, f"--trials={trials}", *options]))
        return 60 * report["problems"][0]["trials"] / (time.monotonic() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hone", default="build/bin/hone")
    parser.add_argument("--trials", type=int, default=200)
    given = parser.parse_args()
    with empty_caches():
        own = own_rate(given.hone, given.trials)
    with empty_caches():
        peer = peer_rate(given.trials)
    print(f"hone: {own:.0f} a minute; Kernel Tuner: {peer:.0f}; {own / peer:.2f}x")


if __name__ == "__main__":
    main()
