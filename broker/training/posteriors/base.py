"""What the trainer asks of a posterior."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from broker.inference.network import Tensors
from broker.training.networks import Weights


class Posterior(torch.nn.Module, ABC):
    """A distribution over a network's weights, kept in one vector so that a step is few calls."""

    def __init__(self, initial: Weights) -> None:
        super().__init__()
        self.shapes = {name: tuple(weight.shape) for name, weight in initial.items()}
        self._sizes = [weight.numel() for weight in initial.values()]
        self.centre = torch.nn.Parameter(torch.cat([w.flatten() for w in initial.values()]))

    @abstractmethod
    def sample(self, evidence: float, random: torch.Generator) -> tuple[Weights, Tensor]:
        """One differentiable draw, and what to add to the mean loss of `evidence` objects."""

    def export(self) -> Tensors:
        """What a model folder stores."""
        return self._arrays(self.centre)

    def named(self, vector: Tensor) -> Weights:
        parts = zip(self.shapes.items(), vector.split(self._sizes), strict=True)
        return {name: part.view(shape) for (name, shape), part in parts}

    def _arrays(self, vector: Tensor, suffix: str = "") -> Tensors:
        weights = self.named(vector.detach().cpu())
        return {name + suffix: weight.numpy().copy() for name, weight in weights.items()}
