"""The read DMA engine."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from . import axi
from .interface import Port
from .streams import Beat, beat_of, first_lanes, port_of, window


class Reader(wiring.Component):
    """Stream ``count`` elements from ``address``, once after each reset, at a beat per cycle.

    The address needs only the element's alignment: lane 0 of the first beat is the first element.
    Bursts end at multiples of their full length, so none crosses 4 KiB. A burst is requested only
    when there is room for it, so a stalled datapath never blocks the bus; an ``always_ready``
    datapath needs no such buffer. ``depth`` words in flight hide as many cycles of latency.
    """

    address: Signal
    count: Signal
    ar: Any
    r: Any
    o: Any
    done: Signal
    error: Signal

    def __init__(
        self, port: Port, beat: Beat, *, always_ready: bool, burst: int = 32, depth: int = 256
    ) -> None:
        self._port, self._always_ready = port, always_ready
        self._burst, self._depth = burst, depth
        super().__init__(
            {
                "address": In(64),
                **self._orders(),
                **axi.read_channels(port),
                "o": Out(port_of(beat, always_ready=always_ready)),
                "done": Out(1),
                "error": Out(1),
            }
        )

    def _orders(self) -> dict[str, wiring.Member]:
        """The ports that say what to read."""
        return {"count": In(32)}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat = beat_of(self.o)
        word_bits, lane_bits = exact_log2(self._port.word_bytes), exact_log2(beat.lanes)
        skipped = self.address[word_bits - lane_bits : word_bits]

        loaded = Signal()
        next_word = Signal(64 - word_bits, reset_less=True)
        unrequested = Signal(33 - lane_bits)
        later_beats = Signal(32 - lane_bits, reset_less=True)
        last_keep = Signal(beat.lanes, reset_less=True)
        with m.If(~loaded):
            m.d.sync += [loaded.eq(1), next_word.eq(self.address[word_bits:])]
            m.d.sync += [later_beats.eq(0), last_keep.eq(0)]
            with m.If(self.count.any()):
                final = (self.count - 1)[:32]
                m.d.sync += [
                    unrequested.eq((final + skipped + beat.lanes)[lane_bits:]),
                    later_beats.eq(final[lane_bits:]),
                    last_keep.eq(first_lanes(final[:lane_bits] + 1, beat.lanes)),
                ]

        word, offered, take = self._receive(m)
        in_flight = self._request(m, next_word, unrequested, offered & take)

        # A beat is cut from two neighbouring words. The last one may need only the first of them.
        previous = Signal.like(word, reset_less=True)
        aligned = window(m, Cat(previous, word), skipped, beat.element.width, beat.lanes)
        primed, sent_last = Signal(), Signal()
        exhausted = loaded & (unrequested == 0) & (in_flight == 0)
        payload = Signal(beat, reset_less=True)
        m.d.comb += [take.eq(~self.o.valid | self.o.ready), self.o.p.eq(payload)]
        with m.If(take):
            m.d.sync += self.o.valid.eq(0)
            with m.If(offered):
                m.d.sync += [previous.eq(word), primed.eq(1)]
            with m.If(Mux(offered, primed, exhausted & ~sent_last)):
                last = later_beats == 0
                # Not for an empty stream: a RAM's output is X until it has been read once.
                with m.If(primed):
                    m.d.sync += payload.data.eq(aligned)
                m.d.sync += [
                    payload.keep.eq(Mux(last, last_keep, -1)),
                    payload.last.eq(last),
                    self.o.valid.eq(1),
                    sent_last.eq(last),
                    later_beats.eq(later_beats - 1),
                ]
        m.d.comb += self.done.eq(sent_last & ~self.o.valid)
        return m

    def _receive(self, m: Module) -> tuple[Value, Value, Signal]:
        """The next bus word, whether there is one, and the signal that takes it."""
        take = Signal()
        m.d.comb += self.r.ready.eq(1)
        with m.If(self.r.valid & self.r.resp[1]):
            m.d.sync += self.error.eq(1)
        if self._always_ready:
            return self.r.data, self.r.valid, take
        m.submodules.fifo = fifo = SyncFIFOBuffered(width=len(self.r.data), depth=self._depth + 1)
        m.d.comb += [fifo.w_data.eq(self.r.data), fifo.w_en.eq(self.r.valid), fifo.r_en.eq(take)]
        return fifo.r_data, fifo.r_rdy, take

    def _request(self, m: Module, next_word: Signal, unrequested: Signal, taken: Value) -> Value:
        """Issue bursts. Returns how many words were requested and not yet taken."""
        ar, burst_bits = self.ar, exact_log2(self._burst)
        word_bits = exact_log2(self._port.word_bytes)
        in_flight = Signal(range(self._depth + 1))
        words = Signal(range(self._burst + 1))
        m.d.comb += [
            ar.addr.eq(next_word.shift_left(word_bits)),
            ar.len.eq(words - 1),
            ar.size.eq(word_bits),
            ar.burst.eq(axi.Burst.INCR),
        ]
        m.d.sync += in_flight.eq(in_flight + Mux(axi.fired(ar), words, 0) - taken)
        with m.If(axi.fired(ar)):
            m.d.sync += [
                ar.valid.eq(0),
                next_word.eq((next_word[burst_bits:] + 1).shift_left(burst_bits)),
                unrequested.eq(unrequested - words),
            ]
        with m.Elif(~ar.valid & unrequested.any() & (in_flight <= self._depth - self._burst)):
            to_boundary = (self._burst - next_word[:burst_bits]).as_unsigned()[: burst_bits + 1]
            m.d.sync += [
                ar.valid.eq(1),
                words.eq(Mux(unrequested < to_boundary, unrequested, to_boundary)),
            ]
        return in_flight
