"""The probability model behind the groups. A *loss* is minus the log of P(group, row)."""

from typing import Any, NamedTuple

import numpy as np

from cobweb.engine import Floats, Ints, Summaries
from cobweb.engine.mixture import ComponentParams, losses_of
from cobweb.mixture.bounds import WinsorBounds
from cobweb.mixture.sections import SectionAnswers, Sections, skipping_losses
from cobweb.mixture.walls import Walls
from cobweb.support.versions import arguments_in, keys, stored_fields

TIE = 1e-8  # nats; rounding must not decide between groups

_COMPONENT_KEYS = keys(
    "base", "by_slot", "by_number", "means", "scales", "loadings", steepness="half_precision"
)
_BOUND_KEYS = keys("low", "high", "give", "is_fenced")
_SECTION_KEYS = keys("slot_columns", "position_columns", "of_column")


class Mixture(NamedTuple):
    components: ComponentParams
    bounds: WinsorBounds
    sections: Sections
    rates: Floats  # [section, group]: the chance of an answer
    walls: Walls | None = None  # if the groups are aimed at a target; not part of its `state`

    @property
    def k(self) -> int:
        return len(self.components.base)

    def losses(self, summaries: Summaries) -> Floats:
        """[summary, group]: the mean over the summary's rows."""
        losses = self.bounded_losses(self.bounds.apply(summaries), self.sections.answers(summaries))
        return losses + self.walls.losses(summaries) if self.walls else losses

    def bounded_losses(self, summaries: Summaries, answers: SectionAnswers) -> Floats:
        """The same, for summaries that are within the limits already. No wall counts."""
        losses = losses_of(summaries, self.components)
        if len(self.rates):
            losses += skipping_losses(answers, self.rates)
        return losses

    def state(self) -> dict[str, Any]:
        return {
            **stored_fields(self.components, _COMPONENT_KEYS),
            **stored_fields(self.bounds, _BOUND_KEYS),
            **stored_fields(self.sections, _SECTION_KEYS),
            "rates": self.rates,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Mixture":
        # Arrays that come from a read-only buffer would make the kernel compile again.
        arrays = {key: np.array(array, order="C") for key, array in state.items()}
        return cls(
            ComponentParams(**arguments_in(arrays, _COMPONENT_KEYS)),
            WinsorBounds(**arguments_in(arrays, _BOUND_KEYS)),
            Sections(**arguments_in(arrays, _SECTION_KEYS)),
            arrays["rates"],
        )


def likeliest(losses: Floats) -> Ints:
    """Each row's best group; in a tie, the first."""
    return np.asarray((losses <= losses.min(axis=1, keepdims=True) + TIE).argmax(axis=1))
