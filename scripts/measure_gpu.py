#!/usr/bin/env python3
"""Tunes the headline workload on a GPU, times hone beside its peers, and prints Markdown tables.

The databases and each step's JSON stay in the folder given. A later run starts from those
databases, and a run with no steps prints the tables again. The cudnn step needs PyTorch.
"""

import argparse
import ctypes
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

SCRIPTS = Path(__file__).resolve().parent
STEPS = ["tune", "launch", "bench", "movement", "half", "cudnn"]
BACKENDS = ["opencl", "gles"]
LAYOUTS = ["nchw", "nhwc"]
BATCH = 16
GEMMS = [
    "gemm m=3136 n=64 k=576",
    "gemm m=196 n=256 k=1024",
    "gemm m=1089 n=256 k=2880",
    "gemm m=4096 n=4096 k=4096",
]


def batched(lines: Iterable[str]) -> list[str]:
    pattern = re.compile(r"(?:(?<=input=)|(?<=\+))\d+")
    return [pattern.sub(lambda size: str(int(size[0]) * BATCH), line) for line in lines]


def in_half(lines: Iterable[str]) -> list[str]:
    return [f"{line} dtype=f16" for line in lines]


@dataclass
class Layers:
    dense: list[str]
    depthwise: list[str]  # At the large batch, like the movement.
    movement: list[str]
    gemms: list[str]

    @staticmethod
    def read(workload: Path) -> "Layers":
        lines = [line.split("#")[0].strip() for line in workload.read_text().splitlines()]
        convs = [line for line in lines if line.startswith(("conv ", "deconv "))]
        gemms = [line for line in lines if line.startswith("gemm ")]
        return Layers(
            dense=[line for line in convs if "groups=" not in line],
            depthwise=batched(line for line in convs if "groups=" in line),
            movement=batched(line for line in lines if line and line not in convs + gemms),
            gemms=GEMMS + gemms,
        )


@dataclass
class Runner:
    hone: Path
    folder: Path

    def run(self, name: str, lines: list[str], command: list[str | Path]) -> None:
        """Gives the command the lines as a workload file, and keeps what it prints."""
        workload = self.folder / f"{name}.txt"
        workload.write_text("".join(f"{line}\n" for line in lines))
        start = time.monotonic()
        result = subprocess.run([*command, workload], stdout=subprocess.PIPE, check=False)
        if result.returncode != 0:
            sys.exit(f"{name} failed with status {result.returncode}")
        (self.folder / f"{name}.json").write_bytes(result.stdout)
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)

    def tune(self, name: str, backend: str, lines: list[str], *flags: str) -> None:
        database = self.folder / ("launch.db" if name == "launch" else "tuned.db")
        command: list[str | Path] = [self.hone, "tune", "--json", "--backend", backend]
        command += ["--db", database, "--program-cache", self.folder / "programs", *flags]
        self.run(f"{name}-{backend}", lines, command)

    def bench(self, name: str, backend: str, lines: list[str], *flags: str) -> None:
        command: list[str | Path] = [self.hone, "bench", "--peers", "--json", "--backend", backend]
        self.run(f"bench-{name}-{backend}", lines, [*command, *flags])


def hold_clocks() -> None:
    """Opens an idle OpenCL context for the rest of this process.

    NVIDIA's driver keeps the GPU at its full clock while one exists, as it does for OpenCL's and
    cuDNN's own runs. With GLES alone it idles the clock down between batches.
    """
    cl = ctypes.CDLL("libOpenCL.so.1")
    platforms = (ctypes.c_void_p * 16)()
    cl.clGetPlatformIDs(len(platforms), platforms, None)
    gpu_type, device = ctypes.c_uint64(4), ctypes.c_void_p()
    for platform in map(ctypes.c_void_p, filter(None, platforms)):
        if cl.clGetDeviceIDs(platform, gpu_type, 1, ctypes.byref(device), None) == 0:
            cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None)
            return
    sys.exit("OpenCL has no GPU here; `hone devices` lists what it has")


def measure(runner: Runner, layers: Layers, steps: list[str], budget: float, layouts: str) -> None:
    """The budget is for each backend. Data movement runs its defaults."""
    dense = layers.dense + batched(layers.dense)
    depthwise = layers.depthwise + in_half(layers.depthwise)
    layout = ["--layout", layouts]
    tuned = ["--db", str(runner.folder / "tuned.db")]
    for backend in BACKENDS:
        others = layers.gemms + depthwise if backend == "opencl" else []
        if "tune" in steps:
            # Apart, or the budget would all go to the layers that take longest.
            for name, lines, share in (
                ("small", layers.dense, 0.4),
                ("large", batched(layers.dense), 0.6),
                ("other", others, 0.3),
            ):
                if lines:
                    runner.tune(name, backend, lines, *layout, "--budget", f"{budget * share:.1f}s")
        if "launch" in steps and backend == "opencl":
            runner.tune("launch", backend, dense, *layout, "--strategy", "launch")
        if "bench" in steps:
            runner.bench("arithmetic", backend, dense + others, *tuned)
        if "movement" in steps:
            runner.bench("movement", backend, layers.movement)
        if "half" in steps and backend == "opencl":
            runner.bench("half", backend, in_half(layers.movement))
    if "cudnn" in steps:
        runner.run("cudnn", dense + layers.depthwise, [sys.executable, SCRIPTS / "cudnn_times.py"])


