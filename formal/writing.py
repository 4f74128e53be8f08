"""The write engines, against any legal memory and any datapath.

The solver picks one element of memory. If the datapath keeps no lane that belongs there, as holds
for everything outside the buffer, then no strobe may ever reach it.
"""

from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Const, Mux, Signal, Value

from accel_hdl import axi
from accel_hdl.writer import MAX_OPEN_BURSTS
from accel_sim.harness import rules

from .engines import (
    BEAT,
    ELEMENT_BITS,
    LANE_BITS,
    PORT,
    WORD_BITS,
    Launches,
    legal_source,
    words_in,
)
from .proof import Proof


class _Bus:
    """The memory, and the promises that every writer makes about it."""

    def __init__(self, p: Proof, writer: Any, burst: int) -> None:
        self._p, self._writer, self._burst = p, writer, burst
        self.launches = Launches(p, writer)
        self.inside = self.launches.inside
        self._forbidden = p.setting("forbidden", len(self.launches.first), self.launches.idle)
        self._place = p.setting("place", range(max(2, burst)), self.launches.idle)
        """The beat of a burst that may be watched."""
        self._serve()
        self._watch()

    def _spares(self, word: Value, keep: Value) -> Value:
        """Whether these lanes of a bus word leave the forbidden element alone."""
        lane, its_word = self._forbidden[:LANE_BITS], self._forbidden[LANE_BITS:]
        return (word[: len(its_word)] != its_word) | ~keep.bit_select(lane, 1)

    def _serve(self) -> None:
        p, m, writer = self._p, self._p.m, self._writer
        aw, w, b = writer.aw, writer.w, writer.b
        self._announced = aw.valid & ~p.past(aw.valid & ~aw.ready)
        earlier, open_bursts = Signal(8, name="earlier"), Signal(5, name="open_bursts")
        self._earlier = earlier
        self._due = due = earlier + Mux(self._announced, aw.len + 1, 0)
        """Beats whose address has been offered, and that have not gone yet."""
        m.d.sync += earlier.eq(due - axi.fired(w))
        m.d.sync += open_bursts.eq(open_bursts + axi.fired(aw) - axi.fired(b))
        p.free(aw.ready, w.ready)
        legal_source(p, b)
        # Less than AXI demands: only the response that closes the last open burst awaits its data.
        all_sent = due <= Mux(aw.valid, aw.len + 1, 0)
        p.given(~b.valid | (open_bursts > 1) | ((open_bursts == 1) & all_sent))

        p.promise("legal_requests", p.obeys(rules.check_request, aw, PORT.word_bytes))
        p.promise("data_holds", p.holds(w))
        p.promise("data_has_an_address", ~w.valid | (due != 0))
        p.promise("never_blocks_the_bus", b.ready)
        self.launches.end_when(~aw.valid & (due == 0) & (open_bursts == 0))
        p.lemma("answered", (open_bursts != 0) | all_sent)
        with m.If(~self.launches.idle):
            p.lemma("open", open_bursts == self.inside.unanswered)
            p.lemma("few", open_bursts + aw.valid <= MAX_OPEN_BURSTS)

        crossed, stalled = Signal(), Signal()
        page = self.launches.first[rules.PAGE_BITS - ELEMENT_BITS :]
        with m.If(axi.fired(aw) & (aw.addr[rules.PAGE_BITS :] != page) & (open_bursts != 0)):
            m.d.sync += crossed.eq(1)
        with m.If(w.valid & ~w.ready & w.strb.any()):
            m.d.sync += stalled.eq(1)
        p.cover("done_beyond_a_page", writer.done & crossed & stalled)

    def _watch(self) -> None:
        """Follow any one beat from its burst's address to its data."""
        p, m, aw, w = self._p, self._p.m, self._writer.aw, self._writer.w
        watching, ahead, last = Signal(), Signal(8), Signal()
        word = Signal(64 - WORD_BITS)
        picked = (
            p.choice("picked")
            & self._announced
            & ~p.past(watching & ~(axi.fired(w) & (ahead == 0)))
        )
        picked &= self._place <= aw.len
        was = [
            p.past(each)
            for each in (
                watching & ~(axi.fired(w) & (ahead == 0)),
                ahead - axi.fired(w),
                word,
                last,
            )
        ]
        now = (
            1,
            self._earlier + self._place,
            aw.addr[WORD_BITS:] + self._place,
            self._place == aw.len,
        )
        for signal, new, old in zip((watching, ahead, word, last), now, was, strict=True):
            m.d.comb += signal.eq(Mux(picked, new, old))

        with m.If(watching & (ahead == 0) & w.valid):
            size = 2**ELEMENT_BITS
            strobed = Cat(w.strb.word_select(lane, size).any() for lane in range(BEAT.lanes))
            p.promise("in_bounds", self._spares(word, strobed))
            within_beat = rules.below_size(aw.size)
            burst = SimpleNamespace(address=aw.addr, within_beat=within_beat, last=last)
            p.promise("legal_beats", p.obeys(rules.check_write_beat, burst, w.strb, w.last))
        with m.If(watching):
            entry = self._queued(ahead)
            p.lemma(
                "watched", ahead < self._due, self._spares(word, entry.keep), entry.last == last
            )

    def _queued(self, position: Value) -> Any:
        """The word that has so many before it on its way to W."""
        if self._burst == 1:
            return BEAT(self.inside.sent)
        ring = self.inside.ring
        stored = ring.storage.row(self._p.m, ring.read + position - ring.o__valid - ring.fetched)
        unheld = Mux(ring.fetched & (position == ring.o__valid), ring.storage.read_data, stored)
        return BEAT(Mux(ring.o__valid & (position == 0), ring.held, unheld))

    def stream(self, start: Value, starting: Value, active: Value, loaded: Value) -> None:
        """Feed a stream whose first element belongs at ``start``, as it is when ``starting``."""
        p, m, inside, i = self._p, self._p.m, self.inside, self._writer.i
        cursor = Signal.like(self.launches.first, name="cursor")
        with m.If(starting):
            m.d.sync += cursor.eq(start)
        with m.Elif(axi.fired(i)):
            m.d.sync += cursor.eq(cursor + BEAT.lanes)
        p.free(i.valid, i.p)
        placed = i.p.keep << cursor[:LANE_BITS]
        word_at = cursor[LANE_BITS:]
        with m.If(axi.fired(i)):
            p.given(self._spares(word_at, placed[: BEAT.lanes]))
            p.given(self._spares(word_at + 1, placed[BEAT.lanes :]))
        self.cursor = cursor
        with m.If(~self.launches.idle):
            self._queue_lemmas()
            self._align_lemmas(active, loaded)

    def _queue_lemmas(self) -> None:
        p, inside = self._p, self.inside
        if self._burst == 1:
            p.lemma("queue", self._due == self._writer.w.valid)
            return
        ring, gathered = inside.ring, inside.gathered
        p.promise("no_word_lost", ~(ring.i__valid & ring.level.all()))
        p.lemma("room", ring.level <= len(range(self._burst)) * 2 * 7 // 8 + 1)
        p.lemma("queue", words_in(ring) == self._due + gathered, gathered <= ring.level)
        p.lemma("unreleased", (ring.written - ring.released)[: len(ring.level)] == gathered)
        p.lemma("burst", inside.next_word[: len(gathered)] + gathered < self._burst)
        with p.m.If(self._place < gathered):
            entry = self._queued(self._due + self._place)
            p.lemma("gathered", self._spares(self._slot(self._place), entry.keep), ~entry.last)

    def _slot(self, place: Value) -> Value:
        """The address of a word of the burst that is being gathered."""
        bits, next_word = len(self.inside.gathered), self.inside.next_word
        return Cat((next_word[:bits] + place)[:bits], next_word[bits:])

    def _align_lemmas(self, active: Value, loaded: Value) -> None:
        p, m, inside = self._p, self._p.m, self.inside
        offered, flushing, accepting = inside.offered, inside.flushing, inside.accepting
        word, slot = BEAT(inside.word), self._slot(inside.gathered)
        states = Cat(accepting, flushing, offered & word.last)
        p.lemma("state", sum(states) == active, ~flushing | offered, active | ~offered)
        with m.If(~active | ~loaded):
            p.lemma("empty", ~offered, inside.gathered == 0, inside.previous_keep == 0)
        with m.Elif(accepting | flushing):
            upcoming = self.cursor[LANE_BITS:]
            spilled = (inside.previous_keep << self.cursor[:LANE_BITS])[BEAT.lanes :]
            p.lemma("upcoming", (slot + offered)[: len(slot)] == upcoming)
            p.lemma("spilled", self._spares(upcoming, spilled))
        with m.Else():
            p.lemma("flushed", inside.previous_keep == 0)
        with m.If(offered):
            p.lemma("word", self._spares(slot, word.keep))


def sequential(p: Proof, engine: type, *, burst: int = 32) -> None:
    bus = _Bus(p, engine(PORT, BEAT, burst=burst), burst)
    inside, first = bus.inside, bus.launches.first
    bus.stream(first, ~inside.loaded, ~inside.ended, inside.loaded)
    with p.m.If(~bus.launches.idle & inside.loaded):
        p.lemma("lanes", bus.cursor[:LANE_BITS] == first[:LANE_BITS])


def commanded(p: Proof, engine: type) -> None:
    writer = engine(PORT, BEAT)
    bus = _Bus(p, writer, 32)
    inside, request = bus.inside, writer.request
    p.free(request.valid, request.p)
    p.given(~(request.valid & inside.final))
    start = bus.launches.first + request.p.start
    bus.stream(start, axi.fired(request), inside.busy, ~inside.loading)
    with p.m.If(~bus.launches.idle & inside.busy):
        shift = inside.run_address[ELEMENT_BITS:WORD_BITS]
        p.lemma("lanes", bus.cursor[:LANE_BITS] == shift)
