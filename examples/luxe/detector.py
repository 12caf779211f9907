"""Positrons crossing patches of a silicon pixel tracker behind a dipole magnet."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr
from scipy.stats import moyal

from broker.curves.curve import Floats, Indices, Mask

PATCH_PIXELS = 96
PITCH_UM = np.array([27.0, 29.0])
THICKNESS_UM = 25.0
DIFFUSION_UM = 8.0
"""The spread of charge that is freed at the back of the sensor. At the front it is half that."""
LIKELIEST_ELECTRONS, LANDAU_WIDTH_ELECTRONS = 1400.0, 180.0
THRESHOLD_ELECTRONS, NOISE_ELECTRONS = 120.0, 20.0
"""The noise stands for the spread of thresholds between pixels too."""
PEAK_OCCUPANCY = 0.1
"""Particles per pixel, at the centre of the beam."""

_REACH = np.arange(-2, 3)
_DEPTHS = (np.arange(5) + 0.5) / 5


@dataclass(frozen=True)
class Patches:
    hits: Mask
    """By patch, column and row."""
    places: Floats
    """Each patch's x, from 0 to 1 along the magnet's bend, and y, from -1 to 1 across it."""
    particles: Indices
    """For each particle, the patch, column and row that it crossed."""


def occupancy(places: Floats) -> Floats:
    """The magnet spreads the energy spectrum along x. In y the beam stays narrow."""
    x, y = places.T
    return np.asarray(PEAK_OCCUPANCY * (x / 0.3) ** 2 * np.exp(2 - x / 0.15 - 2 * y**2))


def expose(random: Generator, count: int) -> Patches:
    places = random.uniform([0, -1], [1, 1], (count, 2))
    patch = np.repeat(np.arange(count), random.poisson(occupancy(places) * PATCH_PIXELS**2))
    position = random.uniform(0, PATCH_PIXELS, (len(patch), 2))
    # Slower positrons are bent further along x, and so arrive at a slant.
    slope = random.normal(0, 0.01, position.shape) + np.outer(places[patch, 0], [0.2, 0])
    electrons = moyal.rvs(
        LIKELIEST_ELECTRONS, LANDAU_WIDTH_ELECTRONS, len(patch), random_state=random
    )

    pixel = position.astype(np.int64)
    columns, rows = ((pixel[:, :, None] + _REACH) % PATCH_PIXELS).transpose(1, 0, 2)
    charge = random.normal(0, NOISE_ELECTRONS, (count, PATCH_PIXELS, PATCH_PIXELS))
    np.add.at(
        charge,
        (patch[:, None, None], columns[:, :, None], rows[:, None, :]),
        electrons[:, None, None] * charge_shares(position - pixel, slope),
    )
    return Patches(charge > THRESHOLD_ELECTRONS, places, np.column_stack([patch, pixel]))


def charge_shares(within_pixel: Floats, slope: Floats) -> Floats:
    """The fraction of each track's charge that diffuses into the 5 x 5 pixels around it."""
    edges = np.append(_REACH, _REACH[-1] + 1)
    shares = np.zeros((len(slope), len(_REACH), len(_REACH)))
    for depth in _DEPTHS:
        centre = within_pixel + slope * (depth - 0.5) * THICKNESS_UM / PITCH_UM
        spread = DIFFUSION_UM * np.sqrt(0.25 + 0.75 * depth) / PITCH_UM
        along = np.diff(ndtr((edges - centre[:, :, None]) / spread[:, None]))
        shares += along[:, 0, :, None] * along[:, 1, None, :] / len(_DEPTHS)
    return shares
