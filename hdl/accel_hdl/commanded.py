"""DMA engines that move the runs of elements that a datapath asks for."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from .axi import fired
from .reader import Reader
from .streams import Fifo, beat_of, first_lanes, window
from .writer import Writer

READ_REQUEST = data.StructLayout({"start": 32, "count": 32})
"""In elements. A count of 0 gives one empty beat, and no bus traffic."""
WRITE_REQUEST = data.StructLayout({"start": 32, "last": 1})
"""``last`` marks the final run of the launch."""
MAX_OPEN_READS = 32


@dataclass(frozen=True)
class Commanded:
    """A commanded buffer, as a datapath sees it.

    Each ``request`` goes with one run of beats on ``data``, in order: its first element is in lane
    0, and its final beat is marked ``last``.
    """

    request: Any
    data: Any


def _address_of(base: Value, start: Value, element_width: int) -> Value:
    return base + Cat(Const(0, exact_log2(element_width // 8)), start)


class CommandedReader(Reader):
    """A :class:`Reader` for up to 32 runs at once. A run takes a cycle more than it has beats."""

    request: Any

    def _orders(self) -> dict[str, wiring.Member]:
        return {"request": In(stream.Signature(READ_REQUEST))}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, request = beat_of(self.o), self.request
        word_bits, lane_bits = exact_log2(self._port.word_bytes), exact_log2(beat.lanes)
        layout = {"skipped": lane_bits, "final": 32, "empty": 1, "spills": 1}
        m.submodules.plans = plans = Fifo(data.StructLayout(layout), depth=MAX_OPEN_READS)

        waiting, run = Signal(), plans.i.p
        address = Signal(64, reset_less=True)
        m.d.comb += request.ready.eq(~waiting | fired(plans.i))
        with m.If(request.ready):
            m.d.sync += waiting.eq(request.valid)
        with m.If(fired(request)):
            m.d.sync += address.eq(_address_of(self.address, request.p.start, beat.element.width))
        final, empty = Signal(32, reset_less=True), Signal(reset_less=True)
        with m.If(fired(request)):
            m.d.sync += [final.eq(request.p.count - 1), empty.eq(request.p.count == 0)]
        m.d.comb += [
            run.skipped.eq(address[word_bits - lane_bits : word_bits]),
            run.final.eq(final),
            run.empty.eq(empty),
            run.spills.eq((final[:lane_bits] + run.skipped)[lane_bits:]),
        ]

        next_word = Signal(64 - word_bits, reset_less=True)
        unrequested = Signal(33 - lane_bits)
        word, offered, take = self._receive(m)
        self._request(m, next_word, unrequested, offered & take)
        free = (unrequested == 0) | (fired(self.ar) & (unrequested == self.ar.len + 1))
        m.d.comb += plans.i.valid.eq(waiting & free)
        with m.If(fired(plans.i)):
            words = (final + run.skipped + beat.lanes)[lane_bits:]
            m.d.sync += [next_word.eq(address[word_bits:]), unrequested.eq(Mux(empty, 0, words))]

        self._cut(m, plans.o, word, offered, take)
        m.d.comb += self.done.eq(~waiting & plans.empty & ~self.o.valid)
        return m

    def _cut(self, m: Module, plans: Any, word: Value, offered: Value, take: Signal) -> None:
        """A run's first word only primes. Its last beat needs a word more only if it ``spills``."""
        beat, plan = beat_of(self.o), plans.p
        lane_bits = exact_log2(beat.lanes)
        previous = Signal.like(word, reset_less=True)
        aligned = window(m, Cat(previous, word), plan.skipped, beat.element.width, beat.lanes)
        primed, last = Signal(), Signal(reset_less=True)
        later_beats = Signal(32 - lane_bits, reset_less=True)
        payload = Signal(beat, reset_less=True)
        m.d.comb += self.o.p.eq(payload)
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(take & offered):
            m.d.sync += previous.eq(word)
        with m.If(~primed):
            with m.If(plans.valid):
                m.d.comb += take.eq(~plan.empty)
                m.d.sync += [
                    primed.eq(offered | plan.empty),
                    later_beats.eq(plan.final[lane_bits:]),
                    last.eq(plan.empty | (plan.final[lane_bits:] == 0)),
                ]
        with m.Elif(~self.o.valid | self.o.ready):
            m.d.comb += take.eq(~last | (plan.spills & ~plan.empty))
            with m.If(offered | ~take):
                m.d.comb += plans.ready.eq(last)
                tail = first_lanes(plan.final[:lane_bits] + 1, beat.lanes)
                m.d.sync += [
                    payload.keep.eq(Mux(plan.empty, 0, Mux(last, tail, -1))),
                    payload.last.eq(last),
                    self.o.valid.eq(1),
                    primed.eq(~last),
                    later_beats.eq(later_beats - 1),
                    last.eq(later_beats == 1),
                ]
                with m.If(~plan.empty):  # a RAM's output is X until it has been read once
                    m.d.sync += payload.data.eq(aligned)


class CommandedWriter(Writer):
    """A :class:`Writer` for one run after another. A run takes three cycles more than its words."""

    request: Any

    def _orders(self) -> dict[str, wiring.Member]:
        return {"request": In(stream.Signature(WRITE_REQUEST))}

    def _schedule(self, m: Module, next_word: Signal, stored_last: Value) -> tuple[Any, Any, Any]:
        request, width = self.request, beat_of(self.i).element.width
        address = Signal(64, reset_less=True)
        busy = Signal()
        loading = Signal()
        accepting = Signal()
        final = Signal()
        m.d.comb += request.ready.eq(~busy)
        m.d.sync += loading.eq(fired(request))
        with m.If(fired(request)):
            m.d.sync += address.eq(_address_of(self.address, request.p.start, width))
            m.d.sync += [busy.eq(1), accepting.eq(1), final.eq(request.p.last)]
        with m.If(loading):
            m.d.sync += next_word.eq(address[-len(next_word) :])
        with m.If(fired(self.i) & self.i.p.last):
            m.d.sync += accepting.eq(0)
        with m.If(stored_last):
            m.d.sync += busy.eq(0)
        return address, accepting, final & ~busy
