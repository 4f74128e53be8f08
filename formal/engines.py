"""What the proofs of the read and the write engines share."""

from typing import Any

from amaranth import Signal, Value, unsigned
from amaranth.utils import exact_log2

from accel_hdl import axi
from accel_hdl.interface import Port
from accel_hdl.streams import Beat

from .proof import PROMISE, Inside, Proof

BEAT = Beat(unsigned(16), 4)
PORT = Port("m_axi", 64)
ELEMENT_BITS, LANE_BITS, WORD_BITS = 1, exact_log2(BEAT.lanes), exact_log2(PORT.word_bytes)
BURST_BITS = 5


class Launches:
    """Any number of launches, as the shell makes them: in between, the engine is held in reset."""

    def __init__(self, p: Proof, engine: Any) -> None:
        self._p, self._engine = p, engine
        self.idle = Signal(init=1)
        self.inside = p.add(engine, self.idle)
        self.first = p.setting("first", 64 - ELEMENT_BITS, self.idle)
        """The buffer's address, in elements."""
        p.m.d.comb += engine.address.eq(self.first.shift_left(ELEMENT_BITS))

    def end_when(self, quiet: Value, kind: str = PROMISE) -> None:
        """``quiet`` says that nothing is open on the bus."""
        p, done = self._p, self._engine.done & ~self.idle
        p.promise("done_after_last_response", ~done | quiet, kind)
        p.promise("quiet_between_launches", ~self.idle | quiet, kind)
        p.lemma("idle", ~self.idle | quiet)
        go = p.choice("go")
        with p.m.If(go & (self.idle | (done & quiet))):
            p.m.d.sync += self.idle.eq(~self.idle)


def legal_source(p: Proof, channel: Any) -> None:
    """Let the solver drive a channel in any way that keeps the handshake rule."""
    p.free(channel.valid, *axi.payload(channel).values())
    p.given(p.holds(channel))


def fifo_lemmas(p: Proof, fifo: Inside, depth: int) -> None:
    stored = (fifo.written - fifo.read)[: len(fifo.read)]
    p.lemma("level", fifo.level == stored + fifo.fetched + fifo.o__valid, fifo.level <= depth)
    p.lemma("full", fifo.full == (fifo.level == depth))
