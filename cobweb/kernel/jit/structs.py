"""Passing a named tuple of arrays as one address.

numba would pass each array as seven words or more, so a call that takes the store would first copy
a hundred. Such calls are slow to run, and slower still to compile.

`by_address` does this between kernel functions, and `Pinned` from Python. Both rest on numba's
internals.
"""

import functools
import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from cobweb.kernel.jit.decorators import entry

Fields = TypeVar("Fields", bound=type)

_addressed: set[type] = set()


def by_address(fields: Fields) -> Fields:
    """Mark a named tuple that the kernel only reads by name, and never makes or returns."""
    _addressed.add(fields)
    typeof_impl.register(fields)(lambda value, _: Address(layout_of(value)))
    return fields


def layout_of(value: Any) -> Any:
    """The type of a value with all its parts in place."""
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(layout_of, value)), type(value))
    return numba.typeof(value)


class Pointer(types.Type):  # type: ignore[misc]
    """The type of one word that leads to a tuple."""

    def __init__(self, layout: Any) -> None:
        self.contents = layout
        super().__init__(f"{type(self).__name__}({layout})")

    @property
    def key(self) -> Any:
        return self.contents


class Address(Pointer):
    """The type of a named tuple that is marked `by_address`."""

    @property
    def mangling_args(self) -> tuple[str, tuple[Any]]:
        return "Address", (self.contents,)


register_model(Address)(models.OpaqueModel)


def seen_as(layout: Any) -> Any:
    """The type that the kernel gets for a value that is laid out so."""
    return Address(layout) if getattr(layout, "instance_class", None) in _addressed else layout


def read_part(context: Any, builder: Any, layout: Any, address: Any, place: int) -> Any:
    """Emit a read of one field of the tuple at an address."""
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
def _field(context: Any, builder: Any, numba_type: Any, address: Any, name: str) -> Any:
    layout = numba_type.contents
    return read_part(context, builder, layout, address, layout.fields.index(name))


@unbox(Address)  # type: ignore[untyped-decorator]
def _unbox_by_address(numba_type: Any, value: Any, unboxing: Any) -> Any:
    builder = unboxing.builder
    native = unboxing.unbox(numba_type.contents, value)
    buffer = builder.bitcast(cgutils.alloca_once_value(builder, native.value), cgutils.voidptr_t)
    # An empty instruction hides the address's source, or a read might be moved before the write.
    identity_type = ir.FunctionType(buffer.type, [buffer.type])
    address = builder.asm(identity_type, "", "=r,0,~{memory}", [buffer], side_effect=True)

    def clean_up() -> None:
        if native.cleanup:
            native.cleanup()
        if unboxing.context.enable_nrt:
            unboxing.context.nrt.decref(builder, numba_type.contents, native.value)

    return NativeValue(address, is_error=native.is_error, cleanup=clean_up)


# From Python: handing the kernel many arrays at the cost of one.
#
# numba takes about 0.15 µs to check and unpack each array of a call. A `Pinned` tuple is unpacked
# once, and each call then gets only its address.

Contents = TypeVar("Contents")
Entry = TypeVar("Entry", bound=Callable[..., Any])

_MAX_BYTES = 4096  # bytes, for an unpacked tuple
_classes: dict[int, type] = {}  # by a digest of the contents' type, since `numba.typeof` is slow


class Pinned(Generic[Contents]):
    """A tuple that is unpacked once, for many calls.

    The kernel reads it with `contents_of`. Its arrays may be changed, but not replaced.
    """

    __slots__ = ("_unpacked", "address", "contents")

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        if numba.config.DISABLE_JIT:
            return
        self._unpacked = np.empty(_MAX_BYTES // 8, np.int64)
        self.address, digest = _unpack(contents, self._unpacked)
        if digest not in _classes:
            attributes = {"__slots__": (), "_numba_type_": _PinnedType(layout_of(contents))}
            _classes[digest] = type("Pinned", (Pinned,), attributes)
        self.__class__ = _classes[digest]


def directly(function: Entry, *classes: type) -> Entry:
    """An entry for arguments of just these classes, which spares it looking up their types."""
    if numba.config.DISABLE_JIT:
        return function
    signature = [getattr(each, "_numba_type_", None) or numba.typeof(each()) for each in classes]
    return cast(Entry, cast(Any, function).compile(tuple(signature)))


if not TYPE_CHECKING:  # a cache would hide the entry's own signature
    directly = functools.cache(directly)


class _PinnedType(Pointer):
    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return "Pinned", (_digest(self.contents),)


register_model(_PinnedType)(models.OpaqueModel)


def _digest(contents: Any) -> int:
    return int.from_bytes(hashlib.sha256(str(contents).encode()).digest()[:7])


@unbox(_PinnedType)  # type: ignore[untyped-decorator]
def _unbox_pinned(numba_type: Any, pinned: Any, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(pinned, "address")
    pointer = unboxing.pyapi.long_as_voidptr(address)
    unboxing.pyapi.decref(address)
    return NativeValue(pointer)


@intrinsic  # type: ignore[untyped-decorator]
def _write(typing_context: Any, contents: Any, buffer: Any) -> Any:
    """Copy a tuple into a buffer, and return its address and a digest of its type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, args[0])
        part_types = list(contents)
        for place, numba_type in enumerate(contents):
            if isinstance(numba_type, Address):
                pointer = context.get_value_type(numba_type.contents).as_pointer()
                parts[place] = builder.load(builder.bitcast(parts[place], pointer))
                part_types[place] = numba_type.contents
        whole = context.make_tuple(builder, types.Tuple(part_types), parts)
        assert context.get_abi_sizeof(whole.type) <= _MAX_BYTES
        data = context.make_array(buffer)(context, builder, args[1]).data
        builder.store(whole, builder.bitcast(data, whole.type.as_pointer()))
        words = [builder.ptrtoint(data, cgutils.intp_t), cgutils.intp_t(_digest(contents))]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.intp, 2)(contents, buffer), emit


@entry
def _unpack(contents: Any, buffer: Any) -> tuple[int, int]:
    address_and_digest: tuple[int, int] = _write(contents, buffer)
    return address_and_digest


@intrinsic  # type: ignore[untyped-decorator]
def _read(typing_context: Any, pinned: Any) -> Any:
    layout = pinned.contents

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [read_part(context, builder, layout, args[0], n) for n in range(len(layout))]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple(list(map(seen_as, layout)))(pinned), emit


def _plain_contents(pinned: Pinned[Any]) -> Any:
    return pinned.contents


contents_of: Any = _plain_contents if numba.config.DISABLE_JIT else _read
