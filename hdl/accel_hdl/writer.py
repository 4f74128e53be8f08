"""The write DMA engine."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from . import axi
from .interface import Port
from .streams import Beat, beat_of, port_of, window

MAX_OPEN_BURSTS = 15


class Writer(wiring.Component):
    """Store a stream at ``address``, once after each reset, at a beat per cycle.

    The stream sets the length, and lanes that it does not keep leave memory as it was. The address
    needs only the element's alignment. A burst is announced only once all its data is here, so a
    slow datapath never blocks the bus; bursts end at multiples of their full length, so none
    crosses 4 KiB. ``done`` rises after the last response.
    """

    address: Signal
    i: Any
    aw: Any
    w: Any
    b: Any
    done: Signal
    error: Signal

    def __init__(self, port: Port, beat: Beat, *, burst: int = 32) -> None:
        self._port, self._burst = port, burst
        super().__init__(
            {
                "address": In(64),
                **self._orders(),
                "i": In(port_of(beat)),
                **axi.write_channels(port),
                "done": Out(1),
                "error": Out(1),
            }
        )

    def _orders(self) -> dict[str, wiring.Member]:
        """The ports, besides ``address``, that say where to write."""
        return {}

    def _schedule(self, m: Module, next_word: Signal, stored_last: Value) -> tuple[Any, Any, Any]:
        """Point ``next_word`` at the start of each stream.

        Returns the stream's address, whether ``i`` may be taken, and whether all streams ended.
        """
        loaded, ended = Signal(), Signal()
        with m.If(~loaded):
            m.d.sync += [loaded.eq(1), next_word.eq(self.address[-len(next_word) :])]
        with m.If(stored_last):
            m.d.sync += ended.eq(1)
        return self.address, 1, ended

    def elaborate(self, platform: object) -> Module:
        m = Module()
        aw, b = self.aw, self.b
        word_bits, burst_bits = exact_log2(self._port.word_bytes), exact_log2(self._burst)
        take = Signal()
        next_word = Signal(64 - word_bits, reset_less=True)
        word, offered = Signal(beat_of(self.i), reset_less=True), Signal()
        address, accepting, ended = self._schedule(m, next_word, offered & take & word.last)
        self._align(m, address, accepting, word, offered, take)

        gathered = Signal(burst_bits, name="gathered")
        unanswered = Signal(range(MAX_OPEN_BURSTS + 1))

        closes = word.last | (next_word[:burst_bits] + gathered)[:burst_bits].all()
        # An empty last beat pads an open burst, but must not open one beyond the buffer.
        needless = word.last & (word.keep == 0) & (gathered == 0)
        stored = offered & take & ~needless
        closed = stored & closes
        has_room = self._send(m, word, stored, closes)
        m.d.comb += take.eq(has_room & ~(closes & (aw.valid | (unanswered == MAX_OPEN_BURSTS))))
        with m.If(stored):
            m.d.sync += gathered.eq(Mux(closes, 0, gathered + 1))

        first_word = Signal.like(next_word, reset_less=True)
        m.d.comb += [
            aw.addr.eq(first_word.shift_left(word_bits)),
            aw.size.eq(word_bits),
            aw.burst.eq(axi.Burst.INCR),
        ]
        with m.If(closed):
            m.d.sync += [
                aw.valid.eq(1),
                aw.len.eq(gathered),
                first_word.eq(next_word),
                next_word.eq((next_word[burst_bits:] + 1).shift_left(burst_bits)),
            ]
        with m.Elif(aw.ready):
            m.d.sync += aw.valid.eq(0)

        m.d.comb += [b.ready.eq(1), self.done.eq(ended & (unanswered == 0))]
        m.d.sync += unanswered.eq(unanswered + closed - b.valid)
        with m.If(b.valid & b.resp[1]):
            m.d.sync += self.error.eq(1)
        return m

    def _align(
        self, m: Module, address: Value, accepting: Any, word: Any, offered: Signal, take: Value
    ) -> None:
        """Move each element to the lane of its address, and offer the result as ``word``."""
        beat, i = beat_of(self.i), self.i
        word_bits, lane_bits = exact_log2(self._port.word_bytes), exact_log2(beat.lanes)
        # A word is the end of the previous beat and the start of this one.
        back = ~address[word_bits - lane_bits : word_bits]
        width = beat.element.width
        previous = Signal(beat.lanes * width, reset_less=True)
        previous_keep = Signal(beat.lanes)
        flushing = Signal()
        aligned = window(m, Cat(previous[width:], i.p.data), back, width, beat.lanes)

        advance = ~offered | take
        arriving = i.valid & accepting | flushing
        m.d.comb += i.ready.eq(advance & accepting & ~flushing)
        with m.If(advance):
            m.d.sync += offered.eq(arriving)
            with m.If(arriving):
                keep = Mux(flushing, 0, i.p.keep)
                spills = (keep[1:] >> back).any()
                m.d.sync += [
                    word.data.eq(aligned),
                    word.keep.eq(Cat(previous_keep[1:], keep) >> back),
                    word.last.eq(flushing | (i.p.last & ~spills)),
                    flushing.eq(i.p.last & spills),
                    previous.eq(i.p.data),
                    previous_keep.eq(Mux(i.p.last & ~spills, 0, keep)),
                ]

    def _send(self, m: Module, word: Any, store: Value, closes: Value) -> Value:
        """Hold words until their burst is whole, then drive W. Returns whether there is room."""
        w, beat = self.w, beat_of(self.i)
        sent = Signal(beat, reset_less=True)
        strobes = Cat(lane.replicate(beat.element.width // 8) for lane in sent.keep)
        m.d.comb += [w.data.eq(sent.data), w.strb.eq(strobes), w.last.eq(sent.last)]
        entry = Cat(word.data, word.keep, closes)
        if self._burst == 1:
            with m.If(store):
                m.d.sync += [sent.eq(entry), w.valid.eq(1)]
            with m.Elif(w.ready):
                m.d.sync += w.valid.eq(0)
            return ~w.valid

        m.submodules.fifo = fifo = SyncFIFOBuffered(width=beat.size, depth=2 * self._burst + 1)
        whole = Signal(range(MAX_OPEN_BURSTS + 1))
        m.d.sync += whole.eq(whole + (store & closes) - (axi.fired(w) & w.last))
        m.d.comb += [
            fifo.w_data.eq(entry),
            fifo.w_en.eq(store),
            sent.eq(fifo.r_data),
            w.valid.eq(fifo.r_rdy & whole.any()),
            fifo.r_en.eq(axi.fired(w)),
        ]
        return fifo.w_rdy
