#!/usr/bin/env python3
"""Replays recorded spaces through hone's search and through each of Kernel Tuner's strategies.

A space is a cache file of Kernel Tuner that holds every legal config, as `hone tune --strategy
exhaustive` and `hone db export` make one. Both tuners know which configs are legal, and nothing else.
A figure is the optimum's time over the best time found, as a mean over the seeds and then the spaces.
It needs kernel_tuner and scikit-learn. Kernel Tuner's results are kept in the build folder.
"""

import argparse
import contextlib
import gzip
import hashlib
import io
import json
import math
import os
import random
import statistics
import subprocess
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

BUDGETS = (30, 60, 200)
STRATEGIES = """bayes_opt genetic_algorithm diff_evo pso firefly_algorithm simulated_annealing
dual_annealing basinhopping minimize mls greedy_mls ordered_greedy_mls greedy_ils hybrid_vndx adaptive_tabu_greywolf
random_sample""".split()

# A short run of these is the start of a long one. The others plan by their budget.
BLIND_TO_BUDGET = {
    "minimize",
    "mls",
    "ordered_greedy_mls",
    "greedy_mls",
    "greedy_ils",
    "basinhopping",
    "dual_annealing",
}


def times_in(cache: Path) -> dict[str, float]:
    entries = json.loads(cache.read_text())["cache"]
    return {key: math.inf if "__error__" in each else each["time"] for key, each in entries.items()}


def peer_run(cache: Path, strategy: str, budget: int, seed: int) -> list[float]:
    """The time of each distinct config that it tried, in order."""
    import kernel_tuner
    import numpy

    kept = cache.with_name(f"{cache.stem}-{strategy}-{budget}-{seed}.txt")
    if kept.exists():
        return [float(word) for word in kept.read_text().split()]
    head, times = json.loads(cache.read_text()), times_in(cache)
    names = head["tune_params_keys"]
    random.seed(seed)
    numpy.random.seed(seed)

    def key_of(config: dict[str, object]) -> str:
        return ",".join(str(config[name]) for name in names)

    def is_legal(*values: object, **config: object) -> bool:
        return key_of(config or dict(zip(names, values, strict=True))) in times

    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        results, _ = kernel_tuner.tune_kernel(
            *[head["kernel_name"], f"__kernel void {head['kernel_name']}() {{}}"],
            *[head["problem_size"], [], {name: head["tune_params"][name] for name in names}],
            restrictions=[is_legal],
            strategy=strategy,
            strategy_options={"max_fevals": budget},
            cache=str(cache),
            simulation_mode=True,
            quiet=True,
        )
    tried = [times[key] for key in dict.fromkeys(map(key_of, results)) if key in times]
    kept.write_text(" ".join(map(str, tried)))
    return tried


def unpacked(space: Path, folder: Path) -> Path:
    text = gzip.decompress(space.read_bytes()) if space.suffix == ".gz" else space.read_bytes()
    cache = folder / f"{hashlib.sha1(text).hexdigest()[:12]}.json"
    cache.write_bytes(text)
    return cache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="+", type=Path, help="cache files, gzipped or not")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--strategies", nargs="*", default=STRATEGIES)
    parser.add_argument("--build", type=Path, default="build")
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    folder = given.build / "searches"
    folder.mkdir(exist_ok=True)
    caches = [unpacked(space, folder) for space in given.spaces]
    optima = {cache: min(times_in(cache).values()) for cache in caches}
    program = given.build / "bin/replay_cache"
    if not program.exists():
        subprocess.run(["cmake", "--build", given.build, "--target", program.name], check=True)

    runs: dict[tuple[str, int, Path], list[list[float]]] = {}
    with ProcessPoolExecutor() as pool:
        own = {
            cache: pool.submit(subprocess.check_output, [program, cache, str(given.seeds), "200"])
            for cache in caches
        }
        peers = {
            (name, budget, cache): [
                pool.submit(peer_run, cache, name, budget, seed) for seed in range(given.seeds)
            ]
            for name in given.strategies
            for budget in (BUDGETS[-1:] if name in BLIND_TO_BUDGET else BUDGETS)
            for cache in caches
        }
        for cache, output in own.items():
            lines = output.result().splitlines()
            runs["hone", BUDGETS[-1], cache] = [list(map(float, line.split())) for line in lines]
        runs |= {key: [each.result() for each in seeds] for key, seeds in peers.items()}

    def share(name: str, budget: int, cache: Path) -> float:
        seeds = runs.get((name, budget, cache)) or runs[name, BUDGETS[-1], cache]
        return statistics.mean(optima[cache] / min(times[:budget]) for times in seeds)

    print("| Strategy |", *[f"{budget} trials |" for budget in BUDGETS], "Each space at 60 |")
    print("|---|--:|--:|--:|---|")
    for name in ["hone", *given.strategies]:
        means = [
            statistics.mean(share(name, budget, each) for each in caches) for budget in BUDGETS
        ]
        each_space = ", ".join(f"{share(name, 60, cache):.1%}" for cache in caches)
        print(f"| {name} |", *[f"{mean:.1%} |" for mean in means], f"{each_space} |")


if __name__ == "__main__":
    main()
