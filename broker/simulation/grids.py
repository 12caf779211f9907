"""Each template's flux by band, redshift and phase, integrated once and then looked up."""

from collections.abc import Mapping
from copy import copy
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

    @classmethod
    def of(cls, spectra: Floats, filters: Floats, scaled_as: Floats | None = None) -> Self:
        optical = (spectra if scaled_as is None else scaled_as)[:, _OPTICAL].mean(axis=1)
        return cls(filters @ spectra.T / optical.max(), int(optical.argmax()))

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
    salt3_colour_mag: Grid
    """What one unit of its colour adds, beyond the effect on the B band."""
    angstroms: Floats
    """The effective wavelength of each band."""

    @classmethod
    def of(cls, templates: Templates) -> Self:
        filters = _filters(templates.bandpasses)
        grids = [(kind, Grid.of(_spectra(source), filters)) for kind, source in templates.sources]
        salt3 = dict(templates.sources)[SALT3]
        return cls(grids, *_salt3_terms(salt3, filters), filters[:, 0] @ _ANGSTROMS)

    def typed(self, *kinds: str) -> list[Grid]:
        grids = [grid for kind, grid in self.templates if kind in kinds]
        if not grids:
            raise InputError(f"the templates include none of type {' or '.join(kinds)}.")
        return grids


def dust_mag(angstroms: Floats) -> Floats:
    """Fitzpatrick's extinction for E(B-V) = 1."""
    return np.asarray(np.interp(angstroms, _ANGSTROMS, _extinction()))


@cache
def _extinction() -> Floats:
    dust = sncosmo.F99Dust()
    dust.set(ebv=1.0)
    passed = dust.propagate(np.maximum(_ANGSTROMS, dust.minwave()), np.ones(len(_ANGSTROMS)))
    return np.asarray(-2.5 * np.log10(passed))


def _salt3_terms(source: sncosmo.SALT3Source, filters: Floats) -> tuple[Grid, Grid]:
    broad = copy(source)
    broad.set(x1=1.0)
    spectra, colour_law = _spectra(source), source.colorlaw(np.maximum(_ANGSTROMS, 2000))
    mean, x1, coloured = (
        Grid.of(term, filters, scaled_as=spectra)
        for term in (spectra, _spectra(broad) - spectra, spectra * colour_law)
    )
    return x1, Grid(coloured.flux / np.maximum(mean.flux, 1e-12), mean.peak_day)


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
