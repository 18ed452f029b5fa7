"""Checks that no inner loop in some x86-64 object files keeps a running sum on the stack.

One such sum makes each turn of the loop wait for a store and a load, which can halve its speed.
Their code must also be aligned to cache lines, or its speed would depend on the linker.
"""

import re
import subprocess
import sys
from collections.abc import Iterator

MULTIPLICATIONS = ("vfm", "vpmaddwd", "vpdpbusd")
LEAST_MULTIPLICATIONS = 6
SPILL = re.compile(r"vmov\w+ +%[yz]mm\d+,([-\w]*\(%r[sb]p\))")


def inner_loops(body: str) -> Iterator[list[str]]:
    """Those that have no branch but their last."""
    code = [(int(at, 16), line) for at, line in re.findall(r"^ *(\w+):\t(.*)", body, re.M)]
    start = 0
    for end, (_, line) in enumerate(code):
        if branch := re.match(r"j\w+ +(\w+) <", line):
            target = int(branch[1], 16)
            if code[start][0] <= target <= code[end][0]:
                yield [text for at, text in code[start:end] if at >= target]
            start = end + 1


def carries_on_the_stack(loop: list[str]) -> bool:
    """Whether a vector is stored to a place that the loop has read before."""
    return any(
        (spill := SPILL.match(line)) and any(f" {spill[1]}," in text for text in loop[:place])
        for place, line in enumerate(loop)
    )


def is_aligned(object_file: str) -> bool:
    command = ["objdump", "-hw", object_file]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.search(r"2\*\*6 .*CODE", listing) is not None


def main(object_files: list[str]) -> int:
    command = ["objdump", "-dC", "--no-show-raw-insn", *object_files]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    checked = faults = 0
    for body in listing.split("\n\n"):
        for loop in inner_loops(body):
            if (
                sum(line.removeprefix("{vex} ").startswith(MULTIPLICATIONS) for line in loop)
                < LEAST_MULTIPLICATIONS
            ):
                continue
            checked += 1
            if carries_on_the_stack(loop):
                faults += 1
                print(body.splitlines()[0])
    print(f"{faults} of {checked} loops keep a sum on the stack")
    unaligned = [path for path in object_files if not is_aligned(path)]
    print("Not aligned to cache lines:", unaligned)
    return 1 if faults or unaligned or not checked else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
