"""Boosted black-box VI: each new component is fitted to what the mixture so far has missed."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from broker.inference import posterior as specs
from broker.training.networks import Weights
from broker.training.posteriors.variational import Laplace

_FLOOR_SIGMAS = 10.0


class ResidualComponent(Laplace):
    """Fitted on the residual ELBO: the ELBO less the expected log density of the frozen mixture.

    That log density falls without bound, so a weight that the data leave free would run away
    from the mixture for ever. A floor under the density ends the reward once a draw is clear of
    every earlier component.
    """

    _centres: Tensor
    _log_scales: Tensor

    def __init__(self, spec: specs.Boosted, initial: Weights, mixture: Sequence[Laplace]) -> None:
        super().__init__(spec, initial)
        self.register_buffer("_centres", torch.stack([c.centre.detach() for c in mixture]))
        self.register_buffer("_log_scales", torch.stack([c.log_scale.detach() for c in mixture]))
        # In scales, a draw's distance from its own centre has mean n and variance n.
        count = len(self.centre)
        far = count + _FLOOR_SIGMAS * math.sqrt(count)
        self._floor = -far - float(self._log_scales.sum(1).max())

    def divergence(self, weights: Tensor) -> Tensor:
        distance = (weights - self._centres).abs() / self._log_scales.exp()
        log_mixture = torch.logsumexp(-(distance + self._log_scales).sum(1), 0)
        return super().divergence(weights) + torch.nn.functional.softplus(log_mixture - self._floor)
