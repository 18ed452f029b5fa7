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
from itertools import chain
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


def findings_in(path: Path, settings: tuple[str, ...], flags: list[str]) -> list[str]:
    """Each with its notes. A run that fails has at least one."""
    command = ["clang-tidy-19", "--quiet", f"--load={PLUGIN}", *settings, str(path), "--", *flags]
    command += ["-fno-caret-diagnostics", "-Wno-ignored-optimization-argument"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.split(r"^(?=.*: error: )", result.stdout, flags=re.M)
    if result.returncode not in (0, 1) or (result.returncode == 1 and len(found) == 1):
        found.append(f"{path}: clang-tidy ended with {result.returncode}\n{result.stderr}")
    return list(filter(None, found))


def lint(sources: list[Path], flags: dict[Path, list[str]]) -> list[str]:
    first, settings = sources[0], settings_of(sources[0])
    if len(sources) == 1:
        return findings_in(first, settings, flags[first])

    unit = FOLDER / f"{os.getpid()}-{'-'.join(first.relative_to(ROOT).parts)}"
    before, after = surroundings(sources, unit)
    texts = [(path, SEPARATOR + path.read_text() + "\n") for path in sources]
    texts = [(unit, before), *texts, (unit, after)]
    places = [f"{path}:{i}" for path, text in texts for i in range(text.count("\n"))]
    searched = dict.fromkeys(
        word
        for path in sources
        for word in [*flags[path], f"-iquote{path.parent}"]
        if word.startswith(("-D", "-I", "-i")) and word not in flags[first]
    )
    unit.write_text("".join(text for _, text in texts))
    found = [
        re.sub(rf"{re.escape(str(unit))}:(\d+)", lambda at: places[int(at[1]) - 1], finding)
        for finding in findings_in(unit, settings, [*flags[first], *searched])
    ]
    unit.unlink()

    # The analyser follows calls into whatever shares the batch, so its verdict on a file is the one
    # that it gives on the file alone.
    leads = [finding for finding in found if "[clang-analyzer-" in finding]
    suspects = [path for path in sources if any(f"{path}:" in lead for lead in leads)]
    alone = [finding for path in suspects for finding in lint([path], flags)]
    return [finding for finding in found if finding not in leads] + alone


def main(names: list[str]) -> int:
    flags = compile_flags()
    alike = defaultdict(list)
    for name in names:
        if (path := Path(name).resolve()) in flags:
            alike[settings_of(path)].append(path)
        else:
            print(f"{name} is not in this build, so clang-tidy skips it", file=sys.stderr)
    work = [batch for paths in alike.values() for batch in batches(paths, MOST_LINES)]
    work.sort(key=len, reverse=True)
    build_plugin()
    seen = set()
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        for finding in chain.from_iterable(pool.map(lambda batch: lint(batch, flags), work)):
            if (headline := finding.partition("\n")[0]) not in seen:
                seen.add(headline)
                print(finding, end="", flush=True)
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
