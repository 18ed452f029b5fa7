"""A database's rows."""

import contextlib
import pathlib
import sqlite3
from collections.abc import Sequence
from typing import Any

from . import _core
from ._device import Path, preparing
from ._errors import BadInputError


def rows(
    db: Path, query: str = "choice_list", parameters: Sequence[Any] = ()
) -> list[dict[str, Any]]:
    """Those of a view, a table or an SQL query, as pandas.DataFrame takes them. It only reads."""
    with preparing:
        _core.Database.open([db])  # It refuses a file that is missing, foreign or too new.
    if query.isidentifier():
        query = f"SELECT * FROM {query}"
    address = pathlib.Path(db).resolve().as_uri() + "?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=60)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(query, parameters)]
    except sqlite3.Error as error:
        raise BadInputError(f"{db}: {error}") from error
