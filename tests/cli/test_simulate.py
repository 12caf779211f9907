import json

import polars as pl
import pytest
from typer.testing import CliRunner

from broker.cli.main import app
from broker.errors import ConfigError
from tests.support.models import random_folder
from tests.support.templates import write_templates


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    templates = write_templates(tmp_path_factory.mktemp("templates"))
    return lambda *arguments: run("simulate", *arguments, "--templates", templates)


def classify(path, tmp_path):
    output = run("classify", path, "--model", random_folder(tmp_path / "model"), "--samples", 2)
    return [json.loads(line) for line in output.splitlines()]


def test_classify_reads_the_simulated_table(simulate, tmp_path):
    simulate("ztf", "-n", 12, "--classes", "SNIa=2, TDE", "-o", tmp_path / "sky")
    truth = pl.read_parquet(tmp_path / "sky/objects.parquet")
    assert dict(truth["class"].value_counts().rows()) == {"SNIa": 8, "TDE": 4}
    results = classify(tmp_path / "sky/photometry.parquet", tmp_path)
    assert sorted(result["object_id"] for result in results) == sorted(truth["object_id"])


@pytest.mark.parametrize("survey", ["ztf", "rubin"])
def test_packets_carry_the_detections_of_the_same_seeds_table(simulate, tmp_path, survey):
    simulate(survey, "-n", 5, "--seed", 3, "-o", tmp_path / "table")
    simulate(survey, "-n", 5, "--seed", 3, "-o", tmp_path / "packets", "--format", "avro")
    results = classify(tmp_path / "packets/alerts.tar", tmp_path)
    table = (
        pl.read_parquet(tmp_path / "table/photometry.parquet").filter("is_detection").sort("mjd")
    )
    assert [result["flux"] for result in results] == pytest.approx(list(table["flux"]), rel=1e-4)
    assert [result["band"] for result in results] == list(table["band"])
    truth = pl.read_parquet(tmp_path / "packets/objects.parquet")
    assert {result["object_id"] for result in results} == set(truth["object_id"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lsst"], "choose from ztf, rubin"),
        (["des", "--format", "avro"], "no alert packets"),
        (["ztf", "--classes", "SNIa=half"], "should read like"),
    ],
)
def test_a_refusal_leaves_no_folder(simulate, tmp_path, arguments, message):
    with pytest.raises(ConfigError, match=message):
        simulate(*arguments, "-o", tmp_path / "sky")
    assert not (tmp_path / "sky").exists()


def test_existing_files_are_never_overwritten(simulate, tmp_path):
    (tmp_path / "objects.parquet").write_text("precious")
    with pytest.raises(ConfigError, match="not empty"):
        simulate("ztf", "-o", tmp_path)
    assert (tmp_path / "objects.parquet").read_text() == "precious"
