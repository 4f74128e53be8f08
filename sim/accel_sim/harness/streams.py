"""The partners of a kernel's AXI4-Stream ports, and the watcher of its pins.

A stream is served from a window in the word store. When that runs out and the host may have more,
the partner is ``hungry``: the harness then pauses, and the host moves the window on.
"""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value

from accel_hdl import axi

from ..mailbox import (
    PIN_LOG_ENTRIES,
    PIN_REPORT,
    SIDE_SETTINGS,
    STREAM_REPORT,
    WINDOW,
    PinSide,
    Rule,
    StreamSide,
)
from . import rules
from .memory import ones, random_stalls
from .store import Fields, Load, Store, publish


class StreamPartner(Elaboratable):
    """Positions count bytes from the start of the launch, so they carry on across pauses."""

    def __init__(self, side: StreamSide, bus: Any, timeline: Any) -> None:
        self._side, self._t, self._timeline = side, bus.t, timeline
        self.broken = Signal(range(len(Rule)))
        self.moved, self.hungry = Signal(), Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        side, timeline = self._side, self._timeline
        settings = Fields(m, "settings", SIDE_SETTINGS, side.settings_at, timeline.begin)
        window = Fields(m, "window", WINDOW, side.window_at, timeline.begin)
        # The window is being loaded in the first cycle after a pause.
        may_move = timeline.running & ~timeline.begin & ~random_stalls(m, settings, timeline)[1]
        packets, position, ended = Signal(48), Signal(48), Signal()
        m.d.comb += self.moved.eq(axi.fired(self._t))
        with m.If(self.moved):
            m.d.sync += packets.eq(packets + 1)
        serve = self._take if side.writes else self._offer
        serve(m, platform, window, may_move, position, ended)
        state = {"beats": packets, "bytes": position, "ended": ended, "hungry": self.hungry}
        state |= {"rule": self.broken, "valid": self._t.valid, "ready": self._t.ready}
        publish(m, STREAM_REPORT, side.report_at, timeline.report, **state)
        return m

    def _offer(
        self, m: Module, platform: Any, window: Any, may_move: Value, position: Signal, _: Signal
    ) -> None:
        t, size = self._t, self._side.port.word_bytes
        m.submodules.load = load = Load(-(-size // 4) * 32)
        fetched, left, final = Signal(48), Signal(48), Signal()
        m.d.comb += [
            left.eq(Mux(window.end > fetched, window.end - fetched, 0)),
            final.eq(left <= size),
            load.enable.eq(may_move & left.any() & (~t.valid | t.ready)),
            load.address.eq(window.base + fetched),
            load.keep.eq(Const(2**size - 1) >> Mux(final, size - left[:10], 0)[:10]),
            t.data.eq(load.data),
            self.hungry.eq(window.open & ~left.any() & ~t.valid),
        ]
        with m.If(self.moved):
            m.d.sync += [position.eq(fetched), t.valid.eq(0)]
        with m.If(load.enable):
            m.d.sync += [t.valid.eq(1), t.keep.eq(load.keep), t.last.eq(final & window.ends)]
            m.d.sync += fetched.eq(Mux(final, window.end, fetched + size))
        with m.If(platform.unknown(m, t.ready) & t.valid):
            m.d.comb += self.broken.eq(Rule.UNKNOWN_HANDSHAKE)

    def _take(
        self,
        m: Module,
        platform: Any,
        window: Any,
        may_move: Value,
        position: Signal,
        ended: Signal,
    ) -> None:
        t, size = self._t, self._side.port.word_bytes
        m.submodules.store = store = Store(-(-size // 4) * 32)
        after, count = Signal(48), Signal(range(size + 1))
        # A pipe must learn where each TLAST was, so that closes its window.
        blocked = window.open & (ended | (position + size > window.end))
        m.d.comb += count.eq(size)
        with m.If(~t.keep.all()):
            m.d.comb += count.eq(ones(t.keep))
        m.d.comb += [
            after.eq(position + count),
            t.ready.eq(may_move & ~blocked),
            self.hungry.eq(blocked & t.valid),
            store.enable.eq(self.moved & ~self.broken.any()),
            store.address.eq(window.base + position),
            store.keep.eq(t.keep),
            store.data.eq(t.data),
        ]
        with m.If(self._timeline.begin):
            m.d.sync += ended.eq(0)
        with m.If(self.moved):
            m.d.sync += [position.eq(after), ended.eq(t.last)]
            rules.require(m, self.broken, after <= window.end, Rule.OUT_OF_BOUNDS)
            rules.require(m, self.broken, (t.keep[1:] & ~t.keep[:-1]) == 0, Rule.STRAY_STROBE)
        rules.check_held(m, self.broken, t, Rule.DATA_DROPPED, Rule.DATA_CHANGED)
        rules.require(m, self.broken, ~(self._timeline.finished & t.valid), Rule.OPEN_AT_DONE)
        rules.require(m, self.broken, ~store.unknown, Rule.UNKNOWN_DATA)
        with m.If(platform.unknown(m, t.valid) | (t.valid & platform.unknown(m, t.keep, t.last))):
            m.d.comb += self.broken.eq(Rule.UNKNOWN_HANDSHAKE)


class PinWatcher(Elaboratable):
    """Reports a pin's value and its peak. Unless it is a FIFO's fill, it logs each change too."""

    def __init__(self, side: PinSide, value: Value, timeline: Any) -> None:
        self._side, self._value, self._timeline = side, value, timeline
        self.moved = Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        side, value, timeline = self._side, self._value, self._timeline
        peak, changes = Signal.like(value, name="peak"), Signal(48)
        with m.If(timeline.running & (value > peak)):
            m.d.sync += peak.eq(value)
        if not side.pin.depth:
            before = Signal.like(value, name="before")
            m.submodules.log = log = Store(128)
            entry = changes[: PIN_LOG_ENTRIES.bit_length() - 1]
            m.d.comb += [
                self.moved.eq(timeline.running & (value != before)),
                log.enable.eq(self.moved),
                log.address.eq(side.log_at + entry.shift_left(4)),
                log.data.eq(Cat(timeline.now, Const(0, 16), value)),
            ]
            with m.If(self.moved):
                m.d.sync += [before.eq(value), changes.eq(changes + 1)]
        publish(
            m, PIN_REPORT, side.report_at, timeline.report, value=value, peak=peak, changes=changes
        )
        return m
