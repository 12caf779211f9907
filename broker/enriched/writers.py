"""Records as files: JSON lines, CSV and Parquet."""

import codecs
import csv
import re
import shutil
from collections.abc import Iterable
from tempfile import NamedTemporaryFile
from typing import IO, Any

import orjson

from broker.enriched.flat import Flattener
from broker.enriched.schema import Record

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def write_records(
    records: Iterable[Record], file: IO[bytes], file_format: str, flattener: Flattener | None = None
) -> None:
    """JSON lines are written as they come, and the other formats when the records end."""
    if file_format == "jsonl":
        file.writelines(map(_line, records))
        return
    # A table starts with its columns, so its rows wait on disk until the last has been seen.
    flattener = flattener or Flattener()
    with NamedTemporaryFile() as spool:
        spool.writelines(_line(flattener.row(record)) for record in records)
        spool.seek(0)
        {"csv": _write_csv, "parquet": _write_parquet}[file_format](spool, flattener, file)


def _write_csv(spool: IO[bytes], flattener: Flattener, file: IO[bytes]) -> None:
    columns, rows = flattener.columns, csv.writer(codecs.getwriter("utf-8")(file))
    rows.writerow(map(_cell, columns))
    for row in map(orjson.loads, spool):
        rows.writerow([_cell(v) if isinstance(v, str | dict) else v for v in map(row.get, columns)])


def _write_parquet(spool: IO[bytes], flattener: Flattener, file: IO[bytes]) -> None:
    import polars as pl

    schema = flattener.polars_schema
    rows = pl.scan_ndjson(spool.name, schema=schema) if spool.read(1) else schema.to_frame().lazy()
    # By way of a file, since polars would hide a closed pipe in an error of its own.
    with NamedTemporaryFile() as finished:
        rows.sink_parquet(finished.file)
        finished.seek(0)
        shutil.copyfileobj(finished, file)


def _line(record: object) -> bytes:
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def _cell(value: str | dict[str, Any]) -> str:
    """Text that neither a spreadsheet nor a terminal will take for a command."""
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    if text.isalnum():
        return text
    text = _CONTROL.sub(lambda found: ascii(found[0]).strip("'"), text)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
