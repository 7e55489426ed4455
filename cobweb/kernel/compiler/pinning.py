"""Handing the kernel many arrays at the cost of one.

numba takes about 0.15 µs to check and unpack each array of a call. A `Pinned` tuple is unpacked
once, and each call then gets only its address.
"""

import functools
import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import (
    NativeValue,
    intrinsic,
    models,
    register_model,
    unbox,
)

from cobweb.kernel.compiler.addresses import Address, Pointer, layout_of, read_part, seen_as
from cobweb.kernel.compiler.decorators import entry

Contents = TypeVar("Contents")
Entry = TypeVar("Entry", bound=Callable[..., Any])

_ROOM = 4096  # bytes, for an unpacked tuple
_classes: dict[int, type] = {}  # by a digest of the contents' type, since `numba.typeof` is slow


class Pinned(Generic[Contents]):
    """The kernel reads it with `contents_of`. Its arrays may be changed, but not replaced."""

    __slots__ = ("_unpacked", "address", "contents")

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        if numba.config.DISABLE_JIT:
            return
        self._unpacked = np.empty(_ROOM // 8, np.int64)
        self.address, digest = _unpack(contents, self._unpacked)
        if digest not in _classes:
            typed = {"__slots__": (), "_numba_type_": _PinnedType(layout_of(contents))}
            _classes[digest] = type("Pinned", (Pinned,), typed)
        self.__class__ = _classes[digest]


def directly(function: Entry, *classes: type) -> Entry:
    """An entry for arguments of just these classes, which spares it looking up their types."""
    if numba.config.DISABLE_JIT:
        return function
    held = (getattr(each, "_numba_type_", None) or numba.typeof(each()) for each in classes)
    return cast(Entry, cast(Any, function).compile(tuple(held)))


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
def _address_of(kind: Any, pinned: Any, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(pinned, "address")
    pointer = unboxing.pyapi.long_as_voidptr(address)
    unboxing.pyapi.decref(address)
    return NativeValue(pointer)


@intrinsic  # type: ignore[untyped-decorator]
def _write(typing_context: Any, contents: Any, room: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts, kinds = cgutils.unpack_tuple(builder, args[0]), list(contents)
        for place, kind in enumerate(contents):
            if isinstance(kind, Address):
                pointer = context.get_value_type(kind.contents).as_pointer()
                parts[place] = builder.load(builder.bitcast(parts[place], pointer))
                kinds[place] = kind.contents
        whole = context.make_tuple(builder, types.Tuple(kinds), parts)
        assert context.get_abi_sizeof(whole.type) <= _ROOM
        data = context.make_array(room)(context, builder, args[1]).data
        builder.store(whole, builder.bitcast(data, whole.type.as_pointer()))
        words = [builder.ptrtoint(data, cgutils.intp_t), cgutils.intp_t(_digest(contents))]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.intp, 2)(contents, room), emit


@entry
def _unpack(contents: Any, room: Any) -> tuple[int, int]:
    address_and_digest: tuple[int, int] = _write(contents, room)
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
