"""The shapes of variables, whose difference from a reference image takes both signs."""

import numpy as np
from scipy.special import expit

from broker.curves.curve import Floats
from broker.simulation.observing import NIGHTS
from broker.simulation.view import View, blackbody, fainter_by


def active_nucleus(view: View) -> Floats:
    """A damped random walk, wider in the blue, less its value when the reference was taken."""
    memory = np.exp(-1 / view.random.uniform(60, 500, view.count))
    walk = view.random.normal(size=(len(NIGHTS) + 2, view.count))
    for day in range(1, len(walk)):
        walk[day] = memory * walk[day - 1] + np.sqrt(1 - memory**2) * walk[day]
    level = walk[np.rint(view.phase - NIGHTS[0] + 1).astype(int), view.owners]
    spread = view.log_uniform(0.1, 0.45) * (view.angstroms / 4000) ** -0.45
    change = fainter_by(spread * level) - fainter_by(spread * view.normal(0, 0.7))
    return np.asarray(3 * change * fainter_by(view.normal(0.1, 0.2) * view.blueness))


def dwarf_nova(view: View) -> Floats:
    """Outbursts that rise in a day, linger and drop, over a flickering quiescence."""
    interval = view.log_uniform(15, 3000)
    # The drift keeps outbursts from being strictly periodic.
    clock = view.phase + 0.1 * interval * np.sin(view.phase / interval * view.uniform(1, 3)) + 2
    age = clock % interval - 2
    plateau = np.minimum(view.log_uniform(2, 28), interval / 4)
    drop = 1 - view.uniform(0.85, 1) * expit((age - plateau) / 0.7)
    outburst = expit(4 * age + 4) * fainter_by(view.uniform(0.07, 0.16) * np.maximum(age, 0)) * drop
    flicker = fainter_by(view.random.normal(0, 0.3, len(age))) - 1
    quiescence = fainter_by(view.uniform(2, 6)) * (flicker + view.normal(0, 0.3))
    in_reference = view.uniform(0, 1) * plateau / interval
    spectrum = blackbody(view.angstroms, view.uniform(9000, 22_000))
    return np.asarray((outburst - in_reference + quiescence) * spectrum * view.quirks(0.08))


def nova(view: View) -> Floats:
    """A sudden rise and a jittery power-law decline, reddening as H-alpha takes over."""
    after = np.maximum(view.phase, 0) / view.log_uniform(4, 60)
    light = expit(view.phase / view.log_uniform(0.2, 2) + 3) * (1 + after) ** -2.0
    colour = view.normal(0.3, 0.3) + view.uniform(0, 0.8) * np.tanh(after)
    jitter = view.uniform(0, 0.3) * np.sin(view.phase / view.uniform(1, 4))
    return np.asarray(light * fainter_by(colour * np.clip(view.blueness, -1, 2) + jitter))


def pulsator(view: View) -> Floats:
    """RR Lyrae stars and Cepheids: a sawtooth, larger in the blue."""
    angle = _angle(view, view.log_uniform(0.25, 12))
    sawtooth = sum(0.45**k * np.sin((k + 1) * angle) for k in range(3))
    return _against_reference(
        view, sawtooth * blackbody(view.angstroms, view.uniform(6000, 11_000))
    )


def eclipsing_binary(view: View) -> Floats:
    angle = _angle(view, view.log_uniform(0.25, 8))
    depth = np.where(np.cos(angle) > 0, 1, view.uniform(0.2, 1))
    eclipses = depth * np.abs(np.cos(angle)) ** view.log_uniform(2, 40)
    spectrum = blackbody(view.angstroms, view.uniform(4000, 8000))
    return _against_reference(view, (0.2 - 1.5 * eclipses) * spectrum)


def long_period(view: View) -> Floats:
    """Miras and semiregular giants: slow and very red."""
    swing = view.log_uniform(0.3, 2.5)
    light = fainter_by(swing * (1 - np.cos(_angle(view, view.log_uniform(60, 500)))))
    spectrum = blackbody(np.minimum(view.angstroms, 7500), view.uniform(2500, 4000))
    return _against_reference(view, (light - fainter_by(swing)) * spectrum * view.quirks(0.1))


def _angle(view: View, period_days: Floats) -> Floats:
    return np.asarray(2 * np.pi * (view.phase / period_days + view.uniform(0, 1)))


def _against_reference(view: View, variation: Floats) -> Floats:
    """A reference is a stack of few images, so it misses the star's mean."""
    return np.asarray(variation + view.normal(0, 0.15))
