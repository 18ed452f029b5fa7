#!/usr/bin/env python3
"""Times the conv and deconv lines of a workload file in cuDNN, through PyTorch, and prints JSON.

cuDNN picks its own algorithm by measuring, has TF32 off, adds no bias, and gets the faster of the
two layouts. A batch of launches is replayed as a graph, so Python's overhead is not counted.
"""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

LAUNCHES = 20
ROUNDS = 9


def layer(line: str, layout: Any) -> Callable[[], Any]:
    """The layer as a function. Its kernel, stride, pad and dilation are single numbers."""
    op, *words = line.split()
    given = dict(word.split("=") for word in words)
    shape = [int(size) for size in given["input"].split("x")]
    out, kernel, groups = int(given["out"]), int(given["kernel"]), int(given.get("groups", 1))
    options = {
        "stride": int(given.get("stride", 1)),
        "padding": int(given.get("pad", 0)),
        "dilation": int(given.get("dilation", 1)),
        "groups": groups,
    }
    channels = (out, shape[1] // groups) if op == "conv" else (shape[1], out // groups)
    x = torch.randn(shape, device="cuda").contiguous(memory_format=layout)
    weights = torch.randn(*channels, kernel, kernel, device="cuda").contiguous(memory_format=layout)
    if op == "conv":
        return lambda: torch.conv2d(x, weights, **options)
    options["output_padding"] = int(given.get("output_pad", 0))
    return lambda: torch.conv_transpose2d(x, weights, **options)


def seconds(run: Callable[[], Any]) -> float:
    for _ in range(3):
        run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(LAUNCHES):
            run()
    times: list[float] = []
    for _ in range(ROUNDS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000 / LAUNCHES)
    return statistics.median(times)


def main() -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    layouts = (torch.contiguous_format, torch.channels_last)
    times = {
        line: min(seconds(layer(line, layout)) for layout in layouts)
        for line in Path(sys.argv[1]).read_text().splitlines()
        if line.startswith(("conv ", "deconv "))
    }
    version = f"cuDNN {torch.backends.cudnn.version()}, PyTorch {torch.__version__}"
    json.dump({"version": version, "seconds": times}, sys.stdout, indent=1)


if __name__ == "__main__":
    main()
