"""Which measurements a model reads, and how they are pooled into epochs of a night or more."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from broker.curves.curve import Indices, Kind, Points
from broker.jit import kernel

Doubles = NDArray[np.float64]

SIGNIFICANT_SNR = 4.5
NIGHT_DAYS = 0.5
# An epoch may last this share of the time since the peak: a tail changes slowly.
POOLED_SHARE = 0.08
# Forced photometry of bright objects claims errors far below its real scatter.
ERROR_FLOOR = 0.02
LIMIT = int(Kind.LIMIT)


class Window(NamedTuple):
    days: float
    lead_days: float
    lead_points: int
    trail_days: float


class Epochs(NamedTuple):
    """Mean flux and its inverse variance by (epoch, band), both 0 where a band was not seen."""

    flux: Doubles
    weight: Doubles
    mjd: Doubles
    offsets: Indices
    n_points: Indices


@kernel
def pool(
    points: Points, offsets: Indices, columns: Indices, min_snr: float, window: Window
) -> Epochs:
    """Pool each curve's window. `columns` gives each band's column, or -1 to leave it unread."""
    flux = np.zeros((len(points), columns.max() + 1))
    weight = np.zeros_like(flux)
    mjd = np.empty(len(points))
    ends = np.zeros_like(offsets)
    n_points = np.zeros(len(offsets) - 1, np.int64)
    readable = np.empty_like(points)
    for curve in range(len(n_points)):
        count = 0
        for point in points[offsets[curve] : offsets[curve + 1]]:
            if point["kind"] != LIMIT and columns[point["band"]] >= 0 and _snr(point) >= min_snr:
                readable[count] = point
                count += 1
        read = _window(readable[:count], window)
        at = ends[curve]
        ends[curve + 1] = at + _pool_curve(read, columns, flux[at:], weight[at:], mjd[at:])
        n_points[curve] = len(read)
    return Epochs(flux[: ends[-1]], weight[: ends[-1]], mjd[: ends[-1]], ends, n_points)


@kernel
def _snr(point: np.void) -> float:
    return float(abs(np.float64(point["flux_njy"])) / point["flux_err_njy"])


@kernel
def _window(points: Points, window: Window) -> Points:
    """The significant points of the last `window.days`, with the noise just around them.

    Anchoring on the signal makes a year of forced photometry before or after it cost nothing.
    In a curve with no significant point, the best one stands in.
    """
    if len(points) == 0:
        return points
    threshold = 0.0
    for point in points:
        threshold = max(threshold, min(_snr(point), SIGNIFICANT_SNR))
    mjd = points["mjd"]
    last = len(points) - 1
    while _snr(points[last]) < threshold:
        last -= 1
    first = 0
    while mjd[last] - mjd[first] > window.days or _snr(points[first]) < threshold:
        first += 1
    lead = min(np.searchsorted(mjd, mjd[first] - window.lead_days), first - window.lead_points)
    start = max(lead, np.searchsorted(mjd, mjd[last] - window.days))
    return points[start : np.searchsorted(mjd, mjd[last] + window.trail_days, side="right")]


@kernel
def _pool_curve(
    points: Points, columns: Indices, flux: Doubles, weight: Doubles, mjd: Doubles
) -> int:
    """Fill the first rows of the three arrays, and return how many."""
    epoch = -1
    closes = peak = -np.inf
    peak_mjd = 0.0
    for point in points:
        value, error = np.float64(point["flux_njy"]), np.float64(point["flux_err_njy"])
        if abs(value) - 2 * error > peak:
            peak, peak_mjd = abs(value) - 2 * error, point["mjd"]
            closes = min(closes, mjd[epoch] + NIGHT_DAYS) if epoch >= 0 else closes
        if point["mjd"] > closes:
            epoch += 1
            closes = point["mjd"] + max(NIGHT_DAYS, POOLED_SHARE * (point["mjd"] - peak_mjd))
        band = columns[point["band"]]
        precision = 1 / (error**2 + (ERROR_FLOOR * value) ** 2)
        weight[epoch, band] += precision
        flux[epoch, band] += (value - flux[epoch, band]) * precision / weight[epoch, band]
        mjd[epoch] = point["mjd"]
    return epoch + 1
