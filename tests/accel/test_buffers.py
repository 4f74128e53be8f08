import gc
import os

import numpy as np
import pytest
from helpers import EXAMPLES, run_python
from hypothesis import given
from hypothesis import strategies as st

import accel


def test_the_explicit_form(verilator, rng):
    frame = rng.integers(0, 256, (60, 80, 4), np.uint8)
    pixels, out = verilator.buffer(frame), verilator.buffer(np.zeros(1, np.uint32))
    event = verilator.kernel("pocl.countred").launch(pixels, out, global_size=(80, 60))
    assert out.read().tolist() == [np.sum(frame[..., 0] > 100)]
    assert (event.bytes_read, event.bytes_written) == (frame.nbytes, 4)
    assert 300 < event.cycles < 340 and event.nanoseconds == 4 * event.cycles
    assert pixels.read().shape == frame.shape


@given(st.lists(st.integers(0, 20_000), min_size=2, max_size=10))
def test_new_buffers_are_zero_far_apart_and_above_4_gib(numpy_device, sizes):
    buffers = sorted((numpy_device.buffer(size) for size in sizes), key=lambda each: each.address)
    for each, following in zip(buffers, buffers[1:], strict=False):  # noqa: RUF007
        assert each.address >= 2**32 and following.address - each.address - each.nbytes >= 2**20
    for each in buffers:
        assert not each.view().any()
        each.view()[:] = 255


def test_a_view_is_the_memory_and_outlives_everything():
    with accel.open("numpy") as device:
        buffer = device.buffer(np.arange(6, dtype=">i2").reshape(2, 3))
        view = buffer.view()
        view[0, 0] = 9
        assert buffer.read().tolist() == [[9, 1, 2], [3, 4, 5]] and buffer.dtype == np.int16
    del buffer, device
    gc.collect()
    others = [accel.open("numpy").buffer(b"\xff" * 12) for _ in range(20)]
    assert view.tolist() == [[9, 1, 2], [3, 4, 5]] and others


def test_one_buffer_goes_through_two_devices(verilator, numpy_device):
    buffer = numpy_device.buffer(np.arange(50, dtype=np.int32))
    view = buffer.view()
    first = numpy_device.kernel("pocl.add.i32").launch(buffer, buffer, buffer)
    verilator.kernel("pocl.add.i32").launch(buffer, buffer, buffer, wait_for=first).wait()
    assert view.tolist() == list(range(0, 200, 4))


def test_contexts_keep_buffers_apart(numpy_device):
    with accel.open("numpy", context=accel.Context()) as other:
        assert other.context.devices == [other]
        with pytest.raises(ValueError, match="another context"):
            other.kernel("pocl.copy.i8").launch(numpy_device.buffer(4), other.buffer(4))


@given(*[st.integers(0, 1100)] * 2, st.integers(0, 200), st.sampled_from(["ideal", "hostile"]))
def test_sub_buffers_start_anywhere_and_spare_their_neighbours(verilator, a, b, count, memory):
    content = np.arange(3000, dtype=np.int32)
    whole = verilator.buffer(content)
    source, target = whole.sub_buffer(4 * a, 4 * count), whole.sub_buffer(4 * (1300 + b), 4 * count)
    verilator.memory = memory
    verilator.kernel("pocl.add.i32").launch(source, source, target)
    verilator.memory = "ideal"
    content[1300 + b :][:count] = 2 * content[a : a + count]
    assert np.array_equal(whole.read(), content)


def test_inputs_may_overlap_and_maps_may_work_in_place(accel_device):
    add, whole = accel_device.kernel("pocl.add.i32"), accel_device.buffer(np.arange(41, dtype="i4"))
    low, high, out = whole.sub_buffer(0, 160), whole.sub_buffer(4), accel_device.buffer(160)
    add.launch(low, high, out)
    add.launch(high, out, high)
    assert whole.read().tolist() == [0, *(3 * i + 2 for i in range(40))]


def test_other_overlaps_are_refused(numpy_device):
    whole = numpy_device.buffer(64)
    with pytest.raises(ValueError, match=r"'output' .* overlaps 'input'"):
        numpy_device.kernel("pocl.copy.i8").launch(whole, whole.sub_buffer(1), global_size=8)
    with pytest.raises(ValueError, match="overlaps"):
        numpy_device.kernel("pocl.countred").launch(whole, whole, global_size=1)
    with pytest.raises(ValueError, match="overlap"):
        numpy_device.default_queue.copy(whole.sub_buffer(0, 8), whole.sub_buffer(4, 8))


def test_a_bad_launch_is_refused_before_it_is_enqueued(numpy_device):
    device, add = numpy_device, numpy_device.kernel("pocl.add.i32")
    good = device.buffer(16)
    for arguments, size, error, message in [
        ((good, good), 4, TypeError, "got 2 arguments"),
        ((good, good, np.zeros(4)), 4, TypeError, "launch takes a Buffer"),
        ((good, good, good), 5, ValueError, "has 16 bytes, but this launch needs 20"),
        ((good, good, good), (1, 1, 1, 1), ValueError, "one to three sizes"),
        ((good, good.sub_buffer(1), good), 1, ValueError, "not aligned for int32"),
        ((good, good, device.buffer(16, access="read_only")), 4, ValueError, "is read_only"),
        ((good, device.buffer(16, access="write_only"), good), 4, ValueError, "is write_only"),
    ]:
        with pytest.raises(error, match=message):
            add.launch(*arguments, global_size=size)


