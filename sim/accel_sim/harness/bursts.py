"""From AXI requests to the address of each beat."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from accel_hdl import axi

from .rules import PAGE_BITS, below_size

QUEUE_DEPTH = 16
"""How many bursts may be open in each direction of a port."""
_AGE_BITS = 20
"""An age that wraps only delays an entry once more."""


class DelayQueue:
    """A queue whose entries come out no sooner than ``latency`` cycles after they went in."""

    def __init__(
        self, m: Module, name: str, now: Value, latency: Any, push: Value, **fields: Value
    ) -> None:
        self.pop = Signal(name=f"{name}_pop")
        written = Signal(range(2 * QUEUE_DEPTH), name=f"{name}_written")
        read = Signal.like(written, name=f"{name}_read")
        with m.If(push):
            m.d.sync += written.eq(written + 1)
        with m.If(self.pop):
            m.d.sync += read.eq(read + 1)
        self.head: dict[str, Value] = {}
        # A memory for each field, since simulators are slow with words above 64 bits.
        for field, value in (fields | {"since": now[:_AGE_BITS]}).items():
            memory = m.submodules[f"{name}_{field}"] = Memory(
                shape=len(value), depth=QUEUE_DEPTH, init=[]
            )
            sink, source = memory.write_port(), memory.read_port(domain="comb")
            m.d.comb += [sink.en.eq(push), sink.addr.eq(written), sink.data.eq(value)]
            m.d.comb += source.addr.eq(read)
            self.head[field] = source.data
        self.occupied = written != read
        self.full = (written ^ read) == QUEUE_DEPTH
        self.due = self.occupied
        if isinstance(latency, Value):
            self.due &= (now[:_AGE_BITS] - self.head["since"])[:_AGE_BITS] >= latency


class Bursts:
    """Queues the requests of an AR or AW channel, and steps through their beats in order.

    While ``valid``, ``address`` is the present beat's. ``advance`` moves on with no idle cycle.
    """

    def __init__(self, m: Module, request: Any, now: Value, latency: Any) -> None:
        form = Cat(request.len, request.size, request.burst, request.id)
        queue = DelayQueue(
            m, "bursts", now, latency, axi.fired(request), at=request.addr, form=form
        )
        at, form = queue.head["at"], queue.head["form"]
        length, size, kind, tag = form[:8], form[8:11], form[11:13], form[13:]

        self.valid, self.advance = Signal(name="burst_valid"), Signal(name="burst_advance")
        self.remaining = Signal(8, name="burst_remaining", reset_less=True)
        self.within_beat = Signal(7, name="burst_within_beat", reset_less=True)
        self.id = Signal.like(request.id, name="burst_id", reset_less=True)
        # A legal burst stays in its page, so only the low bits count.
        page = Signal(len(at) - PAGE_BITS, name="burst_page", reset_less=True)
        offset = Signal(PAGE_BITS, name="burst_offset", reset_less=True)
        moving = Signal(PAGE_BITS, name="burst_moving", reset_less=True)
        self.page, self.offset, self.address = page, offset, Cat(offset, page)
        self.beats, self.bytes = Signal(48, name="beats"), Signal(48, name="bytes")
        """Of all bursts that have begun. Icarus adds bit by bit, so not once for each beat."""
        self.last = self.remaining == 0
        self.open, self.full = queue.occupied | self.valid, queue.full

        with m.If(~self.valid | (self.advance & self.last)):
            m.d.comb += queue.pop.eq(queue.due)
            m.d.sync += self.valid.eq(queue.pop)
        with m.If(queue.pop):
            wrapped = (length[:4] << size) | below_size(size)
            m.d.sync += [
                page.eq(at[PAGE_BITS:]),
                offset.eq(at),
                self.remaining.eq(length),
                self.within_beat.eq(below_size(size)),
                self.id.eq(tag),
                self.beats.eq(self.beats + (length + 1)),
                self.bytes.eq(self.bytes + ((length + 1) << size)),
                moving.eq(Mux(kind == axi.Burst.INCR, -1, Mux(kind == axi.Burst.WRAP, wrapped, 0))),
            ]
        with m.Elif(self.advance):
            m.d.sync += [
                offset.eq((offset & ~moving) | (((offset | self.within_beat) + 1) & moving)),
                self.remaining.eq(self.remaining - 1),
            ]
