import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from broker.curves.curve import POINT, Curves, Kind
from broker.inference.features import NightlyFeatures
from tests.support.curves import joined, points, transient

ZTF = NightlyFeatures(bands=("g", "r"), min_snr=3)
RUBIN = NightlyFeatures()
SUPERNOVA = transient(np.arange(0, 60, 3))

rows = st.tuples(
    st.floats(60_000, 60_400) | st.floats(allow_nan=False, allow_infinity=False),
    st.floats(allow_nan=False, allow_infinity=False, width=32),
    st.floats(min_value=0, exclude_min=True, allow_infinity=False, width=32),
    st.integers(0, 5),
    st.integers(0, 2),
)
any_curve = st.lists(rows, max_size=30).map(lambda each: np.array(sorted(each), POINT))


def steps_of(curve, features=RUBIN):
    return features.steps(Curves.of([curve]))


def forced_noise(mjd):
    return points(mjd, 4e3 * np.cos(np.arange(len(mjd))), 4e3, kind=Kind.FORCED)


@given(st.lists(any_curve, max_size=4))
def test_any_curve_gives_bounded_features_and_the_same_ones_in_any_batch(curves):
    together = RUBIN.steps(Curves.of(curves))
    assert (np.abs(together.values) <= 10).all()
    for index, curve in enumerate(curves):
        np.testing.assert_array_equal(
            together.take(np.array([index])).values, steps_of(curve).values
        )


def test_a_night_is_one_step_and_its_exposures_are_averaged():
    twice = points([60_000.1, 60_000.2], [9e3, 11e3], 2e3 * np.sqrt(2))
    steps = steps_of(twice)
    assert (steps.mjd.tolist(), steps.n_points.tolist()) == ([60_000.2], [2])
    np.testing.assert_allclose(steps.values, steps_of(points([60_000], 1e4, 2e3)).values, atol=0.01)


def test_a_step_knows_nothing_of_later_nights():
    whole = steps_of(SUPERNOVA)
    for count, mjd in enumerate(whole.mjd, 1):
        so_far = steps_of(SUPERNOVA[SUPERNOVA["mjd"] <= mjd])
        np.testing.assert_array_equal(so_far.values, whole.values[:count])


def test_the_date_does_not_matter():
    later = transient(np.arange(0, 60, 3), start_mjd=61_234.63)
    np.testing.assert_allclose(steps_of(later).values, steps_of(SUPERNOVA).values, atol=1e-5)


@pytest.mark.parametrize("features", [ZTF, RUBIN])
def test_marking_rows_as_detections_or_forced_changes_nothing(features):
    marked = joined(forced_noise(np.arange(59_980, 60_000)), SUPERNOVA)
    unmarked = marked.copy()
    unmarked["kind"] = Kind.DETECTION
    np.testing.assert_array_equal(
        steps_of(marked, features).values, steps_of(unmarked, features).values
    )


def test_limits_other_bands_and_weak_points_are_left_unread():
    mjd = np.arange(59_980.3, 60_070)
    extras = points(mjd, 0, 3e3, kind=Kind.LIMIT), points(mjd, 5e5, 3e3, "i"), forced_noise(mjd)
    steps, plain = steps_of(joined(SUPERNOVA, *extras), ZTF), steps_of(SUPERNOVA, ZTF)
    np.testing.assert_array_equal(steps.values, plain.values)
    assert steps.n_points == plain.n_points


def test_years_of_noise_around_a_supernova_are_not_read():
    steps = steps_of(joined(forced_noise(np.arange(59_000.4, 61_000, 3)), SUPERNOVA))
    assert steps.mjd[0] == pytest.approx(60_000 - RUBIN.lead_days, abs=3)
    assert steps.mjd[-1] == pytest.approx(60_057 + RUBIN.trail_days, abs=4)


def test_the_lead_can_reach_back_to_the_season_before():
    curve = joined(forced_noise(np.arange(59_800, 59_850)), SUPERNOVA)
    assert steps_of(curve, NightlyFeatures(lead_points=3)).mjd[:3].tolist() == [
        59_847,
        59_848,
        59_849,
    ]


def test_a_supernova_followed_for_300_days_is_still_read_from_its_rise():
    steps = steps_of(transient(np.arange(0, 300, 2), fall=150), ZTF)
    assert steps.mjd[0] == pytest.approx(60_000, abs=0.5)
    assert steps.n_points == 300


def test_the_window_and_the_steps_are_bounded_for_a_source_that_keeps_rising():
    mjd = np.arange(60_000, 61_000)
    steps = steps_of(points(mjd, np.linspace(1e4, 1e6, 1000), 1e2))
    assert steps.n_points == 366
    assert steps.mjd.tolist() == mjd[-RUBIN.max_steps :].tolist()


def test_a_curve_with_nothing_to_read_has_no_steps():
    steps = ZTF.steps(Curves.of([SUPERNOVA[:0], points([60_000], 1e5, 1e3, "z"), SUPERNOVA[2:4]]))
    assert (steps.lengths.tolist(), steps.n_points.tolist()) == ([0, 0, 1], [0, 0, 2])


def test_a_curve_of_noise_alone_can_count_as_having_no_points():
    noise = forced_noise(np.arange(59_990, 60_000))
    curves = Curves.of([noise, noise[:0], joined(noise, SUPERNOVA)])
    assert NightlyFeatures(skip_undetected=True).steps(curves).n_points.tolist() == [0, 0, 50]


def test_an_unknown_redshift_is_the_same_however_it_is_written():
    features, curves = NightlyFeatures(redshift=True), Curves.of([SUPERNOVA[:2]] * 3)
    values = features.steps(curves, np.array([0.25, np.nan, -9])).values
    assert values[:, -2:].tolist() == [[1, 1], [0, 0], [0, 0]]
    np.testing.assert_array_equal(features.steps(curves).values[0], values[1])


def test_features_keep_the_values_that_stored_models_were_trained_on():
    shared = [0.384, 1.028, 0.526, 0.386, 1.515, 0.0, 1.0]
    by_band = [1.06, 1.666, 1.061, -0.898, 0.0, 0.0, 1.47, -0.699, -1.517]
    np.testing.assert_allclose(
        steps_of(SUPERNOVA[:23], ZTF).values[-1], shared + by_band, atol=1e-3
    )


@pytest.mark.parametrize("bands", [("g", "g"), ("g", "K")])
def test_bands_must_be_known_and_distinct(bands):
    with pytest.raises(ValidationError, match="name each band once"):
        NightlyFeatures(bands=bands)
