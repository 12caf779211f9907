import csv
import io
import json
import os

import polars as pl
import pytest

from broker.enriched.record import curve_of, records
from broker.enriched.writers import write_records
from tests.support.enriched import enriched_batch


def written(given, file_format):
    file = io.BytesIO()
    write_records(given, file, file_format)
    return file.getvalue()


def csv_rows(given):
    return list(csv.DictReader(io.StringIO(written(given, "csv").decode(), newline="")))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" =1+1", "' =1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("+A1", "'+A1"),
        ("\t1", "'\t1"),
        ("\x1b[2J", "\\x1b[2J"),
        *((same, same) for same in ["-17", "007", "SN 2011fe", "J1234-56", 'a,"b"\nc', "超新星"]),
    ],
)
def test_csv_text_is_never_a_formula_and_numbers_are_left_alone(text, cell):
    (row,) = csv_rows(records(enriched_batch({"object_id": text, "dec": -1e-7})))
    assert (row["object_id"], row["dec"]) == (cell, "-1e-07")


def test_a_class_that_appears_late_still_gets_its_column():
    skipped, first, other = records(enriched_batch({"reason": "star"}, {}, {}))
    other["probability"] = {"SNIa": 0.25, "KN": 0.75}
    assert [row["probability_KN"] for row in csv_rows([skipped, first, other])] == ["", "", "0.75"]


def test_curves_and_trigger_fields_keep_their_values_and_types():
    batch = enriched_batch({}, {})
    plain, rich = records(batch)
    plain["fields"] = {"pid": 5, "drb": 1}
    rich["fields"] = {"pid": "9007199254740993", "drb": 0.5, "nid": 7, "isDipole": True}
    rich["curve"] = curve_of(batch.curves[1])
    frame = pl.read_parquet(written([plain, rich], "parquet"))
    assert frame.select("curve", "^fields_.*$").rows() == [
        (None, "5", 1.0, None, None),
        (rich["curve"], "9007199254740993", 0.5, 7, True),
    ]
    assert json.loads(csv_rows([plain, rich])[1]["curve"]) == rich["curve"]


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "parquet"])
def test_a_closed_pipe_is_reported_as_one(file_format):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb", buffering=0) as pipe, pytest.raises(BrokenPipeError):
        write_records(records(enriched_batch({})), pipe, file_format)


def test_no_records_make_an_empty_table():
    assert pl.read_parquet(written([], "parquet")).select("object_id").shape == (0, 1)
    assert written([], "csv").startswith(b"alert_id,object_id,")
