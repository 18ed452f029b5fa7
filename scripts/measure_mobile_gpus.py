#!/usr/bin/env python3
"""Compiles hone's GLES kernels for Mali and Adreno GPUs, and prints what Mesa's compilers make of them.

Nothing runs: Mesa's drm-shim stands in for the kernel's driver, under qemu. So the figures are
compilers' estimates, not timings. Every default must be free of spills, and within 1.25 times the
cycles of the best tile of any variant. A program's loop costs what a second copy of it adds, and is
counted once for each turn. Results are kept in the build folder, by program.
"""

import argparse
import hashlib
import json
import math
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

SOURCE = Path(__file__).resolve().parents[1]
MOST_RATIO = 1.25
MALIS = {"G52": "7212", "G57": "9093", "G610": "a867"}
MALI_UNITS = ["arith", "texture", "ldst", "fma", "cvt", "sfu", "t", "ls"]
ADRENOS = ["630", "660", "740"]
PACKAGES = ["libegl-dev", "libegl-mesa0", "libgles-dev", "libgl1-mesa-dri", "mesa-drm-shim"]

# The cycles of other variants depend on loops that the compilers don't count.
COMPARED = "depthwise im2col image matvec phases registers subpixel tiled winograd".split()


# The part of product.cl that sets up its loop and runs it.
LOOP = re.compile(r"#if BUFFERS > 0\n[^#]*int own_row.*?\n  }\n(?=#if LEG_STEPS)", re.S)


class Cost(NamedTuple):
    units: tuple[float, ...]  # The cycles of each of those that work side by side.
    spills: int
    occupancy: float  # The share of the most threads that a core can hold.
    loops: int

    @property
    def cycles(self) -> float:
        return max(self.units)

    @property
    def merit(self) -> tuple[bool, float]:
        """The cycles of a program with spills or unknown loops are not all counted."""
        return self.loops + self.spills > 0, self.cycles

    @staticmethod
    def parse(message: str) -> "Cost":
        line = message[message.rindex("shader:") :]
        of = {name: float(n) for n, name in re.findall(r"([\d.]+) ([a-z]+)\b(?!-)", line)}
        if spills := re.search(r"(\d+):(\d+) spills", line):
            units = tuple(of[name] for name in MALI_UNITS if name in of)
            return Cost(units, int(spills[1]) + int(spills[2]), of["threads"] / 2, int(of["loops"]))
        # While one wave waits, the others work.
        cycles = of["inst"] + (of["sstall"] + of["systall"]) / of["waves"]
        return Cost((cycles,), int(of["stp"] + of["ldp"]), of["waves"] / 16, int(of["loops"]))


