"""A number type for kernels that holds `LANES` floats in vector registers.

numba vectorises simple loops by itself, but keeps several running sums in memory rather than in
registers. LLVM splits these vectors to fit whatever processor it compiles for.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    vector = context.get_value_type(Lanes(array_type.dtype))
    first = builder.bitcast(context.make_array(array_type)(context, builder, array).data, vector.as_pointer())
    return builder.gep(first, [row])


@intrinsic
def load(typing: Any, tile: Any, row: Any) -> Any:
    """One row of a contiguous array that is `LANES` wide."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, tile, *args), align=1)

    return Lanes(tile.dtype)(tile, types.intp), emit


@intrinsic
def store(typing: Any, tile: Any, row: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, tile, *args[:2]), align=1)

    return types.void(tile, types.intp, lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Starts to bring a value of a contiguous array, counted from its first, into the processor's cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        byte, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(address, byte), flag(0), flag(3), flag(1)])

    return types.void(array, types.uintp), emit


@intrinsic
def repeat(typing: Any, value: Any, like: Any) -> Any:
    """`value` in every lane, in the precision of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(empty, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))

    return Lanes(like.dtype)(like.dtype, like), emit


def _lanewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, args: operation(builder, *args)


@intrinsic
def add_squared_gap(typing: Any, total: Any, a: Any, b: Any) -> Any:
    """total + (a − b)²"""

    def operation(builder: Any, total: Any, a: Any, b: Any) -> Any:
        gap = builder.fsub(a, b)
        return builder.fadd(total, builder.fmul(gap, gap, flags=["contract"]), flags=["contract"])

    return total(total, a, b), _lanewise(operation)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def operation(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return then(a, b, then, otherwise), _lanewise(operation)


@intrinsic
def add_product(typing: Any, total: Any, a: Any, b: Any) -> Any:
    """total + a × b"""

    def operation(builder: Any, total: Any, a: Any, b: Any) -> Any:
        return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])

    return total(total, a, b), _lanewise(operation)


@intrinsic
def divide(typing: Any, a: Any, b: Any) -> Any:
    return a(a, b), _lanewise(lambda builder, a, b: builder.fdiv(a, b))


@intrinsic
def square_root(typing: Any, a: Any) -> Any:
    def operation(builder: Any, a: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}{a.type.element.intrinsic_name}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type]), name), [a]
        )

    return a(a), _lanewise(operation)
