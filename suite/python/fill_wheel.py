"""fill_wheel.py PATCHELF STRIP PACKAGE PLACE=FILE... -- COMPILED_IN...

Copies each program or library to its place in the package, and the libraries that they need to its
lib folder. Those get names of their own, so that the process can also load another SQLite, say.
The licences folder gets their notices, and those of the files that are compiled in.
"""

import hashlib
import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every system has these, and a GPU driver that is loaded later needs the system's own.
OF_THE_SYSTEM = re.compile(r"ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
OF_A_DRIVER = re.compile(r"lib(OpenCL|EGL|GL|OpenGL|gbm|drm|cuda|vulkan)")
COPY_LICENCES = Path(__file__).resolve().parents[2] / "scripts/copy-licences"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def add(source: Path, copy: Path, libraries: Path, patchelf: str, strip: str) -> list[Path]:
    """Gives the libraries that it has added."""
    added = []
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, copy)
    output_of(strip, "--strip-unneeded", copy)
    found = dict(re.findall(r"^\s*(\S+) => (.+) \(0x", output_of("ldd", source), re.M))
    for name in output_of(patchelf, "--print-needed", source).split():
        if OF_THE_SYSTEM.match(name):
            continue
        if OF_A_DRIVER.match(name) or name not in found:
            sys.exit(f"{source} needs {name}, which is missing or belongs to a GPU driver")
        digest = hashlib.sha256(Path(found[name]).read_bytes()).hexdigest()[:8]
        own = libraries / name.replace(".so", f"-{digest}.so", 1)
        if not own.exists():
            added += [Path(found[name]), *add(Path(found[name]), own, libraries, patchelf, strip)]
            output_of(patchelf, "--set-soname", own.name, own)
        output_of(patchelf, "--replace-needed", name, own.name, copy)
    depth = len(copy.relative_to(libraries.parent).parents) - 1
    output_of(patchelf, "--set-rpath", "$ORIGIN/" + "../" * depth + libraries.name, copy)
    return added


def add_nanobinds_licences(folder: Path) -> None:
    """It comes from pip, and holds a hash map whose notice is only at the head of its source."""
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    (folder / "nanobind.txt").write_text(files["LICENSE"].read_text())
    (folder / "robin-map.txt").write_text(files["robin_map.h"].read_text().partition("#ifndef")[0])
    with (folder / "index.txt").open("a") as index:
        version = importlib.metadata.version("nanobind")
        print(f"nanobind: nanobind.txt and robin-map.txt, from nanobind {version}", file=index)


def main(patchelf: str, strip: str, package: str, *words: str) -> None:
    parts, compiled_in = words[: words.index("--")], words[words.index("--") + 1 :]
    added = []
    for part in parts:
        place, source = part.split("=", 1)
        added += add(Path(source), Path(package, place), Path(package, "lib"), patchelf, strip)
    others = [library for library in added if not library.name.startswith("libhone")]
    output_of(COPY_LICENCES, Path(package, "licences"), *compiled_in, *others)
    add_nanobinds_licences(Path(package, "licences"))


if __name__ == "__main__":
    main(*sys.argv[1:])
