"""What a network reads: a sequence of feature vectors for each curve, in one ragged array."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from broker.curves.curve import Indices, Mask, chosen_rows


@dataclass(frozen=True, slots=True)
class Steps:
    """Curve `i` is `values[offsets[i]:offsets[i + 1]]`, in time order. It may have no steps."""

    values: NDArray[np.float32]
    offsets: Indices
    mjd: NDArray[np.float64]
    """The time of each step's last measurement."""
    n_points: Indices
    """How many of each curve's measurements were read."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    def take(self, which: Indices | Mask) -> Self:
        """The chosen curves, in the order given."""
        rows, offsets = chosen_rows(self.offsets, which)
        values = self.values.take(rows, axis=0)
        return type(self)(values, offsets, self.mjd[rows], self.n_points[which])
