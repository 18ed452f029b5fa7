"""Checks the inner loops of the matrix microkernel in an AArch64 object file.

Each full tile must multiply by element, keep its sums in registers, and reach 85% of the rate of
bare multiplications in llvm-mca's model of an out-of-order core. That is a model, not a timing.
"""

import re
import subprocess
import sys

TILES = [(8, 2), (7, 3), (5, 4)]  # Rows and vectors.
CORES = ["neoverse-n1", "neoverse-n2", "neoverse-v1"]
LEAST_SHARE = 0.85


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def inner_loop(listing: str, rows: int, vectors: int) -> list[str]:
    """The shortest loop of a tile that holds four steps of depth, without its branch."""
    start = listing.index(f"multiply_tiles<{rows}, {vectors}>")
    body = listing[start:].split("\n\n")[0]
    code = [(int(at, 16), line) for at, line in re.findall(r"^ *(\w+):\t([^/\n]*)", body, re.M)]
    loops = []
    for end, line in code:
        if branch := re.match(r"(?:b\.\w+|cbn?z\s+\w+,)\s+(\w+) <", line):
            loop = [text for at, text in code if int(branch[1], 16) <= at < end]
            if sum(text.startswith("fmla") for text in loop) >= 4 * rows * vectors:
                loops.append(loop)
    return min(loops, key=len)


def multiplications_per_cycle(code: list[str], core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=100"]
    cycles = re.findall(r"Total Cycles: +(\d+)", output_of(command, "\n".join(code)))[0]
    return 100 * sum(line.startswith("fmla") for line in code) / int(cycles)


def main(object_file: str) -> int:
    listing = output_of(["aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", object_file])
    bare = [f"fmla v{i % 28}.4s, v30.4s, v31.s[0]" for i in range(112)]
    faults = []
    for rows, vectors in TILES:
        name = f"{rows}x{4 * vectors}"
        loop = inner_loop(listing, rows, vectors)
        if any(line.startswith("fmla") and ".s[" not in line for line in loop):
            faults.append(f"{name} has an fmla that is not by element")
        if any(re.match(r"st|dup", line) or "[sp" in line for line in loop):
            faults.append(f"{name} spills or broadcasts")
        for core in CORES:
            share = multiplications_per_cycle(loop, core) / multiplications_per_cycle(bare, core)
            print(f"{name} on {core}: {len(loop)} instructions, {share:.0%} of the FMA rate")
            if share < LEAST_SHARE:
                faults.append(f"{name} is too slow on {core}")
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
