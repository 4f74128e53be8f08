"""The stages of edge detection, on streams whose rows begin in lane 0. None knows of memory."""

import math
from fractions import Fraction
from functools import cache
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, signed, unsigned
from amaranth.lib import data

from ..streams import Beat, beat_of
from .pipeline import Steps, fit, stage, together
from .rows import OnImage
from .window import Window

GRADIENT = data.StructLayout({"x": signed(11), "y": signed(11)})
MAX_GRADIENT = 1020
WEAK, STRONG = 127, 255
NEIGHBOURS = ((0, 1), (1, 1), (1, 0), (1, -1))
"""For each direction, the (dy, dx) of one neighbour along the gradient. The other is opposite."""
DIRECTION_STARTS = (16, 48, 81, 112)
"""The phases, modulo 128, at which directions 1, 2, 3 and 0 begin."""
_STEP = 2 * math.pi / 255
_FRACTION_BITS = 40
"""Enough for every comparison with a step of the phase to be exact, for all 16-bit inputs."""


def _smooth(before: Any, centre: Any, after: Any) -> Any:
    return before + after + centre.shift_left(1)


class _Stencil(OnImage):
    def __init__(self, beat: Beat, result: Any, max_width: int) -> None:
        self._max_width = max_width
        super().__init__(beat, Beat(result, beat.lanes))

    def _lanes(self, m: Module, rows: Any) -> Steps:
        raise NotImplementedError

    def elaborate(self, platform: object) -> Module:
        m = Module()

        def compute(m: Module, p: Any) -> Steps:
            results, keep, last = yield from together(self._lanes(m, p.rows), p.keep, p.last)
            return {"data": list(results), "keep": keep, "last": last}

        window = Window(beat_of(self.i), max_width=self._max_width)
        stage(
            m,
            "lanes",
            compute,
            [window.attach(m, "window", self.i, self.width, self.height)],
            self.o,
        )
        return m


class Sobel(_Stencil):
    """From 8-bit pixels to elements that hold a :data:`GRADIENT`. One beat per cycle."""

    def __init__(self, *, lanes: int, max_width: int) -> None:
        super().__init__(Beat(unsigned(8), lanes), unsigned(GRADIENT.size), max_width)

    def _lanes(self, m: Module, rows: Any) -> Steps:
        columns = list(zip(*rows, strict=True))
        sums, rises = yield (
            [_smooth(*column)[:10] for column in columns],
            [below - above for above, _, below in columns],
        )
        return [
            Cat(sums[j + 2] - sums[j], _smooth(*rises[j : j + 3])[:11])
            for j in range(len(columns) - 2)
        ]


class Gaussian(_Stencil):
    """A blur of 8-bit pixels with weights (1, 2, 1) by (1, 2, 1). One beat per cycle."""

    def __init__(self, *, lanes: int, max_width: int) -> None:
        super().__init__(Beat(unsigned(8), lanes), unsigned(8), max_width)

    def _lanes(self, m: Module, rows: Any) -> Steps:
        sums = yield [_smooth(*column)[:10] for column in zip(*rows, strict=True)]
        return [_smooth(*sums[j : j + 3])[4:12] for j in range(len(sums) - 2)]


class Suppress(_Stencil):
    """Non-maximum suppression and thresholds: 0, :data:`WEAK` or :data:`STRONG` for each pixel.

    An element is a magnitude of ``bits`` bits, then its direction in two. One beat per cycle.
    """

    def __init__(self, lower: Any, upper: Any, *, bits: int, lanes: int, max_width: int) -> None:
        self._lower, self._upper = lower, upper
        super().__init__(Beat(unsigned(bits + 2), lanes), unsigned(8), max_width)

    def _lanes(self, m: Module, rows: Any) -> Steps:
        return together(*(self._lane(rows, x) for x in range(1, len(rows[1]) - 1)))

    def _lane(self, rows: Any, x: int) -> Steps:
        heading = rows[1][x][-2:]

        def neighbour(side: int) -> Any:
            a, b, c, d = (rows[1 + side * dy][x + side * dx][:-2] for dy, dx in NEIGHBOURS)
            return Mux(heading[1], Mux(heading[0], d, c), Mux(heading[0], b, a))

        own, ahead, behind = yield rows[1][x][:-2], neighbour(1), neighbour(-1)
        survives = (own >= ahead) & (own >= behind) & (own > self._lower)
        return Mux(survives, Mux(own > self._upper, STRONG, WEAK), 0)


