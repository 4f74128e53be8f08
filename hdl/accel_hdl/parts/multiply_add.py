"""An array that sums outer products, a tile at a time, and what feeds it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from amaranth import Array, Cat, Module, Mux, Shape, Signal, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..axi import fired
from ..streams import Beat, Fifo, beat_of, port_of, window
from . import float32
from .flow import link
from .pipeline import Steps, delayed, fit, run, stage, together

ROWS = 8
"""Of a tile. A sum gets a new term at most once in so many cycles, which hides the adder."""


class Arithmetic(NamedTuple):
    """``multiply`` and ``add`` take ``(m, a, b)``, and may be pipelines; ``add`` of six stages."""

    total: Shape
    multiply: Callable[..., Any]
    add: Callable[..., Any]


FLOAT32 = Arithmetic(unsigned(32), float32.multiply, float32.add)
INT32 = Arithmetic(signed(32), lambda m, a, b: a * b, lambda m, a, b: a + b)


class MultiplyAddArray(wiring.Component):
    """``sum(scalar[k][row] * vector[k] for k in range(depth))`` for each of :data:`ROWS` rows.

    For each ``k`` it takes a vector and a scalar for each row. Sums start from 0 and run in order;
    a lane that is not kept adds nothing. A multiply-add in every lane each cycle.
    """

    scalars: Any
    vectors: Any
    depth: Signal
    o: Any

    def __init__(self, beat: Beat, arithmetic: Arithmetic) -> None:
        self._arithmetic = arithmetic
        super().__init__(
            {
                "scalars": In(stream.Signature(beat.element)),
                "vectors": In(port_of(beat)),
                "depth": In(32),
                "o": Out(stream.Signature(data.ArrayLayout(arithmetic.total, beat.lanes))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scalars, shape = self.scalars, self.o.p.shape()
        m.submodules.sums = sums = Memory(shape=shape, depth=ROWS, init=[])
        m.submodules.results = results = Fifo(shape, depth=ROWS)
        link(m, results.o, self.o)

        row, sent = Signal(range(ROWS)), Signal(range(ROWS))
        term, first, reached = Signal(32, init=2), Signal(init=1), Signal()
        single, draining = Signal(reset_less=True), Signal()
        m.d.sync += single.eq(self.depth == 1)
        final = Mux(first, single, reached)
        # The array never stalls, so a tile's last terms wait until the tile before has left.
        m.d.comb += [
            scalars.ready.eq(row.any() | (self.vectors.valid & ~(final & draining))),
            self.vectors.ready.eq(fired(scalars) & (row == 0)),
        ]
        with m.If(fired(self.o)):
            m.d.sync += sent.eq(sent + 1)
            with m.If(sent.all()):
                m.d.sync += draining.eq(0)
        with m.If(fired(scalars)):
            m.d.sync += row.eq(row + 1)
        with m.If(fired(scalars) & row.all()):
            m.d.sync += [first.eq(final), reached.eq(term == self.depth)]
            m.d.sync += term.eq(Mux(final, 2, term + 1))
            with m.If(final):
                m.d.sync += draining.eq(1)

        write, read = sums.write_port(), sums.read_port()
        (total, row, final), stages = run(m, self._steps(m, read, (row, first, final)), "stage")
        m.d.comb += [
            write.en.eq(delayed(m, fired(scalars), stages)),
            write.addr.eq(row),
            write.data.eq(total),
            results.i.valid.eq(write.en & final),
            results.i.p.eq(write.data),
        ]
        return m

    def _steps(self, m: Module, read: Any, tag: Any) -> Steps:
        total, multiply, add = self._arithmetic
        # A copy, so that the next vector can be gathered meanwhile.
        vector = Signal.like(self.vectors.p, reset_less=True)
        with m.If(self.vectors.ready):
            m.d.sync += vector.eq(self.vectors.p)
        scalar, tag = yield self.scalars.p, tag
        products = together(*(multiply(m, scalar, each) for each in vector.data))
        products, keep, (row, first, final) = yield from together(products, vector.keep, tag)
        m.d.comb += read.addr.eq(row)
        terms = [Mux(keep[lane], each, 0) for lane, each in enumerate(products)]
        terms, row, first, final = yield terms, row, first, final
        olds = [Signal(total, name=f"old{lane}") for lane in range(len(terms))]
        m.d.comb += [old.eq(Mux(first, 0, read.data[lane])) for lane, old in enumerate(olds)]
        sums = together(*(add(m, old, term) for old, term in zip(olds, terms, strict=True)))
        sums, row, final = yield from together(sums, row, final)
        return Cat(fit(each, total) for each in sums), row, final


class Transpose(wiring.Component):
    """Take :data:`ROWS` beats, and give lane 0 of each, then lane 1 of each, and so on.

    The first of the beats says how many lanes count. One element per cycle.
    """

    i: Any
    o: Any

    def __init__(self, beat: Beat) -> None:
        element = data.StructLayout({"data": beat.element})
        super().__init__({"i": In(port_of(beat)), "o": Out(stream.Signature(element))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, beat = self.i, beat_of(self.i)
        m.submodules.banks = banks = Memory(shape=len(i.p.data.as_value()), depth=2 * ROWS, init=[])
        write, read = banks.write_port(), banks.read_port()
        keeps = Array(Signal(beat.lanes, name=f"keep{bank}") for bank in range(2))
        # Each counts rows, then banks, and has a bit more to tell full from empty.
        written, emptied = Signal(range(4 * ROWS)), Signal(2)
        row, lane = Signal(range(ROWS)), Signal(range(beat.lanes))
        turns = stream.Signature(0).create()
        m.d.comb += [
            i.ready.eq((written[-2:] ^ emptied) != 2),
            write.en.eq(fired(i)),
            write.addr.eq(written),
            write.data.eq(i.p.data),
            turns.valid.eq(written[-2:] != emptied),
            read.en.eq(fired(turns)),
            read.addr.eq(Cat(row, emptied[0])),
        ]
        with m.If(fired(i)):
            m.d.sync += written.eq(written + 1)
            with m.If(written[:-2] == 0):
                m.d.sync += keeps[written[-2]].eq(i.p.keep)
        with m.If(fired(turns)):
            m.d.sync += row.eq(row + 1)
            more = (keeps[emptied[0]] >> 1 >> lane)[0]
            with m.If(row.all()):
                m.d.sync += [lane.eq(Mux(more, lane + 1, 0)), emptied.eq(emptied + ~more)]

        def select(m: Module, _: Any) -> Steps:
            chosen = yield lane
            return {"data": window(m, read.data, chosen, beat.element.width, 1)}

        stage(m, "select", select, [turns], self.o)
        return m
