import numpy as np
import pytest
from support import shape_of

from cobweb import ConceptTree
from cobweb.learning import ingest

WORDS = [f"{first}{second}" for first in ("pay", "ship", "Log") for second in "abcdefghij"]


def tickets(n_rows):
    rng = np.random.default_rng(0)
    return [
        {
            "plan": "abc"[rng.integers(3)],
            "hours": float(rng.normal()),
            "tags": [f"tag{number % 40}" for number in rng.zipf(1.5, rng.integers(4))],
            "subject": " ".join(rng.choice(WORDS, 3)),
            "body": f"the {' '.join(rng.choice(WORDS, 4))} see x.org" if row % 7 else "?",
        }
        for row in range(n_rows)
    ]


@pytest.mark.parametrize("options", [{}, {"window": 90}])
def test_sets_and_texts_are_learned_one_by_one_as_in_chunks(options):
    rows = tickets(300)
    single = ConceptTree(text=["subject", "body"], **options)
    for row in rows:
        single.learn_one(row)
    chunked = ConceptTree(text=["subject", "body"], **options)
    chunked.learn_many(iter(rows))
    assert shape_of(single) == shape_of(chunked)
    assert single.model.schema.waiting == chunked.model.schema.waiting


def test_a_row_with_a_set_and_texts_is_seldom_admitted(monkeypatch):
    rows = [row for row in tickets(400) if row["body"] != "?"]
    tree = ConceptTree(text=["subject", "body"])
    tree.learn_many(iter(rows[:260]))
    admit = ingest.admit
    admitted = []
    monkeypatch.setattr(
        ingest, "admit", lambda *given, **named: admitted.append(1) or admit(*given, **named)
    )
    for row in rows[260:]:
        tree.learn_one(row)
    assert len(admitted) < 5
