import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from broker.curves.curve import offsets_of
from broker.inference.engine.ensemble import CURVES_AT_ONCE, Ensemble
from broker.inference.network import NetworkSpec
from broker.inference.steps import Steps
from tests.support.torch_reference import reference_probabilities

MIXED = [1, 40, 2, 7, 7, 23, 3, 1, 12]


def random_weights(network, draws=3, classes=3, size=0.5):
    random = np.random.default_rng(0)
    return {
        name: random.uniform(-size, size, (draws, *shape)).astype(np.float32)
        for name, shape in network.shapes(classes).items()
    }


def random_steps(lengths, width, size=1.0):
    offsets = offsets_of(lengths)
    values = np.random.default_rng(1).normal(0, size, (offsets[-1], width)).astype(np.float32)
    return Steps(values, offsets, np.zeros(offsets[-1]), np.array(lengths, np.int64))


def torch_gives(network, weights, steps):
    return reference_probabilities(network, weights, steps.values, steps.offsets)


@pytest.mark.parametrize("pooling", ["last", "mean"])
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize(
    ("inputs", "hidden", "layers", "classes"), [(1, 1, 1, 2), (8, 32, 2, 5), (76, 21, 3, 19)]
)
def test_any_network_agrees_with_torch(inputs, hidden, layers, classes, bidirectional, pooling):
    network = NetworkSpec(
        inputs=inputs, hidden=hidden, layers=layers, bidirectional=bidirectional, pooling=pooling
    )
    weights, steps = random_weights(network, classes=classes), random_steps(MIXED, inputs)
    expected = torch_gives(network, weights, steps)
    np.testing.assert_allclose(Ensemble(network, weights)(steps), expected, atol=1e-5)


@pytest.mark.parametrize(("lengths", "size"), [(MIXED, 1e3), (MIXED, 1e30), ([3000], 1.0)])
def test_saturated_gates_and_long_curves_agree_with_torch(lengths, size):
    network = NetworkSpec(inputs=4, hidden=16)
    weights, steps = random_weights(network), random_steps(lengths, 4, size)
    expected = torch_gives(network, weights, steps)
    np.testing.assert_allclose(Ensemble(network, weights)(steps), expected, atol=1e-4)


@pytest.mark.parametrize("bidirectional", [False, True])
def test_a_result_has_the_same_bits_alone_and_in_any_batch(bidirectional):
    network = NetworkSpec(inputs=5, bidirectional=bidirectional, pooling="mean")
    ensemble = Ensemble(network, random_weights(network, classes=9))
    steps = random_steps(np.random.default_rng(2).integers(0, 30, 2 * CURVES_AT_ONCE + 1), 5)
    alone = np.concatenate([ensemble(steps.take(np.array([i]))) for i in range(len(steps))])
    np.testing.assert_array_equal(ensemble(steps), alone)


def test_a_curve_without_steps_gets_the_bias_of_the_head():
    network = NetworkSpec(inputs=2)
    weights = random_weights(network)
    odds = np.exp(weights["head.bias"])
    result = Ensemble(network, weights)(random_steps([0, 0], 2))
    np.testing.assert_allclose(result, [odds / odds.sum(axis=1, keepdims=True)] * 2, atol=1e-6)


def test_steps_of_another_width_are_refused():
    network = NetworkSpec(inputs=2)
    with pytest.raises(ValueError, match="reads 2 features, not 200"):
        Ensemble(network, random_weights(network))(random_steps([3], 200))


def test_threads_can_share_an_ensemble():
    network = NetworkSpec(inputs=5)
    ensemble = Ensemble(network, random_weights(network, draws=20))
    batches = [random_steps([n + 20] * 100, 5) for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(ensemble, batches))
    np.testing.assert_array_equal(together, [ensemble(batch) for batch in batches])


CHILD = """
import sys, numpy
from broker.inference.engine.tiles import LANES
from broker.inference.engine.ensemble import Ensemble
assert LANES == int(sys.argv[2])
network, weights, steps = numpy.load(sys.argv[1], allow_pickle=True)
numpy.save(sys.argv[1], Ensemble(network, weights)(steps))
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instruction sets")
@pytest.mark.parametrize(("features", "lanes"), [("+avx,+avx2,+fma", 8), ("+sse2", 4)])
def test_narrower_vector_units_agree_with_torch(features, lanes, tmp_path):
    network = NetworkSpec(inputs=8, hidden=21, bidirectional=True, pooling="mean")
    weights, steps = random_weights(network, classes=9), random_steps(MIXED, 8)
    exchange = tmp_path / "exchange.npy"
    job = np.empty(3, object)
    job[:] = network, weights, steps
    np.save(exchange, job)
    target = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-c", CHILD, exchange, str(lanes)]
    subprocess.run(command, env=os.environ | target, check=True)
    np.testing.assert_allclose(np.load(exchange), torch_gives(network, weights, steps), atol=1e-5)
