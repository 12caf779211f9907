"""Studies of how often a model is right, and whether its probabilities mean what they say."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from broker.curves.curve import Kind
from broker.training.evaluation import scores
from broker.training.evaluation.trial import Answers, Trial

Result = dict[str, Any]

PHASES_DAYS = (-10, -5, -2, 0, 2, 5, 10, 20, 40)
POINT_COUNTS = (3, 5, 10, 20, 40, 80)


def headline(answers: Answers) -> Result:
    figures = scores.score(answers.probability, answers.truth, answers.summary.entropy)
    counts = {"objects": len(answers.truth), "skipped": int((~answers.classified).sum())}
    return counts | {name: asdict(estimate) for name, estimate in figures.items()}


def reliability(answers: Answers) -> list[Result]:
    """In each filled bin of probability, the share of objects that really are the target."""
    bins = scores.bins_of(answers.probability)
    return [
        {
            "probability": answers.probability[bins == index].mean(),
            "share": answers.truth[bins == index].mean(),
            "objects": count,
        }
        for index, count in zip(*np.unique(bins, return_counts=True), strict=True)
    ]


def accuracy_by_phase(seeds: Sequence[Trial]) -> list[Result]:
    """On curves cut some rest-frame days from the peak. Without a redshift, days are as seen."""
    data = seeds[0].data
    dilation = 1 + np.nan_to_num(data.redshift).clip(0)
    return [
        {"days": days} | over_seeds([seed.until(data.peak_mjd + days * dilation) for seed in seeds])
        for days in PHASES_DAYS
    ]


def over_seeds(answers: Sequence[Answers]) -> Result:
    values = [scores.accuracy(each.probability, each.truth) for each in answers]
    return {
        "objects": len(answers[0].truth),
        "accuracy": np.mean(values),
        "spread": np.std(values, ddof=1) if len(values) > 1 else np.nan,
        "by_seed": values,
    }


def accuracy_by_points(trial: Trial) -> list[Result]:
    """On the first so many measurements of every curve that has that many."""
    curves = trial.curves.where(trial.curves.points["kind"] != Kind.LIMIT)
    position = np.arange(len(curves.points)) - curves.offsets[curves.owners]
    return [
        {"points": count} | over_seeds([trial.answers(curves.where(position < count), long_enough)])
        for count in POINT_COUNTS
        if (long_enough := trial.counted & (curves.lengths >= count)).any()
    ]


def confusion(trial: Trial) -> Result:
    """True classes against the labels that the broker would publish."""
    answers = trial.complete
    labels = np.where(answers.classified, trial.model.decide(answers.summary), "skipped").tolist()
    truth = trial.data.classes[trial.counted].tolist()
    counts = Counter(zip(truth, labels, strict=True))
    known = trial.spec.classes
    rows = [name for name in known if name in truth] + sorted(set(truth) - set(known))
    columns = [*known, *sorted(set(labels) - set(known))]
    table = [[counts[row, column] for column in columns] for row in rows]
    return {"true": rows, "labelled": columns, "counts": table}
