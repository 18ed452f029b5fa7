"""tidy.py FILE...: runs clang-tidy on those of the sources that ./build compiles.

Much of a file's time goes on parsing its headers, so files are linted in batches. They are
pasted together and not included, since the analyser and some checks look at the main file alone.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from unity import ROOT, batches, surroundings

FOLDER = ROOT / "build/lint"
PLUGIN = FOLDER / "skip_system_headers.so"
MOST_LINES = 6000
GCC_ONLY = r" -include .*?cmake_pch\.hxx\S*| --param=\S+| -Wno-subobject-linkage| -o .*"

# It also makes readability-duplicate-include forget the file before.
SEPARATOR = "#undef HONE_NEXT_FILE\n"


def compile_flags() -> dict[Path, list[str]]:
    """By source. Clang can't read GCC's precompiled headers, so they are left out."""
    flags = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        command = re.sub(GCC_ONLY, "", entry["command"])
        command = command.replace(" -isystem ", " -isystem")
        words = shlex.split(command)
        paths = [Path(entry["file"])]
        if paths[0].parent == ROOT / "build/unity":
            paths = [Path(path) for path in re.findall(r'#include "(/.*)"', paths[0].read_text())]
        flags.update({path.resolve(): words[1:] for path in paths})
    return flags


def build_plugin() -> None:
    source = ROOT / ".ci" / f"{PLUGIN.stem}.cpp"
    if not PLUGIN.exists() or PLUGIN.stat().st_mtime < source.stat().st_mtime:
        FOLDER.mkdir(exist_ok=True)
        command = ["g++", "-shared", "-fPIC", "-isystem/usr/lib/llvm-19/include"]
        subprocess.run([*command, str(source), "-o", str(PLUGIN)], check=True)


def settings_of(source: Path) -> tuple[str, ...]:
    config = next(path for folder in source.parents if (path := folder / ".clang-tidy").exists())
    # In tests, the analyser would spend minutes on the framework's macros.
    is_test = {"tests", "cmake"} & set(source.relative_to(ROOT).parts)
    return (f"--config-file={config}", *(["--checks=-clang-analyzer-*"] if is_test else []))


@dataclass
class Batch:
    sources: list[Path]
    settings: tuple[str, ...]

    def lint(self, flags: dict[Path, list[str]]) -> bool:
        first = main = self.sources[0]
        places = []
        if len(self.sources) > 1:
            main = FOLDER / f"{os.getpid()}-{'-'.join(first.relative_to(ROOT).parts)}"
            before, after = surroundings(self.sources, main)
            texts = [(path, SEPARATOR + path.read_text() + "\n") for path in self.sources]
            texts = [(main, before), *texts, (main, after)]
            main.write_text("".join(text for _, text in texts))
            places = [f"{path}:{i}" for path, text in texts for i in range(text.count("\n"))]
        searched = dict.fromkeys(
            word
            for path in self.sources
            for word in [*flags[path], f"-iquote{path.parent}"]
            if word.startswith(("-D", "-I", "-i")) and word not in flags[first]
        )
        result = subprocess.run(
            ["clang-tidy-19", "--quiet", f"--load={PLUGIN}", *self.settings, str(main), "--"]
            + [
                *flags[first],
                *searched,
                "-fno-caret-diagnostics",
                "-Wno-ignored-optimization-argument",
            ],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        output = result.stdout
        if places:
            main.unlink()
            output = re.sub(
                rf"{re.escape(str(main))}:(\d+)", lambda at: places[int(at[1]) - 1], output
            )
        print(output, end="", flush=True)
        return result.returncode == 0


def main(names: list[str]) -> int:
    flags = compile_flags()
    alike = defaultdict(list)
    for name in names:
        if (path := Path(name).resolve()) in flags:
            alike[settings_of(path)].append(path)
        else:
            print(f"{name} is not in this build, so clang-tidy skips it", file=sys.stderr)
    work = [Batch(each, key) for key, paths in alike.items() for each in batches(paths, MOST_LINES)]
    work.sort(key=lambda batch: -len(batch.sources))
    build_plugin()
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        return 0 if all(list(pool.map(lambda batch: batch.lint(flags), work))) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
