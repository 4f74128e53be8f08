"""Accelerators, as in ``cl_intel_accelerator``: settings that a kernel takes as one argument."""

import operator
import struct
from typing import NamedTuple

from .context import DEFAULT_CONTEXT, Context

MOTION_ESTIMATION = 0
"""The one type of accelerator."""


class MotionEstimation(NamedTuple):
    """``cl_motion_estimation_desc_intel``. :data:`CHOICES` says what the numbers mean."""

    mb_block_type: int = 0
    subpixel_mode: int = 0
    sad_adjust_mode: int = 0
    search_path_type: int = 0


CHOICES = {
    "mb_block_type": {0: "16x16", 1: "8x8", 2: "4x4"},
    "subpixel_mode": {0: "integer", 1: "half pixel", 2: "quarter pixel"},
    "sad_adjust_mode": {0: "none", 1: "Haar"},
    "search_path_type": {0: "radius 2x2", 1: "radius 4x4", 5: "radius 16x12"},
}
_LAYOUT = struct.Struct("=4I")
DESCRIPTOR_BYTES = _LAYOUT.size


class UnknownAcceleratorType(ValueError):
    pass


class Accelerator:
    """A type and its descriptor, which is the C structure's bytes or its fields."""

    def __init__(
        self,
        descriptor: bytes | MotionEstimation,
        *,
        type: int = MOTION_ESTIMATION,
        context: Context = DEFAULT_CONTEXT,
    ) -> None:
        if type != MOTION_ESTIMATION:
            raise UnknownAcceleratorType(
                f"the accelerator type is {type!r}, but must be 0, motion estimation"
            )
        if not isinstance(descriptor, MotionEstimation):
            raw = bytes(memoryview(descriptor))
            if len(raw) != DESCRIPTOR_BYTES:
                raise ValueError(
                    f"the descriptor has {len(raw)} bytes, but motion estimation takes "
                    f"{DESCRIPTOR_BYTES}"
                )
            descriptor = MotionEstimation(*_LAYOUT.unpack(raw))
        self.type, self.context = type, context
        self.fields = MotionEstimation(*map(operator.index, descriptor))
        for name, value in self.fields._asdict().items():
            if value not in CHOICES[name]:
                choices = ", ".join(f"{code} ({text})" for code, text in CHOICES[name].items())
                raise ValueError(f"{name} is {value}, but must be one of {choices}")
        self.descriptor = _LAYOUT.pack(*self.fields)

    def __repr__(self) -> str:
        return f"<Accelerator {self.fields}>"
