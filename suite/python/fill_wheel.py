"""fill_wheel.py PATCHELF STRIP PACKAGE PLACE=FILE...

Copies each program or library to its place in the package, and the libraries that they need to its
lib folder. Those get names of their own, so that the process can also load another SQLite, say.
"""

import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every system has these, and a GPU driver that is loaded later needs the system's own.
OF_THE_SYSTEM = re.compile(r"ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
OF_A_DRIVER = re.compile(r"lib(OpenCL|EGL|GL|OpenGL|gbm|drm|cuda|vulkan)")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def add(source: Path, copy: Path, libraries: Path, patchelf: str, strip: str) -> None:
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
            add(Path(found[name]), own, libraries, patchelf, strip)
            output_of(patchelf, "--set-soname", own.name, own)
        output_of(patchelf, "--replace-needed", name, own.name, copy)
    depth = len(copy.relative_to(libraries.parent).parents) - 1
    output_of(patchelf, "--set-rpath", "$ORIGIN/" + "../" * depth + libraries.name, copy)


def main(patchelf: str, strip: str, package: str, *parts: str) -> None:
    for part in parts:
        place, source = part.split("=", 1)
        add(Path(source), Path(package, place), Path(package, "lib"), patchelf, strip)


if __name__ == "__main__":
    main(*sys.argv[1:])
