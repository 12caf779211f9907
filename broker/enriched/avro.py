"""Avro bytes for a batch of records, a column at a time.

fastavro spends most of a record's time choosing the branch of each nullable field. A column has
one type, so doubles and scores are laid out by NumPy, and fastavro sees each other value once.
"""

import hashlib
import io
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import fastavro
import numpy as np
from numpy.typing import NDArray

from broker.enriched.record import Columns, null_rows
from broker.enriched.schema import ALWAYS, FIELDS

# A union's value starts with the number of its branch.
_NULL, _NOT_NULL = b"\x00", b"\x02"
_END_OF_MAP = b"\x00"
_IDS = ("alert_id", "object_id")


def bodies_of(columns: Columns) -> list[bytes]:
    """Each alert's bare record. Further fields can simply be appended."""
    cells = [_cells(name, columns[name]) for name in ALWAYS]
    return list(map(b"".join, zip(*cells, strict=True)))


def writer(schema: Any) -> Callable[[Any], bytes]:
    """A function that gives one value's bare bytes."""
    parsed = fastavro.parse_schema(schema)

    def write(value: Any) -> bytes:
        written = io.BytesIO()
        fastavro.schemaless_writer(written, parsed, value)
        return written.getvalue()

    return write


class Container:
    """Wraps a bare record as an Avro file that carries its schema."""

    def __init__(self, schema: bytes) -> None:
        # The marker is usually random. Here the same alert must give the same bytes.
        self._marker = hashlib.sha256(schema).digest()[:16]
        metadata = writer({"type": "map", "values": "bytes"})({"avro.schema": schema})
        self._start = b"Obj\x01" + metadata + self._marker + _long(1)

    def __call__(self, body: bytes) -> bytes:
        return b"".join((self._start, _long(len(body)), body, self._marker))


_long = lru_cache(4096)(writer("long"))


def _cells(name: str, column: NDArray[Any]) -> list[bytes]:
    if column.dtype != object:
        return _fixed_width(column)
    values = column.tolist()
    if name in _IDS:
        texts = (None if value is None else value.encode() for value in values)
        return [_NULL if text is None else _NOT_NULL + _long(len(text)) + text for text in texts]
    write = _field_writer(name)
    return list(map({value: write(value) for value in set(values)}.__getitem__, values))


@cache
def _field_writer(name: str) -> Callable[[Any], bytes]:
    return lru_cache(1024)(writer(FIELDS[name]["type"]))


def _fixed_width(column: NDArray[Any]) -> list[bytes]:
    pieces: list[bytes | NDArray[Any]] = [_NOT_NULL, column]
    if column.dtype.names is not None:
        pieces = [_NOT_NULL + _long(len(column.dtype.names))]
        for name in column.dtype.names:
            pieces += [_long(len(name.encode())) + name.encode(), column[name]]
        pieces += [_END_OF_MAP]
    cells = _side_by_side(pieces, len(column))
    for row in np.flatnonzero(null_rows(column)).tolist():
        cells[row] = _NULL
    return cells


def _side_by_side(pieces: Sequence[bytes | NDArray[Any]], count: int) -> list[bytes]:
    """For each row, the constant bytes and that row's doubles, in the order given."""
    kinds = [f"V{len(piece)}" if isinstance(piece, bytes) else "<f8" for piece in pieces]
    packed = np.empty(count, [(str(place), kind) for place, kind in enumerate(kinds)])
    for place, piece in enumerate(pieces):
        packed[str(place)] = piece
    return list(packed.view(f"V{packed.itemsize}").tolist())
