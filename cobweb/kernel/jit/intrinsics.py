"""What numba lacks: a logarithm that vectorises and hints for speed."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from cobweb.kernel.jit.decorators import inline

_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _reinterpreter(source: Any, target: Any) -> Any:
    def typer(typing_context: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(target))

        return target(source), emit

    def plain(value: Any) -> Any:
        return np.array(value, source.name).view(target.name).item()

    return plain if numba.config.DISABLE_JIT else intrinsic(typer)


_bits_of = _reinterpreter(types.float64, types.int64)
_float_of = _reinterpreter(types.int64, types.float64)


@inline
def log2(x: float) -> float:
    """log2 of a positive normal float to about 1e-15, by the series for atanh."""
    bits = _bits_of(x)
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
    return int(second ^ (first ^ second) & -np.int64(condition))


def _inverse(typing_context: Any, number: Any) -> Any:
    """1 / number. Multiplying by it is not folded back into a division, which would come later."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fdiv(args[0].type(1.0), args[0], flags=("nsz",))

    return types.float64(types.float64), emit


inverse: Any = (lambda number: 1 / number) if numba.config.DISABLE_JIT else intrinsic(_inverse)


def _hold_back(builder: Any) -> None:
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


def _prefetch(typing_context: Any, array: Any, item: Any, extra: Any) -> Any:
    """Start loading what lies `extra` bytes past a flat place in an array, in bounds or not."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        start = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        read = flag(0)
        keep = flag(3)
        data_cache = flag(1)
        builder.call(function, [builder.gep(start, [args[2]]), read, keep, data_cache])
        return context.get_dummy_value()

    return types.void(array, types.int64, types.int64), emit


prefetch: Any = (lambda *_: None) if numba.config.DISABLE_JIT else intrinsic(_prefetch)


def _one_at_a_time(typing_context: Any) -> Any:
    """Keep the loop that calls this as it is written.

    Unrolling or vectorising a short loop costs more than it saves, and so do gather instructions.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _hold_back(builder)
        return context.get_dummy_value()

    return types.void(), emit


one_at_a_time: Any = (lambda: None) if numba.config.DISABLE_JIT else intrinsic(_one_at_a_time)
