"""The format version, and pickles that hold it with plain state, so that the code may move."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from cobweb.errors import ModelFileError
from cobweb.migrations import upgrade

FORMAT = 3  # of model files and of pickles

# What users have stored fixes the keys. The attributes behind them may be renamed.
Keys = Mapping[str, str]  # stored key -> attribute


def keys(*same: str, **renamed: str) -> Keys:
    """Make a table of keys: those that are their attributes' names, then `key="attribute"`."""
    return {key: key for key in same} | renamed


def stored_fields(owner: object, table: Keys) -> dict[str, Any]:
    """Return an object's attributes under their stored keys."""
    return {key: getattr(owner, attribute) for key, attribute in table.items()}


def arguments_in(stored: Mapping[str, Any], table: Keys) -> dict[str, Any]:
    """Invert `stored_fields`. Keys that are not in the table are passed over."""
    return {attribute: stored[key] for key, attribute in table.items() if key in stored}


def require_readable(version: int, what: str) -> None:
    """Raise ModelFileError for something that a later release stored."""
    if version > FORMAT:
        raise ModelFileError(
            f"{what} has format version {version}, newer than the {FORMAT} that this cobweb "
            "reads; upgrade cobweb"
        )


class Versioned(ABC):
    """An object that is pickled by its class's bare name, which `cobweb._PICKLED` must list.

    The state is made of built-in types, numpy arrays and other `Versioned` objects.
    """

    __slots__ = ()

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def _from_state(cls, state: dict[str, Any]) -> Self: ...

    def __setstate__(self, state: Any) -> None:
        """Refuse a pickle of format 1, the only kind that sets attributes."""
        raise ModelFileError("this pickle has format 1; open it with cobweb.load_pickle(path)")

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles must name the top package, which imports this module and so is already loaded.
        rebuild = sys.modules["cobweb"]._unpickled
        return rebuild, (type(self).__name__, FORMAT, self._state())


class VersionedFields(Versioned):
    """A dataclass whose fields are its state."""

    KEYS: ClassVar[Keys]

    def _state(self) -> dict[str, Any]:
        return stored_fields(self, self.KEYS)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**arguments_in(state, cls.KEYS))


class VersionedAttributes:
    """A public class that users may extend, which is pickled with its attributes as keys."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("_format", 1)
        require_readable(version, f"the pickled {type(self).__name__}")
        for cls in type(self).__mro__:  # a user's subclass needs the migrations of its bases
            state = upgrade(f"{cls.__module__}.{cls.__name__}", version, state)
        vars(self).update(state)
