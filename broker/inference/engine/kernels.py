"""The LSTM itself, on a tile of curves at a time. `ensemble` lays out the arrays."""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from broker.curves.curve import Indices
from broker.inference.engine.tiles import LANES, Tile, column, load, power_of_two, store, vector
from broker.jit import kernel

Array = NDArray[np.float32]
Gates = tuple[Tile, Tile, Tile, Tile]

LOG2_E = float(np.log2(np.e))
GATE_SCALES = (-LOG2_E, -LOG2_E, -2 * LOG2_E, -LOG2_E)
"""Folded into the weights, so that `_logistic` gives the sigmoid, and for the third gate tanh."""

LIVE, SHARE = 0, 1
"""Columns of `marks`: 1 until the row's curve ends; the step's share in each direction's pool."""

# Without reference counts, which would otherwise be atomic operations inside the loops.
inlined = register_jitable(forceinline=True, _nrt=False)


@inlined
def _logistic(x: Tile) -> Tile:
    """1 / (1 + 2**x), to 2e-7."""
    x = max(min(x, 30.0), -30.0)
    whole = round(x)
    part = x - whole
    # On [-1/2, 1/2], 2**part is above / below: a Padé approximant with fitted constants.
    even = part * part + 25.0391067
    above, below = even + 8.67783884 * part, even + -8.67783884 * part
    return below / (below + above * power_of_two(whole))


@inlined
def _accumulate(gates: Gates, x: Array, step: int, units: range, weights: Array) -> Gates:
    """Add `x[step, :, units] @ weights`. Nearly all the time is spent here."""
    i, f, g, o = gates
    for k, unit in enumerate(units):
        value = column(x, step, unit)
        i = i + value * vector(weights, (k, 0))
        f = f + value * vector(weights, (k, 1))
        g = g + value * vector(weights, (k, 2))
        o = o + value * vector(weights, (k, 3))
    return i, f, g, o


@inlined
def _scan(
    weights: Array, inputs: Array, marks: Array, direction: int, cells: Array, outputs: Array
) -> None:
    """One direction of one layer. A row's state is held at zero beyond the end of its curve."""
    length, hidden, width = len(inputs), cells.shape[2], inputs.shape[2]
    ours = range(direction * hidden, (direction + 1) * hidden)
    for done in range(length):
        step, before = (length - 1 - done, length - done) if direction else (done, done - 1)
        for block in range(hidden // LANES):
            w, unit = weights[block], block * LANES
            gates = vector(w, (0, 0)), vector(w, (0, 1)), vector(w, (0, 2)), vector(w, (0, 3))
            gates = _accumulate(gates, inputs, step, range(width), w[1 + hidden :])
            if done:
                gates = _accumulate(gates, outputs, before, ours, w[1:])
            i, f, g, o = gates
            kept = _logistic(f) * load(cells, 0, unit) * min(done, 1)
            cell = (kept + _logistic(i) * (2 * _logistic(g) - 1)) * column(marks, step, LIVE)
            store(cells, 0, unit, cell)
            tanh = 2 * _logistic(-2 * LOG2_E * cell) - 1
            store(outputs, step, ours.start + unit, _logistic(o) * tanh)


@inlined
def _read_out(
    head: Array, states: Array, marks: Array, hidden: int, logits: Array, at: int
) -> None:
    """Pool the last layer's states into their first step, and apply the linear head."""
    width = states.shape[2]
    for unit in range(0, width, LANES):
        share = SHARE + unit // hidden
        pooled = load(states, 0, unit) * column(marks, 0, share)
        for step in range(1, len(marks)):
            pooled = pooled + load(states, step, unit) * column(marks, step, share)
        store(states, 0, unit, pooled)
    for block in range(len(head)):
        total = vector(head, (block, 0))
        for unit in range(width):
            total = total + column(states, 0, unit) * vector(head, (block, 1 + unit))
        store(logits, at, block * LANES, total)


@kernel
def forward(
    lstm: Array,
    head: Array,
    values: Array,
    marks: Array,
    bounds: Indices,
    cells: Array,
    states: Array,
    logits: Array,
) -> None:
    """Fill `logits[draw, tile]`. Draws go outermost, so that one draw's weights stay in cache."""
    draws, layers, directions = lstm.shape[:3]
    for draw in range(draws):
        for tile in range(len(bounds) - 1):
            start, stop = bounds[tile], bounds[tile + 1]
            inputs, own = values[start:stop], marks[start:stop]
            for layer in range(layers):
                outputs = states[layer % 2][: stop - start]
                for direction in range(directions):
                    _scan(lstm[draw, layer, direction], inputs, own, direction, cells, outputs)
                inputs = outputs
            _read_out(head[draw], inputs, own, cells.shape[2], logits[draw], tile)
