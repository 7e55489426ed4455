"""Arithmetic on several numbers at once.

`cells[eight(at)]` is eight floats in one register, which + - * / take like a single float. LLVM's
own vector loops start with so many checks that they are slow on rows as short as ours.
In plain Python, the same code runs on numpy slices.

The plain versions come first. The rest tells numba, through its internals, what to emit for each.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model
from numpy.typing import NDArray

LANES = 8

# Both have one type when compiled and another in plain Python.
Span = Any  # some neighbouring places in an array; a slice
Lanes = Any  # the floats at those places; an array

_Emit = Callable[[Any, Any, Any, Any], Any]
_DOUBLE = ir.DoubleType()
_INDEX = ir.IntType(32)


def eight(at: int) -> Span:
    return slice(at, at + 8)


def four(at: int) -> Span:
    return slice(at, at + 4)


def one(at: int) -> Span:
    return slice(at, at + 1)


def zeros() -> Lanes:
    return np.zeros(LANES)


def floats(cells: NDArray[Any], span: Span) -> Lanes:
    """Like `cells[span]`, for an array that may hold bytes."""
    return cells[span].astype(float)


def picked(cells: NDArray[Any], places: NDArray[Any], span: Span) -> Lanes:
    return cells[places[span]]


def add_up(lanes: Lanes) -> float:
    return float(lanes.sum())


def at_least(lanes: Lanes, least: Lanes) -> Lanes:
    return np.maximum(lanes, least)


def at_most(lanes: Lanes, most: Lanes) -> Lanes:
    return np.minimum(lanes, most)


def over_root(lanes: Lanes, square: Lanes) -> Lanes:
    """lanes / √square, for squares of at least 1."""
    return lanes / np.sqrt(square)


# The compiled versions.


class _CountedType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"{type(self).__name__}({count})")


class _LanesType(_CountedType):
    """So many floats."""


class _SpanType(_CountedType):
    """So many places in an array. Its value is the first."""


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(_DOUBLE, kind.count))


@register_model(_SpanType)
class _SpanModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _SpanType) -> None:
        super().__init__(manager, kind, cgutils.intp_t)


def _implement(
    function: Any, result: Callable[..., Any], *patterns: tuple[Any, ...]
) -> Callable[[_Emit], _Emit]:
    """Have numba emit the decorated code for calls whose types fit a pattern."""

    class Typer(AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            fits = any(all(map(isinstance, args, pattern)) for pattern in patterns)
            if not fits:
                return None
            return_type = result(*args)
            return return_type(*map(types.unliteral, args))

    infer_global(function)(Typer)

    def lower(emit: _Emit) -> _Emit:
        for pattern in patterns:
            lower_builtin(function, *pattern)(emit)
        return emit

    return lower


_LANES_FIRST = (_LanesType, types.Float)
_LANES_SECOND = (types.Float, _LanesType)


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    """A vector as it is, or a float in each of `count` lanes."""
    if isinstance(value.type, ir.VectorType):
        return value
    blank = ir.VectorType(_DOUBLE, count)(ir.Undefined)
    first = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, count)(None))


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), args, **options
    )


def _implement_span(function: Any, count: int) -> None:
    @_implement(function, lambda at: _SpanType(count), (types.Integer,))
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], types.intp)


def _implement_operator(function: Any, instruction: str) -> None:
    def result(left: Any, right: Any) -> Any:
        return left if isinstance(left, _LanesType) else right

    @_implement(function, result, (_LanesType, _LanesType), _LANES_FIRST, _LANES_SECOND)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = (_broadcast(builder, arg, signature.return_type.count) for arg in args)
        return getattr(builder, instruction)(*operands, flags=("contract",))


for _function, _count in ((eight, 8), (four, 4), (one, 1)):
    _implement_span(_function, _count)
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _implement_operator(getattr(operator, _name), _instruction)
    _implement_operator(getattr(operator, "i" + _name), _instruction)


def _span_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, span = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    cells = ir.VectorType(context.get_data_type(array.dtype), span.count)
    return builder.bitcast(builder.gep(data, [args[1]]), cells.as_pointer())


def _lanes_of_span(array: Any, span: _SpanType) -> _LanesType:
    return _LanesType(span.count)


@_implement(floats, _lanes_of_span, (types.Array, _SpanType))
@_implement(operator.getitem, _lanes_of_span, (types.Array, _SpanType))
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    cells = builder.load(_span_pointer(context, builder, signature, args), align=1)
    doubles = ir.VectorType(_DOUBLE, cells.type.count)
    return cells if cells.type == doubles else builder.uitofp(cells, doubles)


@_implement(
    picked, lambda _, places, span: _LanesType(span.count), (types.Array, types.Array, _SpanType)
)
def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Load the lanes one by one, which is quicker than a gather instruction on many processors."""
    cells = context.make_array(signature.args[0])(context, builder, args[0]).data
    places = context.make_array(signature.args[1])(context, builder, args[1]).data
    lanes = context.get_value_type(signature.return_type)(ir.Undefined)
    for lane in range(signature.return_type.count):
        place = builder.load(builder.gep(places, [builder.add(args[2], args[2].type(lane))]))
        cell = builder.load(builder.gep(cells, [place]))
        lanes = builder.insert_element(lanes, cell, _INDEX(lane))
    return lanes


@_implement(operator.setitem, lambda *_: types.none, (types.Array, _SpanType, _LanesType))
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _span_pointer(context, builder, signature, args), align=1)
    return context.get_dummy_value()


@_implement(zeros, lambda: _LanesType(LANES), ())
def _zeros(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return ir.VectorType(_DOUBLE, LANES)(0.0)


@_implement(add_up, lambda _: types.float64, (_LanesType,))
def _add_up(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.v{args[0].type.count}f64"
    return _call(builder, name, _DOUBLE, _DOUBLE(-0.0), args[0], fastmath=("reassoc",))


def _implement_bound(function: Any, comparison: str) -> None:
    @_implement(function, lambda lanes, _: lanes, _LANES_FIRST, (_LanesType, _LanesType))
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bound = _broadcast(builder, args[1], args[0].type.count)
        return builder.select(builder.fcmp_ordered(comparison, args[0], bound), args[0], bound)


_implement_bound(at_least, ">")
_implement_bound(at_most, "<")


@_implement(over_root, lambda lanes, _: lanes, (_LanesType, _LanesType))
def _over_root(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit `over_root`, from the processor's estimate of 1 / √x where it has AVX-512."""
    lanes, square = args
    kind = args[0].type
    if kind.count < LANES or "+avx512f" not in context.codegen().magic_tuple()[2]:
        return builder.fdiv(lanes, _call(builder, f"llvm.sqrt.v{kind.count}f64", kind, square))

    def fma(first: Any, second: Any, third: Any) -> Any:
        return _call(builder, "llvm.fma.v8f64", kind, first, second, third)

    # The processor's estimate has 14 bits. Three terms of a series give the rest, in half the time
    # of a root and a division.
    most = kind(1e300)
    square = builder.select(builder.fcmp_ordered("<", square, most), square, most)
    estimate = _call(
        builder, "llvm.x86.avx512.rsqrt14.pd.512", kind, square, square, ir.IntType(8)(-1)
    )
    error = fma(builder.fmul(square, estimate), estimate, kind(-1.0))
    series = fma(fma(error, kind(-5 / 16), kind(3 / 8)), error, kind(-1 / 2))
    return builder.fmul(builder.fmul(lanes, estimate), fma(series, error, kind(1.0)))
