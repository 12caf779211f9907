"""Purity against completeness, and whether uncertainty selects better than probability alone."""

from dataclasses import asdict
from functools import partial

import numpy as np

from broker.curves.curve import Floats, Mask
from broker.training.evaluation.quality import Result
from broker.training.evaluation.scores import estimate
from broker.training.evaluation.trial import Answers

COMPLETENESS = (0.8, 0.9, 0.95)
VETOED_SHARE = 0.05


def purity_at(completeness: Floats | float, ranking: Floats, truth: Mask) -> Floats:
    """The purity of the smallest cut on `ranking` that holds that share of the true objects."""
    members = np.sort(ranking[truth])
    if len(members) == 0:
        return np.full_like(completeness, np.nan)
    needed = np.ceil(np.round(np.multiply(completeness, len(members)), 6)).astype(np.int64)
    cuts = members[-needed]
    found = len(members) - np.searchsorted(members, cuts)
    return np.asarray(found / (len(ranking) - np.searchsorted(np.sort(ranking), cuts)))


def purity_curve(answers: Answers) -> Result:
    completeness = np.linspace(0.01, 1, 100)
    purity = purity_at(completeness, answers.probability, answers.truth)
    return {"completeness": completeness, "purity": purity}


def uncertainty_cuts(answers: Answers) -> list[Result]:
    """What fixed cuts, tuned on nothing, add to the purity at equal completeness."""
    probability, std = answers.probability, np.nan_to_num(answers.std)
    if not std.any():
        return []
    rankings = {
        "probability less one std": probability - std,
        "probability less two std": probability - 2 * std,
        "drop the 5% of highest std": probability - (std > np.quantile(std, 1 - VETOED_SHARE)),
    }
    return [
        {
            "cut": name,
            "completeness": level,
            "purity_by_probability": float(purity_at(level, probability, answers.truth)),
            "gain": asdict(estimate(partial(_gain, level), ranking, probability, answers.truth)),
        }
        for name, ranking in rankings.items()
        for level in COMPLETENESS
    ]


def _gain(completeness: float, ranking: Floats, probability: Floats, truth: Mask) -> float:
    return float(
        purity_at(completeness, ranking, truth) - purity_at(completeness, probability, truth)
    )
