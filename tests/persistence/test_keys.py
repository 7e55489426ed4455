"""A field that is not in its class's table of keys would be lost by saving."""

from dataclasses import fields

import pytest

from cobweb.schema.distributions import Circular, Levels, Normal, Times, Trait, Uneven
from cobweb.schema.kinds import kinds
from cobweb.schema.kinds.reduced import Instant, Rank
from cobweb.schema.options import Options


@pytest.mark.parametrize(
    "saved",
    [*kinds().values(), Instant, Rank, Options, Normal, Uneven, Circular, Levels, Times, Trait],
)
def test_every_field_has_a_key(saved):
    assert set(saved.KEYS.values()) == {field.name for field in fields(saved)} - {
        "claims",
        "phrases",
    }
