"""Opening a device, and keeping to libhone's rules for threads and forks."""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

from . import _core
from ._errors import BadInputError, UnavailableError, one_of
from ._ports import Array

Path = str | os.PathLike[str]
Held = TypeVar("Held")
Answer = TypeVar("Answer")

# Held while anything is opened or prepared. A fork waits for it, since libhone's locks and a
# driver's would stay locked in the child.
preparing = threading.RLock()
os.register_at_fork(
    before=preparing.acquire, after_in_parent=preparing.release, after_in_child=preparing.release
)


class DeviceOptions(TypedDict, total=False):
    """The keywords that Network and Operator share."""

    db: Path | Sequence[Path] | None
    device: int | None
    threads: int | None
    cores: Sequence[int] | None
    max_workspace: int | None
    program_cache: Path | None
    strict_math: bool
    allow_code: bool


@dataclass(frozen=True)
class Step:
    """A problem with the config that it got, and why, as `hone explain` shows them."""

    problem: str
    count: int
    config: str
    source: str
    reason: str
    seconds: float

    @staticmethod
    def of(problem: str, count: int, got: _core.Selection) -> "Step":
        return Step(problem, count, got.config, got.source, got.reason, got.seconds)


def open_device(backend: str, options: DeviceOptions) -> _core.Device:
    native = _core.DeviceOptions()
    renamed = {"db": "database", "device": "index", "max_workspace": "max_workspace_bytes"}
    value: Any
    for name, value in options.items():
        if name not in DeviceOptions.__annotations__:
            known = ", ".join(DeviceOptions.__annotations__)
            raise TypeError(f"{name!r} is not an option; those of a device are {known}")
        if value is None:
            continue
        try:
            setattr(native, renamed.get(name, name), native_value(name, value))
        except TypeError:
            raise BadInputError(f"{name} can't be {value!r}") from None
    device = _core.Device.open(one_of(_core.Backend, "backend", backend), native)
    if device.warning():
        warnings.warn(device.warning(), RuntimeWarning, stacklevel=1)
    return device


def native_value(option: str, value: Any) -> Any:
    if option == "db":
        return _core.Database.open([value] if isinstance(value, (str, os.PathLike)) else value)
    return os.fspath(value) if option == "program_cache" else value


class Runners:
    """Sessions or operators of one kind: as many as threads have ever run it at once."""

    def __init__(self, make: Callable[[], _core.Session | _core.Operator]) -> None:
        self._make = make
        self._idle = [self._another()]

    def _another(self) -> Any:
        with preparing:
            return self._make()

    def first(self) -> Any:
        """Only before any run."""
        return self._idle[0]

    # A list's pop and append are atomic, so there is no lock for a fork to leave held.
    def run(self, inputs: list[Array], outputs: list[Array]) -> None:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = None
        runner = runner or self._another()
        try:
            runner.run(inputs, outputs)
        finally:
            self._idle.append(runner)


class Home(Generic[Held]):
    """Holds what is made on a device, and calls it on a thread that may.

    A GLES device belongs to one thread, so it gets its own. What it made is in that thread's local
    storage, and so is destroyed there too, when the thread ends with this object.
    """

    _local = threading.local()

    def __init__(self, backend: str, make: Callable[[], Held]) -> None:
        self._process = os.getpid()
        self._thread = ThreadPoolExecutor(1, "hone-gles") if backend == "gles" else None
        if self._thread is None:
            self._held = make()
        else:
            self._thread.submit(lambda: setattr(Home._local, "held", make())).result()

    def call(self, method: Callable[..., Answer], *arguments: Any) -> Answer:
        if self._thread is None:
            return method(self._held, *arguments)
        if os.getpid() != self._process:
            raise UnavailableError(
                "gles can't be used after fork, since the parent had started it; fork before "
                "opening a GPU device, or use the 'spawn' start method"
            )
        return self._thread.submit(lambda: method(Home._local.held, *arguments)).result()
