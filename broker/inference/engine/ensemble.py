"""Drawn weights and ragged steps, laid out as the kernels want them."""

import math

import numpy as np

from broker.curves.curve import Indices, offsets_of
from broker.inference.engine.kernels import GATE_SCALES, LIVE, SHARE, Array, Tape, forward
from broker.inference.engine.tiles import LANES, ROWS
from broker.inference.network import NetworkSpec, Tensors
from broker.inference.steps import Steps

CURVES_AT_ONCE = 48 * ROWS
"""Few enough for their steps to stay in the second-level cache while every draw reads them."""

NEGLIGIBLE_WEIGHT = 1e-15
"""Weight decay leaves denormal numbers behind, and some processors crawl on those."""


class Ensemble:
    """One network for each draw. It keeps nothing between calls, so threads can share it.

    Hidden units go in the vector lanes and only a few curves share a tile, so a small batch runs
    nearly as well as a large one. Rows never mix: a curve's result has the same bits in any batch.
    """

    def __init__(self, network: NetworkSpec, weights: Tensors) -> None:
        """`weights` are as `draw_weights` gives them."""
        self.draws, self.classes = weights["head.bias"].shape
        self._network = network
        self._lstm = _pack_lstm(network, weights)
        self._head = _pack_head(network, weights)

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
        tape = self._interleave(steps, chosen)
        directions, blocks = self._lstm.shape[2:4]
        cells = _aligned(1, ROWS, blocks * LANES)
        states = _aligned(2, tape.bounds[1], ROWS, directions * blocks * LANES)
        logits = _aligned(self.draws, len(tape.bounds) - 1, ROWS, self._head.shape[1] * LANES)
        forward(self._lstm, self._head, tape, cells, states, logits)
        by_curve = logits.reshape(self.draws, -1, logits.shape[-1])
        return by_curve[:, : len(chosen), : self.classes].transpose(2, 0, 1).copy()

    def _interleave(self, steps: Steps, chosen: Indices) -> Tape:
        starts = steps.offsets[chosen]
        lengths = steps.offsets[chosen + 1] - starts
        bounds = offsets_of(np.maximum(lengths[::ROWS], 1))
        curve = np.repeat(np.arange(len(chosen)), lengths)
        step = np.arange(len(curve)) - offsets_of(lengths)[curve]
        place = bounds[curve // ROWS] + step, curve % ROWS

        values = np.zeros((bounds[-1], ROWS, steps.values.shape[1]), np.float32)
        values[place] = steps.values.take(starts[curve] + step, axis=0)
        marks = np.zeros((bounds[-1], ROWS, SHARE + 2), np.float32)
        marks[*place, LIVE] = 1
        for direction, last in enumerate([lengths[curve] - 1, 0]):
            share = 1 / lengths[curve] if self._network.pooling == "mean" else step == last
            marks[*place, SHARE + direction] = share
        used = values.any(axis=1)
        nonzero = np.flatnonzero(used) % used.shape[1]
        return Tape(values, marks, bounds, nonzero, offsets_of(used.sum(axis=1)))


def _pack_lstm(network: NetworkSpec, weights: Tensors) -> Array:
    """By (draw, layer, direction, block of units, operand, gate, lane).

    The operands are 1 for the bias, the state, then the input. Added units have weights of zero.
    """
    draws, directions = len(weights["head.bias"]), len(network.directions)
    blocks = math.ceil(network.hidden / LANES)
    operands = 1 + blocks * LANES + max(network.inputs, directions * blocks * LANES)
    packed = _aligned(draws, network.layers, directions, blocks, operands, 4, LANES)
    scales = np.repeat(np.array(GATE_SCALES, np.float32), network.hidden)[:, None]
    for layer, direction in np.ndindex(network.layers, directions):
        cell = f"lstm.{layer}.{network.directions[direction]}"
        bias, state, incoming = (weights[f"{cell}.{n}"] for n in ("bias", "weight_hh", "weight_ih"))
        parts = [
            bias[..., None],
            _widen(state),
            _widen(incoming, directions) if layer else incoming,
        ]
        matrix = _flush(np.concatenate(parts, axis=2)) * scales
        by_gate = _widen(matrix.mT, 4).reshape(draws, -1, 4, blocks, LANES)
        packed[:, layer, direction, :, : matrix.shape[2]] = np.moveaxis(by_gate, 3, 1)
    return packed


def _pack_head(network: NetworkSpec, weights: Tensors) -> Array:
    """By (draw, block of classes, operand, lane), where the first operand is 1 for the bias."""
    weight = _widen(weights["head.weight"], len(network.directions))
    parts = [weights["head.bias"][..., None], weight]
    matrix = _widen(_flush(np.concatenate(parts, axis=2)).mT)
    draws, operands, classes = matrix.shape
    packed = _aligned(draws, classes // LANES, operands, LANES)
    packed[:] = matrix.reshape(draws, operands, -1, LANES).swapaxes(1, 2)
    return packed


def _widen(matrices: Array, parts: int = 1) -> Array:
    """Pad each of the equal parts of the last axis with zeros, to a whole number of vectors."""
    split = matrices.reshape(*matrices.shape[:2], parts, -1)
    padded = np.pad(split, [(0, 0), (0, 0), (0, 0), (0, -split.shape[-1] % LANES)])
    return padded.reshape(*matrices.shape[:2], -1)


def _flush(weights: Array) -> Array:
    return np.where(np.abs(weights) < NEGLIGIBLE_WEIGHT, np.float32(0), weights)


def _aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + size].reshape(shape)


def _softmax(logits: Array) -> Array:
    """Over the first axis. NumPy's own sum would add in an order that depends on the shape."""
    odds = np.exp(logits - logits.max(axis=0))
    return np.asarray(odds / sum(odds))
