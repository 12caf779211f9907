"""Pac-Man clustering, and each cluster as a network's input."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from broker.curves.curve import Floats, Indices
from examples.luxe.detector import PATCH_PIXELS, Patches, expose

CLASSES = ("1", "2", "3")
WINDOW = 7
INPUTS = WINDOW**2 + 2

_PATCHES_AT_ONCE = 200
_ADJACENT = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
"""Pixels of one patch that share an edge."""


class Clusters(NamedTuple):
    inputs: Floats
    """The hit pixels in a window around the cluster, and its place in the tracker."""
    particles: Indices


def pac_man(patches: Patches) -> Clusters:
    """Join adjacent hits. Left out: clusters that leave the patch or the window, or hold over 3."""
    labels, count = ndimage.label(patches.hits, _ADJACENT)
    particles = np.bincount(labels[tuple(patches.particles.T)], minlength=count + 1)[1:]
    hits = np.argwhere(labels)
    owner = labels[tuple(hits.T)] - 1
    low, high = np.full((count, 3), np.iinfo(int).max), np.zeros((count, 3), int)
    np.minimum.at(low, owner, hits)
    np.maximum.at(high, owner, hits)

    inside = (low > 0) & (high < PATCH_PIXELS - 1) & (high - low < WINDOW)
    kept = inside[:, 1:].all(axis=1) & (particles >= 1) & (particles <= len(CLASSES))
    in_window = (hits - (low + high)[owner] // 2 + WINDOW // 2)[kept[owner]]
    windows = np.zeros((count, WINDOW, WINDOW), np.float32)
    windows[owner[kept[owner]], in_window[:, 1], in_window[:, 2]] = 1
    inputs = np.hstack([windows.reshape(count, -1), patches.places[low[:, 0]]], dtype=np.float32)
    return Clusters(inputs[kept], particles[kept])


def natural(random: Generator, count: int) -> Clusters:
    """Clusters as they come."""
    return _collect(random, count, balanced=False)


def balanced(random: Generator, count: int) -> Clusters:
    """As many of each class."""
    return _collect(random, count, balanced=True)


def _collect(random: Generator, count: int, balanced: bool) -> Clusters:
    parts: list[Clusters] = []
    while sum(len(part.particles) for part in parts) < count:
        found = pac_man(expose(random, _PATCHES_AT_ONCE))
        kept = random.permutation(len(found.particles))
        if balanced:
            members = [kept[found.particles[kept] == int(name)] for name in CLASSES]
            kept = np.array(list(zip(*members, strict=False))).ravel()
        parts.append(Clusters(found.inputs[kept], found.particles[kept]))
    return Clusters(*(np.concatenate(column)[:count] for column in zip(*parts, strict=True)))
