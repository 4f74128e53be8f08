"""The write engines, against any legal memory and any datapath.

The solver picks one element of memory. If the datapath keeps no lane that belongs there, as holds
for everything outside the buffer, then no strobe may ever reach it.
"""

from types import SimpleNamespace
from typing import Any

from amaranth import Cat, Mux, Signal, Value
from amaranth.utils import exact_log2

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
    fifo_lemmas,
    legal_source,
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
            p.lemma("open", open_bursts + aw.valid == self.inside.unanswered)
        with m.If(aw.valid):
            p.lemma("page", aw.addr[WORD_BITS:][: exact_log2(self._burst)] + aw.len < self._burst)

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
        fifo = self.inside.fifo
        stored = fifo.storage.row(self._p.m, fifo.read + position - fifo.o__valid - fifo.fetched)
        unheld = Mux(fifo.fetched & (position == fifo.o__valid), fifo.storage.read_data, stored)
        return BEAT(Mux(fifo.o__valid & (position == 0), fifo.held, unheld))

    def stream(self, start: Value, opens: Value, address: Value) -> None:
        """Feed a stream whose first element belongs at ``start``, as that is when it ``opens``.

        ``address`` is where the engine keeps it.
        """
        p, m, i = self._p, self._p.m, self._writer.i
        cursor = Signal.like(self.launches.first, name="cursor")
        with m.If(opens):
            m.d.sync += cursor.eq(start)
        with m.Elif(axi.fired(i)):
            m.d.sync += cursor.eq(cursor + BEAT.lanes)
        p.free(i.valid, i.p)
        placed = i.p.keep << cursor[:LANE_BITS]
        word_at = cursor[LANE_BITS:]
        with m.If(axi.fired(i)):
            p.given(self._spares(word_at, placed[: BEAT.lanes]))
            p.given(self._spares(word_at + 1, placed[BEAT.lanes :]))
        with m.If(~self.launches.idle):
            self._queue_lemmas()
            self._align_lemmas(cursor, address[ELEMENT_BITS:])

    def _queue_lemmas(self) -> None:
        p, inside, writer = self._p, self.inside, self._writer
        with p.m.If(inside.go & inside.offered & BEAT(inside.word).last):
            p.lemma("may_close", ~writer.aw.valid, inside.unanswered < MAX_OPEN_BURSTS)
        if self._burst == 1:
            p.lemma("queue", self._due == writer.w.valid, ~(inside.go & writer.w.valid))
            return
        fifo, gathered = inside.fifo, inside.gathered
        fifo_lemmas(p, fifo, 2 * self._burst)
        p.promise("no_word_lost", self.launches.idle | ~(inside.go & fifo.full))
        p.lemma("queue", fifo.level == self._due + gathered)
        p.lemma("unreleased", (fifo.written - fifo.released)[: len(fifo.read)] == gathered)
        p.lemma("fetched", fifo.fetched + fifo.o__valid <= self._due)
        p.lemma("burst", inside.next_word[: len(gathered)] + gathered < self._burst)
        with p.m.If(self._place < gathered):
            entry = self._queued(self._due + self._place)
            p.lemma("gathered", self._spares(self._slot(self._place), entry.keep), ~entry.last)

    def _slot(self, place: Any) -> Value:
        """The address of a word of the burst that is being gathered."""
        bits, next_word = exact_log2(self._burst), self.inside.next_word
        return Cat((next_word[:bits] + place)[:bits], next_word[bits:])

    def _align_lemmas(self, cursor: Value, address: Value) -> None:
        p, m, inside, bits = self._p, self._p.m, self.inside, exact_log2(self._burst)
        offered, starting, word = inside.offered, inside.starting, BEAT(inside.word)
        gathered, following = (inside.gathered, inside.following) if bits else (0, 0)
        slot, streaming = self._slot(gathered), inside.accepting | inside.spilled
        p.lemma("spilled", inside.spilled == inside.left_over.any(), ~(inside.spilled & starting))
        with m.If(streaming):
            p.lemma("lanes", cursor[:LANE_BITS] == address[:LANE_BITS])
            p.lemma("start", ~starting | (cursor == address))
        with m.If(streaming & ~starting):
            upcoming = cursor[LANE_BITS:]
            p.lemma("upcoming", (slot + offered)[: len(slot)] == upcoming)
            p.lemma("following", following == upcoming[:bits])
            p.lemma("left_over", self._spares(upcoming, inside.left_over))
            p.lemma("open_burst", ~offered | (word.last == slot[:bits].all()))
            p.lemma("begun", offered | (gathered != 0) | (following == 0))
        with m.Else():
            p.lemma("closed", Mux(offered, word.last, gathered == 0))
        with m.If(offered):
            p.lemma("word", self._spares(slot, word.keep))


def sequential(p: Proof, engine: type, *, burst: int = 32) -> None:
    writer = engine(PORT, BEAT, burst=burst)
    bus = _Bus(p, writer, burst)
    inside = bus.inside
    bus.stream(bus.launches.first, ~inside.opened, writer.address)
    p.lemma("unopened", inside.opened | ~(inside.accepting | inside.spilled | inside.offered))


def commanded(p: Proof, engine: type) -> None:
    writer = engine(PORT, BEAT)
    bus = _Bus(p, writer, 32)
    inside, request = bus.inside, writer.request
    p.free(request.valid, request.p)
    p.given(~(request.valid & inside.final))
    bus.stream(bus.launches.first + request.p.start, axi.fired(request), inside.run_address)
