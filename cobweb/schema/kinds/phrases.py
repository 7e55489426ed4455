"""Text beside vectors. The vectors already say what it means, so it only names their groups."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from cobweb.parse.phrases import length_in_words, phrases_in, runs_in, words_of
from cobweb.privacy.headings import heading_of
from cobweb.privacy.identifiers import LEAST_ROWS
from cobweb.schema.context import ColumnContext
from cobweb.schema.distributions import Members, Trait, divergence
from cobweb.schema.kinds.base import Kind, sample_of, word
from cobweb.schema.kinds.text import LEAST_WORDS, STOP_WORDS, Text
from cobweb.support.text import percent
from cobweb.tables.cells import Cells
from cobweb.values import Value

VARIED = 20  # different texts; fewer may be the long labels of a category
NAMING_WORDS = 3  # a name takes phrases until it has so many words
BEYOND_CHANCE = 5.5  # nats, which a word of no topic reaches once in a thousand times
HINT = 1.5  # nats, which it reaches once in twenty-five
TOGETHER = 0.5  # of the texts that have a word, for a phrase to stand in its place
FAINT = 0.1  # of the strongest phrase's strength
SAME_STEM = 4  # letters that two words begin with
ENDING = 3  # letters in which they may then differ
PARTICLES = ("in", "off", "on", "out", "over", "up")  # small words that may end one, as in "top up"


@dataclass(frozen=True)
class Phrases(Text):
    """Cells of prose in any language. Only the phrases that many rows share are stored."""

    heading = "text, to name the groups"

    @property
    def name(self) -> str:
        return Text().name

    def agrees_with(self, other: Kind) -> bool:
        return isinstance(other, Text)

    def terms_in(self, text: str) -> dict[str, bool]:
        return phrases_in(text)

    def usual(self, summary: Members) -> list[Value]:
        """Only the words, which the phrases would repeat."""
        return [each for each in super().usual(summary) if len(words_of(str(each))) == 1]

    def details(self) -> list[str]:
        return ["only to name the groups of the vectors"]

    def trait(
        self,
        name: Hashable,
        title: str,
        inside: Members,
        overall: Members,
        rows: float,
        baseline: str,
        are_apart: bool = False,
    ) -> Trait | None:
        """The few phrases that most set these texts apart. The tag has the first of them.

        If their vectors show that they `are_apart`, weaker evidence will do, for want of better.
        """
        contrast = _Contrast(inside, overall)
        phrases = tuple(contrast.best(self.most_described, BEYOND_CHANCE))
        if are_apart and not phrases:
            phrases = tuple(contrast.best(NAMING_WORDS, HINT))
        if not phrases:
            return None
        first = phrases[0]
        ours = ", ".join(f"{word(each)} {percent(inside[each])}" for each in phrases)
        theirs = ", ".join(percent(overall[each]) for each in phrases)
        n_named = 1
        while n_named < len(phrases) and _length(phrases[:n_named]) < NAMING_WORDS:
            n_named += 1
        tag = ", ".join(map(word, phrases[:n_named]))
        return Trait(
            column=name,
            value=first,
            inside=inside[first],
            overall=overall[first],
            strength=sum(contrast.nats[each] for each in phrases) / rows,
            text=f"{title}: {ours} ({baseline} {theirs})",
            tag=tag,
            comparative=tag,
            phrases=tuple(map(word, contrast.ranked)),
        )


def is_prose(cells: Cells, context: ColumnContext) -> bool:
    """Whether a column has varied texts of several words that are not names or addresses.

    Of a stream, only the first cell may be known.
    """
    if cells.numbers is not None or cells.is_categorical or heading_of(context.name).is_personal:
        return False
    known = context.known_values(cells)
    n_cells = sum(count for _, count in known)
    if not known or len(known) < min(0.15 * n_cells, VARIED):
        return False
    words = [each for text, _ in sample_of(known) for run in runs_in(str(text)) for each in run]
    mean_length = length_in_words(words) / len(sample_of(known))
    is_lower = 4 * sum(each == each.lower() for each in words) >= len(words)
    least = LEAST_WORDS - 1 if n_cells >= LEAST_ROWS else LEAST_WORDS
    return mean_length >= (least if is_lower else LEAST_WORDS + 2)


class _Contrast:
    """Ranks phrases by the likelihood ratio of some texts against the rest (Dunning, 1993).

    A word that all topics use sets none apart, so a language needs no list of small words.
    """

    def __init__(self, inside: Members, overall: Members) -> None:
        self._inside = inside
        self._overall = overall
        self.nats = {str(phrase): self._nats_of(str(phrase)) for phrase in inside}
        telling = [p for p, nats in self.nats.items() if nats >= HINT and self._is_whole(p)]
        self.ranked = sorted(telling, key=lambda phrase: (-self.nats[phrase], phrase))

    def best(self, most: int, least_nats: float) -> list[str]:
        """Strong words, each within the longest phrase that it usually has, and none twice."""
        ranked = [phrase for phrase in self.ranked if self.nats[phrase] >= least_nats]
        chosen: list[str] = []
        for phrase in ranked:
            if len(chosen) == most or self.nats[phrase] < FAINT * self.nats[ranked[0]]:
                break
            longer = max(self._extensions(phrase, ranked), key=lambda p: len(words_of(p)))
            fresh = (each for each in (longer, phrase) if not _repeats(each, chosen))
            chosen += list(fresh)[:1]
        return chosen

    def _nats_of(self, phrase: str) -> float:
        inside = self._inside
        overall = self._overall
        share = overall[phrase]
        others = overall.known - inside.known
        if inside[phrase] <= share or others <= 0:
            return 0.0
        elsewhere = max(overall.count(phrase) - inside.count(phrase), 0) / others
        nats = inside.known * divergence(inside[phrase], share)
        return round(nats + others * divergence(1 - elsewhere, 1 - share), 6)

    def _extensions(self, phrase: str, ranked: list[str]) -> Iterator[str]:
        """Those of the ranked phrases that most texts with this one have around it, and itself."""
        words = set(words_of(phrase))
        for other in ranked:
            is_usual = self._inside[other] >= TOGETHER * self._inside[phrase]
            if is_usual and phrase in other and words <= set(words_of(other)):
                yield other

    def _is_whole(self, phrase: str) -> bool:
        """Whether each end of it tells something, or else is rarely found without the rest."""
        words = words_of(phrase)
        spaced = phrase.split()
        if _is_small(spaced[0]) or (_is_small(spaced[-1]) and spaced[-1] not in PARTICLES):
            return False
        return len(words) == 1 or all(
            (end not in STOP_WORDS and self._inside.get(end, 0) >= 2 * self._overall[end])
            or self._overall[phrase] >= TOGETHER * self._overall[end]
            for end in (words[0], words[-1])
        )


def _is_small(word: str) -> bool:
    return all(len(part) == 1 or part in STOP_WORDS for part in word.split("'"))


def _repeats(phrase: str, chosen: list[str]) -> bool:
    """Whether it has a word of the chosen phrases, or one with the same stem."""
    said = {each for other in chosen for each in words_of(other)}
    return any(_are_akin(each, other) for each in words_of(phrase) for other in said)


def _are_akin(first: str, second: str) -> bool:
    stem = max(SAME_STEM, len(first) - ENDING, len(second) - ENDING)
    return first[:stem] == second[:stem]


def _length(phrases: tuple[str, ...]) -> float:
    return sum(length_in_words(words_of(phrase)) for phrase in phrases)
