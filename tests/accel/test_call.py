"""The one-line call, on every device."""

import numpy as np
import pytest
from helpers import HDL_DEVICES
from hypothesis import given
from hypothesis import strategies as st

import accel

FRAME = np.random.default_rng(0).integers(0, 256, (6, 10, 4), dtype=np.uint8)
PIXELS = FRAME.view(np.uint32)[..., 0]
RED = sum(pixel[0] > 100 for row in FRAME.tolist() for pixel in row)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "rgba": FRAME,
    "uint32": PIXELS,
    "int32": PIXELS.view(np.int32),
    "strided": np.repeat(FRAME, 2, axis=1)[:, ::2],
    "channels reversed twice": FRAME[..., ::-1].copy()[..., ::-1],
    "fortran": np.asfortranarray(FRAME),
    "fortran words": np.asfortranarray(PIXELS),
    "read-only": read_only(FRAME),
    "big-endian": PIXELS.astype(">u4"),
    "unaligned": np.frombuffer(b"\0" + FRAME.tobytes(), np.uint32, offset=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_countred_takes_any_layout(accel_device, layout):
    count = accel_device.kernel("pocl.countred")(LAYOUTS[layout])
    assert count == RED and type(count) is np.uint32


def test_empty_arrays(accel_device):
    assert accel_device.kernel("pocl.countred")(np.zeros((0, 5, 4), np.uint8)) == 0
    result = accel_device.kernel("pocl.add.i32")(*[np.zeros((3, 0), np.int32)] * 2)
    assert (result.shape, result.dtype) == ((3, 0), np.int32)


def test_the_threshold_is_a_constant(accel_device):
    ramp = np.arange(256, dtype=np.uint32) | 0xFF00
    assert accel_device.kernel("pocl.countred")(ramp) == 155
    assert accel_device.kernel("pocl.countred", threshold=250, bus_width=32)(ramp) == 5


def test_inputs_of_unlike_layouts_meet_element_by_element(accel_device):
    a = np.arange(12, dtype=np.int32).reshape(3, 4)
    result = accel_device.kernel("pocl.add.i32")(np.asfortranarray(a), a.astype(">i4")[::-1])
    assert result.tolist() == [[8, 10, 12, 14]] * 3 and result.dtype == np.int32


def test_an_output_can_be_filled_in_place(accel_device):
    a = np.arange(20, dtype=np.int32)
    add = accel_device.kernel("pocl.add.i32")
    assert add(a, a, output=a) is a and a.tolist() == list(range(0, 40, 2))
    add(a[:10], a[1:11], output=a[::2])
    assert a[::2].tolist() == list(range(2, 42, 4))


def test_a_result_is_the_callers_own(accel_device):
    copy, a = accel_device.kernel("pocl.copy.i8", bus_width=64), np.arange(9, dtype=np.int8)
    first = copy(a)
    copy(a + 1)[:] = 0
    assert np.array_equal(first, a) and not np.shares_memory(first, a) and first.flags.writeable


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize(("name", "apply"), [("add", int.__add__), ("mul", int.__mul__)])
@given(data=st.data())
def test_arithmetic_wraps_as_pythons_integers_say(numpy_device, name, apply, bits, data):
    half = 2 ** (bits - 1)
    pairs = data.draw(st.lists(st.tuples(*[st.integers(-half, half - 1)] * 2), min_size=1))
    result = numpy_device.kernel(f"pocl.{name}.i{bits}")(*np.array(pairs, f"int{bits}").T)
    assert result.tolist() == [(apply(a, b) + half) % (2 * half) - half for a, b in pairs]


def test_abs_clears_only_the_sign_bit(accel_device):
    bits = np.array([0x80000000, 0xFF800001, 0xFFC12345, 0x80000001, 0xBF800000, 7], np.uint32)
    result = accel_device.kernel("pocl.abs.f32", bus_width=64)(bits.view(np.float32))
    assert result.view(np.uint32).tolist() == [each & 0x7FFFFFFF for each in bits.tolist()]


@pytest.mark.parametrize("memory", ["ideal", "ddr", "hostile"])
@pytest.mark.parametrize("name", ["pocl.countred", "pocl.add.i32"])
def test_the_simulators_agree_on_bytes_and_cycles(name, memory, rng):
    arrays, seen = rng.integers(0, 2**31, (2, 1100), np.int32), set()
    for simulator in HDL_DEVICES:
        with accel.open(simulator, memory=memory, seed=5) as device:
            kernel = device.kernel(name)
            for _ in range(2):
                result, event = kernel.measure(*arrays[: len(kernel.interface.inputs)])
                seen.add((result.tobytes(), event.cycles, event.traffic))
    assert len(seen) == 1 and event.cycles > 1100 // 16


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ([np.zeros(4)], TypeError, "'input' of 'pocl.countred' is float64, but .* 32-bit pixels"),
        ([[1, 2, 3]], TypeError, "is int64"),
        ([None], TypeError, "is object"),
        ([FRAME[..., :3]], ValueError, r"has shape \(6, 10, 3\), but .* \(..., 4\)"),
        ([np.ma.array(PIXELS)], TypeError, "masked"),
        ([], TypeError, r"pocl.countred\(input\) lacks 'input'"),
        ([FRAME, FRAME], TypeError, "got 2 positional arguments"),
        ([np.broadcast_to(np.uint32(0), 2**33)], ValueError, "must be 0 to 4294967295"),
    ],
)
def test_a_wrong_frame_is_refused_with_the_reason(numpy_device, arguments, error, message):
    with pytest.raises(error, match=message):
        numpy_device.kernel("pocl.countred")(*arguments)


def test_values_are_never_cast_or_broadcast(numpy_device):
    add, a = numpy_device.kernel("pocl.add.i32"), np.zeros((3, 4), np.int32)
    with pytest.raises(TypeError, match=r"'input2' .* is int16, but the kernel takes int32"):
        add(a, a.astype(np.int16))
    with pytest.raises(TypeError, match=r"reinterpret it with view\(np.int32\)"):
        add(a.view(np.uint32), a)
    for other in (a.T, a[0]):
        with pytest.raises(ValueError, match=r"'input2' .* but the kernel needs \(3, 4\)"):
            add(a, other)
    with pytest.raises(TypeError, match="writable"):
        add(a, a, output=read_only(a))


def test_a_call_beyond_the_stated_memory_is_refused_at_once(accel_device, monkeypatch):
    monkeypatch.setattr(accel.memory, "capacity", lambda: 2**30)
    with pytest.raises(accel.OutOfDeviceMemory, match="but the device has 1,073,741,824"):
        accel_device.kernel("pocl.countred")(np.broadcast_to(np.uint32(0), 2**29))
