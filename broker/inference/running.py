"""The running features: what each step says of its own night, and of the curve up to it.

Fluxes are relative to the peak so far. The constants only bring each feature to about unit size.
"""

import math

import numpy as np
from numpy.typing import NDArray

from broker.inference.epochs import Doubles, Epochs
from broker.inference.trend import Trend, advanced, measured, unknown
from broker.jit import kernel

Values = NDArray[np.float32]

SHARED = 7
PER_BAND = 4
ONSET_SNR = 3.0
ONSET_COLUMN = 6
"""Whether any night so far has reached ONSET_SNR."""


def running_width(bands: int) -> int:
    """Features of the whole curve, then those of each band, then colours of adjacent bands."""
    return SHARED + PER_BAND * bands + bands - 1


@kernel
def describe(epochs: Epochs, width: int) -> Values:
    """One row for each epoch. Columns past the running features are left at zero."""
    values = np.zeros((len(epochs.mjd), width), np.float32)
    for curve in range(len(epochs.n_points)):
        rows = slice(epochs.offsets[curve], epochs.offsets[curve + 1])
        _describe_curve(epochs.flux[rows], epochs.weight[rows], epochs.mjd[rows], values[rows])
    return values


@kernel
def _describe_curve(flux: Doubles, weight: Doubles, mjd: Doubles, values: Values) -> None:
    bands = flux.shape[1]
    trends = [Trend(0.0, 0.0, 0.0, 0.0, 0.0)] * bands
    peak, scale, peak_mjd, onset_mjd, found = -np.inf, 1.0, 0.0, 0.0, False
    for step, now in enumerate(mjd):
        gap, earlier_scale = now - mjd[max(step - 1, 0)], scale
        if not found:
            onset_mjd = now
        for band in range(bands):
            if weight[step, band] > 0:
                size, error = abs(flux[step, band]), 1 / math.sqrt(weight[step, band])
                found |= size > ONSET_SNR * error
                # By its lower bound, so that a noisy band cannot set the scale.
                if size - 2 * error > peak:
                    peak, scale, peak_mjd = size - 2 * error, max(size, error), now

        row = values[step]
        row[0] = math.log1p(gap) - 1
        row[1] = math.log1p((now - onset_mjd) / 5) - 1
        row[2] = math.log1p((now - peak_mjd) / 5) - 1
        row[3] = math.log1p(max(peak_mjd - onset_mjd, 0) / 5) - 1
        row[4] = min(max(math.log(scale) - 10, -6), 6) / 1.5
        row[5] = 4 * (scale - earlier_scale) / (scale + earlier_scale) if step else 0
        row[ONSET_COLUMN] = found
        for band in range(bands):
            at = SHARED + PER_BAND * band
            seen = trends[band].flux_variance > 0
            trend = advanced(trends[band], gap, scale) if seen else unknown(scale)
            if weight[step, band] > 0:
                trend = measured(trend, flux[step, band], 1 / weight[step, band])
                noise = 1 / (math.sqrt(weight[step, band]) * scale)
                row[at] = _compress(flux[step, band] / scale / (1 + noise**2))
                row[at + 1] = 2 / (1 + 10 * noise)
            elif not seen:
                continue
            trends[band] = trend
            trust = 1 / (1 + trend.flux_variance / scale**2)
            row[at + 2] = _compress(trust * trend.flux / scale)
            row[at + 3] = _compress(trust * 8 * trend.slope / (abs(trend.flux) + 0.2 * scale))
        for band in range(bands - 1):
            row[SHARED + PER_BAND * bands + band] = _colour(trends[band], trends[band + 1])


@kernel
def _colour(blue: Trend, red: Trend) -> float:
    """Defined for either sign of flux, and drawn to zero by doubt."""
    if blue.flux_variance == 0 or red.flux_variance == 0:
        return 0.0
    doubt = math.sqrt(blue.flux_variance + red.flux_variance)
    return 6 * (blue.flux - red.flux) / (abs(blue.flux) + abs(red.flux) + doubt)


@kernel
def _compress(ratio: float) -> float:
    """Linear near zero and a square root beyond, so that a faint tail still counts."""
    ratio = min(max(ratio, -4.0), 4.0)
    return 2 * ratio / math.sqrt(abs(ratio) + 0.1)
