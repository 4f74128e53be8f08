"""``pocl.copy.i8`` and ``pocl.abs.f32``."""

import numpy as np
from amaranth import Value

from ..arguments import Input, Output
from ..patterns import elementwise
from . import pocl


@elementwise(
    Input("input", np.int8),
    Output("output", np.int8),
    name="pocl.copy.i8",
    version=pocl.VERSION,
    reference=lambda input: input.copy(),
    notes="It copies bytes, where PoCL's emulator moves four for each item.",
)
def copy(input: Value) -> Value:
    """Copy bytes."""
    return input


@elementwise(
    Input("input", np.float32),
    Output("output", np.float32),
    name="pocl.abs.f32",
    version=pocl.VERSION,
    reference=lambda input: np.abs(input),
)
def absolute(input: Value) -> Value:
    """Clear the sign bit of each element, NaNs included."""
    return input[:31]
