#!/usr/bin/env python3
"""Counts the instructions of hone, Compute Library and XNNPACK on the same layers, under qemu.

The layers are the distinct convolutions and dense layers of the workloads, in NHWC on one thread, and
hone runs its defaults. These are counts, not timings: an instruction may take any number of cycles.
The peers are those of Debian 13. Run `make bundle-aarch64` first.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).resolve().parents[1]
PEERS = SOURCE / "build/arm-peers"
PACKAGES = ["libarm-compute-dev", "libxnnpack-dev", "libpthreadpool-dev"]
CORES = {"a53": "cortex-a53", "a76": "cortex-a76", "i8mm": "max,sve=off,sme=off"}


class Layer(NamedTuple):
    side: int
    channels: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    pad: int = 0
    groups: int = 1
    clamps: int = 0


class Counts(NamedTuple):
    hone: int
    acl: int
    xnnpack: int

    def ratio(self) -> float:
        return self.hone / min(self.acl, self.xnnpack)


def output_of(*words: object) -> str:
    command = [str(word) for word in words]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def set_up() -> None:
    if not PEERS.exists():
        output_of(SOURCE / "scripts/unpack-packages", PEERS, "arm64", "trixie", *PACKAGES)
    own, libraries = SOURCE / "suite/peers/arm", PEERS / "usr/lib/aarch64-linux-gnu"
    if not (PEERS / "lib").exists():
        (PEERS / "lib").symlink_to("usr/lib")
    output_of("cc", "-shared", "-fPIC", "-O2", own / "counter.c", "-o", PEERS / "counter.so")
    program = PEERS / "count_peers"
    if not program.exists() or program.stat().st_mtime < (own / "count_peers.cpp").stat().st_mtime:
        output_of(
            *["aarch64-linux-gnu-g++", "-std=c++20", own / "count_peers.cpp", "-o", program],
            *["-I", SOURCE, "-idirafter", PEERS / "usr/include"],
            *["-idirafter", PEERS / "usr/include/aarch64-linux-gnu", "-Wl,--allow-shlib-undefined"],
            *[libraries / "libarm_compute.so", libraries / "libXNNPACK.so"],
        )
    output_of("cmake", "--build", SOURCE / "build-aarch64", "--target", "count_hone")


def layers_of(models: list[str]) -> dict[str, Layer]:
    layers = {}
    for model in models:
        for line in output_of(SOURCE / "build/bin/hone", "import", model).splitlines():
            words = [word for word in line.split() if not word.startswith("count=")]
            of = dict(word.split("=") for word in words[1:]) if line[:4] in ("conv", "gemm") else {}
            if "input" in of:
                _, channels, _, side = map(int, of["input"].split("x"))
                window = [int(of.get(name, 1)) for name in ("kernel", "stride")]
                rest = [int(of.get("pad", 0)), int(of.get("groups", 1)), int("act" in of)]
                layers[" ".join(words)] = Layer(side, channels, int(of["out"]), *window, *rest)
            elif of:
                layers[" ".join(words)] = Layer(1, int(of["k"]), int(of["n"]))
    return layers


def count(core: str, dtype: str, line: str, layer: Layer) -> Counts:
    qemu = ["qemu-aarch64", "-cpu", CORES[core], "-plugin", PEERS / "counter.so"]
    kept = PEERS / "counts" / "-".join(map(str, [core, dtype, *layer]))
    if not kept.exists():
        program = [*qemu, "-L", PEERS, PEERS / "count_peers"]
        peers = [output_of(*program, peer, dtype, *layer).split()[1] for peer in ("acl", "xnnpack")]
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(list(map(int, peers))))
    if dtype != "f32":  # A quantised model's clamp is that of its bytes.
        line = " ".join(word for word in line.split() if not word.startswith("act="))
    problem = f"{line} dtype={dtype}" + " layout=nhwc" * line.startswith("conv")
    _, own, config = output_of(*qemu, SOURCE / "build-aarch64/bin/count_hone", problem).splitlines()
    counts = Counts(int(own), *json.loads(kept.read_text()))
    print(f"{core} {counts.ratio():.2f}", *counts, problem, f"({config})", file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="ONNX files of square images, in f32")
    parser.add_argument("--runs", default="a76:f32,a76:i8,a53:i8,i8mm:i8")
    parser.add_argument("--every", type=int, default=1, help="count only every Nth layer")
    given = parser.parse_args()
    set_up()
    layers = list(layers_of(given.models).items())[:: given.every]
    rows = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for run in given.runs.split(","):
            core, dtype = run.split(":")
            counts = [pool.submit(count, core, dtype, *each) for each in layers]
            ratios = [
                (each.result().ratio(), of.groups > 1) for each, (_, of) in zip(counts, layers)
            ]
            kinds = [(False,), (True,), (False, True)]
            parts = [[ratio for ratio, kind in ratios if kind in some] for some in kinds]
            cells = [f"{statistics.geometric_mean(part):.2f}" if part else "" for part in parts]
            rows.append([core, dtype, *cells, f"{max(parts[2]):.2f}"])
    print(f"hone's instructions over the better peer's, on {len(layers)} layers:\n")
    print("| Core | Type | Dense | Depthwise | All | Worst |\n|---|---|--:|--:|--:|--:|")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
