"""The inner products of one vector with many, in whole numbers."""

import numpy as np
from numpy.typing import NDArray

from cobweb.kernel.jit.decorators import entry


@entry
def write_products(
    vectors: NDArray[np.int8], query: NDArray[np.int16], products: NDArray[np.int32]
) -> None:
    """The casts keep the sum in 32 bits, in which a processor adds up many products at once."""
    for place in range(len(vectors)):
        total = np.int32(0)
        for at in range(len(query)):
            total = np.int32(total + np.int32(vectors[place, at]) * np.int32(query[at]))
        products[place] = total
