"""The native files that the package carries."""

import os
import signal
import sys
from pathlib import Path

from . import _core
from ._errors import UnavailableError

FOLDER = Path(_core.__file__).parent
PROGRAM = FOLDER / "bin/hone"


def provider_path() -> str:
    """The library for onnxruntime.register_execution_provider_library."""
    path = FOLDER / "lib/libhone-provider.so"
    if not path.exists():
        raise UnavailableError(
            "this hone has no provider for ONNX Runtime; install it with `pip install . -C "
            "cmake.define.HONE_PROVIDER=ON -C cmake.define.HONE_ONNXRUNTIME=FOLDER_OF_HEADERS`"
        )
    return str(path)


def main() -> None:
    """The `hone` command."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])
