from collections import Counter

import numpy as np
import polars as pl
import pytest

from broker.curves.curve import BANDS, Kind, magnitude_from_njy
from broker.curves.merge import assemble
from broker.errors import ConfigError
from broker.simulation.catalogue import Catalogue
from broker.simulation.simulator import Simulator
from broker.simulation.surveys import SURVEYS


@pytest.fixture(scope="module")
def ztf(templates):
    return Simulator("ztf", templates)


def detections(catalogue):
    return catalogue.curves.where(catalogue.curves.points["kind"] == Kind.DETECTION)


@pytest.mark.parametrize("survey", SURVEYS)
def test_curves_are_sound_detected_and_in_the_surveys_bands(templates, survey):
    catalogue = Simulator(survey, templates).simulate(200)
    curves = catalogue.curves
    assert np.array_equal(assemble(curves.points, curves.owners, 200).points, curves.points)
    assert detections(catalogue).lengths.min() >= 2
    assert {BANDS[band] for band in set(curves.points["band"])} <= set(SURVEYS[survey].depths)


def test_classes_come_in_the_shares_asked_for(ztf):
    catalogue = ztf.simulate(100, shares={"SNIa": 3, "TDE": 1, "AGN": 0})
    assert Counter(catalogue.classes) == {"SNIa": 75, "TDE": 25}
    assert catalogue.objects["object_id"].n_unique() == 100


def test_only_the_seed_decides_the_result(ztf):
    first, other, again = (ztf.simulate(30, seed=seed) for seed in (1, 2, 1))
    assert first.curves.points.tobytes() == again.curves.points.tobytes()
    assert first.objects.equals(again.objects)
    assert set(first.objects["peak_mjd"].drop_nulls()).isdisjoint(other.objects["peak_mjd"])


def test_type_ia_follow_the_hubble_law_from_the_brightest_to_the_limit(ztf):
    catalogue = ztf.simulate(2000, shares={"SNIa": 1})
    found = detections(catalogue)
    peaks = magnitude_from_njy(np.maximum.reduceat(found.points["flux_njy"], found.offsets[:-1]))
    modulus = 5 * np.log10(catalogue.objects["redshift"].to_numpy() * 299_792 / 70) + 25
    assert np.nanmedian(peaks - modulus) == pytest.approx(-19.0, abs=0.25)
    assert np.nanmin(peaks) < 15 < 20 < np.nanmax(peaks)


def test_errors_describe_the_scatter_of_empty_sky(ztf):
    catalogue = ztf.simulate(500, shares={"SNIa": 1})
    points, peaks = catalogue.curves.points, catalogue.objects["peak_mjd"].to_numpy()
    before = points[points["mjd"] < peaks[catalogue.curves.owners] - 40]
    pulls = before["flux_njy"] / before["flux_err_njy"]
    assert (pulls.mean(), pulls.std()) == pytest.approx((0, 1), abs=0.08)


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("SNIa", 0, 0.005),
        ("SLSN", 0, 0.005),
        ("AGN", 0.3, 0.7),
        ("CV", 0.05, 0.5),
        ("Star", 0.3, 0.7),
    ],
)
def test_only_variables_are_detected_in_the_negative(ztf, name, least, most):
    flux = detections(ztf.simulate(300, shares={name: 1})).points["flux_njy"]
    assert least <= np.mean(flux < 0) <= most


def test_tables_read_back_as_written(ztf, tmp_path):
    written = ztf.simulate(20)
    written.write(tmp_path)
    read = Catalogue.read(tmp_path)
    assert read.objects.equals(written.objects)
    assert np.array_equal(read.curves.points, written.curves.points)
    assert np.array_equal(read.curves.offsets, written.curves.offsets)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shares": {"Ia": 1}}, "'Ia': choose from SNIa, "),
        ({"shares": {"SNIa": -1, "SNII": 2}}, "zero or more"),
        ({"shares": {"SNIa": float("nan")}}, "zero or more"),
        ({"shares": {}}, "at least one"),
        ({"faintest_mag": 30}, "between magnitudes 14 and 22.3"),
    ],
)
def test_an_impossible_request_is_refused(ztf, options, message):
    with pytest.raises(ConfigError, match=message):
        ztf.simulate(10, **options)


def summary(folder, keep):
    """Median peak colour, error and nights seen, by class, as a bright survey would list them."""
    objects = pl.read_parquet(folder / "objects.parquet").filter(keep)
    flux = pl.col("flux")
    return (
        pl.read_parquet(folder / "photometry.parquet")
        .join(objects, on="object_id")
        .filter("is_detection", flux > 0, (pl.col("mjd") - pl.col("peak_mjd")).is_between(-50, 100))
        .group_by("object_id", "class")
        .agg(
            colour=-2.5 * (flux.filter(band="g").max() / flux.filter(band="r").max()).log10(),
            error=(pl.col("flux_err") / flux).median(),
            nights=pl.col("mjd").floor().n_unique(),
            peak=pl.col("zp").first() - 2.5 * flux.max().log10(),
        )
        .filter(pl.col("peak") < 19, pl.col("class").is_in(["SNIa", "SNII", "SNIbc"]))
        .group_by("class")
        .agg(pl.col("colour", "error", "nights").median())
        .sort("class")
    )


def test_simulated_supernovae_resemble_the_bright_transient_surveys(real_data, tmp_path):
    Simulator("ztf", real_data / "templates").simulate(3000, faintest_mag=19.6).write(tmp_path)
    ours = summary(tmp_path, True)
    real = summary(real_data / "curves/ztf", pl.col("bts") & (pl.col("fold") != 0))
    assert ours["colour"].to_list() == pytest.approx(real["colour"].to_list(), abs=0.1)
    assert ours["error"].to_list() == pytest.approx(real["error"].to_list(), rel=0.2)
    assert ours["nights"].to_list() == pytest.approx(real["nights"].to_list(), rel=0.25)
