"""One object's class probabilities as its light curve grew."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from broker.curves.curve import Floats, Points

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, slots=True, repr=False)
class History:
    object_id: str
    model: str
    points: Points
    """The light curve, with the parts mjd, flux_njy, flux_err_njy, band and kind."""
    mjd: Floats
    """The time of each night's last point."""
    draws: dict[str, Floats]
    """By class, the probability for each (night, draw)."""

    def __repr__(self) -> str:
        return f"<History of {self.object_id!r}: {len(self.mjd)} nights, by {self.model}>"

    @property
    def probability(self) -> dict[str, Floats]:
        """By class, each night's mean over the draws."""
        return {name: draws.mean(axis=1, dtype=np.float64) for name, draws in self.draws.items()}

    def interval(self, name: str, share: float = 0.68) -> tuple[Floats, Floats]:
        """Each night's limits of the central `share` of a class's draws."""
        low, high = np.quantile(self.draws[name], [0.5 - share / 2, 0.5 + share / 2], axis=1)
        return low, high

    def plot(self) -> "Figure":
        """The light curve above the probabilities, with 68% and 95% bands. Needs matplotlib."""
        from broker.api.plot import plot_history

        return plot_history(self)
