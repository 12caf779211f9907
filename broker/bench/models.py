"""Timing a model on curves, its engine alone, and the most that this core could do."""

from functools import partial
from pathlib import Path

import numpy as np

from broker.bench.results import Timing, timed
from broker.curves.curve import Curves
from broker.inference.engine.kernels import Array
from broker.inference.engine.layout import pack_steps
from broker.inference.engine.tiles import LANES, ROWS, load, store
from broker.inference.model import Model
from broker.inference.steps import Steps
from broker.inference.uncertainty import summarise
from broker.jit import kernel

DENSE_STEPS = 20


def time_curves(model: Model, curves: Curves, seconds: float, batch: int = 1000) -> Timing:
    """From points to mean, spread and entropies, features included."""
    rows = np.arange(len(curves))
    batches = [curves.take(rows[start : start + batch]) for start in rows[::batch]]
    model.sample(curves.take(rows[:1]))
    return timed(lambda: [summarise(model.sample(each)) for each in batches], len(curves), seconds)


def time_folder(folder: str | Path, samples: int, curves: Curves, seconds: float) -> Timing:
    """For a process that is compiled for another instruction set."""
    return time_curves(Model.load(folder, samples), curves, seconds)


def dense(steps: Steps) -> Steps:
    """The same values cut to one length, which is what suits other runtimes best."""
    count = len(steps)
    values = np.resize(steps.values, (count * DENSE_STEPS, steps.values.shape[1]))
    return Steps(values, np.arange(count + 1) * DENSE_STEPS, np.zeros(len(values)), steps.n_points)


def flop_per_curve(model: Model, steps: Steps) -> float:
    """Of the LSTM's matrix products on `dense` steps. Zeros that the engine skips do not count."""
    network = model.spec.network
    tape = pack_steps(network, steps, np.arange(len(steps)))
    features, directions = len(tape.nonzero) / len(tape.values), len(network.directions)
    incoming = DENSE_STEPS * (features + (network.layers - 1) * directions * network.hidden)
    recurrent = (DENSE_STEPS - 1) * network.layers * network.hidden
    return 2 * model.samples * directions * 4 * network.hidden * (incoming + recurrent)


def peak_flop_per_second(seconds: float) -> float:
    """The core's rate at fused multiply-adds that never leave its registers."""
    scratch, rounds = np.random.default_rng(0).random((4, ROWS, LANES), np.float32), 1_000_000
    _spin(scratch, 1)
    spin, flop = partial(_spin, scratch, rounds), 2 * scratch.size * rounds
    return max(timed(spin, flop, seconds / 10).per_second for _ in range(10))


@kernel
def _spin(scratch: Array, rounds: int) -> None:
    a, b = load(scratch, 0, 0), load(scratch, 1, 0)
    c, d = load(scratch, 2, 0), load(scratch, 3, 0)
    for _ in range(rounds):
        a, b, c, d = 0.5 * a + 1, 0.5 * b + 1, 0.5 * c + 1, 0.5 * d + 1
    store(scratch, 0, 0, a + b + c + d)
