"""The write DMA engine."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from . import axi
from .interface import Port
from .streams import Beat, Fifo, beat_of, port_of, window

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

    def _schedule(self, m: Module, free: Value) -> tuple[Value, Value, Value]:
        """A stream may open when the engine is ``free``. Here there is a single one.

        Returns its address, whether it opens in this cycle, and whether it was the final one.
        """
        opened = Signal()
        m.d.sync += opened.eq(1)
        return self.address, ~opened, opened

    def elaborate(self, platform: object) -> Module:
        m = Module()
        aw, b, i, beat = self.aw, self.b, self.i, beat_of(self.i)
        word_bits, burst_bits = exact_log2(self._port.word_bytes), exact_log2(self._burst)
        # All moves on `go`. It is a register, which cuts the `ready` path to the datapath.
        go = Signal()
        accepting = Signal()
        starting = Signal(reset_less=True)
        spilled = Signal()
        address, opens, final = self._schedule(m, ~accepting & ~spilled)
        arriving = Mux(accepting, i.valid, spilled)
        ending = i.p.last | ~accepting
        m.d.comb += i.ready.eq(go & accepting)
        with m.If(opens):
            m.d.sync += [accepting.eq(1), starting.eq(1)]

        word = Signal(beat, reset_less=True)  # `last` marks the end of a burst
        offered = Signal()
        next_word = Signal(64 - word_bits, reset_less=True)
        gathered = Signal(burst_bits)
        unanswered = Signal(range(MAX_OPEN_BURSTS + 1))
        first_word = Signal.like(next_word, reset_less=True)
        closed = go & offered & word.last
        with m.If(go & offered):
            m.d.sync += gathered.eq(Mux(word.last, 0, gathered + 1))
        with m.If(closed):
            m.d.sync += [
                aw.valid.eq(1),
                aw.len.eq(gathered),
                first_word.eq(next_word),
                next_word.eq((next_word[burst_bits:] + 1).shift_left(burst_bits)),
            ]
        with m.Elif(aw.ready):
            m.d.sync += aw.valid.eq(0)

        following = Signal(burst_bits, reset_less=True)
        place = Mux(starting, address[word_bits : word_bits + burst_bits], following)
        # An empty last beat pads an open burst, but must not open one beyond the buffer.
        needless = ending & ~i.p.keep.any() & ~spilled & (starting | (following == 0))
        with m.If(go):
            m.d.sync += offered.eq(arriving & ~needless)
        spills = self._align(m, address, accepting, go & arriving, word)
        with m.If(go & arriving):
            m.d.sync += [
                word.last.eq(place.all() | (ending & ~spills)),
                following.eq(place + 1),
                accepting.eq(~ending),
                spilled.eq(spills),
                starting.eq(0),
            ]
            with m.If(starting):
                m.d.sync += next_word.eq(address[word_bits:])

        has_room = self._send(m, word, go & offered)
        may_close = Mux(go, arriving & (ending | place.all()), offered & word.last)
        blocked = closed | aw.valid | (unanswered == MAX_OPEN_BURSTS)
        m.d.sync += go.eq(has_room & ~(may_close & blocked))

        m.d.comb += [
            aw.addr.eq(first_word.shift_left(word_bits)),
            aw.size.eq(word_bits),
            aw.burst.eq(axi.Burst.INCR),
            b.ready.eq(1),
            self.done.eq(final & ~accepting & ~spilled & ~offered & (unanswered == 0)),
        ]
        m.d.sync += unanswered.eq(unanswered + closed - b.valid)
        with m.If(b.valid & b.resp[1]):
            m.d.sync += self.error.eq(1)
        return m

    def _align(self, m: Module, address: Value, accepting: Value, move: Value, word: Any) -> Value:
        """Put each element into the lane of its address. Returns whether some are left over."""
        beat, i = beat_of(self.i), self.i
        word_bits, lane_bits = exact_log2(self._port.word_bytes), exact_log2(beat.lanes)
        # A word is the end of the previous beat and the start of this one.
        back = ~address[word_bits - lane_bits : word_bits]
        width = beat.element.width
        previous = Signal(beat.lanes * width, reset_less=True)
        left_over = Signal(beat.lanes)
        aligned = window(m, Cat(previous[width:], i.p.data), back, width, beat.lanes)
        keep = Signal(2 * beat.lanes)
        m.d.comb += keep.eq(Mux(accepting, i.p.keep, 0) << ~back)
        with m.If(move):
            m.d.sync += [
                word.data.eq(aligned),
                word.keep.eq(keep[: beat.lanes] | left_over),
                previous.eq(i.p.data),
                left_over.eq(keep[beat.lanes :]),
            ]
        # The same as the upper half of `keep`, without the shifter's delay.
        return accepting & (i.p.keep & ~(Const(2**beat.lanes - 1) >> ~back)).any()

    def _send(self, m: Module, word: Any, store: Value) -> Value:
        """Hold words until their burst is whole, then drive W.

        Returns whether there will be room for a word in the next cycle.
        """
        w, beat = self.w, beat_of(self.i)
        if self._burst == 1:
            sent = Signal(beat, reset_less=True)
            has_room = ~w.valid & ~store
            with m.If(store):
                m.d.sync += [sent.eq(word), w.valid.eq(1)]
            with m.Elif(w.ready):
                m.d.sync += w.valid.eq(0)
        else:
            m.submodules.fifo = fifo = Fifo(beat, depth=2 * self._burst, whole_packets=True)
            sent, has_room = fifo.o.p, fifo.level < 2 * self._burst - 1
            m.d.comb += [fifo.i.p.eq(word), fifo.i.valid.eq(store)]
            m.d.comb += [w.valid.eq(fifo.o.valid), fifo.o.ready.eq(w.ready)]
        strobes = Cat(lane.replicate(beat.element.width // 8) for lane in sent.keep)
        m.d.comb += [w.data.eq(sent.data), w.strb.eq(strobes), w.last.eq(sent.last)]
        return has_room
