"""The numbers that custom uses as codes, and as the periods of circles.

The kernel stops for a column whose range suggests one, and schema/conventions.py judges the cells.
"""

import math

import numpy as np

from cobweb.kernel.layout import Floats

PERIODS = (2 * math.pi, 24.0, 360.0)
LEAST_TURN = 7 / 8  # of its period, that a column must span, as eight points of the compass do
MOST_TURN = 1.001  # since π is rounded
LEAST_TOP_CODE = 8  # a 7 is a code only beside a higher one


def _customary_codes() -> Floats:
    """7 to 9 and -1 to -9; and with either sign 66, 777, 95 to 99, 995 to 999, 99.9 and so on."""
    long = []
    for digits in range(2, 13):
        nines = 10**digits - 1
        long += [nines // 9 * digit for digit in (6, 7, 8)]
        long += [nines - less for less in range(5)]
        long += [float(f"{nines}.9"), float(f"{nines}.99")]
    return np.sort([7, 8, 9, *range(-9, 0), *long, *(-code for code in long)])


CODES = _customary_codes()
