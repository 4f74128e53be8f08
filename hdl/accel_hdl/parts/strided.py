"""Reading every n-th element of a commanded buffer, and rows that may overhang an image."""

import operator
from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data

from ..axi import fired
from ..commanded import MAX_OPEN_READS, Commanded
from ..streams import Beat, Fifo, Widen, beat_of, port_of, window
from .flow import repeated, spread, through
from .pipeline import Steps, clamp, fold, named, stage

MAX_STRIDE = 4096


def _request(m: Module, source: Commanded, requests: Any, *notes: str) -> Any:
    """Pass requests on. Returns a stream of their ``notes``, for when the data arrives."""
    fields = {name: requests.p[name] for name in notes}
    layout = data.StructLayout({name: value.shape() for name, value in fields.items()})
    m.submodules.notes = fifo = Fifo(layout, depth=MAX_OPEN_READS)
    run = {"start": requests.p.start, "count": requests.p.count}
    spread(m, requests, (source.request, run), (fifo.i, fields))
    return fifo.o


def strided_read(
    parent: Module, name: str, source: Commanded, requests: Any, *, stride: Any, lanes: int
) -> Any:
    """A stream with one beat of ``lanes`` for each request of ``start``, ``count`` and ``skip``.

    Lane ``j`` holds element ``j * stride - skip`` of the run, and is kept if the run has it.
    ``stride`` and ``skip`` are at most :data:`MAX_STRIDE`. One beat of the source per cycle.
    """
    m = parent.submodules[name] = Module()
    beat = beat_of(source.data)
    distance = signed((lanes * MAX_STRIDE).bit_length() + 1)
    places = [Signal(distance, name=f"place{j}", reset_less=True) for j in range(lanes)]
    m.d.sync += [place.eq(stride[: MAX_STRIDE.bit_length()] * j) for j, place in enumerate(places)]
    passed = Signal(distance)
    with m.If(fired(source.data)):
        m.d.sync += passed.eq(Mux(source.data.p.last, 0, passed + beat.lanes))

    def locate(m: Module, p: Any, note: Any) -> Steps:
        count = fold(operator.add, list(p.keep))
        elements, last, count, base = yield p.data, p.last, count, note.skip + passed
        offsets = [(place - base)[: distance.width] for place in places]
        return {"data": elements, "last": last, "count": count, "offsets": offsets}

    notes = repeated(m, _request(m, source, requests, "skip"), source.data.p.last)
    located = stage(m, "locate", locate, [source.data, notes])
    p, o = located.p, port_of(Beat(beat.element, lanes)).create()
    picked = [Signal(beat.element, name=f"picked{j}", reset_less=True) for j in range(lanes)]
    keep, fresh = Signal(lanes, reset_less=True), Signal(init=1)
    hits = named(m, Cat(offset < p.count for offset in p.offsets), "hits")
    m.d.comb += [o.p.eq(Cat(*picked, keep, 1)), located.ready.eq(~o.valid | o.ready)]
    with m.If(located.ready):
        m.d.sync += o.valid.eq(located.valid & p.last)
    with m.If(fired(located)):
        m.d.sync += [fresh.eq(p.last), keep.eq(hits | Mux(fresh, 0, keep))]
    for j, offset in enumerate(p.offsets):
        lane = offset[: beat.lanes.bit_length() - 1]
        element = window(m, p.data.as_value(), lane, beat.element.width, 1)
        with m.If(fired(located) & hits[j]):
            m.d.sync += picked[j].eq(element)
    return o


def clamped_read(
    parent: Module, name: str, source: Commanded, corners: Any, *, size: Any, columns: int
) -> Any:
    """For each signed ``x`` and ``y`` of ``corners``, a ``row`` of ``columns`` pixels from there.

    ``size`` is the image's (width, height); beyond it, the nearest pixel repeats. The source's
    beats have at most as many lanes as the next power of two.
    """
    m = parent.submodules[name] = Module()
    (width, height), bits = size, beat_of(source.data).element.width
    lane_bits = (columns - 1).bit_length()

    def plan(m: Module, at: Any) -> Steps:
        x, end, y = yield at.x, at.x + (columns - 1), clamp(at.y, 0, height - 1)[: len(height)]
        first, final = (clamp(each, 0, width - 1)[: len(width)] for each in (x, end))
        skip = clamp(-x, 0, columns - 1)[:lane_bits]
        first, final, skip, row = yield first, final, skip, y * width
        extra = (final - first)[:lane_bits]
        return {"start": row + first, "count": extra + 1, "extra": extra, "skip": skip}

    def pad(m: Module, p: Any, note: Any) -> Steps:
        final = window(m, p.data.as_value(), note.extra, bits, 1)
        p, final, skip = yield p, final, note.skip
        filled = Cat(Mux(p.keep[j], p.data[j], final) for j in range(columns))
        filled, skip = yield filled, skip
        padded = Cat(filled[:bits].replicate(2**lane_bits - 1), filled)
        return {"row": window(m, padded, ~skip, bits, columns)}

    notes = _request(m, source, stage(m, "plan", plan, [corners]), "extra", "skip")
    whole = through(m, "widen", Widen(beat_of(source.data), lanes=2**lane_bits), source.data)
    return stage(m, "pad", pad, [whole, notes])
