"""Posteriors built on one set of weights: the plain network and MC dropout."""

import torch
from torch import Tensor

from broker.inference import posterior as specs
from broker.training.networks import Weights
from broker.training.posteriors.base import Posterior


class Plain(Posterior):
    def __init__(self, spec: specs.Plain | specs.Dropout, initial: Weights) -> None:
        super().__init__(initial)
        self._decay = spec.weight_decay

    def sample(self, evidence: float, random: torch.Generator) -> tuple[Weights, Tensor]:
        return self.named(self.centre), 0.5 * self._decay * self.centre.dot(self.centre)


class Dropout(Plain):
    """Gal and Ghahramani's dropout. A batch shares its masks, which keeps the LSTM fused."""

    def __init__(self, spec: specs.Dropout, initial: Weights) -> None:
        super().__init__(spec, initial)
        self._masks = spec.masks_for(self.shapes)

    def sample(self, evidence: float, random: torch.Generator) -> tuple[Weights, Tensor]:
        weights, penalty = super().sample(evidence, random)
        for mask in self._masks:
            kept = torch.rand(mask.shape(self.shapes), generator=random) >= mask.rate
            factor = kept.to(self.centre) / (1.0 - mask.rate)
            weights |= {name: weights[name] * factor for name in mask.tensors}
        return weights, penalty
