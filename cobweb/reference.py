"""COBWEB in plain Python. Read this first.

A tree of concepts grows one row at a time. The row walks down from the root, and at each concept
one of four operators is taken: whichever leaves the children with the highest category utility.

insert  add the row to the child that suits it best, and go on in that child
create  make the row a new child, and stop
merge   put the two best children under a new concept, and go on in that
split   replace the best child by its own children, and decide again

Nothing here is cached: every score is worked out afresh from the rows. The compiled kernel,
`cobweb/kernel/cobweb.py`, is tested to take the same operators and to grow the same tree. It only
adds guards on a tree's width and depth. `python -m cobweb.reference` shows a small tree growing.

References
----------
Fisher, D. H. (1987). Knowledge acquisition via incremental conceptual clustering. Machine
Learning, 2, 139-172.

Gennari, J. H., Langley, P. and Fisher, D. (1989). Models of incremental concept formation.
Artificial Intelligence, 40, 11-61. This adds numeric columns, and acuity.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import pvariance
from typing import Any

Row = dict[str, Any]  # a float is a number, and anything else a category
Partition = list[list[Row]]

TIE = 1e-10  # scores that differ by less are equal
DRIFT = 2**0.25  # the factor by which a variance may drift before the scales are refreshed


@dataclass(eq=False)
class Node:
    """A concept: some rows, and the children that divide them."""

    id: int
    rows: list[Row] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)


class Cobweb:
    """The learner, written as its definition.

    Parameters
    ----------
    objective : {"guesses", "information"}, default="guesses"
        Score a concept by the expected number of right guesses, as Fisher does, or by entropy.
    acuity : float, default=1.0
        The difference between numbers that still matters, in standard deviations.
    weights : mapping, optional
        A weight for each column that should not count once.

    Examples
    --------
    >>> tree = Cobweb()
    >>> tree.learn({"cover": "hair", "legs": "four"})
    (1, ('create',))
    >>> tree.learn({"cover": "scales", "legs": "none"})
    (2, ('create',))
    >>> tree.learn({"cover": "hair", "legs": "four"})
    (1, ('insert',))
    """

    def __init__(
        self,
        objective: str = "guesses",
        acuity: float = 1.0,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.objective = objective
        self.acuity = acuity
        self.weights = weights or {}
        self.root = Node(id=0)
        self._next_id = 1
        self._variances: dict[str, float] = {}

    def learn(self, row: Row) -> tuple[int, tuple[str, ...]]:
        """Walk a row down the tree, and return its leaf's id and the operators that were taken."""
        row = {name: cell for name, cell in row.items() if cell is not None}
        node = self.root
        node.rows.append(row)
        self._refresh_scales()
        operators = []
        while True:
            ranked = self.best_two(node.children, row)
            operator = self.best_operator(node, ranked, row)
            operators.append(operator)
            if operator == "create":
                leaf = self._new_child(node, [row])
                return leaf.id, tuple(operators)
            best = ranked[0]
            if operator == "split":
                node.children.remove(best)
                node.children += best.children
            elif operator == "merge":
                node = self._new_child(node, [*best.rows, *ranked[1].rows, row], adopted=ranked)
            elif best.children:
                node = best
                node.rows.append(row)
            else:
                leaf = self._insert_at_leaf(node, best, row)
                return leaf.id, tuple(operators)

    def best_operator(self, node: Node, ranked: list[Node], row: Row) -> str:
        """Score the partition that each operator would leave. A tie goes to the first."""
        if not ranked:
            return "create"
        best = ranked[0]
        others = [child.rows for child in node.children if child is not best]
        partitions = {
            "insert": [[*best.rows, row], *others],
            "create": [[row], best.rows, *others],
        }
        if len(node.children) > 2:
            rest = [child.rows for child in node.children if child not in ranked]
            partitions["merge"] = [[*best.rows, *ranked[1].rows, row], *rest]
        if best.children:  # scored without the row, which is placed by the next decision
            partitions["split"] = [*(child.rows for child in best.children), *others]
        utilities = {name: self.category_utility(each) for name, each in partitions.items()}
        highest = max(utilities.values())
        return next(name for name, utility in utilities.items() if utility > highest - TIE / 10)

    def best_two(self, children: list[Node], row: Row) -> list[Node]:
        """The children that gain most from the row. A tie goes to the smaller, then the older."""
        gains = {
            child: self._mass([*child.rows, row]) - self._mass(child.rows) for child in children
        }
        ranked: list[Node] = []
        while gains and len(ranked) < 2:
            most = max(gains.values())
            tied = [child for child, gain in gains.items() if gain > most - TIE]
            ranked.append(min(tied, key=lambda child: (len(child.rows), child.id)))
            del gains[ranked[-1]]
        return ranked

    def category_utility(self, partition: Partition) -> float:
        """How much easier a row's cells are to guess once its part is known, for each part."""
        rows = [row for part in partition for row in part]
        within = sum(map(self._mass, partition)) / len(rows)
        return (within - self.score(rows)) / len(partition)

    def score(self, rows: list[Row]) -> float:
        """How alike the rows are: the expected number of right guesses, or minus the entropy."""
        total = 0.0
        for name, cells in _columns_of(rows).items():
            if isinstance(cells[0], float):
                own = self._numeric_score(name, cells, len(rows))
            else:
                own = self._nominal_score(cells, len(rows))
            total += self.weights.get(name, 1) * own
        return total

    def _nominal_score(self, cells: list[Any], rows: int) -> float:
        shares = [count / rows for count in Counter(cells).values()]
        if self.objective == "guesses":
            return sum(share * share for share in shares)
        return sum(share * math.log2(share) for share in shares)

    def _numeric_score(self, name: str, cells: list[float], rows: int) -> float:
        known = len(cells) / rows
        least_variance = self.acuity**2 * self._variances[name]
        spread = 1 + pvariance(cells) / least_variance if least_variance else 1.0
        if self.objective == "guesses":
            return known**2 / math.sqrt(spread)
        return -known * math.log2(spread) / 2

    def _mass(self, rows: list[Row]) -> float:
        return len(rows) * self.score(rows)

    def _insert_at_leaf(self, parent: Node, leaf: Node, row: Row) -> Node:
        """An equal row joins the leaf. Any other becomes its sibling, under a new concept."""
        if self._weighted(leaf.rows[0]) == self._weighted(row):
            leaf.rows.append(row)
            return leaf
        pair = self._new_child(parent, [*leaf.rows, row], adopted=[leaf])
        return self._new_child(pair, [row])

    def _new_child(self, parent: Node, rows: list[Row], adopted: Iterable[Node] = ()) -> Node:
        child = Node(self._next_id, rows, list(adopted))
        self._next_id += 1
        parent.children = [other for other in parent.children if other not in child.children]
        parent.children.append(child)
        return child

    def _weighted(self, row: Row) -> Row:
        return {name: cell for name, cell in row.items() if self.weights.get(name, 1) > 0}

    def _refresh_scales(self) -> None:
        """Numbers are measured in their columns' standard deviations, so units do not matter."""
        columns = _columns_of(self.root.rows).items()
        now = {name: pvariance(cells) for name, cells in columns if isinstance(cells[0], float)}
        held = {name: self._variances.get(name, 0.0) for name in now}
        is_steady = all(
            held[name] / DRIFT <= now[name] <= held[name] * DRIFT for name in self._weighted(now)
        )
        self._variances = held if is_steady else now


def _columns_of(rows: list[Row]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for row in rows:
        for name, cell in row.items():
            columns.setdefault(name, []).append(cell)
    return columns


def _outline(node: Node, depth: int = 0) -> Iterator[str]:
    yield "    " * depth + ", ".join(row["name"] for row in node.rows)
    for child in node.children:
        yield from _outline(child, depth + 1)


def main() -> None:
    """Learn a few animals, and print the operators that each took, and then the tree."""
    animals = """
        frog    skin      three  varies  eggs
        lizard  scales    three  varies  eggs
        carp    scales    two    varies  eggs
        robin   feathers  four   steady  eggs
        dog     hair      four   steady  live
        whale   skin      four   steady  live
        shark   scales    two    varies  live
        toad    skin      three  varies  eggs
        cat     hair      four   steady  live
    """
    tree = Cobweb(weights={"name": 0})
    for line in animals.strip().splitlines():
        row = dict(zip(("name", "cover", "heart", "heat", "birth"), line.split(), strict=True))
        _, operators = tree.learn(row)
        print(f"{row['name']:8}{', '.join(operators)}")
    print("", *_outline(tree.root), sep="\n")


if __name__ == "__main__":
    main()
