"""The read engines, against any legal memory and any datapath.

The solver picks one bus word. If no element that the engine is asked for lies in it, as holds for
every word outside the buffer, then no burst may ever cover it.
"""

from typing import Any

from amaranth import Mux, Signal, Value

from accel_hdl import axi
from accel_sim.harness import rules

from .engines import (
    BEAT,
    BURST_BITS,
    ELEMENT_BITS,
    LANE_BITS,
    PORT,
    WORD_BITS,
    Launches,
    fifo_lemmas,
    legal_source,
)
from .proof import BOUNDED, PROMISE, Proof

DEPTH = 256


class _Bus:
    """The memory, and the promises that every reader makes about it."""

    def __init__(self, p: Proof, reader: Any, *, buffered: bool, done: str) -> None:
        m, ar, r = p.m, reader.ar, reader.r
        self.launches = launches = Launches(p, reader)
        inside = launches.inside
        self._forbidden = p.setting("forbidden", 64 - WORD_BITS, launches.idle)
        self.owed = owed = Signal(range(4 * DEPTH))
        m.d.sync += owed.eq(owed + Mux(axi.fired(ar), ar.len + 1, 0) - axi.fired(r))
        p.free(ar.ready)
        legal_source(p, r)
        p.given(~r.valid | (owed != 0))

        p.promise("legal_requests", p.obeys(rules.check_request, ar, PORT.word_bytes))
        p.promise("in_bounds", ~ar.valid | self._spares(ar.addr[WORD_BITS:], ar.len + 1))
        if buffered:
            p.free(reader.o.ready)
            p.promise("stream_holds", p.past(launches.idle) | p.holds(reader.o))
        launches.end_when(~inside.asking & ~ar.valid & (owed == 0), done)

        with m.If(~launches.idle):
            left = inside.unrequested
            with m.If(inside.asking):
                p.lemma("unrequested", left != 0, self._spares(inside.next_word, left))
            with m.If(ar.valid):
                reach = inside.next_word[:BURST_BITS] + ar.len + 1
                p.lemma("burst", inside.asking, ar.len < left, reach <= 2**BURST_BITS)
                p.lemma("closing", inside.closing == (ar.len + 1 == left))
                p.lemma("greedy", inside.closing | (reach == 2**BURST_BITS))

        crossed, stalled = Signal(), Signal()
        page = launches.first[rules.PAGE_BITS - ELEMENT_BITS :]
        with m.If(axi.fired(ar) & (ar.addr[rules.PAGE_BITS :] != page) & (owed != 0)):
            m.d.sync += crossed.eq(1)
        with m.If(ar.valid & ~ar.ready):
            m.d.sync += stalled.eq(1)
        p.cover("done_beyond_a_page", reader.done & crossed & stalled)

    def _spares(self, word: Value, words: Value) -> Value:
        return (self._forbidden - word)[: len(self._forbidden)] >= words

    def allows(self, first: Value, count: Value) -> Value:
        """Whether ``count`` elements from ``first`` keep clear of the forbidden word."""
        return (count == 0) | self._spares(first[LANE_BITS:], _words(first, count))


def _words(first: Value, count: Value) -> Value:
    return (count + (first[:LANE_BITS] + BEAT.lanes - 1))[LANE_BITS:]


def sequential(p: Proof, engine: type, *, always_ready: bool = False) -> None:
    m, reader = p.m, engine(PORT, BEAT, always_ready=always_ready)
    bus = _Bus(p, reader, buffered=not always_ready, done=PROMISE)
    launches, inside = bus.launches, bus.launches.inside
    count = p.setting("count", 32, launches.idle)
    m.d.comb += reader.count.eq(count)
    p.given(bus.allows(launches.first, count))
    p.promise("never_blocks_the_bus", ~reader.r.valid | reader.r.ready)

    plan, planned = inside.plans__payload, inside.plan__valid
    later, (empty, _, spills) = plan[LANE_BITS:32], plan[-3:]
    to_come = bus.owed + Mux(inside.asking, inside.unrequested, 0)
    with m.If(~launches.idle):
        p.lemma("in_flight", inside.in_flight == bus.owed + inside.arrived)
        with m.If(~planned):
            p.lemma("no_run", to_come == 0, ~inside.primed)
        with m.Else():
            p.lemma("plan", inside.taken, inside.kept == plan)
            with m.If(inside.primed):
                beats = inside.later_beats
                p.lemma("words", to_come == Mux(empty, 0, beats + spills))
                p.lemma("last", inside.last == empty | (beats == 0))
                p.lemma("dry", inside.dry == empty | (inside.last & ~spills))
            with m.Else():
                p.lemma("words_at_first", to_come == Mux(empty, 0, later + 1 + spills))
        _room_lemmas(p, reader, bus, empty, buffered=not always_ready)


def _room_lemmas(p: Proof, reader: Any, bus: _Bus, empty: Value, *, buffered: bool) -> None:
    """Every beat that may yet come has a place."""
    inside, ar, load = bus.launches.inside, reader.ar, bus.owed
    if buffered:
        fifo_lemmas(p, inside.fifo, DEPTH)
        load += inside.primed + inside.i__valid + inside.fifo.level
    with p.m.If(~empty):
        p.lemma("load", load + Mux(ar.valid, ar.len + 1, 0) <= DEPTH)
        p.lemma("room", ~inside.has_room | ar.valid | (load + 2**BURST_BITS <= DEPTH))


def commanded(p: Proof, engine: type) -> None:
    reader = engine(PORT, BEAT, always_ready=False)
    bus = _Bus(p, reader, buffered=True, done=BOUNDED)
    request, first, inside = reader.request, bus.launches.first, bus.launches.inside
    p.free(request.valid, request.p)
    p.given(bus.allows((first + request.p.start)[: len(first)], request.p.count))
    with p.m.If(~bus.launches.idle & inside.runs__valid):
        p.lemma("run", bus.allows(inside.run[ELEMENT_BITS:64], inside.run[64:]))
