"""``pocl.countred``."""

import numpy as np
from amaranth import Value
from numpy.typing import NDArray

from ..arguments import Constant, Input, Output
from ..patterns import reduction
from . import pocl

_BLOCK = 1 << 17
"""Pixels at a time, so that the narrowed copy stays in the cache."""


def reference(input: NDArray[np.uint32], threshold: int) -> int:
    blocks = (input[start : start + _BLOCK] for start in range(0, input.size, _BLOCK))
    return sum(int(np.count_nonzero(block.astype(np.uint8) > threshold)) for block in blocks)


@reduction(
    Input("input", np.uint32, pixels=True, type_name="int*"),
    Output("output", np.uint32, (), type_name="int*"),
    Constant("threshold", 100, range(256)),
    name="pocl.countred",
    version=pocl.VERSION,
    reference=reference,
    notes="It writes four bytes.",
)
def countred(input: Value, threshold: int) -> Value:
    """Count the pixels whose low byte, the red one of RGBA, is above the threshold."""
    return input[:8] > threshold
