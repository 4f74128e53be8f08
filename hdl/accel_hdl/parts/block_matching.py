"""The search of motion estimation: a macroblock against a window of the reference image."""

import itertools
import operator
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..axi import fired
from ..streams import window
from .pipeline import Steps, delayed, fit, fold, register, run, smaller, together, tree

MAX_RADIUS = (16, 12)
WINDOW_COLUMNS = 16 + 2 * (MAX_RADIUS[0] + 1)
"""The search, and a pixel more on each side for interpolation."""
VECTOR = data.StructLayout({"x": signed(8), "y": signed(8)})
"""In quarter pixels, from the centre of the search."""
MATCH = data.StructLayout({"vector": VECTOR, "cost": 16})
_TILES = list(itertools.product(range(4), repeat=2))
_COST_BITS, _RANK_BITS = 20, 21
_SCAN = data.StructLayout(
    {"sweep": VECTOR, "row": 5, "refinement": 2}
    | dict.fromkeys(("begin", "sweeping", "commit", "finish"), 1)
)
"""Where the search stands: at ``row`` of the column whose first candidate is ``sweep``."""


def _haar(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    return (a + b) + (c + d), (a + b) - (c + d), a - b, c - d


def _interpolate(first: Any, second: Any, quarters: Any) -> Any:
    return fit(first.shift_left(2) + (second - first) * quarters, unsigned(len(first) + 2))


class BlockMatcher(wiring.Component):
    """Find the best match of each block of a macroblock.

    For each macroblock it takes 16 rows on ``source`` and ``18 + 2 * radius_y`` on ``reference``,
    while it searches the one before. It gives, for each 4x4 tile, the match of the tile's block.
    Sixteen units, one for each tile, sweep down a column of candidates at one per cycle, after four
    cycles to fill. A sub-pixel candidate is a column of its own.
    """

    source: Any
    reference: Any
    o: Any
    radius_x: Signal
    radius_y: Signal
    splits: Signal
    """How often the macroblock is quartered: 0, 1 or 2."""
    refinements: Signal
    haar: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "source": In(stream.Signature(8 * 16)),
                "reference": In(stream.Signature(8 * WINDOW_COLUMNS)),
                "o": Out(stream.Signature(data.ArrayLayout(MATCH, len(_TILES)))),
                "radius_x": In(5),
                "radius_y": In(4),
                "splits": In(2),
                "refinements": In(2),
                "haar": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, scan = Module(), Signal(_SCAN)
        block, has_block = self._load_source(m, scan.begin)
        strips, bank, has_window = self._load_reference(m, scan.finish)
        centres = [Signal(VECTOR, name=f"centre{y}{x}") for y, x in _TILES]

        def tile(at: tuple[int, ...], centre: Any) -> Steps:
            y, x = at
            rows = block[4 * y : 4 * y + 4]
            pixels = [[row.word_select(4 * x + c, 8) for c in range(4)] for row in rows]
            down = centre.y + scan.sweep.y + 4 * (self.radius_y + scan.row + (4 * y + 1))
            return self._tile(m, strips[x].read_port(), bank, pixels, centre.x + scan.sweep.x, down)

        def costs() -> Steps:
            tiles = together(*map(tile, _TILES, centres))
            tiles, candidate = yield from together(tiles, self._candidate(scan))
            return (yield (yield from together(self._blocks(tiles), candidate)))

        (blocks, (step, rank)), stages = run(m, costs(), "stage")
        self._scan(m, scan, has_block & has_window, stages)
        scored = delayed(m, scan.sweeping & (scan.row >= 4), stages)
        results = []
        for cost, centre in zip(blocks, centres, strict=True):
            best, move = Signal(_RANK_BITS + _COST_BITS, name="best"), Signal(VECTOR, name="move")
            with m.If(scan.begin):
                m.d.sync += [best.eq(-1), centre.eq(0)]
            with m.Elif(scan.commit):
                m.d.sync += [centre.x.eq(centre.x + move.x), centre.y.eq(centre.y + move.y)]
                # With the first rank, it yields only to a lower cost.
                m.d.sync += [move.eq(0), best[:_RANK_BITS].eq(0)]
            with m.Elif(scored & (Cat(rank, cost) < best)):
                m.d.sync += [best.eq(Cat(rank, cost)), move.eq(step)]
            results.append(Cat(centre, smaller(best[_RANK_BITS:], 0xFFFF)[:16]))
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(scan.finish):
            m.d.sync += [self.o.p.eq(Cat(results)), self.o.valid.eq(1)]
        return m

    def _candidate(self, scan: Any) -> Steps:
        """The step from the centre to this row's candidate, and its rank in ties."""
        y = fit(scan.sweep.y + 4 * (scan.row - 4), signed(8))
        x, y, refining = yield scan.sweep.x, y, scan.refinement.any()
        x, y, distance = yield x, y, Mux(refining, 0, (abs(x) + abs(y))[2:7])
        return Cat(x, y), Cat(x[:7], ~x[7], y[:7], ~y[7], distance)

    def _scan(self, m: Module, scan: Any, loaded: Any, stages: int) -> None:
        sweep, row, refinement = Signal(VECTOR), Signal(5), Signal(2)
        neighbour, wait = Signal(range(9)), Signal(range(stages + 1))
        m.d.comb += [scan.sweep.eq(sweep), scan.row.eq(row), scan.refinement.eq(refinement)]
        with m.If(scan.sweeping):
            m.d.sync += row.eq(row + 1)
        with m.FSM():
            with m.State("Wait"), m.If(loaded):
                m.d.comb += scan.begin.eq(1)
                m.d.sync += [sweep.x.eq(-4 * self.radius_x), sweep.y.eq(-4 * self.radius_y)]
                m.d.sync += refinement.eq(0)
                m.next = "Search"
            with m.State("Search"):
                m.d.comb += scan.sweeping.eq(1)
                with m.If(row == 2 * self.radius_y + 4):
                    m.d.sync += [row.eq(0), sweep.x.eq(sweep.x + 4)]
                    with m.If(sweep.x == 4 * self.radius_x):
                        m.next = "Drain"
            with m.State("Drain"):
                m.d.sync += wait.eq(wait + 1)
                with m.If(wait == stages):
                    m.d.comb += scan.commit.eq(1)
                    m.d.sync += [wait.eq(0), refinement.eq(refinement + 1), neighbour.eq(1)]
                    m.d.sync += sweep.eq(_neighbour(Const(0, 3), refinement == 0))
                    with m.If(refinement == self.refinements):
                        m.next = "Finish"
                    with m.Else():
                        m.next = "Refine"
            with m.State("Refine"):
                m.d.comb += scan.sweeping.eq(1)
                # Half a pixel down is a whole row below half a pixel up: one sweep has both.
                half = refinement == 1
                with m.If(row == 4 + (half & (sweep.y < 0))):
                    m.d.sync += [row.eq(0), neighbour.eq(neighbour + 1)]
                    m.d.sync += sweep.eq(_neighbour(neighbour[:3], half))
                    with m.If(neighbour == Mux(half, 5, 8)):
                        m.next = "Drain"
            with m.State("Finish"), m.If(~self.o.valid):
                m.d.comb += scan.finish.eq(1)
                m.next = "Wait"

    def _load_source(self, m: Module, take: Any) -> tuple[list[Signal], Any]:
        """The rows of the macroblock that was last taken, and whether the next one is whole."""
        incoming = [Signal(128, name=f"incoming{y}", reset_less=True) for y in range(16)]
        block = [Signal(128, name=f"block{y}", reset_less=True) for y in range(16)]
        count = Signal(5)
        m.d.comb += self.source.ready.eq(~count[4])
        with m.If(fired(self.source)):
            m.d.sync += [Cat(incoming).eq(Cat(*incoming[1:], self.source.p)), count.eq(count + 1)]
        with m.If(take):
            m.d.sync += [Cat(block).eq(Cat(incoming)), count.eq(0)]
        return block, count[4]

    def _load_reference(self, m: Module, release: Any) -> tuple[list[Memory], Any, Any]:
        """A memory for each column of tiles, the bank to search, and whether that is whole."""
        i, row, filled, searched = self.reference, Signal(6), Signal(2), Signal(2)
        m.d.comb += i.ready.eq((filled ^ searched) != 2)
        m.d.sync += searched.eq(searched + release)
        with m.If(fired(i)):
            m.d.sync += row.eq(row + 1)
            with m.If(row == 2 * self.radius_y + 17):
                m.d.sync += [row.eq(0), filled.eq(filled + 1)]
        strips = [Memory(shape=8 * (WINDOW_COLUMNS - 12), depth=128, init=[]) for _ in range(4)]
        for x, strip in enumerate(strips):
            m.submodules[f"strip{x}"], write = strip, strip.write_port()
            m.d.comb += [write.en.eq(fired(i)), write.addr.eq(Cat(row, filled[0]))]
            m.d.comb += write.data.eq(i.p[32 * x :])
        return strips, searched[0], filled != searched

    def _tile(self, m: Module, read: Any, bank: Any, source: Any, x: Any, y: Any) -> Steps:
        """Read the row at (x, y), in quarter pixels. Gives the cost of the last five rows read."""
        x, y = yield (x + 4 * (MAX_RADIUS[0] + 1))[:8], y[:8]
        m.d.comb += read.addr.eq(Cat(y[2:], bank))
        x, down = yield x, y[:2]
        five, across, down = yield window(m, read.data, x[2:], 8, 5), x[:2], down
        pixels = [five.word_select(c, 8) for c in range(5)]
        lower, down = yield (
            [_interpolate(*each, across) for each in itertools.pairwise(pixels)],
            down,
        )
        pairs = zip(register(m, lower, "upper"), lower, strict=True)
        rows = [(yield [(_interpolate(*each, down) + 8)[4:12] for each in pairs])]
        for _ in range(3):
            rows.insert(0, register(m, rows[0], "rows"))
        grid = yield [list(map(operator.sub, *pair)) for pair in zip(source, rows, strict=True)]
        for _ in range(2):
            mixed = [
                [Mux(self.haar, *pair) for pair in zip(_haar(*r), r, strict=True)] for r in grid
            ]
            grid = yield list(zip(*mixed, strict=True))
        sizes = yield [abs(each) for row in grid for each in row]
        return (yield from tree(operator.add, sizes))[:16]

    def _blocks(self, tiles: list[Any]) -> Steps:
        """For each tile, the cost of its block."""
        homes = [y // 2 * 2 + x // 2 for y, x in _TILES]
        groups = [[t for t, home in zip(tiles, homes, strict=True) if home == q] for q in range(4)]
        tiles, quarters = yield tiles, [fold(operator.add, each) for each in groups]
        tiles, quarters, whole = yield tiles, quarters, fold(operator.add, quarters)
        return [
            Mux(self.splits[1], tile, Mux(self.splits[0], quarters[home], whole))
            for tile, home in zip(tiles, homes, strict=True)
        ]


def _neighbour(number: Any, half: Any) -> Any:
    """The eight steps of half or a quarter of a pixel, in raster order."""
    steps = [(y, x) for size in (1, 2) for y, x in itertools.product((-size, 0, size), repeat=2)]
    table = Array(VECTOR.const({"x": x, "y": y}).as_value() for y, x in steps if x or y)
    return table[Cat(number, half)]
