"""DMA engines that move the runs of elements that a datapath asks for."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from .axi import fired
from .reader import RUN, Reader
from .streams import Fifo, beat_of
from .writer import Writer

READ_REQUEST = data.StructLayout({"start": 32, "count": 32})
"""In elements. A count of 0 gives one empty beat, and no bus traffic."""
WRITE_REQUEST = data.StructLayout({"start": 32, "last": 1})
"""``last`` marks the final run of the launch."""
MAX_OPEN_READS = 32


@dataclass(frozen=True)
class Commanded:
    """A commanded buffer, as a datapath sees it.

    Each ``request`` goes with one run of beats on ``data``, in order: its first element is in lane
    0, and its final beat is marked ``last``.
    """

    request: Any
    data: Any


def _address_of(base: Value, start: Value, element_width: int) -> Value:
    return base + Cat(Const(0, exact_log2(element_width // 8)), start)


class CommandedReader(Reader):
    """A :class:`Reader` for up to 32 runs at once. A run takes a cycle more than it has beats."""

    request: Any
    _open_runs = MAX_OPEN_READS

    def _orders(self) -> dict[str, wiring.Member]:
        return {"request": In(stream.Signature(READ_REQUEST))}

    def _runs(self, m: Module) -> tuple[Any, Value]:
        request, runs = self.request, stream.Signature(RUN).create(path=("runs",))
        run = Signal(RUN, reset_less=True)
        m.d.comb += [runs.p.eq(run), request.ready.eq(~runs.valid | runs.ready)]
        with m.If(request.ready):
            m.d.sync += runs.valid.eq(request.valid)
        with m.If(fired(request)):
            address = _address_of(self.address, request.p.start, beat_of(self.o).element.width)
            m.d.sync += [run.address.eq(address), run.count.eq(request.p.count)]
        return runs, runs.valid

    def _queue(self, m: Module, plans: Any) -> tuple[Any, Value]:
        m.submodules.plans = fifo = Fifo(plans.p.shape(), depth=MAX_OPEN_READS)
        wiring.connect(m, plans, fifo.i)
        return fifo.o, fifo.level.any()


class CommandedWriter(Writer):
    """A :class:`Writer` for one run after another. A run takes a cycle more than its words."""

    request: Any

    def _orders(self) -> dict[str, wiring.Member]:
        return {"request": In(stream.Signature(WRITE_REQUEST))}

    def _schedule(self, m: Module, free: Value) -> tuple[Value, Value, Value]:
        request, width = self.request, beat_of(self.i).element.width
        run_address = Signal(64, reset_less=True)
        final = Signal()
        m.d.comb += request.ready.eq(free)
        with m.If(fired(request)):
            address = _address_of(self.address, request.p.start, width)
            m.d.sync += [run_address.eq(address), final.eq(request.p.last)]
        return run_address, fired(request), final
