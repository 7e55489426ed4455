"""What is said of rows that their vectors set apart: the phrases of their texts, if they have any.

Text beside vectors is counted in the tree, as `Phrases`. A column that is read by its meaning keeps
its texts instead, so a sample of those is counted here.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache

import numpy as np

from cobweb.engine import KNOWN, M2, MEAN
from cobweb.parse.phrases import phrases_in
from cobweb.privacy.sharing import are_common
from cobweb.schema.distributions import Members, Trait
from cobweb.schema.features import Column, vectors_of
from cobweb.schema.kinds.phrases import Phrases
from cobweb.schema.vocabulary import LEAST_TEXTS, ORDINARY_USE
from cobweb.views.profile import Profile

OWN_TEXTS = 400  # that are read of the rows that are described
ALL_TEXTS = 4000  # and of those that they are compared with
APART = 0.03  # of the vectors' variance: the squared distance at which two means stand apart


class PhraseCounter:
    """Compares the phrases of some texts with those of all, of which `texts` is a sample."""

    def __init__(self, texts: Sequence[str], rows: float) -> None:
        self._phrases_in = cache(phrases_in)
        self._counts, self._uses = self._count(texts)
        self._sampled = max(len(texts), 1)
        self._rows = rows

    def trait(
        self,
        name: Hashable,
        title: str,
        texts: Sequence[str],
        rows: float,
        baseline: str,
        *,
        are_apart: bool,
    ) -> Trait | None:
        """For a sample of so many of the rows. It cites only phrases that may be shared."""
        if not texts:
            return None
        counts, uses = self._count(texts)
        is_common = are_common(list(counts.values()), len(texts))
        inside = [
            (phrase, count)
            for (phrase, count), may_show in zip(counts.items(), is_common, strict=True)
            if may_show and max(uses[phrase], self._uses[phrase]) >= ORDINARY_USE * LEAST_TEXTS
        ]
        # All rows, thinned as these were. They have a phrase at least as often as these do.
        whole = self._rows * len(texts) / rows
        scale = whole / self._sampled
        overall = [(phrase, max(self._counts[phrase] * scale, count)) for phrase, count in inside]
        ours = Members(list(inside), len(texts))
        return Phrases().trait(
            name, title, ours, Members(list(overall), whole), len(texts), baseline, are_apart
        )

    def _count(self, texts: Sequence[str]) -> tuple[Counter[str], Counter[str]]:
        """The texts that have each phrase; and its uses, as a column of text would count them."""
        counts: Counter[str] = Counter()
        uses: Counter[str] = Counter()
        for text, times in Counter(texts).items():
            for phrase, is_ordinary in self._phrases_in(text).items():
                counts[phrase] += times
                uses[phrase] += times * (ORDINARY_USE if is_ordinary else 1)
        return counts, uses


def likeness_trait(
    column: Column, title: str, profile: Profile, overall: Profile, baseline: str
) -> Trait | None:
    """That these rows' vectors lie together, away from the others. No axis means anything."""
    ours = profile.moments[:, column.axis_positions]
    theirs = overall.moments[:, column.axis_positions]
    known = ours[KNOWN, 0]
    if not (known and theirs[M2].any()):
        return None
    apart = np.square(ours[MEAN] - theirs[MEAN]).sum() / theirs[M2].sum() * theirs[KNOWN, 0]
    rest = 1 - known / theirs[KNOWN, 0]  # with few other rows, the mean of all lies near theirs
    if rest <= 0 or apart < APART * rest**2 + 2 * rest / known:  # chance gives rest / known
        return None
    # The mean cosine between unit vectors is the squared length of their mean.
    means = np.array([ours[MEAN], theirs[MEAN]]) + overall.origins[column.axis_positions]
    inside, everywhere = np.square(vectors_of(column).axes.vectors_at(means)).sum(axis=1).tolist()
    tag = f"alike in {title}"
    text = f"{tag}: mean cosine {inside:.2f}, {baseline} {everywhere:.2f}"
    strength = float(apart * column.weight * known / profile.rows)
    inside, everywhere = round(inside, 2), round(everywhere, 2)
    return Trait(column.name, "", inside, everywhere, strength, text, tag, tag)
