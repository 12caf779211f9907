"""The LSTM itself, on a tile of curves at a time. `layout` lays out the arrays."""

from typing import NamedTuple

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


class Tape(NamedTuple):
    """Tiles of curves side by side, laid end to end. Arrays go by (step, row, column)."""

    values: Array
    marks: Array
    bounds: Indices
    """The step at which each tile starts, and at which the last one ends."""
    nonzero: Indices
    """Step by step, the features that are not 0 in every row. Unseen bands then cost nothing."""
    nonzero_bounds: Indices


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
def _accumulate(
    gates: Gates, x: Array, step: int, units: range | Indices, weights: Array, shift: int
) -> Gates:
    """Add `x[step, :, units] @ weights[units + shift]`. Nearly all the time is spent here."""
    i, f, g, o = gates
    for unit in units:
        value, row = column(x, step, unit), 4 * (unit + shift)
        i = i + value * vector(weights, row)
        f = f + value * vector(weights, row + 1)
        g = g + value * vector(weights, row + 2)
        o = o + value * vector(weights, row + 3)
    return i, f, g, o


@inlined
def _scan(
    weights: Array, tape: Tape, tile: int, layer: int, direction: int, cells: Array, states: Array
) -> None:
    """One direction of one layer. A row's state is held at zero beyond the end of its curve."""
    start, length = tape.bounds[tile], tape.bounds[tile + 1] - tape.bounds[tile]
    below, outputs, hidden = states[1 - layer % 2], states[layer % 2], cells.shape[2]
    ours = range(direction * hidden, (direction + 1) * hidden)
    for done in range(length):
        step, before = (length - 1 - done, length - done) if direction else (done, done - 1)
        at = start + step
        features = tape.nonzero[tape.nonzero_bounds[at] : tape.nonzero_bounds[at + 1]]
        for block in range(hidden // LANES):
            w, unit = weights[block], block * LANES
            gates = vector(w, 0), vector(w, 1), vector(w, 2), vector(w, 3)
            if layer == 0:
                gates = _accumulate(gates, tape.values, at, features, w, 1 + hidden)
            else:
                gates = _accumulate(gates, below, step, range(below.shape[2]), w, 1 + hidden)
            if done:
                gates = _accumulate(gates, outputs, before, ours, w, 1 - ours.start)
            i, f, g, o = gates
            kept = _logistic(f) * load(cells, 0, unit) * min(done, 1)
            cell = (kept + _logistic(i) * (2 * _logistic(g) - 1)) * column(tape.marks, at, LIVE)
            store(cells, 0, unit, cell)
            tanh = 2 * _logistic(-2 * LOG2_E * cell) - 1
            store(outputs, step, ours.start + unit, _logistic(o) * tanh)


@inlined
def _pool(states: Array, marks: Array, hidden: int) -> None:
    """Leave the weighted sum of a layer's states in the place of the first."""
    for unit in range(0, states.shape[2], LANES):
        share = SHARE + unit // hidden
        pooled = load(states, 0, unit) * column(marks, 0, share)
        for step in range(1, len(marks)):
            pooled = pooled + load(states, step, unit) * column(marks, step, share)
        store(states, 0, unit, pooled)


@inlined
def _apply_head(head: Array, pooled: Array, logits: Array, tile: int) -> None:
    for block in range(len(head)):
        total = vector(head[block], 0)
        for unit in range(pooled.shape[2]):
            total = total + column(pooled, 0, unit) * vector(head[block], 1 + unit)
        store(logits, tile, block * LANES, total)


@kernel
def forward(
    lstm: Array, head: Array, tape: Tape, cells: Array, states: Array, logits: Array
) -> None:
    """Fill `logits[draw, tile]`. Draws go outermost, so that one draw's weights stay in cache."""
    draws, layers, directions = lstm.shape[:3]
    top = states[(layers - 1) % 2]
    for draw in range(draws):
        for tile in range(len(tape.bounds) - 1):
            for layer in range(layers):
                for direction in range(directions):
                    _scan(lstm[draw, layer, direction], tape, tile, layer, direction, cells, states)
            _pool(top, tape.marks[tape.bounds[tile] : tape.bounds[tile + 1]], cells.shape[2])
            _apply_head(head[draw], top, logits[draw], tile)
