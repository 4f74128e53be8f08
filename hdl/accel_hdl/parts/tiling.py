"""Matrix products and convolutions on a :class:`MultiplyAddArray`: who reads and writes what."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, signed

from ..commanded import Commanded
from ..streams import Beat, Narrow, beat_of, port_of
from .flow import filtered, link, spread, through
from .loops import Loops, Setup
from .multiply_add import ROWS, Arithmetic, MultiplyAddArray, Transpose
from .pipeline import Steps, larger, smaller, stage
from .strided import MAX_STRIDE, strided_read

Strides = Mapping[str, Any]


class Tiling:
    """Loops over the tiles of a result, which begin at ``start``.

    Two of the loops are ``rows``, in steps of :data:`ROWS`, and ``columns``, in steps of the lanes.
    Each reader and writer steps through them for itself, so that it can run ahead of the array.
    Strides are in elements, for a turn of the loop that they name; ``row`` is one within a tile.
    """

    def __init__(self, m: Module, start: Any, /, **loops: Any) -> None:
        self._m, self._start, self._loops = m, start, loops

    def loops(self, name: str, **inner: Any) -> Loops:
        return Loops(self._m, name, self._start, **self._loops, **inner)

    def scalars(self, source: Commanded, strides: Strides, depth: Any) -> Any:
        """The array's scalars, from a matrix whose rows are ``depth`` elements long."""
        m, beat = self._m, beat_of(source.data)
        at = self.loops("scalars_at", k=(depth, beat.lanes), row=ROWS)
        start = at.linear(**strides, k=beat.lanes, row=depth)
        run = {"start": start, "count": Mux(_spare_rows(at) >= 0, at.count("k"), 0)}
        stage(m, "ask_scalars", lambda m, _: run, [at], source.request)
        return through(m, "transpose", Transpose(beat), source.data)

    def multiply(
        self, scalars: Any, vectors: Any, depth: Any, arithmetic: Arithmetic, lanes: int
    ) -> Any:
        """The rows of each tile, one run of beats of ``lanes`` lanes for each."""
        m = self._m
        m.submodules.array = array = MultiplyAddArray(beat_of(vectors), arithmetic)
        m.d.comb += array.depth.eq(depth)
        link(m, scalars, array.scalars)
        link(m, vectors, array.vectors)
        at = self.loops("sums_at", row=ROWS)
        beat = Beat(arithmetic.total, beat_of(vectors).lanes)

        def label(m: Module, sums: Any, _: Any) -> dict[str, Any]:
            return {"data": sums, "keep": at.keep("columns"), "last": _spare_rows(at) >= 0}

        rows = stage(m, "label", label, [array.o, at], port_of(beat).create())
        return through(m, "narrow", Narrow(beat, lanes=lanes), filtered(m, rows, rows.p.last))

    def runs(self, name: str, strides: Strides) -> Any:
        """For each row of each tile: its ``start``, its ``count``, and if it is the ``last``."""
        m, at = self._m, self.loops(f"{name}_at", row=ROWS)
        last_tile = Cat(at.last[each] for each in self._loops).all()
        fields = {
            "start": at.linear(**strides),
            "count": at.count("columns"),
            "last": last_tile & (_spare_rows(at) == 0),
            "real": _spare_rows(at) >= 0,
        }
        runs = stage(m, name, lambda m, _: fields, [at])
        return filtered(m, runs, runs.p.real)

    def store(self, target: Commanded, strides: Strides, rows: Any) -> None:
        runs = self.runs("store", strides)
        spread(self._m, runs, (target.request, {"start": runs.p.start, "last": runs.p.last}))
        link(self._m, rows, target.data)

    def load(self, source: Commanded, strides: Strides) -> Any:
        """What :meth:`store` is going to replace."""
        runs = self.runs("load", strides)
        spread(self._m, runs, (source.request, {"start": runs.p.start, "count": runs.p.count}))
        return source.data


def _spare_rows(at: Loops) -> Any:
    """How many rows of the result follow this one in its tile. Negative beyond the result."""
    return at.count("rows") + at.left["row"] - (ROWS + 1)


@dataclass(frozen=True)
class Axis:
    """One axis of a convolution. Each field is an integer or a value that stays put."""

    input: Any
    output: Any
    taps: Any
    stride: Any
    dilation: Any = 1
    padding: Any = 0


class Convolution:
    """Sums for ``output[image][group][filter][y][x]``, with the lanes side by side in x.

    ``channels`` and ``filters`` are those of one group. Taps outside the input add nothing.
    """

    def __init__(
        self,
        m: Module,
        setup: Setup,
        y: Axis,
        x: Axis,
        *,
        channels: Any,
        filters: Any,
        lanes: int,
        images: Any = 1,
        groups: Any = 1,
    ) -> None:
        self._m, self._y, self._x, self._channels, self._lanes = m, y, x, channels, lanes
        times = setup.product
        self._depth = times(times(channels, y.taps), x.taps)
        self._weights = {"group": times(self._depth, filters), "rows": self._depth * ROWS}
        plane = times(x.input, y.input)
        group = times(plane, channels)
        self._input = {"image": times(group, groups), "group": group, "channel": plane}
        self._input |= {"y": times(x.input, y.stride), "r": times(x.input, y.dilation)}
        self._above = times(x.input, y.padding)
        plane = times(x.output, y.output)
        group = times(plane, filters)
        self.output = {"image": times(group, groups), "group": group, "rows": plane * ROWS}
        """The strides of the result, for ``tiling``."""
        self.output |= {"y": x.output, "columns": lanes, "row": plane}
        self.tiling = Tiling(
            m,
            setup.done,
            image=images,
            group=groups,
            rows=(filters, ROWS),
            y=y.output,
            columns=(x.output, lanes),
        )

    def sums(self, input: Commanded, weights: Commanded, arithmetic: Arithmetic, lanes: int) -> Any:
        """As :meth:`Tiling.multiply`."""
        m, y, x = self._m, self._y, self._x
        at = self.tiling.loops("taps_at", channel=self._channels, r=y.taps, s=x.taps)
        here = (
            at.linear(-self._above, **self._input),
            at.linear(-y.padding, signed(28), y=y.stride, r=y.dilation),
            at.linear(-x.padding, signed(28), columns=x.stride * self._lanes, s=x.dilation),
        )

        def clip(m: Module, _: Any) -> Steps:
            (row, top, left), gaps = yield here, (at.count("columns") - 1).as_unsigned()
            inside = (top >= 0) & (top < y.input)
            reach = gaps * x.stride[: MAX_STRIDE.bit_length()]
            row, inside, left, reach = yield row, inside, left, reach
            first, skip = larger(left, 0), larger(-left, 0)[: MAX_STRIDE.bit_length()]
            end = smaller(left + reach + 1, x.input)
            row, inside, first, end, skip = yield row, inside, first, end, skip
            count = Mux(inside & (end > first), end - first, 0)
            return {"start": row + first, "count": count, "skip": skip}

        requests = stage(m, "clip", clip, [at])
        vectors = strided_read(m, "gather", input, requests, stride=x.stride, lanes=self._lanes)
        scalars = self.tiling.scalars(weights, self._weights, self._depth)
        return self.tiling.multiply(scalars, vectors, self._depth, arithmetic, lanes)
