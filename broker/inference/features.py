"""What our networks see of a light curve: one step a night, each summing up the curve so far."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, field_validator

from broker.curves.curve import BANDS, Curves, Floats, Indices, offsets_of
from broker.inference.epochs import Doubles, Epochs, pool
from broker.inference.steps import Steps
from broker.jit import kernel

PER_BAND = 4
SHARED = 7


class NightlyFeatures(BaseModel):
    """A measurement counts by its signal-to-noise ratio, never by being marked as a detection.

    Upper limits and other bands are left unread, so they cannot change a result.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["nightly"] = "nightly"
    bands: tuple[str, ...] = Field(BANDS, min_length=1)
    min_snr: float = Field(0.0, ge=0, description="Weaker measurements are left unread.")
    window_days: float = Field(365.0, gt=0, le=1e5)
    max_steps: int = Field(64, ge=1, description="Earlier steps live on in the running features.")
    redshift: bool = Field(False, description="Read the host's redshift, where it is known.")

    @field_validator("bands")
    @classmethod
    def _known_bands(cls, bands: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(bands) & set(BANDS)) < len(bands):
            raise ValueError(f"name each band once, out of {', '.join(BANDS)}")
        return bands

    @property
    def width(self) -> int:
        return SHARED + (PER_BAND + 1) * len(self.bands) - 1 + 2 * self.redshift

    def steps(self, curves: Curves, redshift: Floats | None = None) -> Steps:
        columns = np.array([self.bands.index(b) if b in self.bands else -1 for b in BANDS])
        epochs = pool(curves.points, curves.offsets, columns, self.min_snr, self.window_days)
        lengths = np.minimum(np.diff(epochs.offsets), self.max_steps)
        offsets = offsets_of(lengths)
        values = np.zeros((offsets[-1], self.width), np.float32)
        mjd = np.empty(offsets[-1])
        _describe(epochs, offsets, values, mjd)
        if self.redshift and redshift is not None:
            known = np.isfinite(redshift) & (redshift > 0)
            values[:, -2] = np.repeat(known, lengths)
            values[:, -1] = np.repeat(
                2 * np.sqrt(np.where(known, redshift, 0).clip(0, 10)), lengths
            )
        return Steps(values, offsets, mjd, epochs.n_points)


@kernel
def _compress(ratio: float) -> float:
    """Linear near zero, and a square root beyond: a faint tail still counts."""
    ratio = min(max(ratio, -4.0), 4.0)
    return 2 * ratio / math.sqrt(abs(ratio) + 0.1)


@kernel
def _describe(epochs: Epochs, offsets: Indices, values: NDArray[np.float32], mjd: Doubles) -> None:
    bands = epochs.flux.shape[1]
    state = np.empty((bands, 5))
    for curve in range(len(offsets) - 1):
        first, end = epochs.offsets[curve], epochs.offsets[curve + 1]
        peak = -np.inf
        scale = 1.0
        peak_mjd = onset_mjd = 0.0
        found = False
        state[:] = 0
        for epoch in range(first, end):
            now = epochs.mjd[epoch]
            gap = now - epochs.mjd[max(epoch - 1, first)]
            before = scale
            if not found:
                onset_mjd = now
            for band in range(bands):
                if epochs.weight[epoch, band] > 0:
                    flux, error = abs(epochs.flux[epoch, band]), epochs.weight[epoch, band] ** -0.5
                    found |= flux > 3 * error
                    if flux - 2 * error > peak:
                        peak, scale, peak_mjd = flux - 2 * error, max(flux, error), now
            step = max(offsets[curve + 1] - (end - epoch), offsets[curve])
            row = values[step]
            row[:] = 0
            mjd[step] = now
            row[0] = math.log1p(gap) - 1
            row[1] = math.log1p((now - onset_mjd) / 5) - 1
            row[2] = math.log1p((now - peak_mjd) / 5) - 1
            row[3] = math.log1p(max(peak_mjd - onset_mjd, 0) / 5) - 1
            row[4] = min(max(math.log(scale) - 10.0, -6), 6) / 1.5
            row[5] = 4 * (scale - before) / (scale + before) if epoch > first else 0
            row[6] = found
            for band in range(bands):
                level, slope, p00, p01, p11 = state[band]
                if p00 == 0:
                    level, slope, p00, p01, p11 = 0.0, 0.0, 100 * scale**2, 0.0, (0.1 * scale) ** 2
                else:
                    keep = 1 / (1 + gap / 15)
                    reach = gap * keep
                    noise = (0.015 * (0.3 * scale + abs(level))) ** 2 * gap
                    level += slope * reach
                    slope *= keep
                    p00 += reach * (2 * p01 + reach * p11) + noise * (reach**2 / 3 + 1)
                    p01 = keep * (p01 + reach * p11) + noise * reach / 2 * keep
                    p11 = keep**2 * p11 + noise * keep
                at = SHARED + PER_BAND * band
                weight = epochs.weight[epoch, band]
                if weight > 0:
                    flux = epochs.flux[epoch, band]
                    total = p00 + 1 / weight
                    level += p00 / total * (flux - level)
                    slope += (
                        p01
                        / total
                        * (flux - state[band, 0] - state[band, 1] * gap / (1 + gap / 15))
                    )
                    p11 = max(p11 - p01**2 / total, 0.0)
                    p01 *= 1 / weight / total
                    p00 *= 1 / weight / total
                    noise = weight**-0.5 / scale
                    row[at] = _compress(flux / scale / (1 + noise**2))
                    row[at + 1] = 2 / (1 + 10 * noise)
                if weight > 0 or state[band, 2] > 0:
                    state[band] = level, slope, p00, p01, p11
                    trust = 1 / (1 + p00 / scale**2)
                    row[at + 2] = _compress(level / scale * trust)
                    row[at + 3] = _compress(8 * slope / (abs(level) + 0.2 * scale) * trust)
            for band in range(bands - 1):
                blue, red = state[band], state[band + 1]
                if blue[2] > 0 and red[2] > 0:
                    spread = abs(blue[0]) + abs(red[0]) + math.sqrt(blue[2] + red[2])
                    row[SHARED + PER_BAND * bands + band] = 6 * (blue[0] - red[0]) / spread
