"""Tables already in memory: polars, pandas, astropy, or a mapping of columns."""

from typing import Any

import numpy as np
import polars as pl

from broker.curves.tables.columns import find_columns
from broker.curves.tables.source import CHUNK_ROWS, Source
from broker.curves.tables.table import Table, build_table
from broker.errors import InputError


def table_of(frame: Any, *, zp: float | None = None) -> Table:
    """`zp` is the AB zero point of fluxes for which the frame gives none."""
    return build_table(frame_source(frame, "the table"), zp)


def frame_source(frame: Any, name: str) -> Source:
    keys = list(getattr(frame, "columns", frame))
    columns = find_columns([str(key) for key in keys], name)
    read = {role: _series(frame[keys[place]]) for role, place in columns.places.items()}
    try:
        rows = pl.DataFrame(read)
    except pl.exceptions.ShapeError:
        raise InputError(f"the columns of {name} differ in length.") from None
    return Source(name, columns, rows.iter_slices(CHUNK_ROWS))


def _series(column: Any) -> Any:
    if isinstance(column, pl.Series) or np.isscalar(column):
        return column
    if isinstance(column, list | tuple):
        return pl.Series(column, strict=False)
    if hasattr(column, "mjd") and hasattr(column, "jd"):
        return pl.Series(column.mjd)
    if hasattr(column, "isna"):
        absent = np.asarray(column.isna())
        # NumPy would pass pandas' nullable integers through floats, which cannot hold long ids.
        values = np.asarray(column.astype(object) if absent.any() else column)
    else:
        values, absent = np.asarray(column), np.ma.getmaskarray(column)
    if values.dtype.kind == "O":
        return pl.Series(np.where(absent, np.array(None), values).tolist(), strict=False)
    series = pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    return series.scatter(np.flatnonzero(absent), None) if absent.any() else series
