"""A single problem."""

from typing import TYPE_CHECKING

import numpy as np

from . import _core
from ._device import DeviceOptions, Home, Runners, Step, open_device, preparing
from ._errors import BadInputError, one_of
from ._ports import Array, Port, Tensor, as_array, dense

if TYPE_CHECKING:
    from typing_extensions import Unpack


def constant(
    problem: _core.Problem, name: str, shape: list[int], tensor: Tensor | None
) -> Array | None:
    """A copy, since a second thread's operator is prepared later."""
    if tensor is None:
        return None
    if not shape:
        raise BadInputError(f"{problem.key()} takes no {name}")
    port, array = Port.of(name, shape, problem.dtype()), as_array(name, tensor)
    if port.dtype.kind != "f":  # Then a constant has a type of its own, which libhone checks.
        port = Port(name, port.shape, array.dtype)
    return port.checked(array).copy()


class Operator:
    """One line of a workload, with its weights, on a device. Threads may share it.

    Arrays have their logical shapes whatever the layout. In NHWC, an input whose channels lie last
    in memory is read in place, and the output lies that way.
    """

    inputs: tuple[Port, ...]
    output: Port
    step: Step

    def __init__(
        self,
        problem: str,
        weights: Tensor | None = None,
        bias: Tensor | None = None,
        *,
        backend: str = "cpu",
        layout: str = "nchw",
        dtype: str = "f32",
        config: str = "",
        **options: "Unpack[DeviceOptions]",
    ) -> None:
        parsed = _core.Problem.parse(
            problem, one_of(_core.Layout, "layout", layout), one_of(_core.DataType, "dtype", dtype)
        )
        self.inputs = tuple(
            Port.of(f"input {i}", shape, parsed.input_dtype(i))
            for i, shape in enumerate(parsed.input_shapes())
        )
        self.output = Port.of("output", parsed.output_shape(), parsed.output_dtype())
        self._is_nhwc = parsed.layout() == _core.Layout.nhwc
        own_weights = constant(parsed, "weights", parsed.weights_shape(), weights)
        own_bias = constant(parsed, "bias", parsed.bias_shape(), bias)

        def make() -> Runners:
            with preparing:
                device = open_device(backend, options)
            return Runners(lambda: device.prepare_problem(parsed, own_weights, own_bias, config))

        self._home = Home(backend, make)
        self.step = Step.of(parsed.key(), 1, self._home.call(lambda own: own.first().selection()))

    def run(self, *inputs: Tensor) -> Array:
        if len(inputs) != len(self.inputs):
            raise BadInputError(
                f"the problem takes {len(self.inputs)} inputs, but got {len(inputs)}"
            )
        arrays = [
            dense(self._in_memory_order(port.checked(as_array(port.name, tensor))))
            for port, tensor in zip(self.inputs, inputs)
        ]
        shape = self.output.shape
        if self._is_nhwc and len(shape) == 4:
            output = np.empty((shape[0], *shape[2:], shape[1]), self.output.dtype)
            output = output.transpose(0, 3, 1, 2)
        else:
            output = np.empty(shape, self.output.dtype)
        self._home.call(Runners.run, arrays, [self._in_memory_order(output)])
        return output

    def _in_memory_order(self, array: Array) -> Array:
        return array.transpose(0, 2, 3, 1) if self._is_nhwc and array.ndim == 4 else array
