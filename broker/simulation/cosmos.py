"""Distances, and redshifts drawn from each population's rate."""

import numpy as np
from astropy.cosmology import FlatLambdaCDM
from numpy.random import Generator

from broker.curves.curve import Floats

MAX_REDSHIFT = 3.0

_UNIVERSE = FlatLambdaCDM(H0=70, Om0=0.3)
_Z = np.geomspace(0.001, MAX_REDSHIFT, 400)
_DIMMING_MAG = _UNIVERSE.distmod(_Z).value - 2.5 * np.log10(1 + _Z)
_VOLUME = _UNIVERSE.differential_comoving_volume(_Z).value * np.gradient(_Z)

# Events per comoving volume and rest-frame year, each to within a constant.
WHITE_DWARF_RATE: Floats = np.minimum(1 + _Z, 2) ** 1.5
STAR_FORMATION_RATE: Floats = (1 + _Z) ** 2.7 / (1 + ((1 + _Z) / 2.9) ** 5.6)
TIDAL_DISRUPTION_RATE: Floats = 10 ** (-5 * _Z / 6)


def dimming_mag(redshift: Floats) -> Floats:
    """Apparent less absolute AB magnitude, at the same rest wavelength."""
    return np.asarray(np.interp(np.log(redshift), np.log(_Z), _DIMMING_MAG))


def draw_redshifts(random: Generator, rate: Floats, most_dimming_mag: Floats) -> Floats:
    """Each object lies anywhere within its own horizon, as likely as events are common there."""
    within = np.cumsum(rate * _VOLUME / (1 + _Z))
    horizon = np.interp(most_dimming_mag, _DIMMING_MAG, within)
    return np.asarray(np.interp(random.uniform(0, horizon), within, _Z))
