"""OpenVX's two scalers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from amaranth import Array as Table
from amaranth import Module, Mux, Signal, unsigned

from ..arguments import Input, Output, Scalar
from ..axi import fired
from ..calls import Array
from ..definition import kernel
from ..errors import ArgumentError
from ..interface import Constraint
from ..natural import with_axes
from ..parts.flow import link, through
from ..parts.loops import Loops, Setup
from ..parts.pipeline import Steps, fit, smaller, stage, together
from ..parts.resampling import FRACTION_BITS, SIDE_BITS, pick, source_coordinate
from ..parts.rows import Pack
from ..streams import Fifo, beat_of, port_of
from . import pocl

_MAX_SIDE = 2**SIDE_BITS - 1
_ONE = 2**FRACTION_BITS
_CHUNK_BEATS = 8
"""The bilinear scaler reads its two rows in turns of this length, and so needs no line buffer."""
_SCALARS = [
    Scalar("width_scale", np.float32),
    Scalar("height_scale", np.float32),
    *pocl.sizes("input_width input_height", 1, _MAX_SIDE, "int"),
    pocl.lanes(8),
]


@np.errstate(over="ignore")
def _coordinates(count: int, scale: Any, size: int) -> Array:
    """In fixed point, within the image."""
    half = np.float32(0.5)
    exact = (np.arange(count, dtype=np.float32) + half) * scale - half
    return (np.clip(exact, 0, size - 1).astype(np.float64) * _ONE).astype(np.int32)


def _nearest_reference(
    input: Array, width_scale: Any, height_scale: Any, width: int, height: int
) -> Array:
    axes = zip((height, width), (height_scale, width_scale), input.shape, strict=False)
    ys, xs = ((_coordinates(*axis) + _ONE // 2) // _ONE for axis in axes)
    return input.take(ys, 0).take(xs, 1)


def _bilinear_reference(
    input: Array, width_scale: Any, height_scale: Any, width: int, height: int
) -> Array:
    def blend(planes: Array, axis: int, count: int, scale: Any) -> Array:
        first, weight = np.divmod(_coordinates(count, scale, planes.shape[axis]), _ONE)
        weight = weight.astype(np.uint32).reshape(-1, *[1] * (2 - axis))
        total = planes.take(first, axis) * (_ONE - weight)
        total += planes.take(first + 1, axis, mode="clip") * weight
        return total

    total = blend(blend(input, 1, height, height_scale), 2, width, width_scale)
    total += _ONE**2 // 2
    total >>= 2 * FRACTION_BITS
    return total.astype(np.uint8)


def _natural(*, planar: bool) -> Callable[..., Array]:
    def call(plain: Callable[..., Any], image: Array, height: int, width: int) -> Array:
        given = with_axes(image, "image", "height, width", "height, width, channels")
        if min(height, width) < 1:
            raise ArgumentError(f"the result would be {height} x {width}; each side must be from 1")
        pixels = np.atleast_3d(given)
        scales = given.shape[1] / width, given.shape[0] / height
        result = plain(np.moveaxis(pixels, 2, 2 - 2 * planar), *scales, width=width, height=height)
        return np.moveaxis(result, 2 - 2 * planar, 2).reshape(height, width, *given.shape[2:])

    return call


def _draw(random: np.random.Generator, length: int) -> dict[str, Any]:
    drawn: dict[str, Any] = {"channels": int(random.choice([1, 1, 2, 3, 4, 7]))}
    for name, most in (("width", min(length, 100)), ("height", 4)):
        size, source = (int(each) for each in random.integers(1, 1 + most, 2))
        odd = random.choice([1e-42, 0.5, 1, 3e38, random.uniform(0.01, 9)])
        drawn |= {name: size, f"input_{name}": source}
        drawn[f"{name}_scale"] = odd if random.random() < 0.3 else source / size
    return drawn


def _options(*constraints: Constraint) -> dict[str, Any]:
    return {
        "version": pocl.VERSION,
        "global_size": ("width", "height", "channels"),
        "constraints": [
            "0 < width_scale < inf",
            "0 < height_scale < inf",
            *pocl.within("width height channels", _MAX_SIDE),
            *constraints,
        ],
        "lanes": {"input": "bus_width // 8", "output": "min(lanes, bus_width // 8)"},
        "draw": _draw,
        "small": {"lanes": 2},
    }


def _nearest(m: Module, index: Any, scale: Any, size: Any) -> Steps:
    fixed = yield from source_coordinate(m, index, scale)
    return (yield smaller((fixed + _ONE // 2)[FRACTION_BITS:], size - 1)[:SIDE_BITS])


def _between(m: Module, index: Any, scale: Any, size: Any) -> Steps:
    """The later of the two pixels, and its weight."""
    fixed = yield from source_coordinate(m, index, scale)
    later = fixed[FRACTION_BITS:] + 1
    weight = Mux(later < size, fixed[:FRACTION_BITS], _ONE)
    return (yield Mux(later < size, later, size - 1)[:SIDE_BITS], weight)


def _axis(given: dict[str, Any], side: str) -> tuple[Any, Any]:
    """The scale, and the input's size."""
    return given[f"{side}_scale"], given[f"input_{side}"][:SIDE_BITS]


