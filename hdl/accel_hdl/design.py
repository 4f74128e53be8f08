"""One configuration of a kernel, ready to be simulated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .interface import Interface


@dataclass(frozen=True, eq=False)
class Design:
    """The hardware is an Amaranth ``component``, ``verilog``, or the one around the other."""

    interface: Interface
    component: Callable[[], Any] | None = None
    verilog: str | None = None
    reference: Callable[[Mapping[str, Any]], Any] | None = None
    """Computes the outputs from the inputs, scalars and constants, given by name."""
    merge: "Design | None" = None
    """For a reduction, the kernel that combines the results of its parts."""
    built_in: bool = False
    """Whether its hardware follows from the interface and this package's code alone."""
    fast: Callable[[Mapping[str, Any]], Any] | None = None
    """What the numpy device runs in the reference's place, where exactness is slow."""
    call: Callable[..., Any] | None = None
    """The natural call: it gets the plain one, and then the caller's arguments."""
    draw: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None
    """Legal scalars for verify, from ``random``, a ``length`` to aim at and the constants."""
    data: Mapping[str, str] = field(default_factory=dict)
    """The files that ``verilog`` loads into memories, by name."""
    datapath: Any = None
    """What is inside its shell, for a pipeline to take."""
