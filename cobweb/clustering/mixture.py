"""The probability model behind the groups. A *loss* is minus the log of P(group, row)."""

from typing import Any, NamedTuple

import numpy as np

from cobweb.clustering.limits import Limits
from cobweb.clustering.sections import Answers, Sections, skipping_losses
from cobweb.engine import Floats, Ints, Summaries
from cobweb.engine.groups import Centres, losses_of

TIE = 1e-8  # nats; rounding must not decide between groups


class Mixture(NamedTuple):
    centres: Centres
    limits: Limits
    sections: Sections
    rates: Floats  # [section, group]: the chance of an answer

    @property
    def k(self) -> int:
        return len(self.centres.base)

    def losses(self, summaries: Summaries) -> Floats:
        """[summary, group]: the mean over the summary's rows."""
        return self.limited_losses(self.limits.apply(summaries), self.sections.answers(summaries))

    def limited_losses(self, summaries: Summaries, answers: Answers) -> Floats:
        """The same, for summaries that are within the limits already."""
        losses = losses_of(summaries, self.centres)
        if len(self.rates):
            losses += skipping_losses(answers, self.rates)
        return losses

    def state(self) -> dict[str, Any]:
        parts = self.centres._asdict() | self.limits._asdict() | self.sections._asdict()
        return parts | {"rates": self.rates}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Mixture":
        # Arrays that come from a read-only buffer would make the kernel compile again.
        array = {name: np.array(each, order="C") for name, each in state.items()}.__getitem__
        return cls(
            Centres(*map(array, Centres._fields)),
            Limits(*map(array, Limits._fields)),
            Sections(*map(array, Sections._fields)),
            array("rates"),
        )


def likeliest(losses: Floats) -> Ints:
    """Each row's best group; in a tie, the first."""
    return np.asarray((losses <= losses.min(axis=1, keepdims=True) + TIE).argmax(axis=1))
