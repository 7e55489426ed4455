"""Pickles that hold a format version and plain state, so that the code behind them may move."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import cobweb
from cobweb.errors import ModelFileError

FORMAT = 2  # of model files and of pickles

# What users have stored fixes the keys. The attributes behind them may be renamed.
Keys = Mapping[str, str]  # stored key -> attribute


def keys(*same: str, **renamed: str) -> Keys:
    """A table of the keys that are their attributes' names, and of those that are not."""
    return {key: key for key in same} | renamed


def stored_fields(owner: object, table: Keys) -> dict[str, Any]:
    return {key: getattr(owner, attribute) for key, attribute in table.items()}


def arguments_in(stored: Mapping[str, Any], table: Keys) -> dict[str, Any]:
    """The inverse of `stored_fields`. Keys that are not in the table are passed over."""
    return {attribute: stored[key] for key, attribute in table.items() if key in stored}


def require_readable(version: int, what: str) -> None:
    if version > FORMAT:
        raise ModelFileError(
            f"{what} has format version {version}, newer than the {FORMAT} that this cobweb "
            "reads; upgrade cobweb"
        )


class Versioned(ABC):
    """Pickled by its class's bare name, which `cobweb._PICKLED` must list.

    The state is made of built-in types, numpy arrays and other `Versioned` objects.
    """

    __slots__ = ()

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def _from_state(cls, state: dict[str, Any]) -> Self: ...

    def __setstate__(self, state: Any) -> None:
        """Only a pickle of format 1 sets attributes."""
        raise ModelFileError("this pickle has format 1; open it with cobweb.load_pickle(path)")

    def __reduce__(self) -> tuple[Any, ...]:
        return cobweb._unpickled, (type(self).__name__, FORMAT, self._state())


class VersionedFields(Versioned):
    """For a dataclass whose fields are its state."""

    KEYS: ClassVar[Keys]

    def _state(self) -> dict[str, Any]:
        return stored_fields(self, self.KEYS)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**arguments_in(state, cls.KEYS))


class VersionedAttributes:
    """For a public class that users may extend. Its attributes are its keys."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        require_readable(state.pop("_format", 1), f"the pickled {type(self).__name__}")
        vars(self).update(state)
