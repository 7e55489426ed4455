"""How well groups agree with a label, from a table of counts: [group, class]."""

from collections.abc import Iterable, Sequence
from math import comb

Counts = Sequence[Sequence[int]]


def adjusted_rand_index(counts: Counts) -> float:
    """Agreement on which pairs of rows belong together: 1 is perfect, and 0 is chance."""
    both = _pairs(count for group in counts for count in group)
    by_group, by_class = _pairs(map(sum, counts)), _pairs(map(sum, zip(*counts, strict=True)))
    every = _pairs([sum(map(sum, counts))])
    # Multiplied through by `every`, so that the sums stay exact integers.
    chance = by_group * by_class
    room = (by_group + by_class) * every - 2 * chance
    return 2 * (both * every - chance) / room if room else 1.0


def purity(counts: Counts) -> float:
    """The share of rows that have their group's commonest class."""
    return sum(map(max, counts)) / sum(map(sum, counts))


def baseline_purity(counts: Counts) -> float:
    """The share of the commonest class, which is the purity of no grouping at all."""
    return purity([list(map(sum, zip(*counts, strict=True)))])


def _pairs(sizes: Iterable[int]) -> int:
    return sum(comb(size, 2) for size in sizes)
