"""The streams between the shell and a datapath, and parts that reshape them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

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
    """Holds ``depth`` payloads of any shape. Latency three cycles; from depth 4, one per cycle.

    The RAM has a register of its own behind it, since a block RAM's output takes most of a clock
    period. With ``whole_packets``, no payload leaves until the next one marked ``last`` is in.
    """

    i: Any
    o: Any
    level: Signal

    def __init__(self, shape: Any, *, depth: int, whole_packets: bool = False) -> None:
        self._depth, self._whole_packets = depth, whole_packets
        port = stream.Signature(shape)
        super().__init__({"i": In(port), "o": Out(port), "level": Out(range(depth + 1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, bits = self.i, self.o, max(1, ceil_log2(self._depth))
        # A row that is read as it is written is not used, so Yosys need not add logic for that.
        unchecked: Any = {"no_rw_check": 1}
        storage = Memory(shape=len(Value.cast(i.p)), depth=2**bits, init=[], attrs=unchecked)
        m.submodules.storage = storage
        sink, source = storage.write_port(), storage.read_port()
        written = released = Signal(bits + 1, name="written")
        read = Signal(bits + 1)
        fetched = Signal()
        full = Signal()
        held = Signal.like(source.data, reset_less=True)
        if self._whole_packets:
            released = Signal(bits + 1)
            with m.If(fired(i) & i.p.last):
                m.d.sync += released.eq(written + 1)

        m.d.comb += [sink.en.eq(fired(i)), sink.addr.eq(written), sink.data.eq(i.p)]
        with m.If(fired(i)):
            m.d.sync += written.eq(written + 1)
        with m.If(fired(i) != fired(o)):
            m.d.sync += self.level.eq(self.level + Mux(fired(i), 1, -1))
            m.d.sync += full.eq(fired(i) & (self.level == self._depth - 1))
        m.d.comb += [i.ready.eq(~full), o.p.eq(held)]

        m.d.comb += [source.en.eq(~o.valid | o.ready), source.addr.eq(read)]
        with m.If(source.en):
            m.d.sync += [fetched.eq(read != released), o.valid.eq(fetched)]
            with m.If(read != released):
                m.d.sync += read.eq(read + 1)
            with m.If(fetched):
                m.d.sync += held.eq(source.data)
        return m
