"""The AXI4 memory behind a port: one half for reads and one for writes, each with its checks."""

from typing import Any

from amaranth import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.utils import exact_log2

from accel_hdl import axi

from ..mailbox import SIDE_SETTINGS, Rule, Side
from . import rules
from .bursts import Bursts, DelayQueue
from .store import Fields, Load, Store, publish


def random_stalls(m: Module, settings: Any, timeline: Any) -> Value:
    """Whether the request, data and response channels pause, from a xorshift generator."""
    state, stalls = Signal(32, name="random"), Signal(3)
    with m.If(settings.stalls):
        mixed = state ^ state[:19].shift_left(13)
        mixed = mixed ^ mixed.shift_right(17)
        limits = (settings.request_stall, settings.data_stall, settings.response_stall)
        mixed = mixed ^ mixed[:27].shift_left(5)
        m.d.sync += [
            # It runs from the start, so the cycles do not depend on the script before that.
            state.eq(Mux(timeline.running, mixed, settings.seed)),
            stalls.eq(Cat(state[8 * i : 8 * i + 6] < limit for i, limit in enumerate(limits))),
        ]
    return stalls


class _Half(Elaboratable):
    """What both halves share. ``timeline`` is the sequencer, which says where a launch stands."""

    def __init__(self, side: Side, bus: Any, timeline: Any) -> None:
        self._side, self._bus, self._timeline = side, bus, timeline
        self.broken = Signal(range(len(Rule)))
        self.moved = Signal()
        """A data handshake: what the watchdog counts as progress."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        side, timeline = self._side, self._timeline
        request = self._bus.aw if side.writes else self._bus.ar
        settings = Fields(m, "settings", SIDE_SETTINGS, side.settings_at, timeline.begin)
        stalls = random_stalls(m, settings, timeline)
        bursts = Bursts(m, request, timeline.now, 0 if side.writes else settings.latency)
        state = self._serve(m, platform, settings, stalls, bursts)
        rules.check_request(m, self.broken, request, side.port.word_bytes)
        waits = [request.valid, bursts.open, state["data_waits"], state["response_waits"]]
        with m.If(timeline.finished):
            rules.require(m, self.broken, ~Cat(waits).any(), Rule.OPEN_AT_DONE)
        rules.check_known(m, self.broken, platform, request, *self._handshakes())

        publish(
            m,
            side.report,
            side.report_at,
            timeline.report,
            beats=bursts.beats,
            bytes=bursts.bytes,
            beat_bytes=bursts.within_beat,
            burst_valid=bursts.valid,
            rule=self.broken,
            request_address=request.addr,
            request_length=request.len,
            request_size=request.size,
            request_burst=request.burst,
            remaining=bursts.remaining,
            request_waits=request.valid,
            burst_open=bursts.open,
            **state,
        )
        return m

    def _serve(
        self, m: Module, platform: Any, settings: Any, stalls: Value, bursts: Bursts
    ) -> dict[str, Any]:
        raise NotImplementedError

    def _handshakes(self) -> list[Value]:
        raise NotImplementedError

    def _locate(self, m: Module, port: Load | Store, bursts: Bursts) -> Value:
        """Point ``port`` at the present beat's word. Returns its bytes that are in a buffer."""
        side = self._side
        word_bits, every = exact_log2(side.port.word_bytes), Const(2**side.port.word_bytes - 1)
        page, word = bursts.page, bursts.offset[word_bits:]
        inside: Any = Const(0, side.port.word_bytes)
        for number in range(len(side.buffers)):
            at = side.regions_at + number * side.region.size
            region = Fields(m, f"region{number}", side.region, at, self._timeline.begin)
            on_first, on_last = page == region.first_page, page == region.last_page
            begun = Mux(on_first, word >= region.first_word, page > region.first_page)
            unfinished = Mux(on_last, word <= region.last_word, page < region.last_page)
            head = Mux(on_first & (word == region.first_word), region.first_keep, every)
            tail = Mux(on_last & (word == region.last_word), region.last_keep, every)
            inside = inside | Mux(begun & unfinished, head & tail, 0)
            with m.If(begun & unfinished if number else 1):
                m.d.comb += port.address.eq(Cat(Const(0, word_bits), word, page + region.shift))
        kept = Signal(len(every), name="inside")
        m.d.comb += kept.eq(inside)
        return kept


