#!/usr/bin/env python3
"""Measures how often `hone compare` cries wolf over a model, and how often it sees a slowdown.

It runs nights of unchanged code, and judges each. Then it slows the model's longest step by
enough to slow the whole network by --slowdown, and judges such nights one at a time, each
against the unchanged history. The machine should have no other work.
"""

import argparse
import collections
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any


def night(given: argparse.Namespace, database: Path, plant: str = "") -> tuple[int, Any]:
    """Gives the status of `compare`, and its verdict on the network."""
    hone = given.build / ("tests/planted_hone" if plant else "bin/hone")
    words = [hone, "nightly", given.model, "--backend=cpu", "--layout=nhwc", f"--db={database}"]
    subprocess.run(words, check=True, capture_output=True, env=os.environ | {"PLANT": plant})
    done = subprocess.run([hone, "compare", f"--db={database}", "--json"], capture_output=True)
    found = json.loads(done.stdout)
    network = next(each for each in found["networks"] if each["purpose"] == "tuned")
    print(f"{network['new_seconds'] * 1e3:.3f} ms", network["verdict"], end=": ")
    print(found["headline"], flush=True)
    return done.returncode, network


def longest_step(database: Path) -> tuple[str, float]:
    """Gives its problem and its share of the network's time."""
    query = """SELECT problem, sum(count * seconds) FROM step_list WHERE purpose = 'tuned'
               GROUP BY 1 ORDER BY 2 DESC"""
    with closing(sqlite3.connect(database)) as connection:
        steps = connection.execute(query).fetchall()
    problem, seconds = steps[0]
    return problem, seconds / sum(step[1] for step in steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path, help="a new one, for the databases")
    parser.add_argument("--nights", type=int, default=40)
    parser.add_argument("--planted", type=int, default=10, help="nights with the slowdown")
    parser.add_argument("--slowdown", type=float, default=7, help="in percent")
    parser.add_argument("--build", type=Path, default=Path("build"))
    given = parser.parse_args()
    given.folder.mkdir(parents=True)
    history = given.folder / "unchanged.db"
    nights = [night(given, history) for _ in range(given.nights)]
    verdicts = collections.Counter(network["verdict"] for _, network in nights)
    print(f"Unchanged: {sum(status != 0 for status, _ in nights)} alarms; {dict(verdicts)}")

    problem, share = longest_step(history)
    plant = f"{problem.split()[0]} {given.slowdown / share} {problem}"
    caught = 0
    for number in range(given.planted):
        database = Path(shutil.copy(history, given.folder / f"planted-{number}.db"))
        _, network = night(given, database, plant)
        caught += network["verdict"] == "slower" and network["steps"][0]["problem"] == problem
    print(f"Planted in {problem}: caught, with that step first, in {caught} of {given.planted}")


if __name__ == "__main__":
    main()
