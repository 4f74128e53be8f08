"""The probe, which profiling builds add. It only watches, so it changes no cycle count."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib.memory import Memory

from accel_hdl import axi

from ..mailbox import Mailbox
from ..probing import BURST_LENGTHS, OCTAVE_BITS, SAMPLE, STATES, records_at
from .store import Store, publish


class Probe(Elaboratable):
    """``timeline`` is the sequencer, which says where a launch stands."""

    def __init__(self, mailbox: Mailbox, kernel: Any, timeline: Any) -> None:
        self._mailbox, self._kernel, self._timeline = mailbox, kernel, timeline

    def elaborate(self, platform: Any) -> Module:
        m, timeline = Module(), self._timeline
        active = timeline.running & ~timeline.finished
        cycle, slot, skipped = Signal(48), Signal(16), Signal(48)
        due = active & ((cycle & skipped) == 0)
        with m.If(active):
            m.d.sync += cycle.eq(cycle + 1)
        with m.If(due):
            m.d.sync += slot.eq(slot + 1)
            # Sampling thins out as time goes on, which bounds the record of any launch.
            with m.If(slot[:OCTAVE_BITS].all() & slot[OCTAVE_BITS:].any()):
                m.d.sync += skipped.eq(Cat(1, skipped))

        for number, side in enumerate(self._mailbox.halves):
            watcher = m.submodules[side.name] = Module()
            counts_at, samples_at = records_at(self._mailbox, number)
            bus = getattr(self._kernel, side.port.name)
            if side.port.stream:
                states, in_flight = _stream_states(bus.t, side.writes), Const(0)
            else:
                request = bus.aw if side.writes else bus.ar
                _count_bursts(watcher, request, counts_at, ~timeline.preparing)
                states, in_flight = _memory_states(watcher, bus, side.writes)
            totals = _totals(watcher, states, in_flight, active)
            at: Any = samples_at + slot * SAMPLE.size
            publish(watcher, SAMPLE, at, due | timeline.report, cycle=cycle, **totals)
        return ResetInserter(timeline.preparing)(m)


def _count_bursts(m: Module, request: Any, address: int, enable: Value) -> None:
    m.submodules.counts = counts = Memory(shape=64, depth=BURST_LENGTHS, init=[])
    m.submodules.count = store = Store(64)
    old, new = counts.read_port(domain="comb"), counts.write_port()
    m.d.comb += [old.addr.eq(request.len), new.addr.eq(request.len), new.data.eq(old.data + 1)]
    m.d.comb += [store.address.eq(address + 8 * request.len), store.data.eq(new.data)]
    with m.If(enable & axi.fired(request)):
        m.d.comb += [new.en.eq(1), store.enable.eq(1)]


def _stream_states(t: Any, writes: bool) -> dict[str, Value]:
    held, paused = (t.ready, t.valid) if writes else (t.valid, t.ready)
    return {"moving": axi.fired(t), "held": held, "paused": paused}


def _memory_states(m: Module, bus: Any, writes: bool) -> tuple[dict[str, Value], Value]:
    """The conditions of :func:`_totals`, and how many bursts are open."""
    request, data = (bus.aw, bus.w) if writes else (bus.ar, bus.r)
    ended = axi.fired(data) & data.last
    in_flight, within_burst = Signal(8, name="open_bursts"), Signal()
    closed = axi.fired(bus.b) if writes else ended
    m.d.sync += in_flight.eq(in_flight + axi.fired(request) - closed)
    with m.If(axi.fired(data)):
        m.d.sync += within_burst.eq(~data.last)

    if writes:
        unanswered = Signal(8)
        m.d.sync += unanswered.eq(unanswered + ended - closed)
        states = {"paused": data.valid, "held": within_burst, "waiting": unanswered.any()}
    else:
        asked = request.valid | in_flight.any()
        states = {"held": data.valid, "paused": within_burst, "waiting": asked}
    return {"moving": axi.fired(data), **states}, in_flight


def _totals(
    m: Module, states: dict[str, Value], in_flight: Value, active: Value
) -> dict[str, Signal]:
    """The first of ``states`` that holds is the cycle's."""
    totals = {name: Signal(48, name=name) for name in (*STATES, "in_flight", "peak")}
    with m.If(active):
        for rank, (name, holds) in enumerate(states.items()):
            with (m.Elif if rank else m.If)(holds):
                m.d.sync += totals[name].eq(totals[name] + 1)
        m.d.sync += [
            totals["in_flight"].eq(totals["in_flight"] + in_flight),
            totals["peak"].eq(Mux(in_flight > totals["peak"], in_flight, totals["peak"])),
        ]
    return totals
