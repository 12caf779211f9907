"""The engine as the rest of the broker sees it: steps in, one probability for each draw out."""

import numpy as np

from broker.curves.curve import Indices
from broker.inference.engine.kernels import Array, forward
from broker.inference.engine.layout import aligned, pack_head, pack_lstm, pack_steps
from broker.inference.engine.tiles import LANES, ROWS
from broker.inference.network import NetworkSpec, Tensors
from broker.inference.steps import Steps

CURVES_AT_ONCE = 48 * ROWS
"""Few enough for their steps to stay in the second-level cache while every draw reads them."""


class Ensemble:
    """One network for each draw. It keeps nothing between calls, so threads can share it.

    Hidden units go in the vector lanes and only a few curves share a tile, so a small batch wastes
    little. Rows never mix: a curve's result has the same bits in any batch.
    """

    def __init__(self, network: NetworkSpec, weights: Tensors) -> None:
        """`weights` are as `draw_weights` gives them."""
        self.draws, self.classes = weights["head.bias"].shape
        self._network = network
        self._lstm = pack_lstm(network, weights)
        self._head = pack_head(network, weights)

    def __call__(self, steps: Steps) -> Array:
        """Probabilities by (curve, draw, class)."""
        if (width := steps.values.shape[1]) != self._network.inputs:
            raise ValueError(f"the network reads {self._network.inputs} features, not {width}")
        result = np.empty((len(steps), self.draws, self.classes), np.float32)
        longest_first = np.argsort(-steps.lengths, kind="stable")
        for start in range(0, len(steps), CURVES_AT_ONCE):
            chosen = longest_first[start : start + CURVES_AT_ONCE]
            result[chosen] = _softmax(self._logits(steps, chosen)).T
        return result

    def _logits(self, steps: Steps, chosen: Indices) -> Array:
        """By (class, draw, curve), for curves that come longest first."""
        tape = pack_steps(self._network, steps, chosen)
        directions, blocks = self._lstm.shape[2:4]
        cells = aligned(1, ROWS, blocks * LANES)
        states = aligned(2, tape.bounds[1], ROWS, directions * blocks * LANES)
        logits = aligned(self.draws, len(tape.bounds) - 1, ROWS, self._head.shape[1] * LANES)
        forward(self._lstm, self._head, tape, cells, states, logits)
        by_curve = logits.reshape(self.draws, -1, logits.shape[-1])
        return by_curve[:, : len(chosen), : self.classes].transpose(2, 0, 1).copy()


def _softmax(logits: Array) -> Array:
    """Over the first axis. NumPy's own sum would add in an order that depends on the shape."""
    odds = np.exp(logits - logits.max(axis=0))
    return np.asarray(odds / sum(odds))
