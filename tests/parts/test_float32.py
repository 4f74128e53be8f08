import itertools

import numpy as np

from accel_hdl import Input, Output, elementwise
from accel_hdl.parts import float32
from accel_hdl.parts.pipeline import together

RESULTS = ("sum", "difference", "product", "quotient", "from_integer", "from_half", "fixed")


@np.errstate(all="ignore")
def by_numpy(a, b):
    half = a.view(np.uint32).astype(np.uint16).view(np.float16)
    floats = a + b, a - b, a * b, a / b, a.view(np.int32).astype("f4"), half.astype("f4")
    bits = [np.where(np.isnan(each), 0x7FC00000, each.view(np.uint32)) for each in floats]
    return *bits, np.nan_to_num(a.astype(float) * 4096).clip(0, 2**28 - 1).astype(np.uint32)


@elementwise(
    Input("a", np.float32),
    Input("b", np.float32),
    *(Output(name, np.uint32) for name in RESULTS),
    lanes=1,
    reference=by_numpy,
)
def units(m, a, b):
    binary = (float32.add, float32.subtract, float32.multiply, float32.divide)
    results = yield from together(
        *(each(m, a, b) for each in binary),
        float32.from_integer(m, a.as_signed()),
        float32.from_half(m, a[:16]),
        float32.to_unsigned(m, a, 28, fraction_bits=12),
    )
    return tuple(results)


def uniform(rng):
    return rng.integers(0, 2**32, (2, 1_000_000), np.uint32)


def corners(rng):
    """Zeros, subnormals, infinities, NaNs and their neighbours, each with each."""
    exponents = (0, 1, 2, 23, 24, 25, 63, 64, 102, 103, 104, 126, 127, 128, 150, 190, 253, 254, 255)
    fractions = (0, 1, 2, 3, 0x3FFFFF, 0x400000, 0x400001, 0x7FFFFE, 0x7FFFFF)
    values = [s << 31 | e << 23 | f for s, e, f in itertools.product((0, 1), exponents, fractions)]
    return np.array(np.meshgrid(values, values), np.uint32).reshape(2, -1)


def ties(rng):
    """Few bits at nearby exponents: exact halves, cancellation, and results that go subnormal."""
    count = (2, 200_000)
    sparse = np.bitwise_or.reduce(1 << rng.integers(0, 23, (3, *count)))
    centre = rng.choice([0, 10, 55, 127, 250], count[1])
    exponents = (centre + rng.integers(-13, 14, count)).clip(0, 254)
    exponents[1, ::4] = rng.integers(120, 135, count[1] // 4)
    return (rng.integers(0, 2, count) << 31 | exponents << 23 | sparse).astype(np.uint32)


def halves(rng):
    return np.tile(np.arange(2**16, dtype=np.uint32), (2, 1))


def test_the_units_match_numpy_bit_for_bit(verilator, rng):
    operands = np.hstack([each(rng) for each in (uniform, corners, ties, halves)]).view(np.float32)
    got = verilator.kernel(units)(*operands)
    for name, ours, wanted in zip(RESULTS, got, by_numpy(*operands), strict=True):
        wrong = np.flatnonzero(ours != wanted)
        assert not wrong.size, (name, operands[:, wrong[0]], ours[wrong[0]], wanted[wrong[0]])
