"""Buffers, images and the commands that move them."""

import ctypes

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opencl.host import NO_EVENTS, Session, words

from accel.opencl import cl

GREY = np.uint32([cl.R, cl.UNORM_INT8])
RAMP = np.arange(256, dtype=np.uint8)


def at(pointer, size):
    return np.frombuffer((ctypes.c_char * size).from_address(pointer), np.uint8)


def sub_buffer(s, parent, origin, size, flags=0):
    made = s.api.clCreateSubBuffer(parent, flags, cl.BUFFER_CREATE_TYPE_REGION, (origin, size))
    return s.own("MemObject", made)


def test_write_copy_and_fill_touch_only_their_bytes(s):
    a, b, expected = s.buffer(256), s.buffer(RAMP), RAMP.copy()
    s.enqueue("clEnqueueWriteBuffer", a, 0, 3, 10, RAMP[100:])
    s.enqueue("clEnqueueCopyBuffer", a, b, 4, 20, 5)
    s.enqueue("clEnqueueFillBuffer", sub_buffer(s, b, 128, 64), b"ab", 2, 2, 6)
    expected[20:25], expected[130:136] = RAMP[101:106], list(b"ababab")
    assert (s.read(b) == expected).all()


def test_a_fill_keeps_the_pattern_that_it_was_given(s):
    buffer, pattern, held = s.buffer(8), np.uint32([7]), s.user_event()
    s.enqueue("clEnqueueFillBuffer", buffer, pattern, 4, 0, 8, after=[held])
    pattern[0] = 9
    s.api.clSetUserEventStatus(held, 0)
    assert s.read(buffer, np.uint32).tolist() == [7, 7]


@st.composite
def boxes(draw):
    region = [draw(st.integers(1, 4)) for _ in range(3)]
    return region, *([draw(st.integers(0, 4 - size)) for size in region] for _ in range(2))


@given(boxes())
def test_rectangles_are_numpy_slices(api, box):
    def part(origin):
        return tuple(slice(a, a + n) for a, n in zip(origin[::-1], region[::-1], strict=True))

    region, here, there = box
    s, cube = Session(api, "numpy"), RAMP[:64].reshape(4, 4, 4)
    host, expected = np.zeros((4, 5, 6), np.uint8), np.zeros((4, 5, 6), np.uint8)
    expected[part(there)] = cube[part(here)]
    source, copied, written = s.buffer(cube), s.buffer(120), s.buffer(120)
    s.enqueue("clEnqueueReadBufferRect", source, 1, here, there, region, 4, 16, 6, 30, host)
    s.enqueue("clEnqueueWriteBufferRect", written, 1, there, here, region, 6, 30, 4, 16, cube)
    s.enqueue("clEnqueueCopyBufferRect", source, copied, here, there, region, 4, 16, 6, 30)
    assert host.tobytes() == s.read(copied).tobytes() == s.read(written).tobytes()
    assert (host == expected).all()
    s.close()


@pytest.mark.parametrize("flags", [0, cl.MEM_ALLOC_HOST_PTR, cl.MEM_USE_HOST_PTR])
def test_a_map_shows_the_device_and_an_unmap_gives_it_the_changes(api, s, flags):
    own = RAMP.copy()
    parent = s.buffer(own, flags)
    buffer = sub_buffer(s, parent, 128, 128)
    s.enqueue("clEnqueueFillBuffer", buffer, b"\7", 1, 0, 10)
    pointer = api.clEnqueueMapBuffer(s.queue, buffer, 1, 3, 8, 4, *NO_EVENTS)
    assert (pointer == own.ctypes.data + 136) == (flags == cl.MEM_USE_HOST_PTR)
    assert at(pointer, 4).tolist() == [7, 7, 138, 139]
    assert api.number("clGetMemObjectInfo", buffer, cl.MEM_MAP_COUNT) == 1
    at(pointer, 4)[:] = 1
    s.enqueue("clEnqueueUnmapMemObject", buffer, pointer)
    s.enqueue("clEnqueueMigrateMemObjects", 1, [parent], cl.MIGRATE_MEM_OBJECT_HOST)
    assert s.read(parent)[135:141].tolist() == [7, 1, 1, 1, 1, 140]
    unmap_again = api.code("clEnqueueUnmapMemObject", s.queue, buffer, pointer, *NO_EVENTS)
    assert unmap_again == cl.INVALID_VALUE


