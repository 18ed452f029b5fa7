"""hone's statuses as exceptions."""

from enum import Enum
from typing import TypeVar

Choice = TypeVar("Choice", bound=Enum)


class Error(Exception):
    """Any failure. `status` is what the `hone` command would exit with."""

    status = 1


class BadInputError(Error, ValueError):
    """A file, an array or an option is wrong."""

    status = 2


class WrongOutputError(Error):
    """A kernel's output differs from the reference."""

    status = 4


class UnavailableError(Error):
    """The device, or a part of hone, is not there."""

    status = 5


def error_of(status: int, message: bytes) -> Error:
    kinds = {kind.status: kind for kind in (BadInputError, WrongOutputError, UnavailableError)}
    error = kinds.get(status, Error)(message.decode(errors="backslashreplace"))
    error.status = status
    return error


def one_of(choices: type[Choice], option: str, name: str) -> Choice:
    if name not in choices.__members__:
        raise BadInputError(f"{option} is {name!r}, not one of {', '.join(choices.__members__)}")
    return choices[name]
