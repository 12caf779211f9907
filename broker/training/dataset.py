"""Light curves with their true classes, read from a user's files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from broker.curves.curve import Curves, Floats, Indices, Mask
from broker.curves.tables import read_table
from broker.curves.tables.text import find_header
from broker.errors import InputError

NO_FOLD = -1

_REQUIRED = ("object_id", "class")
_ROLES = (*_REQUIRED, "redshift", "peak_mjd", "fold")
_SNANA_COLUMNS = {
    "object_id": "SNID",
    "class": "SNTYPE",
    "redshift": "REDSHIFT_FINAL",
    "peak_mjd": "PEAKMJD",
}


@dataclass(frozen=True, slots=True)
class Dataset:
    """Row `i` of everything is one object. An unknown redshift or peak is NaN."""

    object_ids: NDArray[np.str_]
    curves: Curves
    classes: NDArray[np.str_]
    redshift: Floats
    peak_mjd: Floats
    folds: Indices

    @classmethod
    def of(cls, objects: pl.DataFrame, curves: Curves) -> Self:
        """`objects` has a row for each curve. Only `object_id` and `class` must be among them."""

        def numbers(name: str) -> pl.Series:
            column = objects.get_column(name, default=pl.Series([None] * len(objects)))
            if column.dtype == pl.String:
                column = column.str.strip_chars().replace("", None)
            return column.cast(pl.Float64)

        return cls(
            objects["object_id"].to_numpy().astype(str),
            curves,
            objects["class"].to_numpy().astype(str),
            numbers("redshift").to_numpy(),
            numbers("peak_mjd").to_numpy(),
            numbers("fold").fill_nan(None).fill_null(NO_FOLD).cast(pl.Int64).to_numpy(),
        )

    def __len__(self) -> int:
        return len(self.curves)

    def take(self, which: Indices | Mask) -> Self:
        return type(self)(
            self.object_ids[which],
            self.curves.take(which),
            self.classes[which],
            self.redshift[which],
            self.peak_mjd[which],
            self.folds[which],
        )


def read_dataset(
    path: Path,
    *,
    folds: Collection[int] | None = None,
    where: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Dataset:
    """Read a folder of `objects` and `photometry` tables, a SNANA HEAD file, or a single table.

    `where` is an SQL condition on the objects' columns. `columns` says which of them hold
    `object_id`, `class`, `redshift`, `peak_mjd` or `fold` under another name. Objects without a
    class or without photometry are left out.
    """
    labels, photometry = (
        (_table_in(path, "objects"), _table_in(path, "photometry"))
        if path.is_dir()
        else (path, path)
    )
    table = read_table(photometry)
    try:
        objects = _read_objects(labels, columns or {})
        if where:
            objects = objects.filter(pl.sql_expr(where))
        places = pl.DataFrame({"object_id": table.object_ids}).with_row_index("_curve")
        objects = objects.join(places, on="object_id", maintain_order="left")
        data = Dataset.of(objects, table.curves.take(objects["_curve"].cast(pl.Int64).to_numpy()))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot use the objects of {labels}: {error}".splitlines()[0]) from None
    if folds is not None:
        data = data.take(np.isin(data.folds, list(folds)))
    if not len(data):
        chosen = " among those chosen" if where or folds is not None else ""
        raise InputError(f"{path} has no object with both a class and photometry{chosen}.")
    return data


def _table_in(folder: Path, stem: str) -> Path:
    names = [f"{stem}.{suffix}" for suffix in ("parquet", "csv", "csv.gz")]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} holds none of {', '.join(names)}.")


def _read_objects(path: Path, columns: Mapping[str, str]) -> pl.DataFrame:
    """One row for each labelled object, its id and class as text."""
    name = path.name.lower()
    if name.endswith((".fits", ".fits.gz")):
        rows = _read_head(path)
        columns = {r: c for r, c in _SNANA_COLUMNS.items() if c in rows.columns} | dict(columns)
    elif name.endswith((".parquet", ".pq")):
        rows = pl.read_parquet(path, glob=False)
    else:
        rows = _read_text(path, as_text={columns.get(role, role) for role in _REQUIRED})
    # Read in any spelling: a test fold that was missed would be trained on.
    spelt = {_role(column): column for column in rows.columns if _role(column) in _ROLES}
    columns = {role: role for role in _REQUIRED} | spelt | dict(columns)
    if missing := [column for column in columns.values() if column not in rows.columns]:
        found = ", ".join(repr(column[:60]) for column in rows.columns[:40])
        raise InputError(f"{path} has no column {missing[0]!r}, only {found}.")
    rows = rows.with_columns(**{role: pl.col(column) for role, column in columns.items()})
    rows = rows.with_columns(pl.col("object_id", "class").cast(pl.String).str.strip_chars())
    rows = rows.filter(pl.col("class") != "").unique(
        ["object_id", "class"], keep="first", maintain_order=True
    )
    if (twice := rows.filter(pl.col("object_id").is_duplicated())).height:
        raise InputError(f"{path} gives {twice['object_id'][0]} two classes: keep one.")
    return rows


def _role(column: str) -> str:
    return column.strip().lower().replace(" ", "_")


def _read_text(path: Path, as_text: Collection[str]) -> pl.DataFrame:
    header = find_header(path)
    names = [name.strip() for name in header.names]
    return pl.read_csv(
        path,
        separator=header.separator,
        skip_lines=header.line - 1,
        new_columns=names,
        schema_overrides={name: pl.String for name in names if {name, _role(name)} & {*as_text}},
        infer_schema_length=None,
        null_values=["NA", "N/A"],
        glob=False,
    )


def _read_head(path: Path) -> pl.DataFrame:
    from astropy.table import Table

    head = Table.read(path, character_as_bytes=False)
    flat = (name for name in head.colnames if head[name].ndim == 1)
    return pl.DataFrame({name: head[name].tolist() for name in flat})
