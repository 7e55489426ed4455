"""The learner, written as its definition: no caches, and every score recomputed from rows.

Text is nominal and a float is numeric. The guards on width and depth are left out.
"""

import math
from collections import Counter
from statistics import pvariance

DRIFT = 2**0.25


class Node:
    def __init__(self, id, rows=(), children=()):
        self.id = id
        self.rows = list(rows)
        self.children = list(children)


class Reference:
    def __init__(self, objective="guesses", acuity=1.0, weights=None):
        self.objective = objective
        self.acuity = acuity
        self.weights = weights or {}
        self.root = Node(0)
        self.next_id = 1
        self.variances = {}

    def score(self, rows):
        """Expected correct guesses, or minus the entropy."""
        total = 0.0
        for name, cells in columns_of(rows).items():
            if isinstance(cells[0], float):
                floor = self.acuity**2 * self.variances[name]
                known = len(cells) / len(rows)
                r = pvariance(cells) / floor if floor else 0.0
                guesses = known**2 / math.sqrt(1 + r)
                information = -known * math.log2(1 + r) / 2
            else:
                shares = [count / len(rows) for count in Counter(cells).values()]
                guesses = sum(p * p for p in shares)
                information = sum(p * math.log2(p) for p in shares)
            own = guesses if self.objective == "guesses" else information
            total += self.weights.get(name, 1) * own
        return total

    def utility(self, partition):
        rows = [row for part in partition for row in part]
        within = sum(len(part) / len(rows) * self.score(part) for part in partition)
        return (within - self.score(rows)) / len(partition)

    def best_child(self, children, row):
        def gain(child):
            n = len(child.rows)
            return (n + 1) * self.score([*child.rows, row]) - n * self.score(child.rows)

        most = max(map(gain, children))
        tied = [child for child in children if gain(child) > most - 1e-10]
        return min(tied, key=lambda child: (len(child.rows), child.id))

    def choose(self, node, row):
        """The operator to take, and the best two children."""
        if not node.children:
            return "create", None, None
        best = self.best_child(node.children, row)
        second = None
        others = [child for child in node.children if child is not best]
        options = {
            "insert": [[*best.rows, row], *(child.rows for child in others)],
            "create": [[row], *(child.rows for child in node.children)],
        }
        if len(node.children) > 2:
            second = self.best_child(others, row)
            rest = [child.rows for child in others if child is not second]
            options["merge"] = [[*best.rows, *second.rows, row], *rest]
        if best.children:
            options["split"] = [child.rows for child in (*others, *best.children)]
        scores = {operator: self.utility(partition) for operator, partition in options.items()}
        top = max(scores.values())
        return next(operator for operator in scores if scores[operator] > top - 1e-11), best, second

    def learn(self, row):
        """Return the row's leaf and the operators taken."""
        row = {name: cell for name, cell in row.items() if cell is not None}
        self.root.rows.append(row)
        self.follow_scales()
        node = self.root
        operators = []
        while True:
            operator, best, second = self.choose(node, row)
            operators.append(operator)
            if operator == "create":
                return self.hang(node, [row]).id, tuple(operators)
            if operator == "split":
                node.children = [c for c in node.children if c is not best] + best.children
            elif operator == "merge":
                node = self.hang(node, [*best.rows, *second.rows, row], [best, second])
            elif best.children:
                node = best
                node.rows.append(row)
            elif self.shaping(best.rows[0]) == self.shaping(row):
                best.rows.append(row)
                return best.id, tuple(operators)
            else:
                pair = self.hang(node, [*best.rows, row], [best])
                return self.hang(pair, [row]).id, tuple(operators)

    def hang(self, parent, rows, children=()):
        node = Node(self.next_id, rows, children)
        self.next_id += 1
        parent.children = [child for child in parent.children if child not in children] + [node]
        return node

    def shaping(self, row):
        return {name: cell for name, cell in row.items() if self.weights.get(name, 1) > 0}

    def follow_scales(self):
        columns = columns_of(self.root.rows).items()
        now = {name: pvariance(cells) for name, cells in columns if isinstance(cells[0], float)}
        held = {name: self.variances.get(name, 0.0) for name in now}
        steady = all(
            held[name] / DRIFT <= now[name] <= held[name] * DRIFT for name in self.shaping(now)
        )
        self.variances = held if steady else now

    def shape(self):
        """Each id's parent and count."""
        shape = {}
        stack = [(None, self.root)]
        while stack:
            parent, node = stack.pop()
            shape[node.id] = (parent, len(node.rows))
            stack += [(node.id, child) for child in node.children]
        return shape


def columns_of(rows):
    columns = {}
    for row in rows:
        for name, cell in row.items():
            columns.setdefault(name, []).append(cell)
    return columns
