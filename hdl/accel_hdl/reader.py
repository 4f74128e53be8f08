"""The read DMA engine."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from . import axi
from .interface import Port
from .streams import Beat, Fifo, beat_of, port_of, window

RUN = data.StructLayout({"address": 64, "count": 32})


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
    _open_runs = 1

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

    def _runs(self, m: Module) -> tuple[Any, Value]:
        """A stream of what to read, and whether more is to come. Here that is a single run."""
        runs = stream.Signature(RUN).create(path=("runs",))
        taken = Signal()
        m.d.comb += [runs.p.eq(Cat(self.address, self.count)), runs.valid.eq(~taken)]
        with m.If(runs.ready):
            m.d.sync += taken.eq(1)
        return runs, ~taken

    def _queue(self, m: Module, plans: Any) -> tuple[Any, Value]:
        """Keep the plans of the open runs. Returns their stream, and whether there are any."""
        kept = stream.Signature(plans.p.shape()).create(path=("plan",))
        payload = Signal.like(kept.p, name="kept", reset_less=True)
        m.d.comb += [kept.p.eq(payload), plans.ready.eq(~kept.valid)]
        with m.If(~kept.valid):
            m.d.sync += [payload.eq(plans.p), kept.valid.eq(plans.valid)]
        with m.Elif(kept.ready):
            m.d.sync += kept.valid.eq(0)
        return kept, kept.valid

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = beat_of(self.o).lanes
        word_bits, lane_bits = exact_log2(self._port.word_bytes), exact_log2(lanes)
        runs, coming = self._runs(m)
        count, skipped = runs.p.count, runs.p.address[word_bits - lane_bits : word_bits]
        final_lane = (count[:lane_bits] - 1)[:lane_bits]
        fields = {
            "skipped": skipped,
            "later_beats": (count - 1)[lane_bits:32],
            "final_lane": final_lane,
            "empty": count == 0,
            "single": ~count[lane_bits + 1 :].any() & (count[: lane_bits + 1] <= lanes),
            "spills": (final_lane + skipped)[lane_bits:].any(),
        }
        layout = data.StructLayout({name: len(value) for name, value in fields.items()})
        plans = stream.Signature(layout).create(path=("plans",))
        m.d.comb += plans.p.eq(Cat(fields.values()))

        cut, level = self._buffer(m)
        length = (count + (skipped + (lanes - 1)))[lane_bits:33]
        starts = axi.fired(runs) & ~fields["empty"]
        free = self._request(m, runs.p.address[word_bits:], length, starts, level)
        m.d.comb += [plans.valid.eq(runs.valid & free), runs.ready.eq(plans.ready & free)]
        queued, is_open = self._queue(m, plans)
        self._cut(m, queued, cut)
        m.d.comb += self.done.eq(~coming & ~is_open & ~cut.valid & ~level.any())
        with m.If(self.r.valid & self.r.resp[1]):
            m.d.sync += self.error.eq(1)
        return m

    def _buffer(self, m: Module) -> tuple[Any, Value]:
        """Where the beats go, and how many wait there."""
        if self._always_ready:
            return self.o, Const(0)
        m.submodules.fifo = fifo = Fifo(beat_of(self.o), depth=self._depth)
        wiring.connect(m, fifo.o, wiring.flipped(self.o))
        return fifo.i, fifo.level

    def _request(self, m: Module, first: Value, length: Value, start: Value, level: Value) -> Value:
        """Ask for ``length`` words from ``first``. Returns whether another run may ``start``."""
        ar, burst_bits = self.ar, exact_log2(self._burst)
        word_bits = exact_log2(self._port.word_bytes)
        asking = Signal()
        next_word = Signal(len(first), reset_less=True)
        unrequested = Signal(len(length), reset_less=True)
        closing = Signal(reset_less=True)
        in_flight = Signal(range(self._depth + 1))
        arrived = Signal()
        has_room = Signal(init=1)
        m.d.comb += [
            ar.addr.eq(next_word.shift_left(word_bits)),
            ar.size.eq(word_bits),
            ar.burst.eq(axi.Burst.INCR),
        ]
        asked = Mux(axi.fired(ar), ar.len[:burst_bits] + 1, 0)
        m.d.sync += [arrived.eq(axi.fired(self.r)), in_flight.eq(in_flight + asked - arrived)]
        # Each open run may hold a beat back, and one is on its way into the buffer.
        most, used = self._depth - self._burst - self._open_runs - 1, in_flight + level
        m.d.sync += has_room.eq(Mux(ar.valid, used <= most - self._burst, used <= most))
        with m.If(axi.fired(ar)):
            m.d.sync += [
                ar.valid.eq(0),
                asking.eq(~closing),
                next_word.eq((next_word[burst_bits:] + 1).shift_left(burst_bits)),
                unrequested.eq(unrequested + ~Cat(ar.len, Const(0, len(length)))),
            ]
        with m.Elif(~ar.valid & asking & has_room):
            offset, few = next_word[:burst_bits], unrequested[: burst_bits + 1]
            fits = ~unrequested[len(few) :].any() & (offset + few <= self._burst)
            m.d.sync += [
                ar.valid.eq(1),
                closing.eq(fits),
                ar.len.eq(Mux(fits, few - 1, ~offset)[:burst_bits]),
            ]
        free = ~asking | (axi.fired(ar) & closing)
        with m.If(free):
            m.d.sync += [asking.eq(start), next_word.eq(first), unrequested.eq(length)]
        return free

    def _cut(self, m: Module, plans: Any, o: Any) -> None:
        """A beat is cut from two neighbouring words, so a run's first word only primes.

        Its last beat is ``dry``, and takes no word, unless it spills over into one.
        """
        r, beat, plan = self.r, beat_of(self.o), plans.p
        previous = Signal.like(r.data, reset_less=True)
        aligned = window(m, Cat(previous, r.data), plan.skipped, beat.element.width, beat.lanes)
        primed = Signal()
        last = Signal(reset_less=True)
        dry = Signal(reset_less=True)
        later_beats = Signal.like(plan.later_beats, reset_less=True)
        payload = Signal(beat, reset_less=True)
        m.d.comb += o.p.eq(payload)
        with m.If(axi.fired(r)):
            m.d.sync += previous.eq(r.data)
        with m.If(o.ready):
            m.d.sync += o.valid.eq(0)
        with m.If(~primed):
            m.d.comb += r.ready.eq(plans.valid & ~plan.empty)
            m.d.sync += [
                primed.eq(plans.valid & (r.valid | plan.empty)),
                later_beats.eq(plan.later_beats),
                last.eq(plan.single),
                dry.eq(plan.empty | (plan.single & ~plan.spills)),
            ]
        with m.Elif(~o.valid | o.ready):
            m.d.comb += r.ready.eq(~dry)
            with m.If(r.valid | dry):
                m.d.comb += plans.ready.eq(last)
                tail = Const(2**beat.lanes - 1) >> ~plan.final_lane
                with m.If(~plan.empty):  # RDATA may be X until its first beat
                    m.d.sync += payload.data.eq(aligned)
                m.d.sync += [
                    payload.keep.eq(Mux(plan.empty, 0, Mux(last, tail, -1))),
                    payload.last.eq(last),
                    o.valid.eq(1),
                    primed.eq(~last),
                    later_beats.eq(later_beats - 1),
                    last.eq(later_beats == 1),
                    dry.eq((later_beats == 1) & ~plan.spills),
                ]
