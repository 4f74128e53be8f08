"""The read engines, against any legal memory and any datapath."""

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
    legal_source,
    words_in,
)
from .proof import BOUNDED, PROMISE, Inside, Proof

DEPTH = 256


class _Bus:
    """A buffer, the memory that holds it, and the promises that every reader makes about both."""

    def __init__(self, p: Proof, reader: Any, *, buffered: bool, done: str) -> None:
        m, ar, r = p.m, reader.ar, reader.r
        self.launches = launches = Launches(p, reader)
        inside, first = launches.inside, launches.first
        self.count = count = p.setting("count", 32, launches.idle)
        self.end = end = first + count
        p.given(end <= 2 ** len(first))
        first_word = first[LANE_BITS:]
        self.end_word = end_word = (end + BEAT.lanes - 1)[LANE_BITS:]

        owed = Signal(range(2 * DEPTH))
        m.d.sync += owed.eq(owed + Mux(axi.fired(ar), ar.len + 1, 0) - axi.fired(r))
        p.free(ar.ready)
        legal_source(p, r)
        p.given(~r.valid | (owed != 0))

        p.promise("legal_requests", p.obeys(rules.check_request, ar, PORT.word_bytes))
        with m.If(ar.valid):
            word = ar.addr[WORD_BITS:]
            p.promise("in_bounds", (count != 0) & (word >= first_word) & (word + ar.len < end_word))
        p.promise("never_blocks_the_bus", r.ready)
        if buffered:
            p.free(reader.o.ready)
            p.promise("stream_holds", p.holds(reader.o))
            p.promise("no_word_lost", ~(r.valid & (inside.ring.level == DEPTH - 1)))
        launches.end_when(~ar.valid & (owed == 0), done)

        with m.If(~launches.idle):
            with m.If(inside.unrequested != 0):
                stop = inside.next_word + inside.unrequested
                p.lemma("unrequested", count != 0, inside.next_word >= first_word, stop <= end_word)
            with m.If(ar.valid):
                words, reach = inside.words, inside.next_word[:BURST_BITS] + inside.words
                p.lemma("burst", words != 0, words <= inside.unrequested, reach <= 2**BURST_BITS)
                p.lemma("greedy", (words == inside.unrequested) | (reach == 2**BURST_BITS))
                p.lemma("room", inside.in_flight + words < DEPTH)
            p.lemma("credit", inside.in_flight == owed + (words_in(inside.ring) if buffered else 0))

        crossed, stalled = Signal(), Signal()
        with m.If(axi.fired(ar) & (ar.addr[rules.PAGE_BITS :] != first[rules.PAGE_BITS - 1 :])):
            m.d.sync += crossed.eq(1)
        with m.If(ar.valid & ~ar.ready):
            m.d.sync += stalled.eq(1)
        p.cover("done_beyond_a_page", reader.done & crossed & stalled)


def sequential(p: Proof, engine: type, *, always_ready: bool = False) -> None:
    reader = engine(PORT, BEAT, always_ready=always_ready)
    bus = _Bus(p, reader, buffered=not always_ready, done=PROMISE)
    p.m.d.comb += reader.count.eq(bus.count)
    inside: Inside = bus.launches.inside
    left: Value = inside.unrequested + inside.in_flight
    with p.m.If(~bus.launches.idle):
        with p.m.If(inside.sent_last | inside.exhausted):
            p.lemma("ended", left == 0, inside.loaded)
        with p.m.Elif(inside.loaded):
            p.lemma("a_beat_for_each_word", left <= inside.later_beats + 1 + ~inside.primed)


def commanded(p: Proof, engine: type) -> None:
    reader = engine(PORT, BEAT, always_ready=False)
    bus = _Bus(p, reader, buffered=True, done=BOUNDED)
    request, inside = reader.request, bus.launches.inside
    p.free(request.valid, request.p)
    p.given((request.p.count == 0) | (request.p.start + request.p.count <= bus.count))
    with p.m.If(~bus.launches.idle & inside.waiting & ~inside.empty):
        start = inside.run_address[ELEMENT_BITS:]
        p.lemma("run", start >= bus.launches.first, start + inside.final < bus.end)
