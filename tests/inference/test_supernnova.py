import numpy as np

from broker.curves.curve import BANDS, POINT, Curves, Kind
from broker.inference.supernnova import NJY_PER_COUNT, SupernnovaFeatures

RAW = SupernnovaFeatures(
    bands=("g", "r"),
    combinations=("g", "gr", "r"),
    norm="none",
    scales=[{"min": -100, "mean": 0, "std": 1}] * 5,
)


def curve(*rows):
    """Rows of day, band, flux and error in counts, and kind."""
    return np.array(
        [
            (6e4 + t, f * NJY_PER_COUNT, e * NJY_PER_COUNT, BANDS.index(b), k)
            for t, b, f, e, k in rows
        ],
        POINT,
    )


def test_a_step_keeps_each_bands_least_error_and_clips_low_fluxes():
    points = curve(
        (0, "g", 10, 2, 0), (0.1, "g", 11, 1, 0), (0.3, "r", 12, 3, 0), (0.4, "r", -500, 4, 0)
    )
    steps = RAW.steps(Curves.of([points, points[:0], points[:1]]))
    expected = [
        [11, 12, 1, 3, 0, 0, 1, 0],
        [0, -100, 0, 4, 0.4, 0, 0, 1],
        [10, 0, 2, 0, 0, 1, 0, 0],
    ]
    np.testing.assert_allclose(steps.values, expected, rtol=1e-6)
    assert steps.lengths.tolist() == [2, 0, 1]
    assert steps.n_points.tolist() == [4, 0, 1]


def test_upper_limits_and_other_bands_are_left_unread():
    points = curve((0, "g", 0, 2, Kind.LIMIT), (1, "i", 5, 1, 0), (2, "r", 7, 1, Kind.FORCED))
    steps = RAW.steps(Curves.of([points]))
    np.testing.assert_allclose(steps.values, [[0, 7, 0, 1, 0, 0, 0, 1]], rtol=1e-6)
    assert steps.n_points.tolist() == [1]