class ReadHalf(_Half):
    def _handshakes(self) -> list[Value]:
        return [self._bus.r.ready]

    def _serve(
        self, m: Module, platform: Any, settings: Any, stalls: Value, bursts: Bursts
    ) -> dict[str, Any]:
        ar, r = self._bus.ar, self._bus.r
        m.submodules.load = load = Load(len(r.data))
        inside = self._locate(m, load, bursts)
        m.d.comb += [
            ar.ready.eq(~bursts.full & ~stalls[0]),
            bursts.advance.eq(bursts.valid & (~r.valid | r.ready) & ~stalls[1]),
            load.enable.eq(bursts.advance),
            load.keep.eq(inside),
            r.data.eq(load.data),
            r.resp.eq(Mux(settings.fails, axi.Response.SLVERR, axi.Response.OKAY)),
            self.moved.eq(axi.fired(r)),
        ]
        with m.If(bursts.advance):
            rules.require(m, self.broken, inside.any(), Rule.OUT_OF_BOUNDS)
            m.d.sync += [r.valid.eq(1), r.last.eq(bursts.last), r.id.eq(bursts.id)]
        with m.Elif(r.ready):
            m.d.sync += r.valid.eq(0)
        return {
            "address": bursts.address,
            "lanes": 0,
            "unstrobed": 0,
            "data_waits": r.valid,
            "response_waits": 0,
        }


class WriteHalf(_Half):
    """Takes one beat of W ahead of its AW or, if told to, no AW until it sees a beat of W."""

    def _handshakes(self) -> list[Value]:
        return [self._bus.w.valid, self._bus.b.ready]

    def _serve(
        self, m: Module, platform: Any, settings: Any, stalls: Value, bursts: Bursts
    ) -> dict[str, Any]:
        aw, w, b = self._bus.aw, self._bus.w, self._bus.b
        m.submodules.store = store = Store(len(w.data))
        held, last = Signal(), Signal(reset_less=True)
        data, strobes = Signal.like(w.data, reset_less=True), Signal.like(w.strb, reset_less=True)
        ended = bursts.advance & bursts.last
        responses = DelayQueue(
            m, "responses", self._timeline.now, settings.latency, ended, id=bursts.id
        )
        inside = self._locate(m, store, bursts)
        m.d.comb += [
            aw.ready.eq(~bursts.full & ~stalls[0] & (held | ~settings.waits_for_data)),
            bursts.advance.eq(held & bursts.valid & ~responses.full),
            w.ready.eq((~held | bursts.advance) & ~stalls[1]),
            store.enable.eq(bursts.advance),
            store.keep.eq(strobes & inside),
            store.data.eq(data),
            self.moved.eq(axi.fired(w)),
            b.resp.eq(Mux(settings.fails, axi.Response.SLVERR, axi.Response.OKAY)),
        ]
        with m.If(self.moved):
            m.d.sync += [held.eq(1), data.eq(w.data), strobes.eq(w.strb), last.eq(w.last)]
        with m.Elif(bursts.advance):
            m.d.sync += held.eq(0)

        with m.If(~b.valid | b.ready):
            m.d.comb += responses.pop.eq(responses.due & ~stalls[2])
            m.d.sync += [b.valid.eq(responses.pop), b.id.eq(responses.head["id"])]

        stray, unstrobed = strobes & ~inside, Signal(48)
        stored_at = Signal(len(bursts.address), reset_less=True)
        with m.If(bursts.advance):
            rules.require(m, self.broken, stray == 0, Rule.OUT_OF_BOUNDS)
            rules.check_write_beat(m, self.broken, bursts, strobes, last)
            m.d.sync += stored_at.eq(bursts.address)
            with m.If(~strobes.all()):
                m.d.sync += unstrobed.eq(unstrobed + (bursts.within_beat + 1 - ones(strobes))[:8])
        rules.check_held(m, self.broken, w, Rule.DATA_DROPPED, Rule.DATA_CHANGED)
        rules.require(m, self.broken, ~store.unknown, Rule.UNKNOWN_DATA)
        with m.If(w.valid & platform.unknown(m, w.strb, w.last)):
            m.d.comb += self.broken.eq(Rule.UNKNOWN_HANDSHAKE)
        return {
            "address": Mux(store.unknown, stored_at, bursts.address),
            "lanes": stray,
            "unstrobed": unstrobed,
            "data_waits": w.valid | held,
            "response_waits": b.valid | responses.occupied,
        }


def ones(bits: Value) -> Value:
    half = len(bits) // 2
    return ones(bits[:half]) + ones(bits[half:]) if half else bits
