"""Natural calls, such as ``sgemm(a, b)``: functions that work out a kernel's plain arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from .calls import Array, as_array
from .errors import ArgumentError


@cache
def parameters(natural: Callable[..., Any]) -> inspect.Signature:
    """What a caller passes: all but the first parameter, which gets the plain call."""
    _, *rest = inspect.signature(natural).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in rest])


def call_naturally(
    name: str,
    natural: Callable[..., Any],
    plain: Callable[..., Any],
    arguments: Sequence[Any],
    named: Mapping[str, Any],
) -> Any:
    try:
        parameters(natural).bind(*arguments, **named)
    except TypeError as error:
        raise TypeError(f"{name}{parameters(natural)}: {error}") from None
    return natural(plain, *arguments, **named)


def with_axes(given: Any, name: str, *layouts: str) -> Array:
    """``given`` as an array, if it has as many axes as a layout such as ``"height, width"``."""
    array = as_array(given, f"argument {name!r}")
    if array.ndim not in [layout.count(",") + 1 for layout in layouts]:
        wanted = " or ".join(f"({layout})" for layout in layouts)
        raise ArgumentError(f"argument {name!r} has shape {array.shape}, but must be {wanted}")
    return array


def pair(given: Any, name: str, least: int = 1) -> tuple[int, int]:
    """One number for both axes, or ``(y, x)``."""
    both = np.broadcast_to(given, 2) if np.ndim(given) == 0 else np.asarray(given)
    if both.shape != (2,) or both.dtype.kind not in "iu" or both.min() < least:
        raise ArgumentError(
            f"argument {name!r} is {given!r}, but must be an integer from {least}, or a pair (y, x)"
        )
    return int(both[0]), int(both[1])
