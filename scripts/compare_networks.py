#!/usr/bin/env python3
"""Times whole ONNX models in hone, untuned, and in ONNX Runtime, side by side on the CPU.

Each engine has a process of its own. They take turns of half a second, with a pause between in
which the other's threads stop spinning, and the best turn's median counts. "Ready" is the least
time of several to open and prepare the model. "Memory" is how far the process's peak resident size
grew from just before that until after three runs. It needs numpy and onnxruntime.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path


def peak_resident_bytes() -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) << 10


def serve_onnxruntime(model: Path, threads: int) -> None:
    """Does as tuner/benchmarks/network.cpp."""
    import numpy as np
    import onnxruntime

    resident, start = peak_resident_bytes(), time.perf_counter()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    ready = time.perf_counter() - start
    random = np.random.default_rng(1)
    feeds = {
        port.name: random.random(port.shape, np.float32)
        if port.type == "tensor(float)"
        else np.ones(port.shape, port.type[len("tensor(") : -1])
        for port in session.get_inputs()
    }

    def run() -> float:
        before = time.perf_counter()
        session.run(None, feeds)
        return time.perf_counter() - before

    for _ in range(3):
        run()
    print(json.dumps({"ready": ready, "memory": peak_resident_bytes() - resident}), flush=True)
    for _ in sys.stdin:
        times: list[float] = []
        while sum(times) < 0.5 or len(times) < 5:
            times.append(run())
        print(statistics.median(times), flush=True)


class Engine:
    def __init__(self, command: list[str], openings: int) -> None:
        costs = []
        for opening in range(openings):
            if opening > 0:
                self.close()
            self.process: subprocess.Popen[str] = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            costs.append(json.loads(self.answer()))
        self.figures = {name: min(each[name] for each in costs) for name in costs[0]}

    def answer(self) -> str:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{self.process.args!r} ended with status {self.process.wait()}")
        time.sleep(0.1)
        return line

    def take_turn(self) -> None:
        print(file=self.process.stdin, flush=True)
        seconds = float(self.answer())
        self.figures["run"] = min(seconds, self.figures.get("run", seconds))

    def close(self) -> None:
        self.process.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="with inputs of fixed sizes")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--packages", action="store_true", help="hone opens each NAME.hone")
    parser.add_argument("--benchmark", default="build/bin/network_benchmark")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        return serve_onnxruntime(given.models[0], given.threads)

    print("| Network | Run, ms | Speed | Ready, ms | Memory, MB | Arena over live |")
    print("|---|---|---|---|---|---|")
    speeds = []
    for model in given.models:
        opened = model.with_suffix(".hone") if given.packages else model
        commands = (
            [given.benchmark, "cpu", str(given.threads), str(opened)],
            [sys.executable, __file__, "--serve", f"--threads={given.threads}", str(model)],
        )
        engines = [Engine(command, given.turns) for command in commands]
        for engine in engines * given.turns:
            engine.take_turn()
        for engine in engines:
            engine.close()
        own, peer = (engine.figures for engine in engines)
        speeds.append(peer["run"] / own["run"])
        print(
            f"| {model.stem} | {own['run'] * 1e3:.2f} / {peer['run'] * 1e3:.2f} | {speeds[-1]:.2f}x "
            f"| {own['ready'] * 1e3:.0f} / {peer['ready'] * 1e3:.0f} "
            f"| {own['memory'] / 1e6:.0f} / {peer['memory'] / 1e6:.0f} "
            f"| {own['arena'] / max(own['live'], 1):.2f} |",
            flush=True,
        )
    print(f"Each pair is hone / ONNX Runtime. Mean speed: {statistics.geometric_mean(speeds):.2f}x")


if __name__ == "__main__":
    main()
