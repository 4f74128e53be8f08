"""A natural call of any built-in kernel, of about a given number of elements or multiply-adds."""

import math
from typing import Any

import numpy as np

from accel_hdl.calls import Binder
from accel_hdl.kernels import BUILT_IN


def _array(dtype: Any, *shape: int) -> Any:
    return np.random.default_rng(0).integers(0, 120, shape).astype(dtype)


def small_constants(name: str) -> dict[str, int]:
    """A configuration for slow simulators and for synthesis."""
    return {"bus_width": 64, **BUILT_IN[name].small}


def natural_arguments(name: str, work: int, max_width: int | None = None) -> tuple[Any, ...]:
    """Sides are odd where they may be, so that no size is one that a kernel was tuned to."""
    side, edge = math.isqrt(work) | 1, round(work ** (1 / 3))
    planes = _array("i1", 3, side // 8 + 3, side // 8 + 3)
    match name.removeprefix("pocl.").removeprefix("org.khronos.openvx.").split("."):
        case ["scale_image", *_]:
            return _array("u1", side + 4, side + 2), side, side
        case ["minmaxloc", *_]:
            return (_array("u1", side, side),)
        case ["vote", bits]:
            return (_array(f"uint{bits[1:]}", work),) * 3
        case ["dnn", "conv2d", "relu", _]:
            return planes, _array("i1", 5, 3, 3, 3)
        case ["dnn", "conv2d", *_]:
            return planes[None].astype("f4"), _array("f4", 5, 3, 3, 3)
        case ["dnn", "dense", *_]:
            return _array("i1", side), _array("i1", side, side)
        case ["maxpool", _]:
            return (_array("i1", 1, side + 1, side + 1),)
        case ["sgemm", form, *_]:
            matrix = _array("f4" if form == "local" else "f2", edge, edge)
            return (matrix, matrix, matrix.astype("f4"))[: 3 if form == "scale" else 2]
        case ["block_motion_estimate_intel"]:
            return (0, 0, 0, 0), *[_array("u1", side // 2 + 1, side // 2 + 1)] * 2
        case ["ledblink"]:
            return np.int32([1]), np.int32([1 + work // 5000]), 4

    width = side if "p512" not in name else -(-side // 64) * 64
    width = min(width, max_width or width)
    shape = (max(1, work // width), width)
    return tuple(
        _array(each.dtype, *shape) if each.is_buffer else 40
        for each in Binder(BUILT_IN[name].configure().interface).required
    )
