"""Fit each posterior to the same clusters, and tune its decision rule."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from broker.inference.decision import DecisionRule, decide, tune
from broker.inference.network import Tensors
from broker.inference.posterior import Boosted, Laplace, Plain, PosteriorSpec
from broker.inference.uncertainty import Summary, summarise
from broker.training.examples import Examples
from broker.training.networks import Dense
from broker.training.trainer import Stage, Trainer
from examples.luxe.clusters import CLASSES, INPUTS, Clusters, balanced, natural

NETWORK = Dense(INPUTS, 64, 64, len(CLASSES))
RULE = DecisionRule(group=("2", "3"), fallback="2")
DRAWS = 48
"""A multiple of the number of boosted components, which are drawn in turn."""


@dataclass(frozen=True)
class Result:
    """One model's answers on the test clusters."""

    name: str
    summary: Summary
    truth: NDArray[np.str_]
    tuned_threshold: float | None

    def correct(self, threshold: float | None = None) -> NDArray[np.bool_]:
        rule = RULE.model_copy(update={"threshold": threshold})
        return np.asarray(self.truth == decide(self.summary, CLASSES, [rule]))


def run_study(clusters: int, epochs: int, seed: int) -> Iterator[Result]:
    """Validation and test clusters have the natural mix of classes."""
    random = np.random.default_rng(seed)
    even = balanced(random, clusters)
    uneven, validation, test = (natural(random, clusters) for _ in range(3))
    models: list[tuple[str, PosteriorSpec, Clusters]] = [
        ("Maximum likelihood", Plain(), even),
        ("Laplace", Laplace(), even),
        ("Boosted", Boosted(components=3), even),
        ("Maximum likelihood, natural mix", Plain(), uneven),
    ]
    for name, posterior, training in models:
        examples = Examples.of_rows(training.inputs, training.particles - 1, len(CLASSES))
        # Without Muon and its shrinkage, the objective is the likelihood or the ELBO alone.
        stage = Stage(examples, epochs, batch_size=512, name=name, muon=False)
        tensors = Trainer(NETWORK, [stage], seed=seed).fit(posterior)
        weights = posterior.draws(NETWORK.shapes, tensors, seed, DRAWS)
        rule = tune(RULE, _predict(weights, validation), CLASSES, validation.particles.astype(str))
        yield Result(name, _predict(weights, test), test.particles.astype(str), rule.threshold)


def _predict(weights: Tensors, clusters: Clusters) -> Summary:
    inputs = torch.from_numpy(clusters.inputs)
    draws = [
        NETWORK(dict(zip(weights, map(torch.from_numpy, draw), strict=True)), inputs).softmax(-1)
        for draw in zip(*weights.values(), strict=True)
    ]
    return summarise(torch.stack(draws, dim=1).numpy())
