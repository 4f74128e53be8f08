"""``pocl.maxpool.i8``."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal

from ..arguments import Input, Output
from ..axi import fired
from ..calls import Array
from ..commanded import Commanded
from ..definition import kernel
from ..natural import pair, with_axes
from ..parts.flow import link, through
from ..parts.loops import Loops, Setup
from ..parts.pipeline import Steps, larger, smaller, stage
from ..parts.rows import Pack
from ..parts.strided import strided_read
from ..streams import beat_of, join, port_of
from . import pocl
from .layers import INPUT_PLANE, OUTPUT, WINDOW, WINDOWED, draw_window, window_axes, windowed

_SPAN = 4
"""How many columns of a window one read serves."""


def _reference(
    input: Array,
    window_size_x: int,
    window_size_y: int,
    stride_x: int,
    stride_y: int,
    width: int,
    height: int,
) -> Array:
    rows = reduce(np.maximum, (input[:, r::stride_y][:, :height] for r in range(window_size_y)))
    return reduce(np.maximum, (rows[..., s::stride_x][..., :width] for s in range(window_size_x)))


def _call(plain: Callable[..., Any], input: Array, window: Any = 2, stride: Any = None) -> Array:
    given = with_axes(input, "input", "height, width", "channels, height, width")
    covered, scalars = windowed(given, pair(window, "window"), window if stride is None else stride)
    result = plain(covered if given.ndim == 3 else covered[None], **scalars)
    return result if given.ndim == 3 else result[0]


def _running_maximum(m: Module, source: Any, span: Any) -> Any:
    """A stream in which each element is the greatest of the last ``span``, from 1 to 4."""
    beat = beat_of(source)
    earlier = [Signal(beat.element, name=f"earlier{j}") for j in range(_SPAN - 1)]
    with m.If(fired(source)):
        m.d.sync += Cat(earlier).eq(source.p.data[1 - _SPAN :])

    def steps(m: Module, p: Any) -> Steps:
        row = [*earlier, *p.data]
        pairs = [Mux((span > 1) & (a > b), a, b) for a, b in pairwise(row)]
        pairs, keep, last = yield pairs, p.keep, p.last
        spans = [
            Mux(span > 2, larger(c, Mux(span == 3, b, a)), c)
            for a, b, c in zip(pairs, pairs[1:], pairs[2:], strict=False)
        ]
        return {"data": spans, "keep": keep, "last": last}

    return stage(m, "running_maximum", steps, [source], port_of(beat).create())


@kernel(
    Input("input", np.int8, ("channels", *INPUT_PLANE), commanded=True),
    Output("output", np.int8, OUTPUT),
    *WINDOW,
    pocl.lanes(64, least=4),
    name="pocl.maxpool.i8",
    lanes="min(lanes, bus_width // 8)",
    reference=_reference,
    call=_call,
    draw=partial(draw_window, most=10),
    small={"lanes": 4},
    notes="Ours: the signed maximum of each window, with no padding.",
    **WINDOWED,
)
def maxpool(m: Module, input: Any, output: Any, channels: Any, **scalars: Any) -> None:
    """The greatest int8 of each window."""
    setup, beat = Setup(m), beat_of(output)
    y, x = window_axes(setup, scalars)
    span = setup.value(smaller(x.taps, _SPAN))[:3]
    strides = {"z": setup.product(x.input, y.input), "y": setup.product(x.input, y.stride)}
    nest = {
        "z": channels,
        "y": y.output,
        "x": (x.output, beat.lanes),
        "r": y.taps,
        "s": (x.taps, _SPAN),
    }
    at = Loops(m, "reads", setup.done, **nest)
    row, column = at.linear(**strides, x=x.stride * beat.lanes, r=x.input), at.linear(s=_SPAN)

    def request(m: Module, _: Any) -> Steps:
        # The last read of a row of the window overlaps the one before, which does no harm.
        first = Mux(at.last["s"], x.taps - span, column)
        start, gaps = yield row + first, (at.count("x") - 1).as_unsigned()
        start, reach = yield start, gaps * x.stride
        return {"start": start, "count": reach + span, "skip": 1 - span}

    source = Commanded(input.request, _running_maximum(m, input.data, span))
    requests = stage(m, "request", request, [at])
    vectors = strided_read(m, "gather", source, requests, stride=x.stride, lanes=beat.lanes)

    turn, pooled = Loops(m, "windows", setup.done, **nest), port_of(beat).create()
    fresh, advance = Signal(init=1), ~pooled.valid | pooled.ready
    arrived = join(m, [vectors, turn], advance)
    with m.If(advance):
        m.d.sync += pooled.valid.eq(arrived & turn.ends("r"))
    with m.If(advance & arrived):
        lanes = zip(vectors.p.data, pooled.p.data, strict=True)
        m.d.sync += [
            pooled.p.data.eq(Cat(Mux(fresh | (new > old), new, old) for new, old in lanes)),
            pooled.p.keep.eq(turn.keep("x")),
            pooled.p.last.eq(turn.final),
            fresh.eq(turn.ends("r")),
        ]
    link(m, through(m, "pack", Pack(beat), pooled), output)
