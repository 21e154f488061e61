"""Plain arithmetic on `Lanes`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from amiss.kernels.lanes import LANES, _lanewise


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
