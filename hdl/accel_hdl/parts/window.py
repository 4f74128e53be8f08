"""A sliding 3x3 window, with line buffers."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.memory import Memory

from ..streams import Beat, beat_of
from .flow import Skid, through
from .loops import Loops
from .pipeline import Steps, stage
from .rows import OnImage


class Window(OnImage):
    """Give each beat of an image the pixels around it. Beyond an edge, the nearest one repeats.

    Rows begin in lane 0, as :class:`Rows` leaves them. Lane ``j`` of an output has its
    neighbourhood in ``rows[0:3][j:j + 3]``. One beat per cycle; the output lags by a row.
    """

    def __init__(self, beat: Beat, *, max_width: int) -> None:
        self._depth = max(2, -(-max_width // beat.lanes))
        rows = data.ArrayLayout(data.ArrayLayout(beat.element, beat.lanes + 2), 3)
        super().__init__(beat, data.StructLayout({"rows": rows, "keep": beat.lanes, "last": 1}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._slide(m, self._columns(m))
        return m

    def _columns(self, m: Module) -> Any:
        """A stream of three beats, one above the other. It takes a row more to flush the last."""
        beat = beat_of(self.i)
        i = through(m, "skid", Skid(beat), self.i)
        width = self.width[: (self._depth * beat.lanes).bit_length()]
        at = Loops(m, "at", y=self.height + 1, x=(width, beat.lanes))
        column, top = at.linear(0, range(self._depth), x=1), Signal(init=1)
        with m.If(at.valid & at.ready & at.last["x"]):
            m.d.sync += top.eq(0)
        steps = stream.Signature(i.p.data.shape()).create()
        m.d.comb += [
            steps.p.eq(i.p.data),
            steps.valid.eq(at.valid & (i.valid | at.last["y"])),
            at.ready.eq(steps.ready & steps.valid),
            i.ready.eq(steps.ready & at.valid & ~at.last["y"]),
        ]

        def look_up(m: Module, fresh: Any) -> Steps:
            m.submodules.lines = lines = Memory(
                shape=2 * len(fresh.as_value()), depth=self._depth, init=[]
            )
            write = lines.write_port()
            read = lines.read_port(transparent_for=[write])
            m.d.comb += read.addr.eq(column)
            m.d.sync += write.en.eq(steps.valid)
            flags = (top, at.last["y"], at.last["x"], at.keep("x"))
            fresh, address, (first, bottom, ends_row, keep) = yield fresh.as_value(), column, flags
            above, centre = read.data[: len(fresh)], read.data[len(fresh) :]
            m.d.comb += [
                write.addr.eq(address),
                write.data.eq(Cat(Mux(first, fresh, centre), fresh)),
            ]
            return {
                "rows": [above, centre, Mux(bottom, centre, fresh)],
                "keep": keep,
                "real": ~first,
                "ends_row": ends_row,
                "last": bottom & ends_row,
            }

        return stage(m, "columns", look_up, [steps])

    def _slide(self, m: Module, columns: Any) -> None:
        """Hold each beat until the next one brings its right-hand neighbour."""
        o, beat = self.o, beat_of(self.i)
        width = beat.element.width
        held, holding = Signal.like(columns.p, reset_less=True), Signal()
        left = Signal(data.ArrayLayout(width, 3), reset_less=True)
        payload = Signal.like(o.p, reset_less=True)
        arrived = columns.valid & columns.p.real
        m.d.comb += [o.p.eq(payload), columns.ready.eq(~o.valid | o.ready)]
        with m.If(columns.ready):
            m.d.sync += o.valid.eq(holding & (arrived | held.ends_row))
            with m.If(arrived | held.ends_row):
                m.d.sync += holding.eq(arrived)
            with m.If(arrived):
                m.d.sync += held.eq(columns.p)
            rows = []
            for row in range(3):
                own = [held.rows[row].word_select(lane, width) for lane in range(beat.lanes)]
                following = columns.p.rows[row][:width]
                with m.If(arrived):
                    m.d.sync += left[row].eq(Mux(holding & ~held.ends_row, own[-1], following))
                filled = [Mux(held.keep[j], own[j], own[j - 1]) for j in range(1, beat.lanes)]
                rows += [left[row], own[0], *filled, Mux(held.ends_row, own[-1], following)]
            m.d.sync += payload.eq(Cat(*rows, held.keep, held.last))