def test_scalars_are_checked(numpy_device):
    gain, x = numpy_device.kernel(EXAMPLES / "kernels" / "gain.py"), np.zeros(2, np.int16)
    with pytest.raises(ValueError, match="'gain' of 'gain' is 65536, but must be 0 to 65535"):
        gain(x, 65536)
    with pytest.raises(TypeError, match="is a float, but the kernel takes an integer"):
        gain(x, 1.5)


def test_memory_beyond_the_stated_is_refused_and_freed_memory_comes_back(numpy_device):
    stated = numpy_device.info.memory_bytes
    with pytest.raises(accel.OutOfDeviceMemory, match=f"the device has {stated:,}"):
        numpy_device.buffer(stated + 1)
    for _ in range(100):
        most = numpy_device.buffer(stated // 4 * 3)
        with pytest.raises(MemoryError):
            numpy_device.buffer(stated // 2)
        del most
        gc.collect(0)


def test_transfers_never_cast(numpy_device):
    buffer, queue = numpy_device.buffer(shape=4, dtype=np.int32), numpy_device.default_queue
    with pytest.raises(TypeError, match="float32, but the buffer holds int32"):
        buffer.write(np.zeros(4, np.float32))
    with pytest.raises(ValueError, match="has 12 bytes, but"):
        queue.read(buffer, np.zeros(3, np.int32))
    with pytest.raises(ValueError, match=r"1\.5 is not a value"):
        queue.fill(buffer, 1.5)
    with pytest.raises(TypeError, match="holds numbers"):
        numpy_device.buffer(["text"])
    queue.fill(buffer, -2)
    queue.fill(buffer.sub_buffer(8), np.array([1, 2], ">i4"))
    assert buffer.read().tolist() == [-2, -2, 1, 2]


@given(st.data())
def test_rectangles_match_numpy_slices(numpy_device, data):
    model = np.arange(4 * 5 * 6, dtype=np.uint8).reshape(4, 5, 6)
    origin = [data.draw(st.integers(0, size - 1)) for size in model.shape]
    region = [
        data.draw(st.integers(1, size - at)) for size, at in zip(model.shape, origin, strict=True)
    ]
    window = tuple(slice(at, at + size) for at, size in zip(origin, region, strict=True))
    buffer, other, queue = (
        numpy_device.buffer(model),
        numpy_device.buffer(120),
        numpy_device.queue(),
    )
    rect = buffer.rect(origin[::-1], region[::-1], 6, 30)

    host = np.zeros_like(model)
    queue.read(rect, host[window]).wait()
    assert np.array_equal(host[window], model[window]) and host.sum() == model[window].sum()
    queue.copy(rect, other.rect([0], region[::-1]))
    assert other.read()[: rect.nbytes].tobytes() == model[window].tobytes()
    queue.write(rect, ~model[window])
    model[window] ^= 255
    assert np.array_equal(buffer.read(), model)
    queue.fill(rect, 7)
    model[window] = 7
    assert np.array_equal(buffer.read(), model)


def test_a_rectangle_must_stay_inside(numpy_device):
    with pytest.raises(ValueError, match="ends at byte 17, but the buffer has 16"):
        numpy_device.buffer(16).rect((1, 1), (4, 3), row_pitch=4)


def test_export_keeps_views_aliased_across_processes(accel_device):
    buffer = accel_device.buffer(np.arange(2000, dtype=np.int32))
    view, add = buffer.view(), accel_device.kernel("pocl.add.i32")
    add.launch(buffer, buffer, buffer, global_size=40)
    descriptor = buffer.export()
    code = """
    device = accel.open("verilator")
    theirs = device.import_buffer(int(sys.argv[1]), dtype=np.int32)
    device.kernel("pocl.add.i32").launch(theirs, theirs, theirs).wait()
    """
    run_python(code, descriptor, pass_fds=[descriptor])
    again = accel_device.import_buffer(descriptor)
    os.close(descriptor)
    add.launch(buffer, buffer, buffer, global_size=2).wait()
    assert view[[1, 39, 1999]].tolist() == [8, 156, 3998]
    assert again.read().tobytes() == view.tobytes()
    with pytest.raises(ValueError, match="overlaps"):
        add.launch(again, again, buffer.sub_buffer(4), global_size=8)


def test_a_freed_export_gives_back_its_descriptor_and_spares_the_importer(numpy_device):
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    descriptor = numpy_device.buffer(b"kept").export()
    numpy_device.buffer(b"lost")
    assert numpy_device.import_buffer(descriptor).read().tobytes() == b"kept"
    os.close(descriptor)
    assert len(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208
    with pytest.raises(ValueError, match="cannot import descriptor"):
        numpy_device.import_buffer(descriptor)
