"""Between a flat stream and one in which every row begins a beat."""

import operator
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..streams import Beat, beat_of, first_lanes, port_of, window
from .flow import Skid, link, through
from .loops import Loops
from .pipeline import fold, named, stage


class OnImage(wiring.Component):
    """A part that turns the beats of an image of ``width`` by ``height`` into others."""

    i: Any
    o: Any
    width: Signal
    height: Signal

    def __init__(self, takes: Any, gives: Any) -> None:
        streams = {"i": In(port_of(takes)), "o": Out(port_of(gives))}
        super().__init__({**streams, "width": In(32), "height": In(32)})

    def attach(self, m: Module, name: str, source: Any, width: Any, height: Any) -> Any:
        """Add this part to ``m`` and feed it. Returns its output."""
        m.d.comb += [self.width.eq(width), self.height.eq(height)]
        return through(m, name, self, source)


class Rows(OnImage):
    """Cut a flat stream into rows that each begin in lane 0. One output beat per cycle."""

    def __init__(self, beat: Beat) -> None:
        super().__init__(beat, beat)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o, beat = self.i, self.o, beat_of(self.i)
        lanes, width = beat.lanes, beat.element.width
        plan = stage(
            m,
            "plan",
            lambda m, at: {"count": at.count("x"), "keep": at.keep("x"), "last": at.final},
            [Loops(m, "beats", y=self.height, x=(self.width, lanes))],
        )
        held = Signal(lanes * width, reset_less=True)
        spare = Signal(range(lanes))
        hungry, advance = named(m, plan.p.count > spare, "hungry"), ~o.valid | o.ready
        aligned = window(m, Cat(held[width:], i.p.data), ~spare, width, lanes)
        payload = Signal(beat, reset_less=True)
        m.d.comb += [
            o.p.eq(payload),
            i.ready.eq(advance & plan.valid & hungry),
            plan.ready.eq(advance & (i.valid | ~hungry)),
        ]
        with m.If(advance):
            m.d.sync += o.valid.eq(plan.valid & plan.ready)
        with m.If(plan.valid & plan.ready):
            m.d.sync += [
                payload.eq(Cat(aligned, plan.p.keep, plan.p.last)),
                spare.eq(spare - plan.p.count),
            ]
            with m.If(hungry):
                m.d.sync += held.eq(i.p.data)
        return m


class Pack(wiring.Component):
    """Close the gaps after beats of which only the first lanes are kept. One beat per cycle."""

    i: Any
    o: Any

    def __init__(self, beat: Beat) -> None:
        super().__init__({"i": In(port_of(beat)), "o": Out(port_of(beat))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat = beat_of(self.i)
        lanes, width = beat.lanes, beat.element.width

        def count(m: Module, p: Any) -> dict[str, Any]:
            return {"data": p.data, "count": fold(operator.add, list(p.keep)), "last": p.last}

        i, o = stage(m, "count", count, [self.i]), port_of(beat).create()
        link(m, through(m, "skid", Skid(beat), o), self.o)
        held, fill, flushing = (
            Signal(lanes * width, reset_less=True),
            Signal(range(lanes)),
            Signal(),
        )
        fresh = i.p.data.as_value()
        rotated = window(m, Cat(fresh[width:], fresh), ~fill, width, lanes)
        old = named(m, first_lanes(fill, lanes), "old")
        pairs = [(held.word_select(j, width), rotated.word_select(j, width)) for j in range(lanes)]
        merged = named(m, Cat(Mux(old[j], *pair) for j, pair in enumerate(pairs)), "merged")
        total = named(m, fill + Mux(flushing, 0, i.p.count), "total")
        ending, advance = flushing | i.p.last, ~o.valid | o.ready
        payload = Signal(beat, reset_less=True)
        m.d.comb += [o.p.eq(payload), i.ready.eq(advance & ~flushing)]
        with m.If(advance):
            m.d.sync += o.valid.eq(0)
        with m.If(advance & (i.valid | flushing)):
            full, overfull = total >= lanes, total > lanes
            m.d.sync += [
                payload.data.eq(merged),
                payload.keep.eq(Mux(full, -1, first_lanes(total, lanes))),
                payload.last.eq(ending & ~overfull),
                o.valid.eq(full | ending),
                flushing.eq(ending & overfull),
                held.eq(Mux(full, rotated, merged)),
                fill.eq(Mux(ending & ~overfull, 0, total)),
            ]
        return m
