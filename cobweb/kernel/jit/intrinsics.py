"""What numba lacks: a logarithm that vectorises, and hints for speed.

Each intrinsic is written against numba's internals, and has a plain version for NUMBA_DISABLE_JIT.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from cobweb.kernel.jit.decorators import inline

_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _compiled_or_plain(typer: Callable[..., Any], plain: Callable[..., Any]) -> Any:
    return plain if numba.config.DISABLE_JIT else intrinsic(typer)


def _bitcast(source: Any, target: Any) -> Any:
    """A function that reads the bits of one type of number as another."""

    def typer(typing_context: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(target))

        return target(source), emit

    def plain(value: Any) -> Any:
        return np.array(value, source.name).view(target.name).item()

    return _compiled_or_plain(typer, plain)


bits_of = _bitcast(types.float64, types.int64)
_float_of = _bitcast(types.int64, types.float64)


@inline
def log2(x: float) -> float:
    """log2 of a positive normal float to about 1e-15, by the series for atanh."""
    bits = bits_of(x)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa: float = _float_of(bits - (exponent << 52))
    z = (mantissa - 1.0) / (mantissa + 1.0)
    s = z * z
    tail = 1 / 9 + s * (1 / 11 + s * (1 / 13 + s * (1 / 15 + s * (1 / 17))))
    series = 1.0 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * tail)))
    return float(np.int32(exponent)) + z * series * (2.0 / math.log(2.0))


@inline
def either(condition: bool, first: int, second: int) -> int:
    """`first if condition else second`, with no branch."""
    return int(second ^ ((first ^ second) & -np.int64(condition)))


def _inverse(typing_context: Any, number: Any) -> Any:
    """1 / number. Multiplying by it is not folded back into a division, which would come later."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fdiv(args[0].type(1.0), args[0], flags=("nsz",))

    return types.float64(types.float64), emit


inverse: Callable[[float], float] = _compiled_or_plain(_inverse, lambda number: 1 / number)


def _prefetch(typing_context: Any, array: Any, item: Any, offset: Any) -> Any:
    """Start loading what lies `offset` bytes past a flat place in an array, in bounds or not."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        start = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = builder.module.declare_intrinsic(
            "llvm.prefetch", [cgutils.voidptr_t], function_type
        )
        read = flag(0)
        keep = flag(3)
        data_cache = flag(1)
        builder.call(function, [builder.gep(start, [args[2]]), read, keep, data_cache])
        return context.get_dummy_value()

    return types.void(array, types.int64, types.int64), emit


prefetch: Callable[[NDArray[Any], int, int], None] = _compiled_or_plain(_prefetch, lambda *_: None)


def _keep_scalar(typing_context: Any) -> Any:
    """Keep the loop that calls this as it is written.

    Unrolling or vectorising a short loop costs more than it saves, and so do gather instructions.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # An empty instruction with a side effect, which the optimiser may not merge or reorder.
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), emit


keep_scalar: Callable[[], None] = _compiled_or_plain(_keep_scalar, lambda: None)
