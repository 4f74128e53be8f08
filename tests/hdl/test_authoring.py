"""The kit: patterns, declarations and the example kernels."""

import binascii
import collections

import cv2
import numpy as np
import pytest
from amaranth import Mux, signed, unsigned
from helpers import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import accel
from accel.cli.new import TEMPLATE
from accel.verify import suite
from accel_hdl import (
    Constant,
    InOut,
    Input,
    Output,
    Scalar,
    elementwise,
    kernel,
    reduction,
    saturate,
)

KERNELS = EXAMPLES / "kernels"
LENGTHS = st.integers(0, 300)


@pytest.fixture(scope="module")
def example(verilator):
    names = ("gain", "histogram", "crc32", "keep_above")
    return {name: verilator.kernel(KERNELS / f"{name}.py", bus_width=64) for name in names}


def test_a_whole_kernel_fits_in_twenty_lines():
    assert (KERNELS / "gain.py").read_text() == TEMPLATE.replace("NAME", "gain")
    assert len(TEMPLATE.splitlines()) <= 20


@given(arrays(np.int16, st.integers(1, 300)), st.integers(0, 255))
def test_gain_saturates_as_opencv_does(example, x, whole):
    wanted = cv2.multiply(x[None], np.full((1, x.size), whole, np.int16))[0]
    assert np.array_equal(example["gain"](x, 256 * whole), wanted)


@given(arrays(np.uint8, LENGTHS))
def test_histogram_counts_as_a_counter_does(example, pixels):
    counted = collections.Counter(pixels.tolist())
    assert example["histogram"](pixels).tolist() == [counted[value] for value in range(256)]


@given(st.binary(max_size=300))
def test_crc32_matches_binascii_and_the_published_check_value(example, data):
    assert example["crc32"](np.frombuffer(data, np.uint8)) == binascii.crc32(data)
    assert example["crc32"](np.frombuffer(b"123456789", np.uint8)) == 0xCBF43926


@given(arrays(np.int32, LENGTHS, elements=st.integers(-3, 3)), st.integers(-4, 3))
def test_keep_above_filters_as_python_does(example, values, floor):
    assert example["keep_above"](values, floor).tolist() == list(
        filter(floor.__lt__, values.tolist())
    )


@elementwise(
    Input("byte", np.uint8),
    InOut("total", np.int64),
    Output("low", np.int16),
    Scalar("bias", np.int64),
    Scalar("tag", np.float32),
    Constant("shift", 3, range(8)),
    reference=lambda byte, total, bias, tag, shift: (
        total + byte + np.int64(bias),
        np.clip(total >> shift, -32768, 32767) ^ int(tag.view(np.uint32) >> 31),
    ),
)
def mixed(byte, total, bias, tag, shift):
    summed, total = yield total + byte, total
    summed, low = yield summed + bias, saturate(total >> shift, signed(16))
    return summed, low ^ tag[31]


@reduction(
    Input("a", np.int8),
    Input("b", np.int16),
    Output("least", np.int32, ()),
    combine=lambda x, y: Mux(x < y, x, y),
    identity=2**31 - 1,
    reference=lambda a, b: (a.astype(np.int32) * b).min(initial=2**31 - 1),
)
def least_product(a, b):
    product = yield a * b
    return product


@elementwise(
    Input("x", np.int8), Output("y", np.uint8), lanes=1, reference=lambda x: np.maximum(x, 0)
)
def rectify(x):
    return saturate(x, unsigned(8))


@pytest.mark.parametrize(
    ("source", "width"),
    [
        (mixed, 32),
        (mixed, 256),
        (least_product, 32),
        (least_product, 256),
        (rectify, 32),
        (KERNELS / "histogram.py", 32),
        (KERNELS / "crc32.py", 32),
        (KERNELS / "keep_above.py", 128),
    ],
    ids=lambda each: getattr(each, "name", None),
)
def test_the_patterns_and_examples_pass_verify(source, width):
    (outcome,) = suite.verify_all(suite.subjects([source], {"bus_width": width}, "icarus"))
    assert outcome.ok, outcome.fault or outcome.error


def test_several_outputs_come_as_a_tuple_and_in_outs_change_in_place(accel_device):
    total = np.array([2**40, -80])
    same, low = accel_device.kernel(mixed, bus_width=32)(np.uint8([1, 2]), total, -(2**35), -1.0)
    assert same is total and total.tolist() == [2**40 + 1 - 2**35, -78 - 2**35]
    assert low.tolist() == [32766, -9]


def test_a_split_reduction_merges_with_its_own_operator(rng):
    a, b = rng.integers(-128, 128, 9000, np.int8), rng.integers(-999, 999, 9000, np.int16)
    with accel.open("icarus", compute_units=2) as device:
        assert device.kernel(least_product, bus_width=256).split(a, b) == min(a.astype(int) * b)


X, Y = Input("x", np.int8), Output("y", np.int8)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: elementwise(X, Y, reference=lambda z: z)(lambda x: x), "name '<lambda>'"),
        (lambda: elementwise(X, Y, name="k", reference=lambda z: z)(lambda x: x), "parameter 'z'"),
        (lambda: elementwise(X, Y, name="k", reference=lambda x: x)(lambda y: y), "parameter 'y'"),
        (lambda: elementwise(X, X, Y, name="k", reference=abs)(abs), "declares 'x' twice"),
        (lambda: kernel(X, name="k", reference=abs)(abs), "has no output"),
        (lambda: kernel(X, Y, name="k", lanes=3, reference=abs)(abs), "needs a power of two"),
        (lambda: kernel(X, Output("y", "i1", "n ** 2"), name="k", reference=abs)(abs), "size rule"),
        (lambda: kernel(X, Output("y", "i1", "rows"), name="k", reference=abs)(abs), "uses 'rows'"),
        (lambda: reduction(X, Y, reference=abs), r"one Output, of shape \(\)"),
        (lambda: Input("x); evil(", np.int8), "ASCII letters"),
        (lambda: Input("x", np.complex64), "is complex64, but must be one of"),
    ],
)
def test_a_bad_declaration_says_what_is_wrong(declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declare()


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (lambda x: x.astype(int) + 200, "int64 values that do not fit"),
        (lambda x: x[1:], "gave 2 elements"),
        (lambda x: x.sort(), "read-only"),
    ],
)
def test_a_bad_reference_is_refused(numpy_device, reference, message):
    definition = elementwise(X, Y, name="k", reference=reference)(lambda x: x)
    with pytest.raises((TypeError, ValueError), match=message):
        numpy_device.kernel(definition)(np.int8([3, 2, 1]))
