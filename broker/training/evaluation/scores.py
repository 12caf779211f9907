"""The figures of merit for one class against the rest, with bootstrap intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from broker.curves.curve import Floats, Indices, Mask

THRESHOLD = 0.5
BINS = 10
RESAMPLES = 500


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def accuracy(probability: Floats, truth: Mask) -> float:
    return mean((probability > THRESHOLD) == truth)


def purity(probability: Floats, truth: Mask) -> float:
    return mean(truth[probability > THRESHOLD])


def completeness(probability: Floats, truth: Mask) -> float:
    return mean(probability[truth] > THRESHOLD)


def auc(probability: Floats, truth: Mask) -> float:
    """The chance that a member outranks a non-member, ties counting half."""
    members, others = probability[truth], np.sort(probability[~truth])
    below = np.searchsorted(others, members, "left") + np.searchsorted(others, members, "right")
    return mean(below) / (2 * len(others)) if len(others) else np.nan


def ece(probability: Floats, truth: Mask) -> float:
    """Expected calibration error, in ten equal bins."""
    excess = np.bincount(bins_of(probability), probability - truth, BINS)
    return float(np.abs(excess).sum() / len(truth)) if len(truth) else np.nan


def bins_of(probability: Floats) -> Indices:
    return np.minimum(probability * BINS, BINS - 1).astype(np.int64)


def errors_in_most_uncertain_tenth(probability: Floats, truth: Mask, uncertainty: Floats) -> float:
    """The share of all errors that it holds. A skipped object (NaN) is the most uncertain."""
    order = np.argsort(uncertainty, kind="stable")[::-1]
    wrong = ((probability > THRESHOLD) != truth)[order]
    return mean(np.flatnonzero(wrong) < round(len(truth) / 10))


def score(probability: Floats, truth: Mask, entropy: Floats) -> dict[str, Estimate]:
    """Every figure. A skipped object has probability NaN, and counts as 0."""
    probability = np.nan_to_num(probability)
    figures = (accuracy, auc, ece, purity, completeness)
    tenth = errors_in_most_uncertain_tenth
    return {figure.__name__: estimate(figure, probability, truth) for figure in figures} | {
        tenth.__name__: estimate(tenth, probability, truth, entropy)
    }


def estimate(figure: Callable[..., float], *columns: Floats | Mask) -> Estimate:
    """A figure of some columns, with its interval from resampling their rows."""
    count, random = len(columns[0]), np.random.default_rng(0)
    picks = (random.integers(count, size=count) for _ in range(RESAMPLES if count else 0))
    values = np.array([figure(*(column[pick] for column in columns)) for pick in picks])
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [0.025, 0.975]) if len(values) else (np.nan, np.nan)
    return Estimate(float(figure(*columns)), float(low), float(high))


def mean(values: NDArray[Any]) -> float:
    """NaN, and no warning, when there are none."""
    return float(values.mean()) if len(values) else np.nan
