"""Drawn weights and ragged steps, laid out as the kernels want them."""

import math

import numpy as np

from broker.curves.curve import Indices, offsets_of
from broker.inference.engine.kernels import GATE_SCALES, LIVE, SHARE, Array, Tape
from broker.inference.engine.tiles import LANES, ROWS
from broker.inference.network import NetworkSpec, Tensors
from broker.inference.steps import Steps

NEGLIGIBLE_WEIGHT = 1e-15
"""Weight decay leaves denormal numbers behind, and some processors crawl on those."""


def pack_steps(network: NetworkSpec, steps: Steps, chosen: Indices) -> Tape:
    """The chosen curves, which come longest first, so that a tile holds curves of like length."""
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
        share = 1 / lengths[curve] if network.pooling == "mean" else step == last
        marks[*place, SHARE + direction] = share
    used = values.any(axis=1)
    nonzero = np.flatnonzero(used) % used.shape[1]
    return Tape(values, marks, bounds, nonzero, offsets_of(used.sum(axis=1)))


def pack_lstm(network: NetworkSpec, weights: Tensors) -> Array:
    """By (draw, layer, direction, block of units, operand, gate, lane).

    The operands are 1 for the bias, the state, then the input. Added units have weights of zero.
    """
    draws, directions = len(weights["head.bias"]), len(network.directions)
    blocks = math.ceil(network.hidden / LANES)
    operands = 1 + blocks * LANES + max(network.inputs, directions * blocks * LANES)
    packed = aligned(draws, network.layers, directions, blocks, operands, 4, LANES)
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


def pack_head(network: NetworkSpec, weights: Tensors) -> Array:
    """By (draw, block of classes, operand, lane), where the first operand is 1 for the bias."""
    weight = _widen(weights["head.weight"], len(network.directions))
    parts = [weights["head.bias"][..., None], weight]
    matrix = _widen(_flush(np.concatenate(parts, axis=2)).mT)
    draws, operands, classes = matrix.shape
    packed = aligned(draws, classes // LANES, operands, LANES)
    packed[:] = matrix.reshape(draws, operands, -1, LANES).swapaxes(1, 2)
    return packed


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + size].reshape(shape)


def _widen(matrices: Array, parts: int = 1) -> Array:
    """Pad each of the equal parts of the last axis with zeros, to a whole number of vectors."""
    split = matrices.reshape(*matrices.shape[:2], parts, -1)
    padded = np.pad(split, [(0, 0), (0, 0), (0, 0), (0, -split.shape[-1] % LANES)])
    return padded.reshape(*matrices.shape[:2], -1)


def _flush(weights: Array) -> Array:
    return np.where(np.abs(weights) < NEGLIGIBLE_WEIGHT, np.float32(0), weights)
