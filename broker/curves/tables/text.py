"""Tables as text: finding the header and the separator, and the line that a row came from."""

import csv
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from broker.curves.tables.columns import Columns, count_roles, find_columns
from broker.curves.tables.source import CHUNK_ROWS, Source
from broker.errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
HEAD_CHARACTERS = 100_000
"""The header must lie within this much of the file."""


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    names: list[str]
    commented: bool


def text_source(path: Path) -> Source:
    header = find_header(path)
    columns = find_columns(header.names, str(path))
    return Source(
        str(path), columns, _chunks(path, header, columns), lambda row: _locate(path, header, row)
    )


def _open(path: Path) -> TextIO:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig", errors="replace")


def find_header(path: Path) -> Header:
    """The first line that names the columns, or a comment that does if no other line will."""
    with _open(path) as file:
        head = file.read(HEAD_CHARACTERS)
    if "\0" in head:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV in UTF-8.")
    candidates = [
        Header(number, separator, _split(line.lstrip("#"), separator), line.startswith("#"))
        for number, line in enumerate(head.split("\n")[:500], 1)
        if line.strip()
        for separator in SEPARATORS
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")

    def likeness(header: Header) -> tuple[int, bool, int]:
        roles = count_roles(header.names)
        return min(roles, 3), not header.commented, roles

    return max(candidates, key=likeness)


def _split(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _chunks(path: Path, header: Header, columns: Columns) -> Iterator[pl.DataFrame]:
    width, aligned = len(header.names), header.separator == " "
    with _open(path) as file:
        file.read(HEAD_CHARACTERS)
        line_end = "\r" if file.newlines == "\r" else "\n"
    # A value past the last column means that the row's values have slid out of their columns.
    # With only spaces between them, so does a row that ends early.
    slid = pl.nth(width).str.strip_chars().ne("").fill_null(False)
    if aligned:
        slid |= pl.nth(0).is_not_null() & pl.nth(width - 1).is_null()
    rows = pl.scan_csv(
        _single_spaced(path) if aligned else path,
        has_header=False,
        separator=header.separator,
        eol_char="\n" if aligned else line_end,
        skip_lines=header.line,
        comment_prefix="#",
        schema={str(place): pl.String for place in range(width + 1)},
        encoding="utf8-lossy",
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        glob=False,
    ).select(slid=slid, **{role: pl.nth(place) for role, place in columns.places.items()})
    start = 0
    try:
        for chunk in rows.collect_batches(chunk_size=CHUNK_ROWS):
            if chunk["slid"].any():
                where = _locate(path, header, start + chunk["slid"].arg_true()[0])
                raise InputError(
                    f"{path}, {where} does not have the header's {width} values: give each column "
                    f"one value, and quote any that contains {header.separator!r}."
                )
            start += len(chunk)
            yield chunk.drop("slid")
    except pl.exceptions.ComputeError:
        with _open(path) as file:
            odd = next((n for n, line in enumerate(file, 1) if line.count('"') % 2), None)
        if odd is None:
            raise
        raise InputError(f'{path}, line {odd} has an unmatched ": remove it.') from None


def _single_spaced(path: Path) -> bytes:
    with _open(path) as file:
        return b"\n".join(re.sub(r"\s+", " ", line.strip()).encode() for line in file)


def _locate(path: Path, header: Header, row: int) -> str:
    """Count lines again, since comments and quoted line breaks make them more than the rows."""
    with _open(path) as file:
        quoted = False
        for number, line in islice(enumerate(file, 1), header.line, None):
            if not quoted and line.startswith("#"):
                continue
            if not quoted and (row := row - 1) < 0:
                return f"line {number}"
            quoted ^= line.count('"') % 2 == 1
    return "the last line"
