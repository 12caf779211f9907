"""A year of exposures around each object, and what the survey measures in them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from broker.curves.curve import (
    BANDS,
    POINT,
    Curves,
    Floats,
    Indices,
    Kind,
    njy_noise_from_limit,
    offsets_of,
)
from broker.simulation.surveys import Cadence, Survey

NIGHTS = np.arange(-100, 265)
"""The nights that are simulated, counted from the object's peak."""

_LUNAR_MONTH_DAYS = 29.53
_FULL_MOON_LOSS_MAG = np.array([0.9, 1.1, 0.8, 0.5, 0.3, 0.1])
_SPELL_DAYS, _CLOUDY_SPELLS = 5, 0.2
_OUTLIERS, _MISSED = 0.005, 0.04


@dataclass(frozen=True)
class Exposures:
    """One row for each exposure, by object and then by time."""

    owners: Indices
    mjd: Floats
    band: Indices
    noise_njy: Floats


def schedule(random: Generator, survey: Survey, cadence: Cadence, peak_mjd: Floats) -> Exposures:
    """The exposures of fields that keep one cadence, through seasons, weather and moonlight."""
    count = len(peak_mjd)
    owners, night = _clear_nights(random, cadence, count)
    dusk = np.floor(peak_mjd)[owners] + night + random.uniform(0.12, 0.3, len(night))

    longest = max(map(len, cadence.nights))
    plans = np.full((len(cadence.nights), longest), -1)
    for plan, bands in zip(plans, cadence.nights, strict=True):
        plan[: len(bands)] = [BANDS.index(band) for band in bands]
    planned = random.choice(plans, len(night), p=list(cadence.nights.values()))
    visit, turn = np.nonzero(planned >= 0)
    owners, band = owners[visit], planned[visit, turn]
    mjd = dusk[visit] + turn * 0.1 / longest

    moon = np.cos(np.pi * mjd / _LUNAR_MONTH_DAYS) ** 4
    depth = (
        np.array([survey.depths.get(name, np.nan) for name in BANDS])[band]
        + cadence.deeper_mag
        - moon * _FULL_MOON_LOSS_MAG[band]
        + random.normal(0, 0.2, count)[owners]  # the field's reference image and the host
        + (0.17 - random.exponential(0.25, len(night)))[visit]  # the night's seeing and haze
        + random.normal(0, 0.15, len(mjd))
    )
    return Exposures(owners, mjd, band, njy_noise_from_limit(depth))


def measure(
    random: Generator, survey: Survey, exposures: Exposures, flux_njy: Floats, count: int
) -> Curves:
    """Forced photometry of every exposure, marked as a detection where it would raise an alert."""
    size, brightness = len(flux_njy), np.abs(flux_njy)
    variance = (
        exposures.noise_njy**2
        + survey.njy_per_electron * brightness
        + (survey.calibration_error * brightness) ** 2
    )
    pull = random.normal(size=size) * np.where(random.random(size) < _OUTLIERS, 3, 1)
    measured = flux_njy + pull * np.sqrt(variance)
    error = np.sqrt(variance + survey.error_padding_njy * np.abs(measured))
    detected = np.abs(measured) > error * random.uniform(*survey.detection_snr, size)

    points = np.empty(size, POINT)
    points["mjd"], points["band"] = exposures.mjd, exposures.band
    points["flux_njy"], points["flux_err_njy"] = measured, error
    points["kind"] = np.where(
        detected & (random.random(size) > _MISSED), Kind.DETECTION, Kind.FORCED
    )
    return Curves(points, offsets_of(np.bincount(exposures.owners, minlength=count)))


def _clear_nights(random: Generator, cadence: Cadence, count: int) -> tuple[Indices, Indices]:
    each = (count, 1)
    turns = NIGHTS / random.uniform(*cadence.revisit_days, each) + random.random(each)
    due = np.diff(np.floor(turns), prepend=np.floor(turns[:, :1])) > 0
    # Peaks may fall a little outside the season, so that some rises and declines are lost.
    season = random.uniform(*cadence.season_days, each)
    opening = -random.uniform(-15, season + 5)
    in_season = (NIGHTS - opening) % 365 < season
    spells = (NIGHTS - NIGHTS[0] + random.integers(_SPELL_DAYS, size=each)) // _SPELL_DAYS
    cloudy = random.random((count, spells.max() + 1)) < _CLOUDY_SPELLS
    owners, night = np.nonzero(due & in_season & ~np.take_along_axis(cloudy, spells, axis=1))
    return owners, NIGHTS[night]
