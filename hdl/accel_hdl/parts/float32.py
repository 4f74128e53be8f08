"""IEEE binary32 arithmetic, as pipelines on raw bits: ``total = yield from add(m, a, b)``.

Results are rounded to nearest, ties to even. Subnormals are kept, and every NaN is 0x7FC00000.
"""

from typing import Any, NamedTuple

import numpy as np
from amaranth import Cat, Const, Module, Mux, Value, signed

from .pipeline import Steps, fit, named, together

NAN = 0x7FC00000
INFINITY = 0x7F800000
_BIAS = 127
_EXPONENT = signed(11)


def constant(number: float) -> Const:
    return Const(int(np.float32(number).view(np.uint32)), 32)


def canonical(array: Any) -> Any:
    """Make the NaNs of a numpy result those that the hardware gives, in place."""
    if array.size and np.isnan(array.min()):
        array.view(np.uint32)[np.isnan(array)] = NAN
    return array


class _Fields(NamedTuple):
    sign: Any
    exponent: Any
    """Biased. A subnormal's is 1."""
    significand: Any
    nan: Any
    infinite: Any
    zero: Any


def _unpack(bits: Any, fraction_bits: int = 23) -> _Fields:
    fraction, field = bits[:fraction_bits], bits[fraction_bits:-1]
    return _Fields(
        bits[-1],
        field | (field == 0),
        Cat(fraction, field.any()),
        field.all() & fraction.any(),
        field.all() & (fraction == 0),
        bits[:-1] == 0,
    )


def _shift_right(m: Module, value: Any, distance: Any) -> Value:
    """Bit 0 of the result also says whether any ones were lost."""
    amount = Mux(distance[5:].any(), 31, distance[:5])
    wide = named(m, Cat(Const(0, 31), value) >> amount, "shifted")
    return Cat(wide[:32].any(), wide[32:])


def _normalise(m: Module, significand: Any) -> Steps:
    """Shift the leading one to the top. Gives the result and the distance."""
    distance: Any = Const(0, 0)
    for number, power in enumerate(reversed(range((len(significand) - 1).bit_length()))):
        if number and number % 3 == 0:
            significand, distance = yield significand, distance
        step = 1 << power
        empty = named(m, significand[-step:] == 0, "empty")
        moved = Mux(empty, Cat(Const(0, step), significand[:-step]), significand)
        significand, distance = named(m, moved, "normalised"), Cat(empty, distance)
    return significand, distance


def _round(m: Module, flags: Any, exponent: Any, significand: Any) -> Steps:
    """``flags`` is (sign, NaN, infinite). ``exponent``, biased, is that of the top bit."""
    (significand, distance), flags, exponent = yield from together(
        _normalise(m, significand), flags, fit(exponent, _EXPONENT)
    )
    # 24 bits, a guard bit and a sticky bit.
    significand = Cat(Const(0, max(0, 26 - len(significand))), significand)
    kept = Cat(significand[:-25].any(), significand[-25:])
    flags, exponent, kept = yield flags, fit(exponent - distance, _EXPONENT), kept

    below = named(m, Mux(exponent < 1, 1 - exponent, 0).as_unsigned(), "below")
    flags = flags | Cat(Const(0, 2), kept[-1] & (exponent >= 255))
    flags, exponent, kept = yield flags, exponent[:8], _shift_right(m, kept, below)

    sign, nan, infinite = flags
    # A carry out of the fraction raises the exponent, even to that of infinity.
    rounded = Cat(kept[2:-1], Mux(kept[-1], exponent, 0)) + (kept[1] & (kept[0] | kept[2]))
    return Mux(nan, NAN, Cat(Mux(infinite, INFINITY, rounded[:31]), sign))