@pytest.mark.parametrize(
    ("flags", "size", "pointer", "code"),
    [
        (0, 0, 0, cl.INVALID_BUFFER_SIZE),
        (0, 1 << 60, 0, cl.INVALID_BUFFER_SIZE),
        (cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY, 8, 0, cl.INVALID_VALUE),
        (cl.MEM_HOST_READ_ONLY | cl.MEM_HOST_NO_ACCESS, 8, 0, cl.INVALID_VALUE),
        (cl.MEM_USE_HOST_PTR | cl.MEM_COPY_HOST_PTR, 8, RAMP, cl.INVALID_VALUE),
        (cl.MEM_COPY_HOST_PTR, 8, 0, cl.INVALID_HOST_PTR),
        (0, 8, RAMP, cl.INVALID_HOST_PTR),
    ],
)
def test_a_bad_buffer_is_refused(api, s, flags, size, pointer, code):
    assert api.code("clCreateBuffer", s.context, flags, size, pointer) == code


def test_memory_runs_out_with_its_own_code(api, s):
    most = api.number("clGetDeviceInfo", s.device, cl.DEVICE_MAX_MEM_ALLOC_SIZE)
    s.buffer(8)
    assert api.code("clCreateBuffer", s.context, 0, most, 0) == cl.MEM_OBJECT_ALLOCATION_FAILURE


def test_a_sub_buffer_inherits_and_may_only_narrow(api, s):
    flags = cl.MEM_READ_ONLY | cl.MEM_HOST_WRITE_ONLY | cl.MEM_ALLOC_HOST_PTR
    parent = s.buffer(256, flags)
    child = sub_buffer(s, parent, 128, 8)
    answers = (cl.MEM_FLAGS, cl.MEM_OFFSET, cl.MEM_ASSOCIATED_MEMOBJECT)
    assert [api.number("clGetMemObjectInfo", child, n) for n in answers] == [flags, 128, parent]
    for owner, flags, region, code in (
        (parent, cl.MEM_READ_WRITE, (0, 8), cl.INVALID_VALUE),
        (parent, cl.MEM_HOST_READ_ONLY, (0, 8), cl.INVALID_VALUE),
        (parent, 0, (128, 129), cl.INVALID_VALUE),
        (parent, 0, (4, 8), cl.MISALIGNED_SUB_BUFFER_OFFSET),
        (child, 0, (0, 8), cl.INVALID_MEM_OBJECT),
    ):
        assert api.code("clCreateSubBuffer", owner, flags, 0x1220, region) == code


def test_a_bad_transfer_is_refused(api, s, open_session):
    buffer, host = s.buffer(64), np.zeros(64, np.uint8)
    hidden, foreign = s.buffer(64, cl.MEM_HOST_WRITE_ONLY), open_session("numpy").buffer(64)
    corner = (0, 0, 0)
    for code, name, *arguments in (
        (cl.INVALID_VALUE, "ReadBuffer", buffer, 1, 1, 64, host),
        (cl.INVALID_VALUE, "ReadBuffer", buffer, 1, 2**64 - 1, 2, host),
        (cl.INVALID_OPERATION, "ReadBuffer", hidden, 1, 0, 64, host),
        (cl.INVALID_CONTEXT, "WriteBuffer", foreign, 1, 0, 64, host),
        (cl.MEM_COPY_OVERLAP, "CopyBuffer", buffer, buffer, 0, 7, 8),
        (cl.INVALID_VALUE, "FillBuffer", buffer, host, 3, 0, 6),
        (
            cl.INVALID_VALUE,
            "ReadBufferRect",
            buffer,
            1,
            corner,
            corner,
            (8, 9, 1),
            0,
            0,
            0,
            0,
            host,
        ),
        (
            cl.INVALID_VALUE,
            "ReadBufferRect",
            buffer,
            1,
            corner,
            corner,
            (8, 2, 1),
            4,
            0,
            0,
            0,
            host,
        ),
    ):
        assert api.code(f"clEnqueue{name}", s.queue, *arguments, *NO_EVENTS) == code, name


