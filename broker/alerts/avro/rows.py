"""The cells that a program has filled, as typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from broker.alerts.avro.machine import ABSENT
from broker.alerts.avro.program import Cell, Layout
from broker.alerts.batch import Scalar
from broker.alerts.limits import MAX_TEXT_BYTES
from broker.curves.curve import Floats, Indices, Mask


def empty_cells(layout: Layout, rows: int) -> NDArray[np.int64]:
    """A cell for each column, and a last one for the history that the row came from."""
    return np.empty((rows, len(layout.columns) + 1), np.int64)


@dataclass(frozen=True)
class Rows:
    """For each packet, the row of its trigger and then the rows of its histories."""

    layout: Layout
    cells: NDArray[np.int64]
    bodies: Sequence[bytes]
    """Each packet's bytes, which its text cells point into."""

    @cached_property
    def is_trigger(self) -> Mask:
        return np.asarray(self.cells[:, -1] == 0)

    @cached_property
    def triggers(self) -> "Rows":
        return Rows(self.layout, self.cells[self.is_trigger], self.bodies)

    def is_from(self, history: str) -> Mask:
        return np.asarray(self.cells[:, -1] == 1 + self.layout.histories.index(history))

    def has(self, name: str) -> Mask:
        return np.asarray(self._column(name) != ABSENT)

    def number(self, name: str) -> Floats:
        """NaN where absent."""
        return self._column(name).view(np.float64)

    def integer(self, name: str) -> Indices:
        """0 where absent."""
        return np.where(self.has(name), self._column(name), 0)

    def flag(self, name: str) -> Mask:
        return np.asarray(self._column(name) == 1)

    def is_one_of(self, name: str, *codes: str) -> Mask:
        column, found = self._column(name), np.zeros(len(self.cells), np.bool_)
        for code in codes:
            found |= column == int.from_bytes(code.encode(), "little")
        return found

    def text(self, name: str) -> list[str]:
        """Of the triggers; empty where absent."""
        spans = self.triggers.integer(name).tolist()
        return [_text(span, body) for span, body in zip(spans, self.bodies, strict=True)]

    def _column(self, name: str) -> NDArray[np.int64]:
        return self.cells[:, list(self.layout.columns).index(name)]


def scalar(value: np.int64, cell: Cell | None, body: bytes) -> Scalar:
    """One cell as a Python value; None if it is absent or not finite."""
    if value == ABSENT:
        return None
    if cell is Cell.NUMBER:
        number = value.view(np.float64)
        return float(number) if np.isfinite(number) else None
    if cell is Cell.TEXT:
        return _text(int(value), body)
    return bool(value) if cell is Cell.FLAG else int(value)


def _text(span: int, body: bytes) -> str:
    start, length = divmod(span, 2**32)
    return body[start : start + min(length, MAX_TEXT_BYTES)].decode(errors="replace")
