"""Curves that no transient makes. Untaught, a network takes many of them for supernovae."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from broker.curves.curve import Curves
from broker.inference.epochs import NIGHT_DAYS
from broker.training.evaluation.distortions import DISTORTIONS, with_flux


def _negative(curves: Curves, random: Generator) -> Curves:
    return with_flux(curves, -curves.points["flux_njy"])


def _noise(curves: Curves, random: Generator) -> Curves:
    """Nothing there, under errors that are too small by a factor of up to 4."""
    factor = random.uniform(1, 4, len(curves))[curves.owners]
    return with_flux(curves, random.normal(0, factor * curves.points["flux_err_njy"]))


def _flat(curves: Curves, random: Generator) -> Curves:
    """A steady source, of the curve's typical brightness and a colour of its own."""
    points, owners = curves.points, curves.owners
    mean = np.bincount(owners, np.abs(points["flux_njy"]), len(curves)) / curves.lengths.clip(1)
    colour = random.normal(0, 0.2, len(curves))[owners] * (points["band"] - 2.0)
    level = (mean * random.lognormal(0.3, 0.5, len(curves)))[owners] * np.exp(colour)
    return with_flux(curves, random.normal(level, points["flux_err_njy"]))


def _one_night(curves: Curves, random: Generator) -> Curves:
    """One night alone has no shape, and on a real stream it is most often a star."""
    mjd, owners = curves.points["mjd"], curves.owners
    chosen = curves.offsets[:-1] + random.integers(curves.lengths.clip(1))
    return curves.where(np.abs(mjd - mjd[chosen[owners]]) < NIGHT_DAYS / 2)


IMPOSTORS: dict[str, Callable[[Curves, Generator], Curves]] = DISTORTIONS | {
    "negative": _negative,
    "noise": _noise,
    "flat": _flat,
    "one_night": _one_night,
}
