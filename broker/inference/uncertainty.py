"""What the draws of a Bayesian classifier say: their mean, their spread and two entropies."""

from dataclasses import dataclass

import numpy as np

from broker.curves.curve import Floats, Mask


@dataclass(frozen=True, slots=True)
class Summary:
    """One row per object; `probability` and `std` have one column per class."""

    probability: Floats
    std: Floats
    entropy: Floats
    mutual_information: Floats

    def spread_over(self, rows: Mask) -> "Summary":
        """These values in the marked rows of a longer summary, and NaN in the others."""

        def spread(values: Floats) -> Floats:
            longer = np.full((len(rows), *values.shape[1:]), np.nan)
            longer[rows] = values
            return longer

        columns = (self.probability, self.std, self.entropy, self.mutual_information)
        return Summary(*map(spread, columns))


def summarise(draws: Floats) -> Summary:
    """Reduce (object, draw, class) probabilities. One draw has no spread, so its std is NaN."""
    mean = draws.mean(axis=1, dtype=np.float64)
    single = draws.shape[1] == 1
    std = np.full_like(mean, np.nan) if single else draws.std(axis=1, ddof=1, dtype=np.float64)
    total = entropy(mean)
    # The difference cannot be negative, but its rounding error can.
    disagreement = np.maximum(total - entropy(draws).mean(axis=1, dtype=np.float64), 0.0)
    return Summary(mean, std, total, np.zeros_like(total) if single else disagreement)


def entropy(probability: Floats) -> Floats:
    """In nats, over the last axis."""
    surprise = -np.log(np.maximum(probability, np.finfo(np.float32).tiny))
    return np.asarray(np.einsum("...c,...c->...", probability, surprise))
