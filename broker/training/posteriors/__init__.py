"""Fitting the posteriors that `broker.inference.posterior` describes and draws from."""

from collections.abc import Callable

import numpy as np

from broker.inference import posterior as specs
from broker.inference.network import Tensors
from broker.training.networks import Weights
from broker.training.posteriors.base import Posterior
from broker.training.posteriors.boosting import ResidualComponent
from broker.training.posteriors.point import Dropout, Plain
from broker.training.posteriors.variational import BayesByBackprop, Laplace


def fit_posterior(
    spec: specs.PosteriorSpec,
    initial: Callable[[int], Weights],
    optimise: Callable[[Posterior], Posterior],
) -> Tensors:
    """The tensors of a fitted posterior. `initial` gives each component's starting weights."""
    match spec:
        case specs.Plain():
            return optimise(Plain(spec, initial(0))).export()
        case specs.Dropout():
            return optimise(Dropout(spec, initial(0))).export()
        case specs.BayesByBackprop():
            return optimise(BayesByBackprop(spec, initial(0))).export()
        case specs.Laplace():
            return optimise(Laplace(spec, initial(0))).export()
        case specs.Boosted():
            mixture = [Laplace(spec, initial(0))]
            optimise(mixture[0])
            for index in range(1, spec.components):
                mixture.append(ResidualComponent(spec, initial(index), mixture))
                optimise(mixture[-1])
            parts = [component.export() for component in mixture]
            return {name: np.stack([part[name] for part in parts]) for name in parts[0]}
