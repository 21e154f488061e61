"""Operators on single-precision `Lanes`. Beside `Lanes`, a plain number stands for itself in every lane."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from amiss.kernels.lanes import LANES, Lanes

_SINGLES = Lanes(types.float32)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


def padded_width(features: int) -> int:
    return -(-features // LANES) * LANES


def padded(array: np.ndarray) -> np.ndarray:
    """In single precision, with zeros added until the last axis is a whole number of `Lanes`."""
    wide = np.zeros((*array.shape[:-1], padded_width(array.shape[-1])), np.float32)
    wide[..., : array.shape[-1]] = array
    return wide


def _in_every_lane(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _SINGLES:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = zip(signature.args, args, strict=True)
        return operation(builder, *(_in_every_lane(context, builder, *operand) for operand in operands))

    return emit


def _define(function: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    type_callable(function)(lambda context: lambda a, b: _SINGLES if _SINGLES in (a, b) else None)
    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *pair)(_lanewise(lambda builder, a, b: instruction(builder, a, b, flags=["contract"])))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    return _SINGLES(a, b), _lanewise(_larger)


@intrinsic
def smaller(typing: Any, a: Any, b: Any) -> Any:
    return _SINGLES(a, b), _lanewise(_smaller)


@intrinsic
def size(typing: Any, a: Any) -> Any:
    return _SINGLES(a), _lanewise(lambda builder, a: _larger(builder, a, builder.fneg(a)))


@intrinsic
def within(typing: Any, a: Any, bound: Any) -> Any:
    """`a`, clipped to ± `bound`."""

    def operation(builder: Any, a: Any, bound: Any) -> Any:
        return _larger(builder, _smaller(builder, a, bound), builder.fneg(bound))

    return _SINGLES(a, bound), _lanewise(operation)


@intrinsic
def rough_log(typing: Any, a: Any) -> Any:
    """The natural logarithm at powers of two, and a straight line between them: a float's bits, read as an integer."""

    def operation(builder: Any, a: Any) -> Any:
        above_one = builder.sub(builder.bitcast(a, _INTEGERS), _INTEGERS([127 << 23] * LANES))
        return builder.fmul(builder.sitofp(above_one, _FLOATS), _FLOATS([float(np.log(2)) / (1 << 23)] * LANES))

    return _SINGLES(a), _lanewise(operation)


def _across(combine: Callable[..., Any]) -> Callable[..., Any]:
    def operation(builder: Any, a: Any) -> Any:
        for step in range(LANES.bit_length() - 1):
            swapped = _INTEGERS([lane ^ (1 << step) for lane in range(LANES)])
            a = combine(builder, a, builder.shuffle_vector(a, a, swapped))
        return builder.extract_element(a, ir.IntType(32)(0))

    return _lanewise(operation)


@intrinsic
def sum_across(typing: Any, a: Any) -> Any:
    return types.float32(a), _across(ir.IRBuilder.fadd)


@intrinsic
def largest_across(typing: Any, a: Any) -> Any:
    return types.float32(a), _across(_larger)
