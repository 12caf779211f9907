"""Inference on problems of one or two weights, whose posterior is known by quadrature."""

import numpy as np
import pytest
import torch

from broker.inference.posterior import BayesByBackprop, Boosted, Dropout, Laplace, Plain
from broker.training.examples import Examples
from broker.training.trainer import Stage, Trainer

GRID = np.linspace(-6, 6, 2401)


class Logistic:
    """The log odds are `link(weight) * x`."""

    def __init__(self, link=lambda w: w, name="head.weight"):
        self.link, self.name, self.shapes = link, name, {name: (1, 1)}

    def initial(self, random):
        return {self.name: torch.zeros(self.shapes[self.name])}

    def __call__(self, weights, inputs):
        return torch.cat([torch.zeros_like(inputs), self.link(weights[self.name]) * inputs], -1)


def observe(count, slope):
    random = np.random.default_rng(1)
    x = random.normal(size=(count, 1))
    return Examples.of_rows(x, (random.logistic(size=count) < slope * x[:, 0]).astype(int), 2)


def exact(network, examples, log_prior):
    sign = 2 * examples.targets[:, 1:] - 1
    log_density = log_prior - np.logaddexp(0, -sign * examples.inputs * network.link(GRID)).sum(0)
    mass = np.exp(log_density - log_density.max())
    return mass / mass.sum()


def moments(mass, values=GRID):
    mean = mass @ values
    return mean, np.sqrt(mass @ (values - mean) ** 2)


def fitted_draws(network, examples, spec, seed=0, epochs=400):
    stage = Stage(examples, epochs, learning_rate=0.05, batch_size=1000)
    tensors = Trainer(network, [stage], seed=seed, progress=False).fit(spec)
    return spec.draws(network.shapes, tensors, 0, 2000)[network.name].ravel()


def normal(scale):
    return -0.5 * (GRID / scale) ** 2 - np.log(scale)


def test_plain_network_finds_the_maximum_of_the_likelihood():
    network, examples = Logistic(), observe(60, 1.5)
    (weight,) = fitted_draws(network, examples, Plain(weight_decay=0))
    assert weight == pytest.approx(GRID[exact(network, examples, 0.0).argmax()], abs=0.01)


@pytest.mark.parametrize(
    ("spec", "name", "log_prior"),
    [
        (
            BayesByBackprop(wide_scale=0.7, narrow_scale=0.4, initial_scale=0.1),
            "head.weight",
            np.logaddexp(normal(0.7), normal(0.4)),
        ),
        (Laplace(weight_scale=0.12, initial_scale=0.1), "head.weight", -np.abs(GRID) / 0.12),
        (Laplace(weight_scale=9.0, bias_scale=0.4, initial_scale=0.1), "head.bias", normal(0.4)),
    ],
    ids=["scale mixture", "Laplace on a weight", "normal on a bias"],
)
def test_variational_posterior_matches_the_exact_one(spec, name, log_prior):
    network, examples = Logistic(name=name), observe(200, 2.0)
    mean, std = moments(exact(network, examples, log_prior))
    flat_mean, _ = moments(exact(network, examples, 0.0))
    assert flat_mean - mean > std, "the prior must matter for this to test it"
    draws = fitted_draws(network, examples, spec)
    assert draws.mean() == pytest.approx(mean, abs=0.25 * std)
    assert draws.std() == pytest.approx(std, rel=0.15)


def test_dropout_finds_the_optimum_of_its_expected_likelihood():
    """Dropped half the time and doubled otherwise, a weight must be half the best slope."""
    network, examples = Logistic(), observe(60, 1.5)
    spec = Dropout(masks=[{"tensors": ["head.weight"], "rate": 0.5}], weight_decay=0)
    draws = fitted_draws(network, examples, spec, epochs=300)
    best = GRID[exact(network, examples, 0.0).argmax()]
    assert np.unique(draws) == pytest.approx([0, best], abs=0.02)
    assert (draws == 0).mean() == pytest.approx(0.5, abs=0.04)


class TestTwoModes:
    """The data fix only the square of the weight, so the posterior has a mode on each side.

    Every component starts between the modes, so only the residual can send it to the other one.
    """

    network, examples = Logistic(lambda w: w**2), observe(50, 2.0)
    mass = exact(network, examples, -np.abs(GRID))

    @pytest.mark.parametrize("seed", range(4))
    def test_boosting_recovers_both(self, seed):
        spec = Boosted(components=2, weight_scale=1.0, initial_scale=0.05)
        draws = fitted_draws(self.network, self.examples, spec, seed)
        mean, std = moments(self.mass, np.abs(GRID))
        assert (draws > 0).mean() == pytest.approx(0.5, abs=0.02)
        for mode in (draws[draws > 0], -draws[draws < 0]):
            assert mode.mean() == pytest.approx(mean, abs=0.3 * std)
            assert mode.std() == pytest.approx(std, rel=0.25)

    def test_a_single_component_finds_only_one(self):
        spec = Laplace(weight_scale=1.0, initial_scale=0.05)
        draws = fitted_draws(self.network, self.examples, spec)
        assert abs(np.sign(draws).mean()) > 0.99
