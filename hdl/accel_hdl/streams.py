"""The streams between the shell and a datapath, and parts that reshape them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from .axi import fired


def shape_of(dtype: np.dtype[Any]) -> Shape:
    """Integers keep their sign. Floats travel as their raw bits."""
    return Shape(8 * dtype.itemsize, signed=dtype.kind == "i")


class Beat(data.StructLayout):
    """``data`` holds ``lanes`` elements, first in lane 0; ``keep`` has a bit for each real one.

    A stream ends with a beat marked ``last``. Even an empty one has that beat, with no lane kept.
    """

    def __init__(self, element: Shape, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__({"data": data.ArrayLayout(element, lanes), "keep": lanes, "last": 1})


def beat_of(port: Any) -> Beat:
    return port.payload.shape()


def port_of(beat: data.Layout, *, always_ready: bool = False) -> stream.Signature:
    return stream.Signature(beat, always_ready=always_ready)


def join(m: Module, sources: Sequence[Any], ready: Value) -> Value:
    """Take a beat from all ``sources`` at once, when ``ready``. Returns whether all offer one."""
    valid = Cat(source.valid for source in sources).all()
    for source in sources:
        if not isinstance(source.ready, Const):
            m.d.comb += source.ready.eq(valid & ready)
    return valid


def fork(m: Module, valid: Value, sinks: Sequence[Any]) -> Value:
    """Offer a beat to all ``sinks``, which take it in their own time. Returns whether all have."""
    if len(sinks) == 1:
        m.d.comb += sinks[0].valid.eq(valid)
        return sinks[0].ready
    served = Signal(len(sinks))
    ready = Cat(served[index] | sink.ready for index, sink in enumerate(sinks)).all()
    m.d.comb += [sink.valid.eq(valid & ~served[index]) for index, sink in enumerate(sinks)]
    m.d.sync += served.eq(Mux(ready, 0, served | Cat(fired(sink) for sink in sinks)))
    return ready


def first_lanes(count: Value, lanes: int) -> Value:
    """A ``keep`` mask of the first ``count`` lanes, for a count from 0 to ``lanes``."""
    return Const(2**lanes - 1) >> (lanes - count).as_unsigned()[: lanes.bit_length()]


def window(m: Module, lanes: Value, start: Value, width: int, count: int) -> Value:
    """``count`` lanes of ``width`` bits, from lane ``start`` of ``lanes``.

    In four-way steps: each fills a 6-input LUT, and simulators copy words where ``>>`` moves bits.
    """
    for low in reversed(range(0, len(start), 2)):
        step, digit = width << low, start[low : low + 2]
        chosen = Signal(count * width + step - width, name=f"window{low}")
        with m.Switch(digit):
            for way in range(2 ** len(digit)):
                with m.Case(way) if way + 1 < 2 ** len(digit) else m.Default():
                    m.d.comb += chosen.eq(lanes[way * step : way * step + len(chosen)])
        lanes = chosen
    return lanes[: count * width]


class Narrow(wiring.Component):
    """Serve each beat as several of ``lanes`` lanes. Only the last beat may be partly kept."""

    i: Any
    o: Any

    def __init__(self, beat: Beat, *, lanes: int) -> None:
        super().__init__({"i": In(port_of(beat)), "o": Out(port_of(Beat(beat.element, lanes)))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = beat_of(self.o).lanes
        width = lanes * beat_of(self.o).element.width
        held = Signal(beat_of(self.i), reset_less=True)
        final = ~held.keep[lanes:].any()
        m.d.comb += [
            self.o.p.data.eq(held.data),
            self.o.p.keep.eq(held.keep),
            self.o.p.last.eq(held.last & final),
            self.i.ready.eq(~self.o.valid | (self.o.ready & final)),
        ]
        with m.If(self.i.ready):
            m.d.sync += [self.o.valid.eq(self.i.valid), held.eq(self.i.p)]
        with m.Elif(self.o.ready):
            m.d.sync += [
                held.data.eq(held.data.as_value()[width:]),
                held.keep.eq(held.keep[lanes:]),
            ]
        return m


class Widen(wiring.Component):
    """Gather beats into ones of ``lanes`` lanes. One input beat per cycle; latency one cycle."""

    i: Any
    o: Any

    def __init__(self, beat: Beat, *, lanes: int) -> None:
        super().__init__({"i": In(port_of(beat)), "o": Out(port_of(Beat(beat.element, lanes)))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        narrow = beat_of(self.i)
        parts = beat_of(self.o).lanes // narrow.lanes
        part = Signal(range(parts))
        m.d.comb += self.i.ready.eq(~self.o.valid | self.o.ready)
        with m.If(fired(self.o)):
            m.d.sync += [self.o.valid.eq(0), self.o.p.keep.eq(0)]
        with m.If(fired(self.i)):
            piece = self.i.p.data.as_value()
            m.d.sync += [
                self.o.p.data.as_value().word_select(part, len(piece)).eq(piece),
                self.o.p.keep.word_select(part, narrow.lanes).eq(self.i.p.keep),
                self.o.p.last.eq(self.i.p.last),
                self.o.valid.eq(self.i.p.last | (part == parts - 1)),
                part.eq(Mux(self.i.p.last, 0, part + 1)),
            ]
        return m


class Fifo(wiring.Component):
    """Holds ``depth`` payloads of any shape in a synchronous RAM. Latency two cycles."""

    i: Any
    o: Any
    empty: Signal

    def __init__(self, shape: Any, *, depth: int) -> None:
        self._depth = depth
        port = stream.Signature(shape)
        super().__init__({"i": In(port), "o": Out(port), "empty": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width = len(Value.cast(self.i.p))
        m.submodules.fifo = fifo = SyncFIFOBuffered(width=width, depth=self._depth + 1)
        m.d.comb += [
            fifo.w_data.eq(self.i.p),
            fifo.w_en.eq(self.i.valid),
            self.i.ready.eq(fifo.w_rdy),
            self.o.p.eq(fifo.r_data),
            self.o.valid.eq(fifo.r_rdy),
            fifo.r_en.eq(self.o.ready),
            self.empty.eq(fifo.level == 0),  # pyright: ignore[reportAttributeAccessIssue]
        ]
        return m