def add(m: Module, a: Any, b: Any) -> Steps:
    """``a + b``. Six stages."""
    x, y = _unpack(a), _unpack(b)
    swap, opposed = named(m, b[:31] > a[:31], "swap"), x.sign ^ y.sign
    sign = Mux(swap, y.sign, x.sign) & ~(opposed & (a[:31] == b[:31]))
    nan = x.nan | y.nan | (x.infinite & y.infinite & opposed)
    flags, opposed, exponent, distance, large, small = yield (
        Cat(sign, nan, x.infinite | y.infinite),
        opposed,
        Mux(swap, y.exponent, x.exponent),
        Mux(swap, y.exponent - x.exponent, x.exponent - y.exponent)[:8],
        Mux(swap, y.significand, x.significand),
        Mux(swap, x.significand, y.significand),
    )
    small = _shift_right(m, small.shift_left(3), distance)
    flags, opposed, exponent, large, small = yield flags, opposed, exponent, large, small
    total = Mux(opposed, large.shift_left(3) - small, large.shift_left(3) + small)[:28]
    flags, exponent, total = yield flags, exponent + 1, total
    return (yield from _round(m, flags, exponent, total))


def subtract(m: Module, a: Any, b: Any) -> Steps:
    """``a - b``. Six stages."""
    return add(m, a, Cat(b[:31], ~b[31]))


def multiply(m: Module, a: Any, b: Any) -> Steps:
    """``a * b``. Six stages."""
    x, y = _unpack(a), _unpack(b)
    nan = x.nan | y.nan | (x.infinite & y.zero) | (x.zero & y.infinite)
    flags = Cat(x.sign ^ y.sign, nan, x.infinite | y.infinite)
    flags, exponent, a, b = yield flags, x.exponent + y.exponent, x.significand, y.significand
    flags, exponent, low, high = yield flags, exponent - (_BIAS - 1), a * b[:12], a * b[12:]
    flags, exponent, product = yield flags, exponent, (low + high.shift_left(12))[:48]
    return (yield from _round(m, flags, exponent, product))


def divide(m: Module, a: Any, b: Any) -> Steps:
    """``a / b``, a bit of the quotient in each of its 33 stages."""
    x, y = _unpack(a), _unpack(b)
    nan = x.nan | y.nan | (x.infinite & y.infinite) | (x.zero & y.zero)
    flags = Cat(x.sign ^ y.sign, nan, x.infinite | y.zero)
    dividend = Mux(y.infinite, 0, x.significand)
    carried, a, b = yield (flags, x.exponent - y.exponent), dividend, y.significand
    (a, raised), (b, lowered), (flags, exponent) = yield from together(
        _normalise(m, a), _normalise(m, b), carried
    )
    carried = flags, fit(exponent - raised + lowered + _BIAS, _EXPONENT)
    remainder, quotient = Cat(a, Const(0, 1)), Const(0, 0)
    for _ in range(27):
        carried, remainder, b, quotient = yield carried, remainder, b, quotient
        difference = named(m, remainder - b, "difference")
        quotient = Cat(~difference[-1], quotient)
        remainder = Mux(difference[-1], remainder, difference)[:24].shift_left(1)
    (flags, exponent), quotient = yield carried, Cat(remainder.any(), quotient)
    return (yield from _round(m, flags, exponent, quotient))


def from_integer(m: Module, value: Any, *, fraction_bits: int = 0) -> Steps:
    """The float nearest to ``value / 2**fraction_bits``, for up to 64 bits, signed or not."""
    flags, magnitude = yield Cat(value < 0, Const(0, 2)), abs(value)
    return (yield from _round(m, flags, _BIAS + len(value) - 1 - fraction_bits, magnitude))


def from_half(m: Module, bits: Any) -> Steps:
    """Widen a binary16."""
    x = _unpack(bits, 10)
    flags, significand = Cat(x.sign, x.nan, x.infinite), named(m, x.significand, "significand")
    return _round(m, flags, x.exponent + (_BIAS - 15), significand)


def to_unsigned(m: Module, bits: Any, width: int, *, fraction_bits: int = 0) -> Steps:
    """``floor(x * 2**fraction_bits)``, clamped to ``width`` bits, at most 40. A NaN gives 0."""
    x = _unpack(bits)
    distance = fit(_BIAS + width - 1 - fraction_bits - x.exponent, _EXPONENT)
    nothing, distance, significand = yield x.sign | x.nan, distance, x.significand
    value = significand.shift_left(width - 24) >> distance[:6]
    return Mux(nothing | (distance > 63), 0, Mux(distance < 0, 2**width - 1, value))
