"""Passing a named tuple of arrays to compiled functions as one pointer.

numba would pass every field of every array, a hundred words for a store, which makes both calls
and compiling several times slower. Kernel code reads such a tuple exactly as it would any other.
"""

from typing import Any, TypeVar

import numba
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

Tuple = TypeVar("Tuple", bound=type[tuple[Any, ...]])


def by_reference(cls: Tuple) -> Tuple:
    @typeof_impl.register(cls)  # type: ignore[untyped-decorator]
    def _(value: tuple[Any, ...], context: Any) -> _Reference:
        return _Reference(types.NamedTuple([numba.typeof(field) for field in value], cls))

    return cls


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.target


@register_model(_Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: _Reference) -> None:
        super().__init__(
            manager, reference, manager[reference.target].get_value_type().as_pointer()
        )


@unbox(_Reference)  # type: ignore[untyped-decorator]
def _unbox(reference: _Reference, value: Any, c: Any) -> Any:
    """The tuple lives on the stack of the wrapper that Python calls."""
    native = c.unbox(reference.target, value)

    def clean_up() -> None:
        if native.cleanup is not None:
            native.cleanup()
        if c.context.enable_nrt:
            c.context.nrt.decref(c.builder, reference.target, native.value)

    return NativeValue(
        cgutils.alloca_once_value(c.builder, native.value), native.is_error, clean_up
    )


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _load_field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    place = reference.target.fields.index(name)
    field = builder.load(cgutils.gep_inbounds(builder, pointer, 0, place))
    # A tuple never changes, and knowing so lets loops keep its fields in registers.
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    if context.enable_nrt:
        context.nrt.incref(builder, reference.target[place], field)
    return field
