"""Light curves made from formulae, for tests of features, training and the shipped models."""

import numpy as np

from broker.curves.curve import BANDS, POINT, Kind


def points(mjd, flux_njy, error_njy, band="r", kind=Kind.DETECTION):
    made = np.zeros(len(mjd), POINT)
    made["mjd"], made["flux_njy"], made["flux_err_njy"] = mjd, flux_njy, error_njy
    made["band"], made["kind"] = BANDS.index(band), kind
    return made


def joined(*parts):
    return np.sort(np.concatenate(parts), order="mjd")


def transient(days, *, fall=20.0, peak_njy=2e5, error_njy=4e3, bands="gr", start_mjd=60_000.0):
    """It rises for about 15 days, then fades, the bluer bands first."""
    days = np.asarray(days, float)
    return joined(
        *(
            points(
                start_mjd + days + 0.01 * index,
                2
                * peak_njy
                * np.exp(-days / (fall * (1 + index / 2)))
                / (1 + np.exp(3 - days / 3)),
                error_njy,
                band,
            )
            for index, band in enumerate(bands)
        )
    )
