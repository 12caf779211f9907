"""One step downhill: Muon for the hidden matrices, and Adam for everything else."""

import math

import torch
from torch import Tensor

from broker.training.posteriors.base import Posterior

_WARM_UP = 0.03
_MAX_GRADIENT_NORM = 1.0
_MOMENTUM = 0.9
_ADAM_STEP_RMS = 0.2


class Optimiser:
    """Muon (Jordan et al. 2024) steps as far along a matrix's weak directions as its strong ones.

    torch's own Muon computes in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, posterior: Posterior, learning_rate: float, shrinkage: float, muon: bool):
        self._posterior = posterior
        self._learning_rate, self._shrinkage = learning_rate, shrinkage
        self._adam = torch.optim.Adam(posterior.parameters(), betas=(0.9, 0.99), fused=True)
        self._weights = posterior.named(posterior.centre.detach())
        self._momenta = {
            name: torch.zeros_like(weight)
            for name, weight in self._weights.items()
            if muon and weight.ndim == 2 and name != "head.weight"
        }

    def step(self, objective: Tensor, done: float) -> None:
        """`done` runs from 0 to 1, and the learning rate warms up and then falls to 0 with it."""
        rate = self._learning_rate * min(done / _WARM_UP, 1.0 - done)
        self._adam.zero_grad()
        objective.backward()
        torch.nn.utils.clip_grad_norm_(self._posterior.parameters(), _MAX_GRADIENT_NORM)
        assert self._posterior.centre.grad is not None
        gradients = self._posterior.named(self._posterior.centre.grad)
        for name, momentum in self._momenta.items():
            weight, gradient = self._weights[name], gradients[name]
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            direction = _orthogonalised(gradient.lerp(momentum, _MOMENTUM))
            length = rate * _ADAM_STEP_RMS * math.sqrt(max(weight.shape))
            weight.mul_(1 - rate * self._shrinkage).sub_(direction, alpha=length)
            gradient.zero_()  # so Adam leaves this matrix alone
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1 by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
