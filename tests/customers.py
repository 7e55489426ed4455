"""Made-up customers and their orders."""

import numpy as np
import pandas as pd

WHO = np.random.default_rng(0).permutation(np.arange(600) % 188)


def words(count, seed):
    letters = np.random.default_rng(seed).choice(list("bdgklmnrst"), (count, 3))
    return np.array([f"{a}a{b}o{c}".title() for a, b, c in letters])


def orders(**columns):
    return pd.DataFrame({"pay": np.array(["card", "cash"])[WHO % 2], **columns})


SURNAMES = words(188, 1)
PHONES = np.random.default_rng(1).integers(2 * 10**9, 10**10, 600)
GIVEN = np.array(["Mary", "James", "Priya", "Zbigniew", "Ngozi"])[np.arange(188) % 5]
