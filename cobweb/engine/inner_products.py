"""The inner products of one vector with many, on every core."""

import numpy as np
from numpy.typing import NDArray

from cobweb.engine.arrays import slices
from cobweb.engine.parallel import each
from cobweb.kernel.inner_products import write_products

_BYTES_PER_TASK = 1 << 23  # fewer take less time than starting a thread


def inner_products(vectors: NDArray[np.int8], query: NDArray[np.int16]) -> NDArray[np.int32]:
    """By vector. Each product must fit in 32 bits."""
    products = np.empty(len(vectors), np.int32)
    blocks = slices(len(vectors), _BYTES_PER_TASK // len(query))
    list(each(lambda block: write_products(vectors[block], query, products[block]), blocks))
    return products
