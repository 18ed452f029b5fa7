"""A whole network, at whatever sizes its inputs have."""

import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from . import _core
from ._device import DeviceOptions, Home, Path, Runners, Step, open_device, preparing
from ._errors import BadInputError, one_of
from ._ports import Array, Port, Shape, Tensor, as_array, dense

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source = _core.Network | _core.OnnxModel


@dataclass(frozen=True)
class Prepared:
    """A network at one set of sizes, on a device."""

    device: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    steps: tuple[Step, ...]


def is_package(path: Path) -> bool:
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            if file.read(15) == b"SQLite format 3":
                return True
    return os.fspath(path).lower().endswith(".hone")


def open_source(path: Path, math: str | None) -> Source:
    if "\0" in os.fspath(path):
        raise BadInputError(f"{path!r} is not a file's name")
    if not is_package(path):
        return _core.OnnxModel.open(path, one_of(_core.DataType, "math", math or "f32"))
    if math is not None:
        raise BadInputError(f"{path}: a package has its own math; give math to hone.pack")
    return _core.Network.open(path)


def prepare(
    device: _core.Device, source: Source, shapes: tuple[Shape, ...]
) -> tuple[Prepared, Runners]:
    with preparing:
        network = source.for_inputs(shapes)
    for note in network.notes():
        warnings.warn(note, RuntimeWarning, stacklevel=1)
    runners = Runners(lambda: device.prepare_network(network))
    inputs, outputs = (
        tuple(Port.of(port.name, port.shape, port.dtype) for port in ports)
        for ports in (network.inputs(), network.outputs())
    )
    steps = tuple(Step.of(each.key, each.count, each.selection) for each in runners.first().steps())
    return Prepared(device.name(), inputs, outputs, steps), runners


class Sizes:
    """The sizes of a network that were used most lately, each ready to run."""

    def __init__(self, source: Source, backend: str, options: DeviceOptions, most: int) -> None:
        with preparing:
            device = open_device(backend, options)
        self._at = functools.lru_cache(most)(functools.partial(prepare, device, source))

    def prepare(self, shapes: tuple[Shape, ...]) -> Prepared:
        return self._at(shapes)[0]

    # It is written for few calls and loops, as each costs a tenth of a microsecond or more.
    def run(
        self, arrays: list[Array], shapes: tuple[Shape, ...], out: Mapping[str, Tensor] | None
    ) -> dict[str, Array]:
        prepared, runners = self._at(shapes)
        for port, array in zip(prepared.inputs, arrays):
            if array.dtype is not port.dtype:
                port.checked(array)
        results: dict[str, Array] = {}
        outputs = []
        for port in prepared.outputs:
            if out and port.name in out and port.name not in results:  # It may come twice.
                array = port.writable(out[port.name])
            else:
                array = np.empty(port.shape, port.dtype)
            outputs.append(array)
            if port.name not in results:
                results[port.name] = array
        runners.run(arrays, outputs)
        return results


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


class Network:
    """An .onnx model or a package, on a device. Any number of threads may run it at once.

    It is prepared now if it has only one size or `dims` names one, and for any other when inputs of
    that size first come. The latest `max_sizes` of them stay prepared.
    """

    input_names: tuple[str, ...]
    output_names: tuple[str, ...]

    def __init__(
        self,
        model: Path,
        backend: str = "cpu",
        *,
        math: str | None = None,
        dims: Mapping[str, int] | None = None,
        max_sizes: int = 8,
        **options: "Unpack[DeviceOptions]",
    ) -> None:
        if max_sizes < 1:
            raise BadInputError(f"max_sizes is {max_sizes}, but must be at least 1")
        with preparing:
            source = self._source = open_source(model, math)
        if isinstance(source, _core.OnnxModel):
            self.input_names = tuple(source.input_names())
            self.output_names = tuple(source.output_names())
            has_one_size = source.has_fixed_sizes()
        else:
            self.input_names = tuple(port.name for port in source.inputs())
            self.output_names = tuple(port.name for port in source.outputs())
            has_one_size = source.size_count() == 1
        self._home = Home(backend, lambda: Sizes(source, backend, options, max_sizes))
        if dims or has_one_size:
            self.prepare(dims)

    def prepare(self, dims: Mapping[str, int] | None = None) -> Prepared:
        """Makes these sizes of the symbolic dimensions ready to run, and describes the result."""
        with preparing:
            ports = self._source.with_sizes(dict(dims or {})).inputs()
        return self._home.call(Sizes.prepare, tuple(tuple(port.shape) for port in ports))

    def run(
        self, inputs: Mapping[str, Tensor], out: Mapping[str, Tensor] | None = None
    ) -> dict[str, Array]:
        """Every output by name: in the arrays that `out` gives, and otherwise in new ones."""
        names = self.input_names
        arrays, shapes = [], []
        try:
            for name in names:
                array = dense(as_array(name, inputs[name]))
                arrays.append(array)
                shapes.append(array.shape)
        except (KeyError, IndexError, TypeError):
            pass
        if len(arrays) != len(names) or len(inputs) != len(names):
            given = listed(list(inputs)) if isinstance(inputs, Mapping) else type(inputs).__name__
            raise BadInputError(f"the network takes a dict of {listed(names)}, but got {given}")
        if out is not None and not (
            isinstance(out, Mapping) and all(name in self.output_names for name in out)
        ):
            raise BadInputError(f"out must be a dict of some of {listed(self.output_names)}")
        return self._home.call(Sizes.run, arrays, tuple(shapes), out)
