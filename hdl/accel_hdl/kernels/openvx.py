"""OpenVX's conversion of depth, and its search for extremes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.memory import Memory

from ..arguments import Input, Output, Scalar
from ..axi import fired
from ..calls import Array
from ..definition import kernel
from ..natural import with_axes
from ..parts import float32
from ..parts.loops import Loops, Setup
from ..parts.pipeline import Steps, stage, together, tree
from ..streams import beat_of, fork
from . import pocl

_BLOCK = 1 << 15


@np.errstate(all="ignore")
def _convert_reference(input: Array, norm: Any, offset: Any) -> Array:
    result = np.subtract(input, offset, dtype=np.float32)
    result /= norm
    tame = np.isfinite(norm) and np.isfinite(offset) and norm != 0
    return result if tame else float32.canonical(result)


@kernel(
    Input("input", np.uint8, type_name=pocl.BYTES),
    Output("output", np.float32),
    Scalar("norm", np.float32),
    Scalar("offset", np.float32),
    name="org.khronos.openvx.tensor_convert_depth.wrap.u8.f32",
    version=pocl.VERSION,
    reference=_convert_reference,
    notes="The division is correctly rounded; a `norm` of 0 gives infinity or NaN.",
)
def convert_depth(m: Module, input: Any, output: Any, norm: Any, offset: Any) -> None:
    """`(input - offset) / norm`, from bytes to float32."""
    # There are only 256 results, so one divider fills a table that all lanes look up.
    at = Loops(m, "bytes", byte=256)
    byte = at.linear(0, 8, byte=1)

    def convert(m: Module, _: Any) -> Steps:
        value = yield (yield from float32.from_integer(m, byte))
        value = yield (yield from float32.subtract(m, value, offset))
        return {"value": (yield from float32.divide(m, value, norm))}

    results, filled = stage(m, "convert", convert, [at]), Signal(9)
    m.submodules.table = table = Memory(shape=32, depth=256, init=[])
    write, reads = table.write_port(), [table.read_port() for _ in input.p.data]
    m.d.comb += [results.ready.eq(1), write.en.eq(results.valid)]
    m.d.comb += [write.addr.eq(filled), write.data.eq(results.p.value)]
    m.d.sync += filled.eq(filled + results.valid)

    m.d.comb += input.ready.eq(filled[8] & (~output.valid | output.ready))
    for read, index in zip(reads, input.p.data, strict=True):
        m.d.comb += [read.addr.eq(index), read.en.eq(fired(input))]
    flags = Signal(len(reads) + 1)
    m.d.comb += output.p.eq(Cat(*(read.data for read in reads), flags))
    with m.If(input.ready):
        m.d.sync += [output.valid.eq(input.valid), flags.eq(Cat(input.p.keep, input.p.last))]


def _extremes_reference(input: Array, height: int, width: int) -> tuple[Any, ...]:
    # argmin copies an array that is read-only, so it gets only the block that holds the answer.
    flat, starts = input.reshape(-1), np.arange(0, input.size, _BLOCK)
    low = starts[np.minimum.reduceat(flat, starts).argmin()]
    high = starts[np.maximum.reduceat(flat, starts).argmax()]
    places = int(low + flat[low:][:_BLOCK].argmin()), int(high + flat[high:][:_BLOCK].argmax())
    locations = ([place % width, place // width % height] for place in places)
    return *(input.flat[place] for place in places), *locations


def _call_extremes(plain: Callable[..., Any], input: Array) -> tuple[Any, ...]:
    planes = with_axes(input, "input", "height, width", "depth, height, width")
    depth, height, width = (1, *planes.shape)[-3:]
    return plain(planes.reshape(depth * height, width), height=height, depth=depth)


@kernel(
    Input("input", np.uint8, ("depth * height", "width"), type_name=pocl.BYTES),
    *(Output(name, np.uint8, (), type_name=pocl.BYTES) for name in ("min", "max")),
    *(Output(name, np.uint32, 2, type_name="unsigned int*") for name in ("minloc", "maxloc")),
    name="org.khronos.openvx.minmaxloc.r1.u8",
    version=pocl.VERSION,
    global_size=("width", "height", "depth"),
    constraints=["min(width, height, depth) >= 1"],
    lanes={"input": "bus_width // 8", "minloc": 2, "maxloc": 2},
    reference=_extremes_reference,
    call=_call_extremes,
    notes="`min` and `max` are one byte each, where PoCL's emulator stores four. A flat image "
    "gives (0, 0).",
)
def minmaxloc(m: Module, input: Any, width: Any, height: Any, **outputs: Any) -> None:
    """The least and the greatest byte, and the (x, y) at which each first occurs."""
    lanes = beat_of(input).lanes
    lane_bits = lanes.bit_length() - 1

    def least(values: list[Any], keep: Any) -> Steps:
        entries = [Cat(Mux(keep[j], x, 255), Const(j, lane_bits)) for j, x in enumerate(values)]
        return (yield from tree(lambda a, b: Mux(b[:8] < a[:8], b, a), (yield entries), ways=2))

    def search(m: Module, p: Any) -> Steps:
        # The greatest value has the least complement.
        sides = least(list(p.data), p.keep), least([~x for x in p.data], p.keep)
        low, high, last = yield from together(*sides, p.last)
        return {"min": low, "max": high, "last": last}

    found, beats, ended = stage(m, "search", search, [input]), Signal(32 - lane_bits), Signal()
    m.d.comb += found.ready.eq(1)
    with m.If(found.valid):
        m.d.sync += [beats.eq(beats + 1), ended.eq(found.p.last)]
    for name in ("min", "max"):
        entry, best, place = found.p[name], Signal(8, init=255, name=name), Signal(32)
        with m.If(found.valid & (entry[:8] < best)):
            m.d.sync += [best.eq(entry), place.eq(Cat(entry[8:], beats))]
        setup = Setup(m, ended)
        row, x = setup.divide(place, width)
        _, y = setup.divide(row, height)
        sinks, sent = [outputs[name], outputs[f"{name}loc"]], Signal()
        for sink, value in zip(sinks, (best if name == "min" else ~best, Cat(x, y)), strict=True):
            m.d.comb += [sink.p.data.eq(value), sink.p.keep.eq(-1), sink.p.last.eq(1)]
        with m.If(fork(m, setup.done & ~sent, sinks) & setup.done):
            m.d.sync += sent.eq(1)
