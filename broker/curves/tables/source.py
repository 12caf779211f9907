"""What every format's reader hands over: rows as written, and a way to point at one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from broker.curves.tables.columns import Columns

CHUNK_ROWS = 250_000


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    columns: Columns
    chunks: Iterable[pl.DataFrame]
    """Consecutive rows, with each column named by its role."""
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Where a person would find the row with this index."""
    survey: str | None = None
    """The survey that the file says it comes from."""
