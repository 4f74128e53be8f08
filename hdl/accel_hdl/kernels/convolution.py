"""``pocl.dnn.conv2d.nchw.f32``."""

import itertools
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from amaranth import Module
from numpy.lib.stride_tricks import sliding_window_view

from ..arguments import InOut, Input
from ..calls import Array
from ..definition import kernel
from ..errors import ArgumentError
from ..interface import Constraint
from ..natural import pair, with_axes
from ..parts import float32
from ..parts.loops import Setup
from ..parts.multiply_add import FLOAT32
from ..parts.strided import MAX_STRIDE
from ..parts.tiling import Axis, Convolution
from ..streams import beat_of
from . import pocl
from .matrices import ALPHA_BETA, SCALAR_LANES, SCALING_LANES, scale_and_add

Pair = tuple[int, int]
_ROOM = "input_{0} + 2 * padding_{0} - dilation_{0} * (filt_{0} - 1) - 1"
_OUTPUT = [f"1 + ({_ROOM.format(axis)}) // stride_{axis}" for axis in "hw"]


def taps(planes: Array, window: Pair, stride: Pair, dilation: Pair = (1, 1)) -> Array:
    """A view of ``planes[..., y, x]`` as ``[..., r, s, output y, output x]``."""
    reach = [(size - 1) * step + 1 for size, step in zip(window, dilation, strict=True)]
    views = sliding_window_view(planes, reach, (-2, -1))  # pyright: ignore[reportCallIssue, reportArgumentType]
    spaced = views[..., :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    return np.moveaxis(spaced, (-2, -1), (-4, -3))


def _ordered(patches: Array, weights: Array, where: Callable[[], Array]) -> Array:
    inside = where()
    total = np.zeros((len(patches), *weights.shape[:2], *inside.shape[2:]), np.float32)
    for c, r, s in itertools.product(*map(range, weights.shape[2:])):
        terms = weights[:, :, c, r, s, None, None] * patches[:, :, None, c, r, s]
        np.add(total, terms, out=total, where=inside[r, s])
    return total


def _blas(patches: Array, weights: Array, where: Callable[[], Array]) -> Array:
    rows = weights.reshape(*weights.shape[:2], -1)
    total = np.empty((len(patches), *rows.shape[:2], patches[0, 0, 0, 0, 0].size), np.float32)
    for image, result in zip(patches, total, strict=True):
        np.matmul(rows, image.reshape(len(rows), rows.shape[2], -1), out=result)
    return total


@np.errstate(all="ignore")
def _reference(
    sums: Any, input: Array, weights: Array, output: Array, alpha: Any, beta: Any, **sizes: int
) -> Array:
    padding, stride, dilation = (
        (sizes[f"{name}_h"], sizes[f"{name}_w"]) for name in ("padding", "stride", "dilation")
    )

    def patches(planes: Array) -> Array:
        padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(each, each) for each in padding])
        return taps(padded, (sizes["filt_h"], sizes["filt_w"]), stride, dilation)

    groups = sizes["groups"]
    total = sums(
        patches(input.reshape(len(input), groups, -1, *input.shape[2:])),
        weights.reshape(groups, -1, *weights.shape[1:]),
        lambda: patches(np.ones(input.shape[2:], bool)),
    ).reshape(output.shape)
    if alpha != 1:
        total *= alpha
    if beta != 0:
        total += beta * output
    return float32.canonical(total)


