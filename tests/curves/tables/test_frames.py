import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from astropy.table import MaskedColumn
from astropy.table import Table as AstropyTable
from astropy.time import Time

from broker.curves.tables import read_table, table_of
from broker.errors import InputError

LONG_ID = 169813006680588319
COLUMNS = {
    "object_id": [LONG_ID, LONG_ID, 7, 7],
    "mjd": [60001.0, 60000.0, 60002.0, 60003.0],
    "band": ["r", "g", "Y", "y"],
    "flux": [2.0, -1.0, 3.0, None],
    "flux_err": [0.5] * 4,
    "redshift": [None, 0.25, None, None],
}


def astropy_table():
    flux = MaskedColumn([2.0, -1.0, 3.0, 55.0], mask=[0, 0, 0, 1], dtype=">f4")
    bands, time = np.array(COLUMNS["band"], "S2"), Time(COLUMNS["mjd"], format="mjd")
    return AstropyTable({**COLUMNS, "flux": flux, "band": bands, "mjd": time})


def assert_read(table):
    assert table.object_ids == [str(LONG_ID), "7"]
    assert [table.curves[n][["mjd", "flux_njy", "band"]].tolist() for n in (0, 1)] == [
        [(60000.0, -1.0, 1), (60001.0, 2.0, 2)],
        [(60002.0, 3.0, 5)],
    ]
    np.testing.assert_equal(table.redshift, [0.25, np.nan])
    assert "1 row with no flux or magnitude, the first at row 4" in table.notes[0]


@pytest.mark.parametrize(
    "frame",
    [
        COLUMNS,
        pl.DataFrame(COLUMNS).cast({"band": pl.Categorical}),
        pd.DataFrame(COLUMNS, index=[9, 8, 7, 6]).astype({"band": "category"}),
        pd.DataFrame(COLUMNS)
        .reindex(range(5))
        .assign(object_id=pd.array([*COLUMNS["object_id"], None])),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        astropy_table(),
    ],
    ids=["dict", "polars", "pandas", "pandas with a blank row", "nullable pandas", "astropy"],
)
def test_every_kind_of_frame_gives_the_same_curves(frame):
    assert_read(table_of(frame, zp=31.4))


def test_parquet_gives_them_too(tmp_path):
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "curves.parquet")
    assert_read(read_table(tmp_path / "curves.parquet", zp=31.4))


def test_small_ids_held_as_floats_are_whole_numbers():
    assert table_of({**COLUMNS, "object_id": [1.0, 1.0, 20.0, 20.0]}, zp=25).object_ids == [
        "1",
        "20",
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"object_id": np.array(COLUMNS["object_id"], float)}, "row 1: .*save the ids as text"),
        ({"mjd": np.full(4, 2460000.7, np.float32)}, "only to 6 hours"),
        ({"mjd": [datetime.datetime(2024, 1, 2)] * 4}, "which is a date"),
        ({"flux": [1.0] * 3}, "differ in length"),
        ({"flux": [[1.0], [2.0], [3.0], [4.0]]}, "one value in each row"),
    ],
)
def test_a_frame_that_would_be_misread_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        table_of(COLUMNS | change, zp=25)


def test_a_damaged_parquet_file_is_named(tmp_path):
    (tmp_path / "curves.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match=r"cannot read .*curves\.parquet"):
        read_table(tmp_path / "curves.parquet")


def test_the_public_ztf_table_is_read_whole(real_data):
    table = read_table(real_data / "curves" / "ztf" / "photometry.parquet")
    assert (len(table.object_ids), len(table.curves.points)) == (4132, 156_082)
    assert (table.survey, table.notes) == ("ztf", ())


@pytest.mark.parametrize("name", ["curves.ecsv", "curves.fits"])
def test_astropys_own_files_are_read(tmp_path, name):
    table = astropy_table()
    table["mjd"], table["redshift"] = COLUMNS["mjd"], [np.nan, 0.25, np.nan, np.nan]
    table.write(tmp_path / name)
    read = read_table(tmp_path / name, zp=31.4)
    assert read.object_ids == [str(LONG_ID), "7"]
    assert read.curves.points["flux_njy"].tolist() == [-1, 2, 3]
    np.testing.assert_equal(read.redshift, [0.25, np.nan])