def _flags(at: Loops) -> dict[str, Any]:
    return {"keep": at.keep("x"), "ends_row": at.last["x"], "last": at.final}


def _store(m: Module, picked: Any, finish: Callable[..., Any], output: Any) -> None:
    def lanes(m: Module, p: Any) -> Steps:
        steps = [finish(p, lane) for lane in range(len(p.group.keep))]
        *pixels, keep, last = yield from together(*steps, p.group.keep, p.group.last)
        return {"data": pixels, "keep": keep, "last": last}

    rows = stage(m, "finish", lanes, [picked], port_of(beat_of(output)).create())
    link(m, through(m, "pack", Pack(beat_of(output)), rows), output)


def _interleaved(m: Module, at: Loops, channels: Any, lanes: int) -> list[tuple[Any, Any]]:
    """The column and the channel of each lane, as ``at`` goes along rows of bytes."""

    def divided(number: int) -> tuple[Any, Any]:
        answers = [divmod(number, max(1, count)) for count in range(lanes + 2)]
        quotient, remainder = (Signal(range(lanes + 1), reset_less=True) for _ in range(2))
        for target, column in zip((quotient, remainder), zip(*answers, strict=True), strict=True):
            m.d.sync += target.eq(Table(column)[smaller(channels, lanes + 1)])
        return quotient, remainder

    (x_step, z_step), counters = divided(lanes), []
    for lane in range(lanes):
        x, z = Signal(SIDE_BITS + 1, name=f"x{lane}"), Signal(len(channels), name=f"z{lane}")
        first, wraps = divided(lane), z + z_step >= channels
        with m.If(~at.valid | (at.ready & at.last["x"])):
            m.d.sync += [x.eq(first[0]), z.eq(first[1])]
        with m.Elif(at.ready):
            m.d.sync += [x.eq(x + x_step + wraps), z.eq(z + z_step - Mux(wraps, channels, 0))]
        counters.append((_saturated(x), z))
    return counters


def _saturated(column: Any) -> Any:
    """The spare lanes at the end of the longest row must not wrap to its start."""
    return Mux(column[SIDE_BITS], _MAX_SIDE, column[:SIDE_BITS])


@kernel(
    Input(
        "input",
        np.uint8,
        ("input_height", "input_width", "channels"),
        commanded=True,
        type_name=pocl.BYTES,
    ),
    Output("output", np.uint8, ("height", "width", "channels"), type_name=pocl.BYTES),
    *_SCALARS,
    name="org.khronos.openvx.scale_image.nn.u8",
    reference=_nearest_reference,
    call=_natural(planar=False),
    notes="Channels are interleaved. Coordinates are clamped. PoCL exchanges x and y, which is "
    "right only for squares; we do not.",
    **_options(Constraint("channels <= bus_width // 8", "a pixel must fit a word of the bus")),
)
def nearest(
    m: Module, input: Any, output: Any, width: Any, height: Any, channels: Any, **given: Any
) -> None:
    """Resize an image, taking the nearest pixel."""
    setup, lanes = Setup(m), beat_of(output).lanes
    channels = channels[: beat_of(input.data).lanes.bit_length()]
    length = setup.product(given["input_width"], channels)[: SIDE_BITS + len(channels)]
    output_length = setup.product(width, channels)
    rows = Loops(m, "rows", setup.done, y=height)
    y = rows.linear(y=1)

    def request(m: Module, _: Any) -> Steps:
        row = yield from _nearest(m, y, *_axis(given, "height"))
        return {"start": (yield row * length), "count": length}

    stage(m, "request", request, [rows], input.request)
    at = Loops(m, "bytes", setup.done, y=height, x=(output_length, lanes))
    counters, flags = _interleaved(m, at, channels, lanes), _flags(at)

    def place(m: Module, x: Any, z: Any) -> Steps:
        column, z = yield from together(_nearest(m, x, *_axis(given, "width")), z)
        return column * channels + z

    def locate(m: Module, _: Any) -> Steps:
        lanes = together(*(place(m, *each) for each in counters))
        places, carried = yield from together(lanes, list(flags.values()))
        return {"places": places, **dict(zip(flags, carried, strict=True))}

    picked = pick(m, [input.data], stage(m, "locate", locate, [at]), length, pairs=False)
    _store(m, picked, lambda p, lane: p.picked[0][lane], output)


