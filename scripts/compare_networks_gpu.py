#!/usr/bin/env python3
"""Times torchvision's networks in hone, untuned, and in cuDNN, side by side on an NVIDIA GPU.

cuDNN runs in f32 with TF32 off, with batch normalisation folded, in the faster of two layouts, and
is replayed as a CUDA graph. hone runs the same model from ONNX through OpenCL and GLES. The input
is on the GPU. The three take turns, in which each enqueues a batch of runs and then waits, over and
over, and the best turn's median counts. hone's outputs must match cuDNN's. It needs torch,
torchvision and onnx.

With --math f16, cuDNN's tensors and weights are f16, and hone runs the same f32 model with that flag.
Its outputs are held to those of cuDNN in f32.
"""

import argparse
import copy
import multiprocessing
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy
import torch
import torchvision
from torch.fx.experimental.optimization import fuse

NETWORKS = [
    "resnet50",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "efficientnet_b0",
    "shufflenet_v2_x1_0",
    "convnext_tiny",
]
BACKENDS = ["opencl", "gles"]
RUNS = 50  # In a batch.
TOLERANCES = {"f32": 1e-3, "f16": 2e-2}


def sample() -> Any:
    return torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(1))


def model_of(name: str) -> Any:
    """With random weights, which differ enough that the exporter shares none between layers."""
    torch.manual_seed(0)
    model = getattr(torchvision.models, name)().eval().requires_grad_(False)
    for weights in model.parameters():
        weights += 1e-3 * torch.randn_like(weights)
    return model


def export(name: str, folder: Path) -> None:
    path = folder / f"{name}.onnx"
    torch.onnx.export(model_of(name), sample(), path, dynamo=False, opset_version=17)


class Cudnn:
    def __init__(self, name: str, math: str) -> None:
        self.graphs = []
        self.kept = []  # A graph only points to its tensors.
        folded = fuse(model_of(name)).cuda()
        self.output = folded(sample().cuda()).cpu().numpy()
        dtype = torch.float16 if math == "f16" else torch.float32
        for layout in (torch.contiguous_format, torch.channels_last):
            model = copy.deepcopy(folded).to(dtype=dtype, memory_format=layout)
            x = sample().cuda().to(dtype).contiguous(memory_format=layout)
            for _ in range(3):
                model(x)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                self.kept.append((model, x, model(x)))
            self.graphs.append(graph)

    @staticmethod
    def batch(graph: Any) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(RUNS):
            graph.replay()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / RUNS

    def take_turn(self) -> float:
        return min(statistics.median(self.batch(each) for _ in range(5)) for each in self.graphs)


class Hone:
    """A worker, as suite/peers/network_worker.hpp describes. It gets ready in the background."""

    def __init__(self, hone: str, folder: Path, name: str, backend: str, math: str) -> None:
        self.folder = folder / f"{name}-{backend}"
        self.folder.mkdir(exist_ok=True)
        numpy.save(self.folder / "input-0.npy", sample().numpy())
        command = [hone, "network-worker", f"--model={folder}/{name}.onnx", f"--backend={backend}"]
        command += [f"--folder={self.folder}", f"--runs={RUNS}", f"--math={math}"]
        self.socket, theirs = socket.socketpair()
        with theirs:
            shell = ["sh", "-c", 'exec "$@" 3<&0', "sh"]
            self.process = subprocess.Popen(shell + command, stdin=theirs.fileno())
        self.answers = self.socket.makefile()

    def answer(self) -> str:
        line = self.answers.readline()
        if not line or line.startswith("error"):
            sys.exit(f"{self.folder.name} ended with status {self.process.wait()}. {line}")
        return line

    def check(self, expected: numpy.ndarray, tolerance: float) -> None:
        output = numpy.fromfile(self.folder / "output-0", numpy.float32)
        error = numpy.abs(output - expected.ravel()).max() / numpy.abs(expected).max()
        if not error <= tolerance:
            sys.exit(f"{self.folder.name} differs from cuDNN by {error:.0e} of the largest output")

    def take_turn(self) -> float:
        self.socket.sendall(b"0.15\n")
        return float(self.answer())

    def close(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)
        self.process.wait()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets each network as NAME.onnx")
    parser.add_argument("networks", nargs="*", default=NETWORKS)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--math", choices=TOLERANCES, default="f32")
    parser.add_argument("--hone", default="build/bin/hone")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    with multiprocessing.get_context("fork").Pool(len(given.networks)) as pool:
        pool.starmap(export, [(name, given.folder) for name in given.networks])
    hones = {
        (name, backend): Hone(given.hone, given.folder, name, backend, given.math)
        for name in given.networks
        for backend in BACKENDS
    }
    for hone in hones.values():
        hone.answer()

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    print(torch.cuda.get_device_name(), end=", ")
    print(f"cuDNN {torch.backends.cudnn.version()}, PyTorch {torch.__version__}\n")
    print("| Network | cuDNN, µs | OpenCL, µs | vs cuDNN | GLES, µs | of OpenCL |")
    print("|---|--:|--:|--:|--:|--:|")
    speeds, shares = [], []
    for name in given.networks:
        peer = Cudnn(name, given.math)
        engines: list[Cudnn | Hone] = [peer]
        for backend in BACKENDS:
            hones[name, backend].check(peer.output, TOLERANCES[given.math])
            engines.append(hones[name, backend])
        turns = [[engine.take_turn() for engine in engines] for _ in range(given.turns)]
        cudnn, opencl, gles = (1e6 * min(times) for times in zip(*turns))
        speeds.append(cudnn / opencl)
        shares.append(opencl / gles)
        print(
            f"| {name} | {cudnn:,.0f} | {opencl:,.0f} | {speeds[-1]:.2f}x "
            f"| {gles:,.0f} | {shares[-1]:.0%} |",
            flush=True,
        )
    mean = statistics.geometric_mean
    print(f"| Geometric mean | | | {mean(speeds):.2f}x | | {mean(shares):.0%} |")
    for hone in hones.values():
        hone.close()


if __name__ == "__main__":
    main()
