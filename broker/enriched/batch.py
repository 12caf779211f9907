"""A batch of one survey's alerts, with what the broker made of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from broker.alerts.batch import AlertBatch
from broker.curves.curve import Curves, Indices
from broker.inference.uncertainty import Summary


@dataclass(frozen=True, slots=True)
class EnrichedBatch:
    """Row `i` of every column is alert `i`. Duplicates have no row."""

    alerts: AlertBatch
    curves: Curves
    """Everything known about each object when its alert was issued."""
    n_points: Indices
    """How many of those points the model reads."""
    reasons: list[str | None]
    """Why an alert was skipped or rejected; None if it was classified."""
    summary: Summary
    """NaN in the rows that were not classified."""
    labels: list[str | None]
    previous_labels: list[str | None]
    """The label of the object's last classified alert, for alerts that are classified too."""
    classes: tuple[str, ...]
    samples: int | None
    model: str | None

    @classmethod
    def of_rejections(cls, alerts: AlertBatch) -> Self:
        """For packets of no known survey, and so of no model."""
        nothing = np.full(len(alerts), np.nan)
        no_classes = np.empty((len(alerts), 0))
        return cls(
            alerts=alerts,
            curves=alerts.curves,
            n_points=alerts.curves.lengths,
            reasons=[rejection.reason if rejection else None for rejection in alerts.rejections],
            summary=Summary(no_classes, no_classes, nothing, nothing),
            labels=[None] * len(alerts),
            previous_labels=[None] * len(alerts),
            classes=(),
            samples=None,
            model=None,
        )

    def __len__(self) -> int:
        return len(self.alerts)

    @property
    def statuses(self) -> list[str]:
        return [
            "rejected" if rejection else "skipped" if reason else "classified"
            for rejection, reason in zip(self.alerts.rejections, self.reasons, strict=True)
        ]
