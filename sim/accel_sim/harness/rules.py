"""The AXI rules for a manager. Each sets ``broken`` in the cycle that shows the violation."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.utils import exact_log2

from accel_hdl import axi

from ..mailbox import Rule

PAGE_BITS = exact_log2(axi.PAGE_BYTES)


def require(m: Module, broken: Signal, holds: Value, rule: Rule) -> None:
    with m.If(~holds):
        m.d.comb += broken.eq(rule)


def below_size(size: Value) -> Value:
    """The address bits within a beat of ``2 ** size`` bytes."""
    return Const(0x7F, 7) >> ~size


def check_held(m: Module, broken: Signal, channel: Any, dropped: Rule, changed: Rule) -> None:
    """An offered beat stays, unchanged, until it is taken."""
    stalled = Signal()
    m.d.sync += stalled.eq(channel.valid & ~channel.ready)
    differs = []
    for name, value in axi.payload(channel).items():
        before = Signal.like(value, name=f"stalled_{name}", reset_less=True)
        differs.append(value != before)
        with m.If(channel.valid & ~channel.ready):
            m.d.sync += before.eq(value)
    with m.If(stalled):
        for each in differs:
            require(m, broken, ~each, changed)
        require(m, broken, channel.valid, dropped)


def check_request(m: Module, broken: Signal, request: Any, word_bytes: int) -> None:
    """A request on AR or AW describes a legal burst."""
    with m.If(request.valid):
        with m.Switch(request.burst):
            with m.Case(axi.Burst.INCR):
                # The first beat ends at its size's boundary, however unaligned it starts.
                first_end = request.addr[:PAGE_BITS] | below_size(request.size)
                last_end = first_end + (request.len << request.size)
                require(m, broken, last_end < axi.PAGE_BYTES, Rule.CROSSES_PAGE)
            with m.Case(axi.Burst.FIXED):
                require(m, broken, request.len < 16, Rule.BAD_BURST)
            with m.Case(axi.Burst.WRAP):
                aligned = (request.addr[:7] & below_size(request.size)) == 0
                require(m, broken, aligned & request.len.matches(1, 3, 7, 15), Rule.BAD_BURST)
            with m.Default():
                m.d.comb += broken.eq(Rule.BAD_BURST)
        require(m, broken, request.size <= exact_log2(word_bytes), Rule.TOO_WIDE)
    check_held(m, broken, request, Rule.REQUEST_DROPPED, Rule.REQUEST_CHANGED)


def check_write_beat(m: Module, broken: Signal, burst: Any, strobes: Value, last: Value) -> None:
    """The strobes and WLAST of a beat fit its place in ``burst``."""
    word_bits = exact_log2(len(strobes))
    lane = burst.address[:word_bits]
    final_lane = lane | burst.within_beat[:word_bits]
    ones = Const(2 ** len(strobes) - 1)
    before, after = ones >> 1 >> ~lane, ~(ones >> ~final_lane)
    require(m, broken, (strobes & (before | after)) == 0, Rule.STRAY_STROBE)
    require(m, broken, last == burst.last, Rule.WRONG_LAST)


def check_known(m: Module, broken: Signal, platform: Any, request: Any, *others: Value) -> None:
    """Handshakes are never X, nor is a request while it is offered."""
    with m.If(request.valid & platform.unknown(m, *axi.payload(request).values())):
        m.d.comb += broken.eq(Rule.UNKNOWN_REQUEST)
    with m.If(platform.unknown(m, Cat(request.valid, *others))):
        m.d.comb += broken.eq(Rule.UNKNOWN_HANDSHAKE)
