"""The kernel that runs a program over one record, checking every bound."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from broker.alerts.limits import MAX_HISTORY_ROWS, MAX_SCHEMA_DEPTH
from broker.jit import kernel

ABSENT = 0x7FF8_0000_0AB5_E171
"""A cell that nothing was read into. Seen as a float, it is a NaN."""

CODE_BYTES = 7
NOWHERE = -1


class Op(IntEnum):
    """An instruction is (op, guard, column, operand).

    A guard makes the value optional: it is the byte by which a union with null selects the value.
    """

    SKIP = 0  # `operand` bytes
    INTEGER = 1
    INTEGER_AS_NUMBER = 2
    FLOAT = 3
    DOUBLE = 4
    BOOLEAN = 5
    CODE = 6  # a short string, packed into the cell
    SPAN = 7  # a string or bytes, kept as its start and length
    UNION = 8  # goes to one of the `operand` jumps that follow
    JUMP = 9
    ITEM = 10  # enters the next item of the collection at depth `column`, or goes to `operand`
    ROW = 11  # starts a row of history number `operand`
    HOME = 12  # returns to the packet's own row
    END = 13


class Fault(IntEnum):
    """Returned in place of a position."""

    TRUNCATED = -1
    MALFORMED = -2
    TOO_MANY_ROWS = -3


@kernel
def run(
    program: NDArray[np.int32], data: bytes, at: int, end: int, cells: NDArray[np.int64], home: int
) -> tuple[int, int]:
    """Read the record at `data[at:end]` into `cells[home]`, and its history into the rows after.

    Return where the record ends, or a fault, and the first row that is still free.
    """
    remaining = np.zeros(MAX_SCHEMA_DEPTH + 1, np.int64)
    # An item can be empty, so without this a few bytes could announce endless work.
    items_allowed = end - at + 1000
    row, free, step = home, home + 1, 0
    _start_row(cells, home, 0)
    while True:
        op, guard = program[step, 0], program[step, 1]
        column, operand = program[step, 2], program[step, 3]
        step += 1
        if guard != NOWHERE:
            if at >= end:
                return Fault.TRUNCATED.value, home
            at += 1
            if data[at - 1] == 2 - guard:
                continue
            if data[at - 1] != guard:
                return Fault.MALFORMED.value, home

        if op == Op.SKIP:
            at += operand
        elif op <= Op.INTEGER_AS_NUMBER:
            value, at = _long(data, at, end)
            if column != NOWHERE:
                cells[row, column] = value if op == Op.INTEGER else _bits(value)
        elif op <= Op.BOOLEAN:
            if operand > end - at:
                return Fault.TRUNCATED.value, home
            value = _little_endian(data, at, operand)
            cells[row, column] = (
                _bits(np.uint32(value).view(np.float32)) if op == Op.FLOAT else value
            )
            at += operand
        elif op <= Op.SPAN:
            length, at = _long(data, at, end)
            if at < 0 or length < 0:
                return at if at < 0 else Fault.MALFORMED.value, home
            if length > end - at:
                return Fault.TRUNCATED.value, home
            if op == Op.CODE:
                cells[row, column] = _little_endian(data, at, min(length, CODE_BYTES))
            elif column != NOWHERE:
                cells[row, column] = at << 32 | length
            at += length
        elif op == Op.UNION:
            branch, at = _long(data, at, end)
            if at >= 0 and not 0 <= branch < operand:
                return Fault.MALFORMED.value, home
            step += branch
        elif op == Op.JUMP:
            step = operand
        elif op == Op.ITEM:
            if remaining[column] == 0:
                count, at = _long(data, at, end)
                if count < 0 <= at:
                    _, at = _long(data, at, end)  # the block's size in bytes
                if not -items_allowed <= count <= items_allowed:
                    return Fault.MALFORMED.value, home
                remaining[column] = abs(count)
                items_allowed -= abs(count)
            if remaining[column] == 0:
                step = operand
            else:
                remaining[column] -= 1
        elif op == Op.ROW:
            if free - home > MAX_HISTORY_ROWS or free == len(cells):
                return Fault.TOO_MANY_ROWS.value, home
            row, free = free, free + 1
            _start_row(cells, row, operand)
        elif op == Op.HOME:
            row = home
        else:
            return at, free

        if not 0 <= at <= end:
            return at if at < 0 else Fault.TRUNCATED.value, home


@kernel
def _start_row(cells: NDArray[np.int64], row: int, history: int) -> None:
    for column in range(cells.shape[1] - 1):
        cells[row, column] = ABSENT
    cells[row, -1] = history


@kernel
def _long(data: bytes, at: int, end: int) -> tuple[int, int]:
    """A zigzag varint and the position after it, or 0 and a fault."""
    value = 0
    for shift in range(0, 70, 7):
        if at >= end:
            return 0, Fault.TRUNCATED.value
        byte = np.int64(data[at])
        at += 1
        value |= int((byte & 0x7F) << shift)
        if byte < 0x80:
            return (value >> 1 & 0x7FFF_FFFF_FFFF_FFFF) ^ -(value & 1), at
    return 0, Fault.MALFORMED.value


@kernel
def _little_endian(data: bytes, at: int, count: int) -> int:
    value = 0
    for index in range(count):
        value |= int(np.int64(data[at + index]) << 8 * index)
    return value


@kernel
def _bits(number: float | np.floating) -> int:
    return int(np.float64(number).view(np.int64))
