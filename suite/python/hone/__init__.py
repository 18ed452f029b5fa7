"""hone tunes neural networks for a device, and runs them.

hone.tune("model.onnx", db="tuned.db", budget="5m")
outputs = hone.Network("model.onnx", db="tuned.db").run({"input": x})
"""

from ._commands import command, pack, tune
from ._core import version as _version
from ._database import rows
from ._device import DeviceOptions, Step
from ._errors import BadInputError, Error, UnavailableError, WrongOutputError
from ._network import Network, Prepared
from ._operator import Operator
from ._ports import Port
from ._program import provider_path

__version__ = _version()
__all__ = [
    "BadInputError",
    "DeviceOptions",
    "Error",
    "Network",
    "Operator",
    "Port",
    "Prepared",
    "Step",
    "UnavailableError",
    "WrongOutputError",
    "command",
    "pack",
    "provider_path",
    "rows",
    "tune",
]