class Compiler:
    def __init__(self, build: Path, gpu: str, native: Path | None = None) -> None:
        root = native or build / "mesa-arm64"
        libraries = root / ("lib" if native else "usr/lib/aarch64-linux-gnu")
        driver = "panfrost" if gpu in MALIS else "freedreno"
        settings = {
            "LD_PRELOAD": libraries / f"lib{driver}_noop_drm_shim.so",
            "LD_LIBRARY_PATH": f"{libraries}:{root}/lib/aarch64-linux-gnu",
            "__EGL_VENDOR_LIBRARY_DIRS": root / "usr/share/glvnd/egl_vendor.d",
            "MESA_SHADER_CACHE_DISABLE": "true",
            "GALLIUM_THREAD": 0,
        }
        if gpu in MALIS:
            settings |= {"PAN_GPU_ID": MALIS[gpu]}
        else:
            settings |= {"FD_GPU_ID": gpu, "MESA_LOADER_DRIVER_OVERRIDE": "msm"}
            settings |= {"FD_MESA_DEBUG": "shaderdb"}
        words = [f"{name}={value}" for name, value in settings.items()]
        qemu = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", str(root), "-E", ",".join(words)]
        self.process = subprocess.Popen(
            [*(["env", *words] if native else qemu), root / "compile_shaders"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.kept = build / "mobile-gpus" / gpu
        self.kept.mkdir(parents=True, exist_ok=True)
        self.facts = self.answer().splitlines()

    def answer(self) -> str:
        assert self.process.stdout is not None
        text = ""
        while (line := self.process.stdout.readline()) != "\n":
            if not line:
                sys.exit(f"Mesa ended with status {self.process.wait()}")
            text += line
        return text

    def cost_of(self, program: str) -> Cost:
        path = self.kept / hashlib.sha1(program.encode()).hexdigest()
        if not path.exists():
            assert self.process.stdin is not None
            self.process.stdin.write(program + "\0")
            self.process.stdin.flush()
            path.write_text(self.answer())
        return Cost.parse(path.read_text())

    def cost_of_config(self, config: Any, counts_turns: bool = True) -> Cost:
        """Its `loops` are those whose turns aren't known, so that `cycles` is too low."""
        cycles, spills, occupancy, loops = 0.0, 0, 1.0, 0
        for launch in config["launches"]:
            own = self.cost_of(launch["text"])
            units = own.units
            steps = re.search(r"#define PART_STEPS PARAMETER\((\d+)\)", launch["text"])
            if steps and counts_turns and own.spills == 0 < own.loops:  # A short one is unrolled.
                text, found = LOOP.subn(r"{\n\g<0>}\n{\n\g<0>}\n", launch["text"])
                twice = self.cost_of(text).units
                more = launch["parameters"][int(steps[1])] - 1
                units = tuple(one + more * max(two - one, 0) for one, two in zip(units, twice))
                loops -= min(found, own.loops)
            cycles += max(units) * launch["invocations"]
            loops += own.loops
            spills += own.spills
            occupancy = min(occupancy, own.occupancy)
        return Cost((cycles,), spills, occupancy, loops)


def is_compared(problem: str, config: str, gpu: str) -> bool:
    """Compiling takes long, so a tile that can only spill, or only waste loads, is left out."""
    tile = math.prod(int(side) for side in re.findall(r"tile_\w+=(\d+)", config))
    tile *= 4 if re.match("depthwise.*vector=4", config) and "nhwc" in problem else 1
    if re.search(r"x(\d+)x\d+x\d+ out=\1 .*groups=\1\b", problem):
        # As a product, a depthwise layer takes ten times as long or more.
        return config.startswith("depthwise") and not (gpu in MALIS and tile >= 64)
    if tile <= 8 and not problem.startswith("gemm m=1 "):
        return False
    return config.split()[0] in COMPARED and not (gpu in MALIS and tile >= 64)


def output_of(*words: object, text: str = "") -> str:
    command = [str(word) for word in words]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def set_up(build: Path, native: Path | None) -> None:
    root = native or build / "mesa-arm64"
    if not root.exists():
        unpack = SOURCE / "scripts/unpack-packages"
        output_of(unpack, root, "arm64", "bookworm-backports", *PACKAGES)
    libraries = root / ("lib" if native else "usr/lib/aarch64-linux-gnu")
    output_of(
        *["cc" if native else "aarch64-linux-gnu-gcc", SOURCE / "scripts/compile_shaders.c"],
        *["-o", root / "compile_shaders"],
        *["-idirafter", root / ("include" if native else "usr/include")],
        *[f"-Wl,-rpath-link,{libraries}", libraries / "libEGL.so.1", libraries / "libGLESv2.so.2"],
    )
    output_of("cmake", "--build", build, "--target", "hone_command", "shaders_benchmark")


def problems_of(build: Path, workloads: list[str]) -> list[str]:
    """A model gives the steps that it runs, and any other workload its layers in both layouts."""
    problems = []
    for workload in workloads:
        hone = build / "bin/hone"
        if workload.endswith(".onnx"):
            rows = json.loads(output_of(hone, "explain", workload, "--backend=gles", "--json"))
            problems += [step["problem"] for step in rows[-1]["steps"]]
        else:
            words = ["bench", workload, "--backend=gles", "--benchmark_list_tests=true"]
            problems += [line.split("/")[1] for line in output_of(hone, *words).splitlines()]
    return list(dict.fromkeys(problems))


def measure(given: argparse.Namespace, problems: list[str], gpu: str) -> tuple[str, bool]:
    compiler = Compiler(given.build, gpu, given.mesa)
    lister = given.build / "bin/shaders_benchmark"
    configs = defaultdict(list)
    for line in output_of(lister, *compiler.facts, text="\n".join(problems)).splitlines():
        config = json.loads(line)
        configs[config["problem"]].append(config)
    defaults, ratios = [], []
    for number, (problem, (default, *others)) in enumerate(configs.items()):
        defaults.append(compiler.cost_of_config(default, number % given.every == 0))
        if defaults[-1].spills > 0:
            print(f"{gpu}: {problem}: {default['config']} spills", file=sys.stderr)
            continue
        if number % given.every != 0 or default["config"].split()[0] not in COMPARED:
            continue
        costs = {
            each["config"]: compiler.cost_of_config(each)
            for each in [default, *others]
            if each is default or is_compared(problem, each["config"], gpu)
        }
        if defaults[-1].loops > 0:
            print(f"{gpu}: {problem}: {default['config']} is not unrolled", file=sys.stderr)
            continue
        best = min(costs, key=lambda config: costs[config].merit)
        ratios.append(defaults[-1].cycles / costs[best].cycles)
        if ratios[-1] > MOST_RATIO:
            verdict = f"{default['config']} is {ratios[-1]:.2f} times {best}"
            print(f"{gpu}: {problem}: {verdict}", file=sys.stderr)
    spilling = sum(cost.spills > 0 for cost in defaults)
    within = sum(ratio <= MOST_RATIO for ratio in ratios)
    cells = [compiler.facts[0], f"{spilling} of {len(defaults)}", f"{within} of {len(ratios)}"]
    cells += [f"{statistics.geometric_mean(ratios):.2f}x", f"{max(ratios):.2f}x"]
    cells += [f"{statistics.median(cost.occupancy for cost in defaults):.0%}"]
    return f"| {' | '.join(cells)} |", spilling == 0 and within == len(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", help="such as: headline resnet50.onnx")
    parser.add_argument("--gpus", default=",".join([*MALIS, *ADRENOS]))
    parser.add_argument("--every", type=int, default=1, help="compare tiles for every Nth problem")
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default="build")
    parser.add_argument(
        "--mesa",
        type=lambda text: Path(text).resolve(),
        help="the prefix of a Mesa built for this machine, which is many times as quick as qemu",
    )
    given = parser.parse_args()
    set_up(given.build, given.mesa)
    problems = problems_of(given.build, given.workloads)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rows = list(pool.map(lambda gpu: measure(given, problems, gpu), given.gpus.split(",")))
    print("| GPU | Spill | Within 1.25x | Geometric mean | Worst | Median occupancy |")
    print("|---|--:|--:|--:|--:|--:|")
    print("\n".join(row for row, _ in rows))
    sys.exit(0 if all(is_met for _, is_met in rows) else 1)


if __name__ == "__main__":
    main()
