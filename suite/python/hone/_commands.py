"""The `hone` command as functions. It runs in a process of its own, as the tuner's workers must."""

import codecs
import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import tempfile
import tty
from collections.abc import Iterator, Mapping
from typing import Any

from ._device import Path
from ._errors import BadInputError, Error, error_of
from ._program import PROGRAM

# The options that take a list as one value. The others are repeated.
WITH_COMMAS = {"backend", "cores", "layout"}

# On a terminal, the tuner's line of progress starts like "cpu 3/20".
PROGRESS = re.compile(r"(?<=\r\033\[K)(?=\w+ (\d+)/(\d+)[^\n\r]* so far)")


def texts_of(value: Any) -> list[str]:
    values = value if isinstance(value, (list, tuple, range, set)) else [value]
    return [os.fsdecode(each) if isinstance(each, os.PathLike) else str(each) for each in values]


def words_of(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        option = "--" + (name if name.startswith("benchmark_") else name.replace("_", "-"))
        if value is None or value is False:
            continue
        if value is True:
            yield option
        elif name == "dims":
            yield from (f"--dim={key}={','.join(texts_of(sizes))}" for key, sizes in value.items())
        else:
            texts = [",".join(texts_of(value))] if name in WITH_COMMAS else texts_of(value)
            if "" in texts:
                raise BadInputError(f"{name} is empty")
            yield from (f"{option}={text}" for text in texts)


def bar(match: re.Match[str]) -> str:
    return f"[{'#' * (20 * (int(match[1]) - 1) // int(match[2])):20}] "


class Log:
    """A command's standard error. It is kept, and shown through sys.stderr as a notebook needs."""

    def __init__(self, is_shown: bool) -> None:
        self.kept = bytearray()
        self._is_shown = is_shown and sys.stderr is not None
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        is_live = self._is_shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self.reader, self.writer = pty.openpty() if is_live else os.pipe()
        if is_live:
            tty.setraw(self.writer)

    # It doesn't wait for the end of the file, which a fork in another thread could put off.
    def follow(self, process: subprocess.Popen[bytes]) -> None:
        while True:
            has_ended = process.poll() is not None
            if select.select([self.reader], [], [], 0.02)[0]:
                piece = os.read(self.reader, 1 << 16)
                self.kept += piece
                if self._is_shown:
                    sys.stderr.write(PROGRESS.sub(bar, self._decoder.decode(piece)))
                    sys.stderr.flush()
            elif has_ended:
                return

    def message(self) -> bytes:
        """From the first error on."""
        text = b"\n" + re.sub(rb"[^\n]*\r\033\[K", b"", bytes(self.kept))
        return text.partition(b"\nhone: ")[2].replace(b"\nhone: ", b"\n").strip()

    def close(self) -> None:
        os.close(self.reader)
        os.close(self.writer)


def finish(process: subprocess.Popen[bytes], log: Log) -> None:
    try:
        log.follow(process)
    except KeyboardInterrupt:
        # Ctrl-C reaches the command too, but an interrupt that was sent to Python alone doesn't.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        log.follow(process)
        raise
    finally:
        process.kill()
        process.wait()


def command(name: str, /, *arguments: Path, progress: bool = True, **options: Any) -> Any:
    """Runs `hone NAME --json`, and gives its JSON. A keyword is an option: `strict_math=True`."""
    words = [*name.split(), "--json", *words_of(options)]
    if arguments:
        words += ["--", *(os.fspath(each) for each in arguments)]
    with contextlib.closing(Log(progress)) as log, tempfile.TemporaryFile() as out:
        process = subprocess.Popen(
            [PROGRAM, *words], stdin=subprocess.DEVNULL, stdout=out, stderr=log.writer
        )
        finish(process, log)
        status = process.returncode
        if status < 0:
            raise Error(f"hone {name} was ended by a signal: {signal.strsignal(-status)}")
        if status > 0:
            raise error_of(status, log.message() or f"hone {name} gave status {status}".encode())
        out.seek(0)
        return json.load(out)


def tune(*workloads: Path, db: Path, progress: bool = True, **options: Any) -> dict[str, Any]:
    """`hone tune`. After KeyboardInterrupt, the same call resumes."""
    return dict(command("tune", *workloads, db=db, progress=progress, **options))


def pack(model: Path, out: Path, *, progress: bool = True, **options: Any) -> dict[str, Any]:
    """`hone pack`."""
    return dict(command("pack", model, out=out, progress=progress, **options))
