"""Closing the gaps in a stream, for outputs whose length depends on the data."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .axi import fired
from .parts.pipeline import named
from .streams import Beat, beat_of, first_lanes, port_of


class Compact(wiring.Component):
    """Pack the kept lanes of ``i`` into full beats on ``o``, in order, then offer their ``count``.

    One beat per cycle; latency two cycles. Its area grows with the square of the lanes.
    """

    i: Any
    o: Any
    count: Any

    def __init__(self, beat: Beat) -> None:
        counter = port_of(Beat(unsigned(32), 1))
        super().__init__({"i": In(port_of(beat)), "o": Out(port_of(beat)), "count": Out(counter)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, beat = self.i, self.o, beat_of(self.i)
        lanes, width = beat.lanes, beat.element.width

        # First, move the kept lanes of one beat to its front.
        dense, amount = Signal(lanes * width, reset_less=True), Signal(range(lanes + 1))
        arrived, ending = Signal(), Signal()
        advance = (~o.valid | o.ready) & ~self.count.valid
        m.d.comb += i.ready.eq(advance)
        with m.If(advance):
            packed: Any = Const(0)
            for lane in reversed(range(lanes)):
                packed = Mux(i.p.keep[lane], Cat(i.p.data[lane], packed), packed)
                packed = named(m, packed, f"packed_from_{lane}")
            m.d.sync += [
                dense.eq(packed),
                amount.eq(sum(i.p.keep)),
                arrived.eq(i.valid),
                ending.eq(i.p.last),
            ]

        # Then append them to those that did not yet fill a beat.
        waiting, fill = Signal(lanes * width), Signal(range(lanes + 1))
        flushing, total = Signal(), self.count.p.data[0]
        joined = (
            waiting | (dense << Cat(Const(0, width.bit_length() - 1), fill))[: 2 * lanes * width]
        )
        reached = fill + amount
        m.d.comb += [self.count.p.keep.eq(1), self.count.p.last.eq(1)]
        with m.If(fired(o)):
            m.d.sync += o.valid.eq(0)
        with m.If(fired(self.count)):
            m.d.sync += self.count.valid.eq(0)
        with m.If(advance & flushing):
            m.d.sync += [
                o.p.data.eq(waiting),
                o.p.keep.eq(first_lanes(fill, lanes)),
                o.p.last.eq(1),
            ]
            m.d.sync += [o.valid.eq(1), self.count.valid.eq(1), flushing.eq(0)]
        with m.Elif(advance & arrived):
            m.d.sync += [total.eq(total + amount), flushing.eq(ending)]
            with m.If(reached >= lanes):
                m.d.sync += [o.p.data.eq(joined), o.p.keep.eq(-1), o.valid.eq(1)]
                m.d.sync += [waiting.eq(joined[lanes * width :]), fill.eq(reached - lanes)]
            with m.Else():
                m.d.sync += [waiting.eq(joined), fill.eq(reached)]
        return m
