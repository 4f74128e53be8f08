"""``pocl.add`` and ``pocl.mul``, at 8, 16 and 32 bits."""

import operator
from collections.abc import Callable
from typing import Any

from ..arguments import Input, Output
from ..definition import Definition
from ..patterns import elementwise
from . import pocl


def _define(name: str, verb: str, apply: Callable[[Any, Any], Any], bits: int) -> Definition:
    dtype = f"int{bits}"
    return elementwise(
        Input("input1", dtype),
        Input("input2", dtype),
        Output("output", dtype),
        name=f"pocl.{name}.i{bits}",
        summary=f"{verb} element by element, keeping the low {bits} bits.",
        version=pocl.VERSION,
        notes="PoCL gives only the signature." if name == "mul" and bits < 32 else "",
        reference=lambda input1, input2: apply(input1, input2),
        # The low bits do not depend on the sign, and unsigned operands need no extending.
    )(lambda input1, input2: apply(input1.as_unsigned(), input2.as_unsigned()))


ARITHMETIC = [
    _define(name, verb, apply, bits)
    for name, verb, apply in (("add", "Add", operator.add), ("mul", "Multiply", operator.mul))
    for bits in (8, 16, 32)
]
