"""Arrays on their way into and out of libhone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import BadInputError

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]

DTYPES = {
    "f32": "float32",
    "f16": "float16",
    "u8": "uint8",
    "i8": "int8",
    "i32": "int32",
    "i64": "int64",
    "bool": "bool",
}


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Tensor: TypeAlias = Array | np.generic | SupportsDLPack
NUMPY_TYPES = (np.ndarray, np.generic)


def as_array(name: str, tensor: Tensor) -> Array:
    """The same memory, but for a NumPy scalar."""
    if type(tensor) is np.ndarray:
        return tensor
    if isinstance(tensor, NUMPY_TYPES):
        return np.asarray(tensor)
    if not hasattr(tensor, "__dlpack__"):
        raise BadInputError(f"{name!r} is a {type(tensor).__name__}, not a NumPy or DLPack array")
    try:
        return np.from_dlpack(tensor)  # type: ignore[arg-type, unused-ignore]
    except (BufferError, RuntimeError, TypeError) as error:
        raise BadInputError(f"{name!r} can't be read in host memory: {error}") from error


def dense(array: Array) -> Array:
    """The array itself, if libhone can read it in place."""
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


@dataclass(frozen=True)
class Port:
    """An input, a constant or an output."""

    name: str
    shape: Shape
    dtype: np.dtype[Any]

    @staticmethod
    def of(name: str, shape: Sequence[int], dtype: _core.DataType) -> "Port":
        return Port(name, tuple(shape), np.dtype(DTYPES[dtype.name]))

    def checked(self, array: Array) -> Array:
        if array.dtype != self.dtype or array.shape != self.shape:
            raise BadInputError(
                f"{self.name!r} is {self.dtype} of shape {self.shape}, but is given as "
                f"{array.dtype} of shape {array.shape}; nothing is converted"
            )
        return array

    def writable(self, tensor: Tensor) -> Array:
        array = self.checked(as_array(self.name, tensor))
        if not array.flags.carray or isinstance(tensor, np.generic):
            raise BadInputError(
                f"the array for {self.name!r} must be writable and C-contiguous, and an old NumPy "
                "or DLPack makes any tensor read-only"
            )
        return array
