"""A Numba type that lives in vector registers: ROWS curves by LANES hidden units of float32.

Numba vectorises simple loops by itself, but will not keep a block of sums in registers across a
loop, which is what a fast matrix product is. The LLVM here names no instruction set.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()

LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
"""Floats in one register."""

ROWS = 3 if _TRIPLE.startswith("x86") and LANES < 16 else 4
"""Four gates of this many rows, and their operands, fit in 32 registers or in 16."""

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_ROWS = ir.ArrayType(_FLOATS, ROWS)

Tile = Any
"""For annotations: only compiled code can hold a tile."""


class _TileType(types.Type):
    pass


_TILE = _TileType("Tile")
register_model(_TileType)(lambda manager, tile: models.PrimitiveModel(manager, tile, _ROWS))


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Tile]:
    """Callers leave out the definition's first argument, which is Numba's typing context."""
    return intrinsic(definition)


def _splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _rows(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The registers of a tile, or of a number repeated to fill one."""
    if kind == _TILE:
        return cgutils.unpack_tuple(builder, value, ROWS)
    return [_splat(builder, context.cast(builder, value, kind, types.float32))] * ROWS


def _row_addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Of `array[step, row, unit]` in each row, for arguments that begin (array, step, unit)."""
    kind, (value, step, unit) = signature.args[0], args[:3]
    array = context.make_array(kind)(context, builder, value)
    places = ([step, context.get_constant(types.intp, row), unit] for row in range(ROWS))
    return [cgutils.get_item_pointer(context, builder, kind, array, place) for place in places]


def _vector_at(builder: Any, address: Any) -> Any:
    return builder.bitcast(address, _FLOATS.as_pointer())


def _elementwise(function: Any, emit: Callable[..., Any], arity: int = 2) -> None:
    """Teach compiled code `function` on tiles, and on numbers mixed with them."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [_rows(context, builder, *arg) for arg in zip(signature.args, args, strict=True)]
        rows = [emit(builder, *row) for row in zip(*operands, strict=True)]
        return cgutils.pack_array(builder, rows)

    type_callable(function)(lambda _: lambda a, b=None: _TILE if _TILE in (a, b) else None)
    lower_builtin(function, _TileType, *[types.Any] * (arity - 1))(generate)
    lower_builtin(function, types.Number, _TileType)(generate)


def _power_of_two(builder: Any, whole: Any) -> Any:
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(127))
    return builder.bitcast(builder.shl(exponent, _INTEGERS(23)), _FLOATS)


def _round(builder: Any, x: Any) -> Any:
    """Past 2**23 a float32 has no bits left for a fraction."""
    shift = _FLOATS(1.5 * 2**23)
    return builder.fsub(builder.fadd(x, shift), shift)


def power_of_two(whole: Tile) -> Tile:
    """For whole numbers from -126 to 127, which go straight into the exponent's bits."""
    raise NotImplementedError("for compiled code only")


_FUSE = ["contract"]
_elementwise(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_elementwise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_elementwise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_elementwise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_elementwise(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_elementwise(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_elementwise(round, _round, arity=1)
_elementwise(power_of_two, _power_of_two, arity=1)


@_intrinsic
def load(_: Any, array: Any, step: Any, unit: Any) -> Any:
    """`array[step, :, unit:unit + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _row_addresses(context, builder, signature, args)
        rows = [builder.load(_vector_at(builder, address), align=4) for address in addresses]
        return cgutils.pack_array(builder, rows)

    return _TILE(array, types.intp, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, step: Any, unit: Any, tile: Any) -> Any:
    """`array[step, :, unit:unit + LANES] = tile`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for row, address in enumerate(_row_addresses(context, builder, signature, args)):
            builder.store(builder.extract_value(args[3], row), _vector_at(builder, address), 4)

    return types.void(array, types.intp, types.intp, tile), generate


@_intrinsic
def column(_: Any, array: Any, step: Any, unit: Any) -> Any:
    """`array[step, :, unit]`, repeated in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _row_addresses(context, builder, signature, args)
        rows = [_splat(builder, builder.load(address)) for address in addresses]
        return cgutils.pack_array(builder, rows)

    return _TILE(array, types.intp, types.intp), generate


@_intrinsic
def vector(_: Any, array: Any, index: Any) -> Any:
    """`array.reshape(-1, LANES)[index]`, repeated in every row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _vector_at(builder, context.make_array(array)(context, builder, args[0]).data)
        lanes = builder.load(builder.gep(first, [args[1]]), align=4)
        return cgutils.pack_array(builder, [lanes] * ROWS)

    return _TILE(array, types.intp), generate
