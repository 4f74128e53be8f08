"""How a kernel's author declares its arguments and constants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .interface import OPENCL_TYPES, Argument, check_identifier

Shape = str | int | Sequence[str | int]


def _buffer(
    name: str,
    kind: Any,
    dtype: DTypeLike,
    shape: Shape,
    type_name: str | None,
    optional: bool | str = False,
    **details: Any,
) -> Argument:
    element = np.dtype(dtype).name
    axes = (shape,) if isinstance(shape, str | int) else shape
    type_name = type_name or f"{OPENCL_TYPES.get(element)}*"
    buffer = Argument(name, kind, element, type_name, tuple(map(str, axes)), **details)
    return replace(buffer, when=buffer.given_flag if optional is True else optional or None)


def Input(
    name: str,
    dtype: DTypeLike,
    shape: Shape = "n",
    *,
    pixels: bool = False,
    optional: bool | str = False,
    commanded: bool = False,
    type_name: str | None = None,
) -> Argument:
    """A buffer that the kernel reads.

    Args:
        shape: A number or a size rule for each axis. With a single rule, a call may pass an array
            of any shape that has that many elements.
        pixels: Also accept uint8 arrays whose last axis holds the four bytes of each element.
        optional: ``True`` if it may be ``None``; the scalar ``NAME_given`` tells the datapath.
            Or the condition under which it is used. The stream of an unused input is empty.
        commanded: The datapath asks for runs of elements, in any order and as often as it likes.
        type_name: The OpenCL type to report, if not the one that matches ``dtype``.
    """
    if pixels and np.dtype(dtype) != np.uint32:
        raise TypeError(f"input {name!r} is {np.dtype(dtype)}, but pixels are uint32")
    return _buffer(
        name, "in", dtype, shape, type_name, optional, pixels=pixels, commanded=commanded
    )


def Image(name: str) -> Argument:
    """A commanded input of 8-bit pixels, with the scalars ``NAME_width`` and ``NAME_height``."""
    shape = (f"{name}_height", f"{name}_width")
    return _buffer(name, "in", np.uint8, shape, "image2d_t", form="image", commanded=True)


def Output(
    name: str,
    dtype: DTypeLike,
    shape: Shape = "n",
    *,
    length: str | None = None,
    optional: bool | str = False,
    commanded: bool = False,
    const: bool = False,
    type_name: str | None = None,
) -> Argument:
    """A buffer that the kernel fills. Shape ``()`` is a single value.

    Args:
        length: For results whose number depends on the data, the output of shape ``()`` that
            tells how many there are. ``shape`` is then the most that there can be.
        optional: As for :func:`Input`. What the datapath sends to an unused output is dropped.
        commanded: The datapath says where each run of elements goes.
        const: Have OpenCL report it as ``const`` all the same.
    """
    details = {"length": length, "commanded": commanded, "const": const}
    return _buffer(name, "out", dtype, shape, type_name, optional, **details)


def InOut(
    name: str,
    dtype: DTypeLike,
    shape: Shape = "n",
    *,
    commanded: bool = False,
    type_name: str | None = None,
) -> Argument:
    """A buffer that the kernel updates in place."""
    return _buffer(name, "inout", dtype, shape, type_name, commanded=commanded)


def Scalar(
    name: str,
    dtype: DTypeLike,
    *,
    bounds: tuple[int, int] | None = None,
    type_name: str | None = None,
    sizes: tuple[int, ...] = (),
) -> Argument:
    """A value in a register.

    Args:
        bounds: The least and the greatest that a host may pass.
        sizes: The sizes that ``clSetKernelArg`` takes, if not the dtype's alone.
    """
    element = np.dtype(dtype).name
    type_name = type_name or OPENCL_TYPES.get(element, "")
    return Argument(name, "value", element, type_name, bounds=bounds, sizes=sizes)


@dataclass(frozen=True)
class Constant:
    """An integer that is built into the hardware, and the values that it may take."""

    name: str
    default: int
    allowed: Sequence[int] = range(-(2**63), 2**63)

    def __post_init__(self) -> None:
        check_identifier(self.name, "constant")
        self.check(self.default)

    def check(self, value: object) -> int:
        if not isinstance(value, int | np.integer):
            raise TypeError(f"constant {self.name!r} is {value!r}, but must be an integer")
        if int(value) not in self.allowed:
            raise ValueError(f"constant {self.name!r} is {value}, but must be {self.choices}")
        return int(value)

    @property
    def choices(self) -> str:
        if self.allowed == Constant.allowed:
            return "any integer"
        if isinstance(self.allowed, range) and self.allowed.step == 1:
            return f"{self.allowed.start} to {self.allowed.stop - 1}"
        return "one of " + ", ".join(map(str, self.allowed))