def test_an_image_is_written_copied_filled_and_read(api, s):
    padded, expected = RAMP.reshape(16, 16), RAMP.reshape(16, 16)[:, :10].copy()
    made = api.clCreateImage2D(s.context, cl.MEM_COPY_HOST_PTR, GREY, 10, 16, 16, padded)
    image, buffer = s.own("MemObject", made), s.buffer(4)
    s.enqueue("clEnqueueWriteImage", image, 0, (1, 2, 0), (2, 2, 1), 16, 0, padded[8:])
    s.enqueue("clEnqueueCopyImage", image, image, (1, 2, 0), (5, 5, 0), (2, 1, 1))
    s.enqueue("clEnqueueFillImage", image, np.float32([0.2, 0, 0, 0]), (0, 9, 0), (3, 2, 1))
    s.enqueue("clEnqueueCopyImageToBuffer", image, buffer, (8, 0, 0), (2, 2, 1), 0)
    s.enqueue("clEnqueueCopyBufferToImage", buffer, image, 0, (0, 15, 0), (4, 1, 1))
    expected[2:4, 1:3], expected[5, 5:7] = padded[8:10, :2], padded[8, :2]
    expected[9:11, :3], expected[15, :4] = 51, [8, 9, 24, 25]
    got = np.zeros_like(expected)
    s.enqueue("clEnqueueReadImage", image, 1, (0, 0, 0), (10, 16, 1), 0, 0, got)
    assert (got == expected).all()
    beyond = (image, 1, (1, 0, 0), (10, 1, 1), 0, 0, got, *NO_EVENTS)
    assert api.code("clEnqueueReadImage", s.queue, *beyond) == cl.INVALID_VALUE


@pytest.mark.parametrize(
    ("flags", "pitch"), [(cl.MEM_COPY_HOST_PTR, 10), (cl.MEM_USE_HOST_PTR, 16)]
)
def test_an_image_is_mapped_with_its_pitch(api, s, flags, pitch):
    own, told = RAMP.copy(), words(0)
    descriptor = (cl.MEM_OBJECT_IMAGE2D, 10, 16, 0, 0, 16, 0, 0, 0)
    image = s.own("MemObject", api.clCreateImage(s.context, flags, GREY, descriptor, own))
    area = ((2, 1, 0), (3, 2, 1))
    pointer = api.clEnqueueMapImage(s.queue, image, 1, cl.MAP_READ, *area, told, 0, *NO_EVENTS)
    assert told[0] == pitch == api.number("clGetImageInfo", image, cl.IMAGE_ROW_PITCH)
    assert at(pointer, pitch + 1)[[0, pitch]].tolist() == [18, 34]
    s.enqueue("clEnqueueUnmapMemObject", image, pointer)


def test_other_images_are_refused(api, s):
    formats, count = np.zeros(4, np.uint32), np.uint32([0])
    api.clGetSupportedImageFormats(s.context, 0, cl.MEM_OBJECT_IMAGE2D, 2, formats, count)
    assert count[0] == 1 and (formats[:2] == GREY).all()
    colour = np.uint32([cl.RGBA, cl.UNORM_INT8])
    assert api.code("clCreateImage2D", s.context, 0, colour, 4, 4, 0, 0) == cl.INVALID_OPERATION
    assert s.messages == ["the only images are 2-D, with CL_R and CL_UNORM_INT8"]
    assert api.code("clCreateImage2D", s.context, 0, GREY, 0, 4, 0, 0) == cl.INVALID_IMAGE_SIZE
