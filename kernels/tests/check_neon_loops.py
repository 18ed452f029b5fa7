"""Checks the inner loops of the matrix microkernels in some AArch64 object files.

Each full tile must keep its sums in registers. Its loop for out-of-order cores must reach 85% of the
rate of its bare multiplications in llvm-mca's models of those, and its loop for in-order cores has
floors of its own. These are models, not timings.
"""

import re
import subprocess
import sys
from typing import NamedTuple

CORES = ["neoverse-n1", "neoverse-n2", "neoverse-v1"]
LEAST_SHARE = 0.85
IN_ORDER_CORES = ["cortex-a55", "cortex-a510"]


class Tile(NamedTuple):
    function: str
    multiplication: str  # With {} for the sum's register.
    count: int  # In one turn of the loop.
    in_order: tuple[float, ...] = ()  # The least share on each of those, or 0 if it lacks it.
    cores: list[str] = CORES
    before: tuple[str, ...] = ()  # What each one needs first.


FMLA = "fmla v{}.4s, v31.4s, v15.s[0]"
SMULL = "smull v16.8h, v31.8b, v15.8b"
INTEGER = "multiply_integer_tiles<(hone::internal::cpu::Dot)"
TILES = [
    Tile("multiply_tiles<8, 2>", FMLA, 64, (0.62, 0.85)),
    Tile("multiply_tiles<7, 3>", FMLA, 84, (0.67, 0.85)),
    Tile("multiply_tiles<5, 4>", FMLA, 80, (0.65, 0.85)),
    Tile("add_half_leg<5, 4>", "fmla v{}.8h, v31.8h, v15.h[0]", 160, (0.7, 0.85)),
    Tile(INTEGER + "0, 5, 4>", "smlal v{}.4s, v31.4h, v15.h[0]", 160, (0.85, 0.55)),
    Tile(INTEGER + "5, 4, 4>", "sadalp v{}.4s, v31.8h", 64, (0.8,), before=(SMULL, SMULL)),
    Tile(INTEGER + "2, 5, 4>", "sdot v{}.4s, v31.16b, v15.4b[0]", 80, (0.85, 0.55)),
    Tile(INTEGER + "3, 6, 4>", "smmla v{}.4s, v31.16b, v15.16b", 48, (0, 0.35), CORES[1:]),
]


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def multiplications(code: list[str], tile: Tile) -> int:
    """Those of the tile's kind: the same instruction on the same lanes."""
    kind = re.sub(r"v(\d+|{})|\d+\]|\s", "", tile.multiplication)
    return sum(re.sub(r"v\d+|\d+\]|\s", "", line) == kind for line in code)


def inner_loops(listing: str, tile: Tile) -> list[list[str]]:
    """The loops of one whole turn, without their branches. That for in-order cores is the longer."""
    (body,) = [each for each in listing.split("\n\n") if tile.function in each.split("\n")[0]]
    code = [(int(at, 16), line) for at, line in re.findall(r"^ *(\w+):\t([^/\n]*)", body, re.M)]
    loops = []
    for end, line in code:
        if branch := re.match(r"(?:b\.\w+|cbn?z\s+\w+,)\s+(\w+) <", line):
            loop = [text for at, text in code if int(branch[1], 16) <= at < end]
            if multiplications(loop, tile) == tile.count:
                loops.append(loop)
    is_straight = re.compile(r"(?!b\b|cbn?z|tbn?z)").match
    return sorted((loop for loop in loops if all(map(is_straight, loop))), key=len)


def multiplications_per_cycle(code: list[str], tile: Tile, core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=100"]
    cycles = re.findall(r"Total Cycles: +(\d+)", output_of(command, "\n".join(code)))[0]
    return 100 * multiplications(code, tile) / int(cycles)


def main(object_files: list[str]) -> int:
    listing = output_of(["aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", *object_files])
    faults = []
    for tile in TILES:
        name = f"{tile.multiplication.split()[0]} in {tile.function}"
        sums = [i % 32 for i in range(128) if i % 16 not in (0, 15)]  # The rest are operands.
        bare = [line for i in sums for line in (*tile.before, tile.multiplication.format(i))]
        loops = inner_loops(listing, tile)
        if any(re.match(r"st|dup", line) or "[sp" in line for loop in loops for line in loop):
            faults.append(f"{name} spills or broadcasts")
        floors = dict.fromkeys(tile.cores, LEAST_SHARE) | dict(zip(IN_ORDER_CORES, tile.in_order))
        for core, floor in ((core, floor) for core, floor in floors.items() if floor > 0):
            loop = loops[-1 if core in IN_ORDER_CORES else 0]
            rate = multiplications_per_cycle(loop, tile, core)
            share = rate / multiplications_per_cycle(bare, tile, core)
            print(f"{name} on {core}: {len(loop)} instructions, {share:.0%} of the bare rate")
            if share < floor:
                faults.append(f"{name} is too slow on {core}")
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
