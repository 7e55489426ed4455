"""Bringing what earlier releases stored up to the current format.

A migration is a chain of pure functions on plain data. The module `format_N` turns format N into
format N + 1. Its table `STEPS` lists, for each thing that differs, the functions to apply in order:

    "header"                        the JSON header of a model file, or of a file of groups
    "arrays"                        the arrays of a model file, by name
    "Schema", "Clustering", ...     the pickled state of a class in `cobweb._PICKLED`
    "cobweb.river.CobwebClusterer"  the pickled attributes of an estimator, by its full name

To change a format that has not been released, add a function to the last module's table.
`pickles` is apart from the chain: it reads pickles of format 1, which are not plain data.
"""

from typing import Any

from cobweb.migrations import format_1, format_2

State = dict[str, Any]

_CHAIN = {1: format_1.STEPS, 2: format_2.STEPS}  # by the format that the steps read


def upgrade(what: str, version: int, state: State) -> State:
    """Return `state`, which was stored in format `version`, in the current format."""
    for source_version, steps in _CHAIN.items():
        if source_version >= version:
            for step in steps.get(what, ()):
                state = step(state)
    return state
