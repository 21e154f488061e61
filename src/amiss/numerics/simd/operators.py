"""Arithmetic on `Lanes`. Beside `Lanes`, a plain number stands for itself in every lane."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from amiss.numerics.simd.lanes import INT32, LANES, Lanes, in_every_lane, shuffled

_FUSED = ["contract"]


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _emitter(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, operands = _lanes_among(*signature.args), zip(args, signature.args, strict=True)
        return operation(
            builder, *(x if kind == lanes else in_every_lane(context, builder, x, kind, lanes) for x, kind in operands)
        )

    return emit


def _lanewise(operation: Callable[..., Any], *kinds: Any) -> Any:
    return _lanes_among(*kinds)(*kinds), _emitter(operation)


def _define(instruction: Callable[..., Any], *functions: Callable[..., Any]) -> None:
    for function in functions:
        type_callable(function)(lambda context: lambda a, b: _lanes_among(a, b))
        for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(function, *pair)(_emitter(lambda builder, a, b: instruction(builder, a, b, flags=_FUSED)))


_define(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define(ir.IRBuilder.fmul, operator.mul)
_define(ir.IRBuilder.fdiv, operator.truediv)


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return _if_less(builder, b, a, a, b)


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return _if_less(builder, a, b, a, b)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(_if_less, a, b, then, otherwise)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(_maximum, a, b)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(_minimum, a, b)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, a: _maximum(builder, a, builder.fneg(a)), a)


@intrinsic
def clip(typing: Any, a: Any, bound: Any) -> Any:
    """`a`, clipped to ± `bound`."""
    return _lanewise(lambda builder, a, b: _maximum(builder, _minimum(builder, a, b), builder.fneg(b)), a, bound)


@intrinsic
def square(typing: Any, a: Any) -> Any:
    return _lanewise(lambda builder, a: builder.fmul(a, a, flags=_FUSED), a)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    def operation(builder: Any, a: Any) -> Any:
        name, kind = f"llvm.sqrt.v{LANES}{a.type.element.intrinsic_name}", ir.FunctionType(a.type, [a.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a])

    return _lanewise(operation, a)


@intrinsic
def rough_log(typing: Any, a: Any) -> Any:
    """Of singles: the natural logarithm at powers of two, and straight between them. Bits are read as an integer."""

    def operation(builder: Any, a: Any) -> Any:
        integers = ir.VectorType(INT32, LANES)
        above_one = builder.sub(builder.bitcast(a, integers), integers([127 << 23] * LANES))
        return builder.fmul(builder.sitofp(above_one, a.type), a.type([float(np.log(2)) / (1 << 23)] * LANES))

    return _lanewise(operation, a)


@intrinsic
def gather(typing: Any, table: Any, places: Any) -> Any:
    """In each lane, the lane of `table` that its place names. Places count round and round."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers, result = ir.VectorType(INT32, LANES), args[0]
        whole = args[1] if places.dtype == types.int32 else builder.fptosi(args[1], integers)
        whole = builder.and_(whole, integers([LANES - 1] * LANES))
        for lane in map(INT32, range(LANES)):
            value = builder.extract_element(args[0], builder.extract_element(whole, lane))
            result = builder.insert_element(result, value, lane)
        return result

    return table(table, places), emit


@intrinsic
def bits_at_most(typing: Any, a: Any, b: Any) -> Any:
    """A bit for each lane, the first lowest: 1 unless `a` is more than `b`."""

    def operation(builder: Any, a: Any, b: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_unordered("<=", a, b), ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(a, b), _emitter(operation)


def _across(combine: Callable[..., Any], lanes: Any) -> Any:
    def operation(builder: Any, a: Any) -> Any:
        for step in range(LANES.bit_length() - 1):
            a = combine(builder, a, shuffled(builder, a, a, [lane ^ (1 << step) for lane in range(LANES)]))
        return builder.extract_element(a, INT32(0))

    return lanes.dtype(lanes), _emitter(operation)


@intrinsic
def sum_across(typing: Any, a: Any) -> Any:
    return _across(ir.IRBuilder.fadd, a)


@intrinsic
def max_across(typing: Any, a: Any) -> Any:
    return _across(_maximum, a)
