"""What the trainer learns from: sequences with a target and a weight at every step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from broker.curves.curve import Floats, Indices


class Batch(NamedTuple):
    """Sequences padded to one length, as (step, example, ...). Padding has weight 0."""

    inputs: Tensor
    targets: Tensor
    weights: Tensor
    rows: Indices
    """Where each step is in the examples; padding repeats a sequence's last row."""


@dataclass(frozen=True, slots=True)
class Examples:
    """Example `i` is rows `offsets[i]:offsets[i + 1]` of the other arrays.

    A target is a distribution over classes, so it may be soft. The weights say how much evidence
    there is against the prior: those of an object's steps should add up to about 1.
    """

    inputs: Floats
    offsets: Indices
    targets: Floats
    weights: Floats

    @classmethod
    def of_rows(cls, inputs: Floats, labels: Indices, classes: int) -> Self:
        """Examples of one step each, for a fully connected network."""
        count = len(inputs)
        return cls(inputs, np.arange(count + 1), np.eye(classes)[labels], np.ones(count))

    def batches(
        self, size: int, device: torch.device, shuffle: np.random.Generator | None = None
    ) -> Iterator[Batch]:
        """Batches of similar lengths, which waste little time on padding."""
        lengths = np.diff(self.offsets)
        jitter = shuffle.uniform(0.85, 1.15, len(lengths)) if shuffle else 1.0
        order = np.argsort(lengths * jitter)[np.count_nonzero(lengths == 0) :]
        starts = np.arange(0, len(order), size)
        for start in shuffle.permutation(starts) if shuffle else starts:
            chosen = order[start : start + size]
            step = np.arange(lengths[chosen].max())[:, None]
            rows = self.offsets[chosen] + np.minimum(step, lengths[chosen] - 1)
            inputs, targets, weights = (
                torch.as_tensor(array.take(rows, axis=0), dtype=torch.float32, device=device)
                for array in (self.inputs, self.targets, self.weights)
            )
            real = torch.as_tensor(step < lengths[chosen], device=device)
            yield Batch(inputs, targets, weights * real, rows)
