"""Each template's flux by band, redshift and phase, integrated once and then looked up."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import sncosmo
from scipy.ndimage import map_coordinates

from broker.curves.curve import BANDS, Floats, Indices
from broker.errors import InputError
from broker.simulation.cosmos import MAX_REDSHIFT
from broker.simulation.templates import SALT3, Templates

_ANGSTROMS = np.geomspace(700, 11_500, 1200)
_OPTICAL = (_ANGSTROMS > 4000) & (_ANGSTROMS < 7000)
_LOG_STEP = 0.02
_STRETCHES = np.exp(np.arange(0, np.log1p(MAX_REDSHIFT) + _LOG_STEP, _LOG_STEP))
"""The values of 1 + z."""


@dataclass(frozen=True)
class Grid:
    """Mean flux density, in units of the template's rest-frame optical peak."""

    flux: Floats
    """By band, redshift and day."""
    peak_day: int

    @property
    def last_phase(self) -> int:
        return int(self.flux.shape[-1] - 1 - self.peak_day)

    def __call__(self, band: Indices, redshift: Floats, phase: Floats) -> Floats:
        """Zero before the template begins, and its last value after it ends."""
        where = [band, np.log1p(redshift) / _LOG_STEP, phase + self.peak_day]
        return np.asarray(map_coordinates(self.flux, where, order=1, mode="nearest"))


@dataclass(frozen=True)
class Grids:
    templates: list[tuple[str, Grid]]
    salt3_x1: Grid
    """What one unit of x1 adds to SALT3."""
    salt3_colour_law: Floats
    angstroms: Floats
    """The effective wavelength of each band."""

    @classmethod
    def of(cls, templates: Templates) -> Self:
        filters = _filters(templates.bandpasses)
        grids = []
        for kind, source in templates.sources:
            spectra = _spectra(source)
            optical = spectra[:, _OPTICAL].mean(axis=1)
            peak, peak_day = optical.max(), int(optical.argmax())
            grids.append((kind, Grid(filters @ spectra.T / peak, peak_day)))
            if kind == SALT3:
                broad = source.__copy__()
                broad.set(x1=1.0)
                x1 = Grid(filters @ (_spectra(broad) - spectra).T / peak, peak_day)
                colour_law = -source.colorlaw(np.clip(_ANGSTROMS, 2000, 11_000))
        return cls(grids, x1, colour_law, filters[:, 0] @ _ANGSTROMS)

    def typed(self, *kinds: str) -> list[Grid]:
        grids = [grid for kind, grid in self.templates if kind in kinds]
        if not grids:
            raise InputError(f"the templates include none of type {' or '.join(kinds)}.")
        return grids

    def salt3_colour_mag(self, angstroms: Floats) -> Floats:
        """What one unit of SALT3's colour adds, beyond its effect on the B band."""
        return np.asarray(np.interp(angstroms, _ANGSTROMS, self.salt3_colour_law))


def dust_mag(angstroms: Floats) -> Floats:
    """Fitzpatrick's extinction for E(B-V) = 1."""
    return np.asarray(np.interp(angstroms, _ANGSTROMS, _extinction()))


@cache
def _extinction() -> Floats:
    dust = sncosmo.F99Dust()
    dust.set(ebv=1.0)
    passed = dust.propagate(np.maximum(_ANGSTROMS, dust.minwave()), np.ones(len(_ANGSTROMS)))
    return np.asarray(-2.5 * np.log10(passed))


def _spectra(source: sncosmo.Source) -> Floats:
    """Flux per unit frequency on each day, starting with a dark one. Dark too in the far blue."""
    days = np.arange(np.ceil(source.minphase()), source.maxphase() + 1e-6)
    covered = np.clip(_ANGSTROMS, source.minwave(), source.maxwave())
    distinct, which = np.unique(covered, return_inverse=True)
    flux = source.flux(days, distinct)[:, which] * covered**2 * (covered <= _ANGSTROMS)
    return np.pad(np.maximum(flux, 0), ((1, 0), (0, 0)))


def _filters(bandpasses: Mapping[str, sncosmo.Bandpass]) -> Floats:
    """Weights by band, redshift and rest wavelength. On a logarithmic axis they count photons."""
    weights = np.zeros((len(BANDS), len(_STRETCHES), len(_ANGSTROMS)))
    for band, bandpass in bandpasses.items():
        passed = np.interp(np.outer(_STRETCHES, _ANGSTROMS), bandpass.wave, bandpass.trans, 0, 0)
        weights[BANDS.index(band)] = passed / passed.sum(axis=1, keepdims=True)
    return weights