class Results:
    """Times in seconds, by a problem's line without its layout."""

    def __init__(self, folder: Path) -> None:
        self.rows = {
            (row["backend"], line): row
            for path in folder.glob("bench-*.json")
            for line, row in zip(
                path.with_suffix(".txt").read_text().splitlines(),
                json.loads(path.read_text()),
                strict=True,
            )
        }
        self.cudnn = json.loads((folder / "cudnn.json").read_text())
        self.launches = json.loads((folder / "launch-opencl.json").read_text())["problems"]

    def best(self, line: str, backend: str = "opencl", layout: str | None = None) -> Any:
        entries = self.rows[backend, line]["layouts"]
        named = [entry for entry in entries if entry["layout"] == layout]
        return min(named or entries, key=lambda entry: entry["seconds"])

    def own(self, line: str, backend: str = "opencl", layout: str | None = None) -> float:
        return float(self.best(line, backend, layout)["seconds"])

    def peer(self, line: str, name: str, backend: str = "opencl") -> float:
        peers = self.rows[backend, line]["peers"]
        return next((peer["seconds"] for peer in peers if peer["name"] == name), float("nan"))

    def launch(self, line: str, field: str) -> float:
        rows = [row for row in self.launches if row["problem"].replace(" layout=nhwc", "") == line]
        return float(min(row[field] or float("nan") for row in rows))


def print_table(title: str, columns: dict[str, str], rows: dict[str, list[Any]]) -> None:
    """A column is of times (us), ratios (x), shares (%) or words. Ratios and shares get a mean."""

    def cell(unit: str, value: Any) -> str:
        forms = {"us": "{:.1f}", "x": "{:.2f}x", "%": "{:.0%}", "": "{}"}
        return forms[unit].format(value * 1e6 if unit == "us" else value)

    units = list(columns.values())
    lines = [["layer", *columns], ["---", *("---:" if unit else "---" for unit in units)]]
    for line, values in rows.items():
        lines.append([f"`{line.replace('input=', '')}`", *map(cell, units, values)])
    means = [
        cell(unit, geometric_mean(values)) if unit in ("x", "%") else ""
        for unit, values in zip(units, zip(*rows.values(), strict=True), strict=True)
    ]
    lines.append(["geometric mean", *means])
    print(f"### {title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines))


def print_tables(results: Results, layers: Layers) -> None:
    own, peer, cudnn = results.own, results.peer, results.cudnn["seconds"]
    print(", ".join(sorted({row["device"] for row in results.rows.values()})))
    print(f"{results.cudnn['version']}. Times are in microseconds.\n")
    for batch, lines in ((1, layers.dense), (BATCH, batched(layers.dense))):
        print_table(
            f"Dense layers, batch {batch}",
            {"default": "us", "group size": "us", "tuned": "us", "variant": "", "cuDNN": "us"}
            | {"vs cuDNN": "x", "of peak": "%", "GLES": "us", "of OpenCL": "%"},
            {
                line: [results.launch(line, "default_seconds"), results.launch(line, "seconds")]
                + [own(line), results.best(line)["config"].split()[0], cudnn[line]]
                + [cudnn[line] / own(line), peer(line, "FMA peak") / own(line)]
                + [own(line, "gles"), own(line) / own(line, "gles")]
                for line in lines
            },
        )
    print_table(
        f"Depthwise layers, batch {BATCH}",
        {"tuned": "us", "cuDNN": "us", "vs cuDNN": "x", "f16": "us", "vs f32": "x"},
        {
            line: [own(line), cudnn[line], cudnn[line] / own(line), own(f16), own(line) / own(f16)]
            for line, f16 in zip(layers.depthwise, in_half(layers.depthwise), strict=True)
        },
    )
    print_table(
        "gemm",
        {"tuned": "us", "of peak": "%", "CLBlast": "us", "vs CLBlast": "x"},
        {
            line: [own(line), peer(line, "FMA peak") / own(line)]
            + [peer(line, "CLBlast"), peer(line, "CLBlast") / own(line)]
            for line in layers.gemms
        },
    )
    print_table(
        f"Data movement, batch {BATCH}",
        {"OpenCL copy": "us", "NCHW": "%", "NHWC": "%"}
        | {"GLES copy": "us", "GLES NCHW": "%", "GLES NHWC": "%"}
        | {"f16 NCHW": "x", "f16 NHWC": "x"},
        {
            line: [
                value
                for backend in BACKENDS
                for copy in [peer(line, "copy", backend)]
                for value in [copy, *(copy / own(line, backend, each) for each in LAYOUTS)]
            ]
            + [own(line, layout=each) / own(f16, layout=each) for each in LAYOUTS]
            for line, f16 in zip(layers.movement, in_half(layers.movement), strict=True)
        },
    )


def main() -> None:
    root = SCRIPTS.parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hone", type=Path, default=root / "build/bin/hone")
    parser.add_argument(
        "--workload", type=Path, default=root / "suite/workloads/builtin/headline.txt"
    )
    parser.add_argument("--budget", type=float, default=300, help="seconds for each backend (300)")
    parser.add_argument("--layouts", default="nchw,nhwc", help="those to tune (both)")
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=STEPS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    layers = Layers.read(arguments.workload)
    runner = Runner(arguments.hone.resolve(), arguments.folder)
    if arguments.steps:
        hold_clocks()
    measure(runner, layers, arguments.steps, arguments.budget, arguments.layouts)
    try:
        print_tables(Results(arguments.folder), layers)
    except (FileNotFoundError, KeyError) as missing:
        sys.exit(f"the tables need every step to have run, and lack {missing}")


if __name__ == "__main__":
    main()
