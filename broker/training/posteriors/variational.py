"""Mean-field posteriors fitted on the ELBO: Bayes by Backprop and Laplace SVI."""

import math
from abc import abstractmethod

import torch
from torch import Tensor

from broker.inference import posterior as specs
from broker.inference.network import Tensors
from broker.training.networks import Weights
from broker.training.posteriors.base import Posterior


class MeanField(Posterior):
    """Each weight is its centre plus its scale times a noise of fixed shape."""

    def __init__(self, spec: specs.MeanField, initial: Weights) -> None:
        super().__init__(initial)
        self._kl_weight = spec.kl_weight
        start = torch.full_like(self.centre, math.log(spec.initial_scale))
        self.log_scale = torch.nn.Parameter(start)

    @abstractmethod
    def noise(self, random: torch.Generator) -> Tensor: ...

    @abstractmethod
    def log_prior(self, weights: Tensor) -> Tensor:
        """Up to a constant."""

    def divergence(self, weights: Tensor) -> Tensor:
        """KL to the prior, up to a constant: the entropy is exact, the rest is from one draw."""
        return -self.log_scale.sum() - self.log_prior(weights)

    def sample(self, evidence: float, random: torch.Generator) -> tuple[Weights, Tensor]:
        weights = self.centre + self.log_scale.exp() * self.noise(random).to(self.centre)
        return self.named(weights), self.divergence(weights) * (self._kl_weight / evidence)

    def export(self) -> Tensors:
        return super().export() | self._arrays(self.log_scale.exp(), ".scale")


class BayesByBackprop(MeanField):
    def __init__(self, spec: specs.BayesByBackprop, initial: Weights) -> None:
        super().__init__(spec, initial)
        self._prior = (spec.wide_share, spec.wide_scale), (1 - spec.wide_share, spec.narrow_scale)

    def noise(self, random: torch.Generator) -> Tensor:
        return torch.randn(len(self.centre), generator=random)

    def log_prior(self, weights: Tensor) -> Tensor:
        wide, narrow = (
            math.log(share / scale) - 0.5 * (weights / scale).square()
            for share, scale in self._prior
        )
        return torch.logaddexp(wide, narrow).sum()


class Laplace(MeanField):
    _is_bias: Tensor

    def __init__(self, spec: specs.LaplaceField, initial: Weights) -> None:
        super().__init__(spec, initial)
        self._spec = spec
        flags = [torch.full((w.numel(),), name.endswith("bias")) for name, w in initial.items()]
        self.register_buffer("_is_bias", torch.cat(flags))

    def noise(self, random: torch.Generator) -> Tensor:
        # A Laplace variable is the difference of two exponential ones.
        pair = torch.rand(2, len(self.centre), generator=random).neg().log1p()
        return pair[0] - pair[1]

    def log_prior(self, weights: Tensor) -> Tensor:
        normal = 0.5 * (weights / self._spec.bias_scale).square()
        return -torch.where(self._is_bias, normal, weights.abs() / self._spec.weight_scale).sum()
