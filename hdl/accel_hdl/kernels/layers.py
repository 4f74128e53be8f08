"""The int8 layers that multiply: convolution and dense. PoCL gives only their signatures."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from amaranth import Module, Mux, Signal, signed

from ..arguments import Input, Output, Scalar
from ..calls import Array
from ..definition import kernel
from ..errors import ArgumentError
from ..natural import pair, with_axes
from ..parts.flow import link, repeated, spread
from ..parts.loops import Loops, Setup
from ..parts.multiply_add import INT32, ROWS
from ..parts.pipeline import Steps, each_lane, fit, stage, together, tree
from ..parts.strided import MAX_STRIDE
from ..parts.tiling import Axis, Convolution
from ..patterns import saturate
from ..streams import Beat, beat_of, port_of
from . import pocl
from .convolution import taps

WINDOW = [
    *pocl.sizes("window_size_x window_size_y", 1, MAX_STRIDE),
    *pocl.sizes("stride_x stride_y", 1, MAX_STRIDE),
]
INPUT_PLANE = ("(height - 1) * stride_y + window_size_y", "(width - 1) * stride_x + window_size_x")
OUTPUT = ("channels", "height", "width")
WINDOWED = {
    "version": pocl.VERSION,
    "global_size": OUTPUT[::-1],
    "constraints": [
        *pocl.within("width height channels"),
        f"{INPUT_PLANE[0]} <= {pocl.MAX_SIDE}",
        f"{INPUT_PLANE[1]} <= {pocl.MAX_SIDE}",
    ],
}
_REQUANTISED = "Ours: the int32 sum and bias, times `scale / 2**(shift % 64)`, rounded half up"


def windowed(input: Array, window: tuple[int, int], stride: Any) -> tuple[Array, dict[str, int]]:
    """The part of ``input[..., y, x]`` that whole windows cover, and the scalars that say so."""
    (wy, wx), (sy, sx) = window, pair(stride, "stride")
    height, width = (input.shape[-2] - wy) // sy + 1, (input.shape[-1] - wx) // sx + 1
    if min(height, width) < 1:
        raise ArgumentError(f"a window of {window} does not fit planes of {input.shape[-2:]}")
    scalars = {"window_size_x": wx, "window_size_y": wy, "stride_x": sx, "stride_y": sy}
    covered = input[..., : (height - 1) * sy + wy, : (width - 1) * sx + wx]
    return covered, scalars | {"width": width, "height": height}


def window_axes(setup: Setup, scalars: dict[str, Any]) -> list[Axis]:
    """The y axis and the x axis."""
    axes = []
    for outputs, suffix in ((scalars["height"], "y"), (scalars["width"], "x")):
        size, stride = (
            scalars[f"{name}_{suffix}"][: MAX_STRIDE.bit_length()]
            for name in ("window_size", "stride")
        )
        axes.append(
            Axis(setup.value(setup.product(outputs - 1, stride) + size), outputs, size, stride)
        )
    return axes


def draw_window(random: np.random.Generator, length: int, lanes: int, most: int) -> dict[str, int]:
    limits = {"window_size_x": most, "window_size_y": 3, "stride_x": 4, "stride_y": 3}
    limits |= {"width": 2 * lanes + 1, "height": 2, "channels": 3}
    return {name: int(random.integers(min(top, length))) + 1 for name, top in limits.items()}


def _product(a: Array, b: Array) -> Array:
    """Of int8 matrices, wrapped to int32. BLAS is exact while every sum fits the significand."""
    step = 2**24 // 128**2
    parts = (
        (a[:, k : k + step].astype(np.float32) @ b[k : k + step].astype(np.float32)).astype(
            np.int32
        )
        for k in range(0, len(b), step)
    )
    return reduce(np.add, parts)


def _requantised(total: Array, scale: Any, shift: Any, offset: int) -> Array:
    product = np.multiply(total, scale, dtype=np.int64)
    halves = np.maximum(product, 0, out=product).view(np.uint64)
    halves <<= 1
    halves >>= np.asarray(shift & 63, np.uint64)
    halves += 1
    halves >>= 1
    np.clip(product, -128 - offset, 127 - offset, out=product)
    product += offset
    return product.astype(np.int8)


def _requantise(m: Module, total: Any, bias: Any, scale: Any, shift: Any, offset: Any) -> Steps:
    total, scale, shift = yield fit(total + bias, signed(32)), scale, shift[:6]
    upper = scale.shift_right(16)
    low, high, shift = yield total * scale[:16], total * upper, shift
    product, shift = yield fit(low + high.shift_left(16), signed(64)), shift
    halves = yield Mux(product < 0, 0, product[:63].shift_left(1) >> shift)
    # Beyond 34 bits, no offset can bring the result back into range.
    rounded = yield (Mux(halves[35:].any(), 2**35 - 1, halves[:35]) + 1)[1:]
    return saturate((yield rounded + offset), signed(8))


def _conv2d_reference(
    input: Array,
    weights: Array,
    bias: Array,
    scale: Array,
    shift: Array,
    zero_point: Array,
    stride_x: int,
    stride_y: int,
) -> Array:
    patches = taps(input, (weights.shape[2], weights.shape[3]), (stride_y, stride_x))
    total = _product(weights.reshape(len(weights), -1), patches.reshape(weights[0].size, -1))
    total += bias[:, None]
    return _requantised(total, scale[:, None], shift[:, None], int(zero_point[0]))


def _per_channel(given: Any, count: int) -> Any:
    return np.full(count, given, np.int32) if isinstance(given, int) else given


def _call_conv2d(
    plain: Callable[..., Any],
    input: Array,
    weights: Array,
    bias: Array | int = 0,
    scale: Array | int = 1,
    shift: Array | int = 0,
    zero_point: int = 0,
    stride: Any = 1,
) -> Array:
    input = with_axes(input, "input", "depth, height, width")
    weights = with_axes(weights, "weights", "channels, depth, height, width")
    input, scalars = windowed(input, (weights.shape[2], weights.shape[3]), stride)
    if not -128 <= zero_point <= 127:
        raise ArgumentError(f"argument 'zero_point' is {zero_point}, but must be -128 to 127")
    vectors = [_per_channel(each, len(weights)) for each in (bias, scale, shift)]
    return plain(input, weights, *vectors, np.full(1, zero_point, np.int8), **scalars)


def _draw_conv2d(random: np.random.Generator, length: int, lanes: int) -> dict[str, int]:
    drawn = draw_window(random, length, lanes, 3) | {"input_depth": int(random.integers(1, 3))}
    drawn["channels"] += (ROWS - 1) * (random.random() < 0.2)
    return drawn


@kernel(
    Input("input", np.int8, ("input_depth", *INPUT_PLANE), commanded=True),
    Input(
        "weights",
        np.int8,
        ("channels", "input_depth", "window_size_y", "window_size_x"),
        commanded=True,
    ),
    Output("output", np.int8, OUTPUT, commanded=True),
    *(Input(name, np.int32, "channels", commanded=True) for name in ("bias", "scale", "shift")),
    Input("zero_point", np.int8, 1),
    *WINDOW,
    *pocl.sizes("input_depth"),
    pocl.lanes(64),
    name="pocl.dnn.conv2d.relu.i8",
    lanes=dict.fromkeys(("bias", "scale", "shift", "zero_point"), 1)
    | {
        "input": "min(max(4, lanes // 2), bus_width // 8)",
        "weights": "min(8, bus_width // 8)",
        "output": "min(4, lanes // 2)",
    },
    reference=_conv2d_reference,
    call=_call_conv2d,
    draw=_draw_conv2d,
    small={"lanes": 4},
    notes=f"{_REQUANTISED}, at least 0, plus `zero_point`, saturated. There is no padding.",
    **WINDOWED,
)
def conv2d(
    m: Module, input: Any, weights: Any, output: Any, zero_point: Any, lanes: int, **others: Any
) -> None:
    """Cross-correlate int8 planes, then requantise each channel, with ReLU."""
    offset, arrived = Signal(signed(8)), Signal()
    m.d.comb += zero_point.ready.eq(1)
    with m.If(zero_point.valid):
        m.d.sync += [offset.eq(zero_point.p.data[0]), arrived.eq(1)]
    setup = Setup(m, arrived)
    counts = {"channels": others["input_depth"], "filters": others["channels"], "lanes": lanes}
    convolution = Convolution(m, setup, *window_axes(setup, others), **counts)
    beat = beat_of(output.data)
    sums = convolution.sums(input, weights, INT32, beat.lanes)

    vectors = [others[name] for name in ("bias", "scale", "shift")]
    channels = convolution.tiling.runs("channels", {"rows": ROWS, "row": 1})
    spread(m, channels, *((v.request, {"start": channels.p.start, "count": 1}) for v in vectors))

    def finish(m: Module, p: Any, *settings: Any) -> Steps:
        bias, scale, shift = (each.data[0] for each in settings)
        lanes = [_requantise(m, total, bias, scale, shift, offset) for total in p.data]
        *results, keep, last = yield from together(*lanes, p.keep, p.last)
        return {"data": results, "keep": keep, "last": last}

    settings = [repeated(m, each.data, sums.p.last) for each in vectors]
    rows = stage(m, "requantise", finish, [sums, *settings], port_of(beat).create())
    convolution.tiling.store(output, convolution.output, rows)


def _dense_reference(
    input: Array,
    weights: Array,
    bias: Array,
    scale: int,
    shift: int,
    zero_point: int,
    output_minus: int,
) -> Array:
    # A block of rows at a time, so that their copy as floats stays in the cache.
    rows = 2**17 // min(input.size, 1024)
    blocks = [_product(weights[at : at + rows], input) for at in range(0, len(weights), rows)]
    total = np.concatenate(blocks) + bias
    return _requantised(total, scale, shift, zero_point - output_minus)


def _call_dense(
    plain: Callable[..., Any],
    input: Array,
    weights: Array,
    bias: Array | int = 0,
    scale: int = 1,
    shift: int = 0,
    zero_point: int = 0,
    output_minus: int = 0,
) -> Array:
    weights = with_axes(weights, "weights", "outputs, inputs")
    bias = _per_channel(bias, len(weights))
    return plain(input, weights, bias, scale, shift, zero_point, output_minus)


def _draw_dense(random: np.random.Generator, length: int) -> dict[str, int]:
    outputs = int(random.integers(1, 8))
    drawn = {"n": outputs, "input_size": length if length < 200 else length // outputs}
    if random.random() < 0.7:  # or nearly every result would saturate
        bits = int(random.integers(1, 32))
        drawn |= {"scale": int(random.integers(2**bits)), "shift": bits + int(random.integers(28))}
        drawn |= {name: int(random.integers(-50, 50)) for name in ("zero_point", "output_minus")}
    return drawn


@kernel(
    Input("input", np.int8, "input_size", commanded=True),
    Input("weights", np.int8, ("n", "input_size"), commanded=True),
    Output("output", np.int8),
    Input("bias", np.int32),
    *(Scalar(name, np.uint32, type_name="unsigned") for name in ("scale", "shift")),
    *(Scalar(name, np.int32, type_name="unsigned") for name in ("zero_point", "output_minus")),
    *pocl.sizes("input_size"),
    name="pocl.dnn.dense.relu.i8",
    version=pocl.VERSION,
    constraints=["n >= 1"],
    lanes={"input": "bus_width // 8", "weights": "bus_width // 8", "output": 1, "bias": 1},
    reference=_dense_reference,
    call=_call_dense,
    draw=_draw_dense,
    notes=f"{_REQUANTISED}, at least 0, plus `zero_point - output_minus` as int32, saturated.",
)
def dense(
    m: Module,
    input: Any,
    weights: Any,
    output: Any,
    bias: Any,
    scale: Any,
    shift: Any,
    zero_point: Any,
    output_minus: Any,
    input_size: Any,
    n: Any,
) -> None:
    """Multiply an int8 vector by a matrix, then requantise, with ReLU."""
    at = Loops(m, "rows", row=n)
    row = {"start": at.linear(row=input_size), "count": input_size}
    spread(m, at, (weights.request, row), (input.request, {"start": 0, "count": input_size}))

    def dot(m: Module, x: Any, w: Any) -> Steps:
        terms = [Mux(x.keep[j], x.data[j] * w.data[j], 0) for j in range(len(x.keep))]
        terms, last = yield terms, x.last
        total, last = yield from together(tree(operator.add, terms), last)
        return {"total": total, "last": last}

    parts = stage(m, "dot", dot, [input.data, weights.data])
    sums, total = port_of(Beat(signed(32), 1)).create(), Signal(signed(32))
    m.d.comb += [parts.ready.eq(~sums.valid | sums.ready), sums.p.data[0].eq(total)]
    with m.If(parts.ready):
        m.d.sync += [
            total.eq(Mux(sums.valid, 0, total) + Mux(parts.valid, parts.p.total, 0)),
            sums.valid.eq(parts.valid & parts.p.last),
        ]
    offset = Signal(signed(33))
    m.d.sync += offset.eq(zero_point - output_minus)

    def finish(m: Module, bias: Any, total: Any) -> Steps:
        return _requantise(m, total, bias, scale, shift, offset)

    link(m, each_lane(m, "requantise", finish, [bias, sums], signed(8)), output)
