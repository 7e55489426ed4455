"""Arithmetic on several numbers at once.

`cells[eight(at)]` is eight floats in one register, which + - * / take like a single float. LLVM's
own vector loops start with so many checks that they are slow on rows as short as ours.
In plain Python, the same code runs on numpy slices.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 8
_Emit = Callable[[Any, Any, Any, Any], Any]
_DOUBLE = ir.DoubleType()
_INDEX = ir.IntType(32)


class _Several(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"{type(self).__name__}({count})")


class _Lanes(_Several):
    """So many floats."""


class _Span(_Several):
    """So many places in an array. Its value is the first."""


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_DOUBLE, kind.count))


@register_model(_Span)
class _SpanModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Span) -> None:
        super().__init__(manager, kind, cgutils.intp_t)


def eight(at: int) -> Any:
    return slice(at, at + 8)


def four(at: int) -> Any:
    return slice(at, at + 4)


def one(at: int) -> Any:
    return slice(at, at + 1)


def zeros() -> Any:
    return np.zeros(LANES)


def floats(cells: Any, span: Any) -> Any:
    """Like `cells[span]`, for an array that may hold bytes."""
    return cells[span].astype(float)


def picked(cells: Any, places: Any, span: Any) -> Any:
    return cells[places[span]]


def add_up(lanes: Any) -> float:
    return float(lanes.sum())


def at_least(lanes: Any, least: Any) -> Any:
    return np.maximum(lanes, least)


def at_most(lanes: Any, most: Any) -> Any:
    return np.minimum(lanes, most)


def over_root(lanes: Any, square: Any) -> Any:
    """lanes / √square, for squares of at least 1."""
    return lanes / np.sqrt(square)


def _teach(
    function: Any, result: Callable[..., Any], *patterns: tuple[Any, ...]
) -> Callable[[_Emit], _Emit]:
    """Have numba emit the decorated code for calls whose types fit a pattern."""

    class Typer(AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            fits = any(all(map(isinstance, args, pattern)) for pattern in patterns)
            return result(*args)(*map(types.unliteral, args)) if fits else None

    infer_global(function)(Typer)

    def lower(emit: _Emit) -> _Emit:
        for pattern in patterns:
            lower_builtin(function, *pattern)(emit)
        return emit

    return lower


_LANES_FIRST = (_Lanes, types.Float)
_LANES_SECOND = (types.Float, _Lanes)


def _spread(builder: Any, value: Any, count: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    blank = ir.VectorType(_DOUBLE, count)(ir.Undefined)
    first = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, count)(None))


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    shape = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, shape, name), args, **options
    )


def _teach_span(function: Any, count: int) -> None:
    @_teach(function, lambda at: _Span(count), (types.Integer,))
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], types.intp)


def _teach_operator(function: Any, instruction: str) -> None:
    def result(left: Any, right: Any) -> Any:
        return left if isinstance(left, _Lanes) else right

    @_teach(function, result, (_Lanes, _Lanes), _LANES_FIRST, _LANES_SECOND)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = (_spread(builder, arg, signature.return_type.count) for arg in args)
        return getattr(builder, instruction)(*operands, flags=("contract",))


for _function, _count in ((eight, 8), (four, 4), (one, 1)):
    _teach_span(_function, _count)
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _teach_operator(getattr(operator, _name), _instruction)
    _teach_operator(getattr(operator, "i" + _name), _instruction)


def _place(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, span = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    cells = ir.VectorType(context.get_data_type(array.dtype), span.count)
    return builder.bitcast(builder.gep(data, [args[1]]), cells.as_pointer())


def _lanes_of_span(array: Any, span: _Span) -> _Lanes:
    return _Lanes(span.count)


@_teach(floats, _lanes_of_span, (types.Array, _Span))
@_teach(operator.getitem, _lanes_of_span, (types.Array, _Span))
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    cells = builder.load(_place(context, builder, signature, args), align=1)
    doubles = ir.VectorType(_DOUBLE, cells.type.count)
    return cells if cells.type == doubles else builder.uitofp(cells, doubles)


@_teach(picked, lambda _, places, span: _Lanes(span.count), (types.Array, types.Array, _Span))
def _pick(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """One by one, which is quicker than a gather instruction on many processors."""
    cells, places = (
        context.make_array(signature.args[n])(context, builder, args[n]).data for n in (0, 1)
    )
    lanes = context.get_value_type(signature.return_type)(ir.Undefined)
    for lane in range(signature.return_type.count):
        place = builder.load(builder.gep(places, [builder.add(args[2], args[2].type(lane))]))
        cell = builder.load(builder.gep(cells, [place]))
        lanes = builder.insert_element(lanes, cell, _INDEX(lane))
    return lanes


@_teach(operator.setitem, lambda *_: types.none, (types.Array, _Span, _Lanes))
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _place(context, builder, signature, args), align=1)
    return context.get_dummy_value()


@_teach(zeros, lambda: _Lanes(LANES), ())
def _zeros(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return ir.VectorType(_DOUBLE, LANES)(0.0)


@_teach(add_up, lambda _: types.float64, (_Lanes,))
def _add_up(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.v{args[0].type.count}f64"
    return _call(builder, name, _DOUBLE, _DOUBLE(-0.0), args[0], fastmath=("reassoc",))


def _teach_bound(function: Any, comparison: str) -> None:
    @_teach(function, lambda lanes, _: lanes, _LANES_FIRST, (_Lanes, _Lanes))
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bound = _spread(builder, args[1], args[0].type.count)
        return builder.select(builder.fcmp_ordered(comparison, args[0], bound), args[0], bound)


_teach_bound(at_least, ">")
_teach_bound(at_most, "<")


@_teach(over_root, lambda lanes, _: lanes, (_Lanes, _Lanes))
def _over_root(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (lanes, square) = args
    kind = args[0].type
    if kind.count < LANES or "+avx512f" not in context.codegen().magic_tuple()[2]:
        return builder.fdiv(lanes, _call(builder, f"llvm.sqrt.v{kind.count}f64", kind, square))

    def fused(first: Any, second: Any, third: Any) -> Any:
        return _call(builder, "llvm.fma.v8f64", kind, first, second, third)

    # The processor's estimate has 14 bits. Three terms of a series give the rest, in half the time
    # of a root and a division.
    most = kind(1e300)
    square = builder.select(builder.fcmp_ordered("<", square, most), square, most)
    guess = _call(
        builder, "llvm.x86.avx512.rsqrt14.pd.512", kind, square, square, ir.IntType(8)(-1)
    )
    error = fused(builder.fmul(square, guess), guess, kind(-1.0))
    series = fused(fused(error, kind(-5 / 16), kind(3 / 8)), error, kind(-1 / 2))
    return builder.fmul(builder.fmul(lanes, guess), fused(series, error, kind(1.0)))