def _call(
    plain: Callable[..., Any],
    input: Array,
    weights: Array,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    alpha: float = 1,
    beta: float = 0,
    output: Array | None = None,
) -> Array:
    input = with_axes(input, "input", "images, channels, height, width")
    weights = with_axes(weights, "weights", "filters, channels of a group, height, width")
    steps = pair(stride, "stride"), pair(padding, "padding", 0), pair(dilation, "dilation")
    if output is None:
        if beta != 0:
            raise ArgumentError(f"beta is {beta}, so pass the output that it scales")
        axes = zip(input.shape[2:], weights.shape[2:], *steps, strict=True)
        sides = [max(0, 1 + (n + 2 * p - d * (f - 1) - 1) // s) for n, f, s, p, d in axes]
        output = np.zeros((len(input), len(weights), *sides), np.float32)
    names = itertools.product(("stride", "padding", "dilation"), "hw")
    scalars = {"_".join(name): n for name, n in zip(names, itertools.chain(*steps), strict=True)}
    groups = max(1, input.shape[1] // max(1, weights.shape[1]))
    return plain(input, weights, output, groups=groups, alpha=alpha, beta=beta, **scalars)


def _draw(random: np.random.Generator, length: int, lanes: int) -> dict[str, Any]:
    def small(most: int) -> int:
        return int(random.integers(1, 1 + min(most, length)))

    drawn = {"groups": small(2), "filt_c": small(2), "input_n": 1 + (small(6) == 2)}
    drawn["input_c"] = drawn["groups"] * drawn["filt_c"]
    drawn["filt_k"] = drawn["groups"] * (small(3) + 7 * (small(5) == 2))
    for axis, outputs in (("h", small(2)), ("w", small(2 * lanes + 1))):
        size, stride, dilation, padding = small(3), small(3), small(2), small(4) - 1
        reach = (outputs - 1) * stride + dilation * (size - 1) + small(stride)
        drawn |= {f"filt_{axis}": size, f"stride_{axis}": stride, f"dilation_{axis}": dilation}
        drawn |= {f"padding_{axis}": padding, f"input_{axis}": max(1, reach - 2 * padding)}
    return drawn | ({"alpha": 1, "beta": 0} if small(3) == 1 else {})


@kernel(
    Input("input", np.float32, ("input_n", "input_c", "input_h", "input_w"), commanded=True),
    Input("weights", np.float32, ("filt_k", "filt_c", "filt_h", "filt_w"), commanded=True),
    InOut("output", np.float32, ("input_n", "filt_k", *_OUTPUT), commanded=True),
    *pocl.sizes("input_n input_c input_h input_w filt_k filt_c filt_h filt_w", kind="int"),
    *pocl.sizes("stride_h stride_w dilation_h dilation_w", 1, MAX_STRIDE, "int"),
    *pocl.sizes("padding_h padding_w", 0, MAX_STRIDE, "int"),
    *pocl.sizes("groups", kind="int"),
    *ALPHA_BETA,
    pocl.lanes(32),
    name="pocl.dnn.conv2d.nchw.f32",
    version=pocl.VERSION,
    global_size=(),
    constraints=[
        "filt_c * groups == input_c",
        "filt_k % groups == 0",
        *(
            Constraint(f"{_ROOM.format(a)} >= 0", "the filter must fit the padded input")
            for a in "hw"
        ),
    ],
    lanes={
        "input": "min(lanes, bus_width // 32)",
        "weights": SCALAR_LANES,
        "output": SCALING_LANES,
    },
    reference=partial(_reference, _ordered),
    fast=partial(_reference, _blas),
    call=_call,
    draw=_draw,
    small={"lanes": 2},
    notes="PoCL leaves it to cuDNN. The sum runs over channel, row and column, skipping padding. "
    "If beta is 0 the old output has no effect. The global size is ignored.",
)
def conv2d(m: Module, input: Any, weights: Any, output: Any, lanes: int, **scalars: Any) -> None:
    """Grouped, strided and dilated cross-correlation of float32 images."""
    setup, given = Setup(m), SimpleNamespace(**scalars)

    def axis(suffix: str) -> Axis:
        size, window = (scalars[f"{name}_{suffix}"].as_unsigned() for name in ("input", "filt"))
        stride, dilation, padding = (
            scalars[f"{name}_{suffix}"][: MAX_STRIDE.bit_length()]
            for name in ("stride", "dilation", "padding")
        )
        room = setup.value(size + 2 * padding - 1 - setup.product(window - 1, dilation))
        outputs = setup.value(setup.divide(room, stride)[0] + 1)
        return Axis(size, outputs, window, stride, dilation, padding)

    convolution = Convolution(
        m,
        setup,
        axis("h"),
        axis("w"),
        channels=given.filt_c,
        filters=setup.divide(given.filt_k, given.groups)[0],
        images=given.input_n,
        groups=given.groups,
        lanes=lanes,
    )
    tiling, strides = convolution.tiling, convolution.output
    sums = convolution.sums(input, weights, FLOAT32, beat_of(output.o.data).lanes)
    old, ignoring = tiling.load(output.i, strides), given.beta[:31] == 0
    rows = scale_and_add(m, sums, old, given.alpha, given.beta, ignoring=ignoring)
    tiling.store(output.o, strides, rows)
