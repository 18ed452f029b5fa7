#!/usr/bin/env python3
"""Times models in ONNX Runtime alone, through hone's provider, and in libhone, side by side.

The three take turns, and each turn starts once the last one's threads sleep. A figure is the median
round, and a ratio is the median of the rounds' own. With --dim, one run is a call at each of the
sizes in turn. "First" is the time to open the model and make that run once. It fails if the
provider's outputs are further than 1e-3 from ONNX Runtime's.

It needs numpy, onnx, onnxruntime, and hone with its provider. Inputs are as in check_networks.py.
"""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hone
import numpy as np
import onnx
import onnxruntime
from check_networks import TOLERANCE, drawn
from onnx import helper, numpy_helper

Feeds = dict[str, np.ndarray]
Engine = Callable[[Feeds], Any]

TURN_SECONDS = 0.15
REST_SECONDS = 0.06


def with_suppression(model: Path, folder: Path) -> Path:
    """A detector's 1 x (4 + classes) x boxes, cut down to the boxes that are kept."""
    whole = onnx.load(model)
    graph, raw = whole.graph, whole.graph.output[0].name
    classes = graph.output[0].type.tensor_type.shape.dim[1].dim_value - 4
    scores = in_onnxruntime(model, 1)(feeds_of(model, {}))[0][:, 4:]
    constants = {
        "widths": np.array([4, classes]),
        "most": np.array([100]),
        "overlap": np.array([0.5], np.float32),
        "least": np.array([threshold_within(scores)], np.float32),
        "box_column": np.array(2),
    }
    graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    limits = ["most", "overlap", "least"]
    graph.node.extend(
        [
            helper.make_node("Split", [raw, "widths"], ["columns", "scores"], axis=1),
            helper.make_node("Transpose", ["columns"], ["boxes"], perm=[0, 2, 1]),
            helper.make_node(
                "NonMaxSuppression", ["boxes", "scores", *limits], ["kept"], center_point_box=1
            ),
            helper.make_node("Gather", ["kept", "box_column"], ["places"], axis=1),
            helper.make_node("Gather", ["boxes", "places"], ["found"], axis=1),
        ]
    )
    del graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in ["found", "kept"])
    path = folder / f"{model.stem}+nms.onnx"
    onnx.save(whole, path)
    np.save(path.with_suffix(".input.npy"), *feeds_of(model, {}).values())
    return path


def threshold_within(scores: np.ndarray) -> float:
    """It passes 100 to 300 scores, and lies in their widest gap, so that rounding moves none."""
    best = np.sort(scores, axis=None)[-300:-100]
    gap = int(np.diff(best).argmax())
    return float(best[gap : gap + 2].mean())


def feeds_of(model: Path, sizes: dict[str, int]) -> Feeds:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    ports = onnxruntime.InferenceSession(model, options).get_inputs()
    if (stored := model.with_suffix(".input.npy")).exists() and not sizes:
        return {ports[0].name: np.load(stored)}
    return {port.name: drawn(port, sizes) for port in ports}


def in_onnxruntime(model: Path, threads: int, provider: dict[str, str] | None = None) -> Engine:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    if provider is not None:
        devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == "hone"]
        options.add_provider_for_devices(devices, provider | {"threads": str(threads)})
    session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
    return lambda feeds: session.run(None, feeds)


def seconds_of(engine: Engine, calls: list[Feeds]) -> float:
    time.sleep(REST_SECONDS)
    engine(calls[-1])
    samples: list[float] = []
    while sum(samples) < TURN_SECONDS:
        start = time.perf_counter()
        for feeds in calls:
            engine(feeds)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def error_of(found: np.ndarray, right: np.ndarray) -> float:
    if found.shape != right.shape or right.dtype.kind != "f" or right.size == 0:
        return 0 if np.array_equal(found, right) else np.inf
    return float(np.abs(found - right).max() / np.abs(right).max())


def compare(model: Path, sizes: list[dict[str, int]], arguments: argparse.Namespace) -> bool:
    threads, db = arguments.threads, arguments.db
    calls = [feeds_of(model, each) for each in sizes]
    openers: dict[str, Callable[[], Engine]] = {
        "alone": lambda: in_onnxruntime(model, threads),
        "provider": lambda: in_onnxruntime(model, threads, {"db": db} if db else {}),
        "libhone": lambda: hone.Network(model, threads=threads, **({"db": db} if db else {})).run,
    }
    if arguments.nms or len(calls) > 8:  # libhone has no such node, or would prepare every call.
        del openers["libhone"]
    engines, first, outputs = {}, {}, {}
    for name, opener in openers.items():
        start = time.perf_counter()
        engines[name] = opener()
        outputs[name] = [engines[name](feeds) for feeds in calls]
        first[name] = time.perf_counter() - start
    pairs = zip(*(itertools.chain(*outputs[name]) for name in ["provider", "alone"]), strict=True)
    error = np.max([error_of(found, right) for found, right in pairs])

    rounds = [
        {name: seconds_of(engine, calls) for name, engine in engines.items()}
        for _ in range(arguments.rounds)
    ]
    words = [f"{model.stem}: error {error:.1e}"]
    for name in engines:
        seconds = statistics.median(each[name] for each in rounds)
        words.append(f"{name} {seconds * 1e3:.4g} ms (first {first[name]:.2f} s)")
    for name in [name for name in engines if name != "provider"]:
        ratio = statistics.median(each["provider"] / each[name] for each in rounds)
        words.append(f"provider/{name} {ratio:.3f}")
    print(", ".join(words), flush=True)
    return bool(error <= TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--dim", action="append", default=[], metavar="NAME=SIZE,SIZE...")
    parser.add_argument("--nms", action="store_true", help="end each in NonMaxSuppression")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--db")
    arguments = parser.parse_args()
    lists = {name: text.split(",") for name, text in (each.split("=") for each in arguments.dim)}
    sizes = [dict(zip(lists, map(int, each))) for each in itertools.product(*lists.values())]

    onnxruntime.set_default_logger_severity(3)
    onnxruntime.register_execution_provider_library("hone", hone.provider_path())
    with tempfile.TemporaryDirectory() as folder:
        matches = [
            compare(
                with_suppression(each, Path(folder)) if arguments.nms else each, sizes, arguments
            )
            for each in arguments.models
        ]
    return 0 if all(matches) else 1


if __name__ == "__main__":
    sys.exit(main())
