"""Passing a named tuple of arrays as one address.

numba would pass each array as seven words or more, so a call that takes the store would first copy
a hundred. Such calls are slow to run, and slower still to compile.
"""

from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Fields = TypeVar("Fields", bound=type)

_addressed: set[type] = set()


def by_address(fields: Fields) -> Fields:
    """Mark a named tuple that the kernel only reads by name, and never makes or returns."""
    _addressed.add(fields)
    typeof_impl.register(fields)(lambda held, _: Address(layout_of(held)))
    return fields


def layout_of(held: Any) -> Any:
    """The type of a value with all its parts in place."""
    if isinstance(held, tuple):
        return types.BaseTuple.from_types(list(map(layout_of, held)), type(held))
    return numba.typeof(held)


class Pointer(types.Type):  # type: ignore[misc]
    """The type of one word that leads to a tuple."""

    def __init__(self, layout: Any) -> None:
        self.contents = layout
        super().__init__(f"{type(self).__name__}({layout})")

    @property
    def key(self) -> Any:
        return self.contents


class Address(Pointer):
    @property
    def mangling_args(self) -> tuple[str, tuple[Any]]:
        return "Address", (self.contents,)


register_model(Address)(models.OpaqueModel)


def seen_as(layout: Any) -> Any:
    """The type that the kernel gets for a value that is laid out so."""
    return Address(layout) if getattr(layout, "instance_class", None) in _addressed else layout


def read_part(context: Any, builder: Any, layout: Any, address: Any, place: int) -> Any:
    whole = builder.bitcast(address, context.get_value_type(layout).as_pointer())
    part = cgutils.gep_inbounds(builder, whole, 0, place)
    if isinstance(seen_as(layout[place]), Address):
        return builder.bitcast(part, cgutils.voidptr_t)
    value = builder.load(part)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))  # so loops read it once
    if context.enable_nrt:
        context.nrt.incref(builder, layout[place], value)
    return value


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = Address

    def generic_resolve(self, address: Any, name: str) -> Any:
        layout = address.contents
        return seen_as(layout[layout.fields.index(name)]) if name in layout.fields else None


@lower_getattr_generic(Address)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, kind: Any, address: Any, name: str) -> Any:
    return read_part(context, builder, kind.contents, address, kind.contents.fields.index(name))


@unbox(Address)  # type: ignore[untyped-decorator]
def _lay_out(kind: Any, held: Any, unboxing: Any) -> Any:
    builder, native = unboxing.builder, unboxing.unbox(kind.contents, held)
    room = builder.bitcast(cgutils.alloca_once_value(builder, native.value), cgutils.voidptr_t)
    # An empty instruction hides the address's source, or a read might be moved before the write.
    hiding = ir.FunctionType(room.type, [room.type])
    address = builder.asm(hiding, "", "=r,0,~{memory}", [room], side_effect=True)

    def let_go() -> None:
        if native.cleanup:
            native.cleanup()
        if unboxing.context.enable_nrt:
            unboxing.context.nrt.decref(builder, kind.contents, native.value)

    return NativeValue(address, is_error=native.is_error, cleanup=let_go)