def _deal(m: Module, source: Any) -> list[Any]:
    """Two streams, which get the runs of ``source`` in turn."""
    queues = [Fifo(beat_of(source), depth=2 * _CHUNK_BEATS) for _ in range(2)]
    turn = Signal()
    for number, queue in enumerate(queues):
        m.submodules[f"row{number}"] = queue
        m.d.comb += [queue.i.p.eq(source.p), queue.i.valid.eq(source.valid & (turn == number))]
    m.d.comb += source.ready.eq(Mux(turn, queues[1].i.ready, queues[0].i.ready))
    m.d.sync += turn.eq(turn ^ (fired(source) & source.p.last))
    return [queue.o for queue in queues]


def _mix(first: Any, second: Any, weight: Any) -> Steps:
    first, rise, weight = yield first, second - first, weight
    first, gain = yield first, rise * weight
    return fit(first.shift_left(FRACTION_BITS) + gain, unsigned(len(first) + FRACTION_BITS))


def _blend(p: Any, lane: int) -> Steps:
    rows = [_mix(row[lane][:8], row[lane][8:], p.group.across[lane]) for row in p.picked]
    total = yield from _mix(*(yield (yield from together(*rows, p.group.down))))
    return (total[2 * FRACTION_BITS - 1 :] + 1)[1:]


@kernel(
    Input(
        "input",
        np.uint8,
        ("channels", "input_height", "input_width"),
        commanded=True,
        type_name=pocl.BYTES,
    ),
    Output("output", np.uint8, ("channels", "height", "width"), type_name=pocl.BYTES),
    *_SCALARS,
    name="org.khronos.openvx.scale_image.bl.u8",
    reference=_bilinear_reference,
    call=_natural(planar=True),
    notes="Channels are planar. Coordinates are clamped. Weights have 12 bits and the result is "
    "rounded, as in OpenVX; PoCL exchanges two weights and truncates.",
    **_options(),
)
def bilinear(
    m: Module, input: Any, output: Any, width: Any, height: Any, channels: Any, **given: Any
) -> None:
    """Resize an image, interpolating between four pixels."""
    setup, lanes, length = Setup(m), beat_of(output).lanes, given["input_width"][:SIDE_BITS]
    plane, chunk = (
        setup.product(length, given["input_height"]),
        _CHUNK_BEATS * beat_of(input.data).lanes,
    )
    reads = Loops(m, "reads", setup.done, z=channels, y=height, x=(length, chunk), row=2)
    read_y, run = reads.linear(y=1), (reads.linear(z=plane, x=chunk), reads.count("x"))

    def request(m: Module, _: Any) -> Steps:
        rows = _between(m, read_y, *_axis(given, "height"))
        (later, _), upper, carried = yield from together(rows, ~reads.last["row"], run)
        row, carried = yield (later - (upper & later.any()))[:SIDE_BITS], carried
        offset, (start, count) = yield row * length, carried
        return {"start": start + offset, "count": count}

    stage(m, "request", request, [reads], input.request)
    at = Loops(m, "pixels", setup.done, z=channels, y=height, x=(width, lanes))
    x, y, flags = at.linear(x=lanes), at.linear(y=1), _flags(at)

    def locate(m: Module, _: Any) -> Steps:
        columns = [_between(m, x | lane, *_axis(given, "width")) for lane in range(lanes)]
        row = _between(m, y, *_axis(given, "height"))
        *columns, (_, down), carried = yield from together(*columns, row, list(flags.values()))
        places, across = map(list, zip(*columns, strict=True))
        return {"places": places, "across": across, "down": down} | dict(
            zip(flags, carried, strict=True)
        )

    groups = stage(m, "locate", locate, [at])
    _store(m, pick(m, _deal(m, input.data), groups, length, pairs=True), _blend, output)