def magnitude(m: Module, x: Any, y: Any) -> Steps:
    """``|x| + |y|``, in as many bits as ``x`` has."""
    x, y = yield abs(x), abs(y)
    return (x + y)[: len(x)]


def phase(m: Module, x: Any, y: Any) -> Steps:
    """``floor(atan2(y, x) * 127.5 / pi + 128)``, exactly, for up to 16 bits. 22 stages.

    A binary search among the steps, in the upper half-plane, by the sign of a cross product.
    """
    mirrored = y < 0
    # The origin has the phase of the positive x axis.
    carried = yield mirrored, x | ((x == 0) & (y == 0)), abs(y)
    found: Any = Const(0, 0)
    for bit in reversed(range(7)):
        angles = [(2 * known + 1 << bit) * _STEP for known in range(2 ** len(found))]
        cosine, sine = (_table(map(each, angles), found) for each in (math.cos, math.sin))
        carried, found, cosine, sine = yield carried, found, cosine, sine
        _, x, y = carried
        carried, found, left, right = yield carried, found, y * cosine, x * sine
        carried, found = yield carried, Cat(left >= right, found)
    return Mux(carried[0], Cat(~found, 0), Cat(found, 1))


def _table(numbers: Any, index: Any) -> Any:
    entries = [Const(round(x * 2**_FRACTION_BITS), signed(_FRACTION_BITS + 2)) for x in numbers]
    return Array(entries)[index] if len(index) else entries[0]


def direction_of_phase(value: Any) -> Any:
    passed = [value[:7] >= start for start in DIRECTION_STARTS]
    return Mux(passed[1], Mux(passed[2], Mux(passed[3], 0, 3), 2), passed[0])


@cache
def _slope(ratio: float) -> Fraction:
    """The shortest binary fraction that no gradient can tell from the irrational ``ratio``."""
    for bits in range(8, 40):
        for numerator in (math.floor(ratio * 2**bits), math.ceil(ratio * 2**bits)):
            if all(n * numerator >> bits == int(n * ratio) for n in range(MAX_GRADIENT + 1)):
                return Fraction(numerator, 2**bits)
    raise AssertionError(ratio)


def direction(m: Module, x: Any, y: Any) -> Steps:
    """``direction_of_phase(phase(x, y))`` for a :data:`GRADIENT`, with two multiplications."""
    # The steps of the phase that lie nearest to each axis, for x >= 0 and x < 0.
    shallow = [abs(math.tan(step * _STEP)) for step in (16, 112)]
    steep = [abs(1 / math.tan(step * _STEP)) for step in (48, 81, 47, 80)]
    signs, x, y = yield Cat(x < 0, y < 0), abs(x)[:10], abs(y)[:10]
    (flat, upright), signs, x, y = yield from together(
        together(_scaled(x, shallow, signs[0]), _scaled(y, steep, signs)), signs, x, y
    )
    return Mux(y <= flat, 0, Mux(x <= upright, 2, Mux(signs.xor(), 3, 1)))


def _scaled(value: Any, ratios: list[float], index: Any) -> Steps:
    """``floor(value * ratios[index])``."""
    slopes = [_slope(each) for each in ratios]
    unit = max(each.denominator for each in slopes)
    value, factor = yield value, Array(Const(int(each * unit)) for each in slopes)[index]
    return (yield fit((value * factor).shift_right(unit.bit_length() - 1), unsigned(10)))
