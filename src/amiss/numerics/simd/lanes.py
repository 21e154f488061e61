"""A number type for kernels that holds `LANES` floats in vector registers, and its way to and from memory.

numba vectorises simple loops by itself, but keeps several running sums in memory rather than in
registers. LLVM splits these vectors to fit whatever processor it compiles for.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def padded_width(features: int) -> int:
    return -(-features // LANES) * LANES


def padded(array: np.ndarray) -> np.ndarray:
    """In single precision, with zeros added until the last axis is a whole number of `Lanes`."""
    wide = np.zeros((*array.shape[:-1], padded_width(array.shape[-1])), np.float32)
    wide[..., : array.shape[-1]] = array
    return wide


def shuffled(builder: Any, a: Any, b: Any, places: Any) -> Any:
    """The values at these places of `a` followed by `b`."""
    return builder.shuffle_vector(a, b, ir.VectorType(INT32, len(places))(list(places)))


def in_every_lane(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    empty = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), INT32(0))
    return shuffled(builder, first, empty, [0] * LANES)


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    vector = context.get_value_type(Lanes(array_type.dtype))
    first = builder.bitcast(context.make_array(array_type)(context, builder, array).data, vector.as_pointer())
    return builder.gep(first, [row])


@intrinsic
def vload(typing: Any, tile: Any, row: Any) -> Any:
    """One row of a contiguous array that is `LANES` wide."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, tile, *args), align=1)

    return Lanes(tile.dtype)(tile, types.intp), emit


@intrinsic
def vstore(typing: Any, tile: Any, row: Any, lanes: Any) -> Any:
    """Doubles that go into an array of singles are rounded."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, tile, *args[:2])
        vector = context.get_value_type(Lanes(tile.dtype))
        builder.store(args[2] if lanes.dtype == tile.dtype else builder.fptrunc(args[2], vector), address, align=1)

    return types.void(tile, types.intp, lanes), emit


@intrinsic
def repeat(typing: Any, value: Any, like: Any) -> Any:
    """`value` in every lane, in the precision of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return in_every_lane(context, builder, args[0], value, signature.return_type)

    return Lanes(like.dtype)(value, like), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Starts to bring a value of a contiguous array, counted from its first, into the processor's cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, INT32, INT32, INT32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(address, byte), INT32(0), INT32(3), INT32(1)])

    return types.void(array, types.uintp), emit
