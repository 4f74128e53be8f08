"""XRT's functions and cl_intel_accelerator."""

import ctypes
import mmap
import os

import numpy as np
from opencl.host import words

import accel
from accel.opencl import cl, to_cl_program


def test_only_extension_functions_are_found_by_name(api):
    for name in ("nonesuch", "clFinish"):
        assert api.clGetExtensionFunctionAddressForPlatform(api.platform, name) == 0
    assert api.listed("clIcdGetPlatformIDsKHR") == [api.platform]
    assert api.code("clIcdGetPlatformIDsKHR", 0, words(0), 0) == cl.INVALID_VALUE


def test_a_buffer_is_shared_through_a_descriptor(api, s, open_session):
    buffer, descriptor, imported = s.buffer(np.arange(8, dtype=np.uint8)), np.int32([0]), words(0)
    api.xclGetMemObjectFd(buffer, descriptor)
    other, fd = open_session("numpy"), int(descriptor[0])
    api.xclGetMemObjectFromFd(other.context, other.device, 0, fd, imported)
    with mmap.mmap(fd, 8) as pages:
        pages[7] = 70
    os.close(fd)
    s.enqueue("clEnqueueFillBuffer", buffer, b"\x09", 1, 0, 2)
    assert other.read(other.own("MemObject", int(imported[0]))).tolist() == [
        9,
        9,
        2,
        3,
        4,
        5,
        6,
        70,
    ]
    for device, flags, fd, code in (
        (api.devices()["icarus"], 0, 5, cl.INVALID_DEVICE),
        (s.device, cl.MEM_USE_HOST_PTR, 5, cl.INVALID_VALUE),
        (s.device, 0, 0, cl.INVALID_VALUE),
        (s.device, 0, 99999, cl.INVALID_MEM_OBJECT),
    ):
        assert api.code("xclGetMemObjectFromFd", s.context, device, flags, fd, imported) == code
    assert s.messages == ["cannot import descriptor 99999: Bad file descriptor"]


def test_device_addresses(api, s):
    parent, first, second = s.buffer(256), words(0), words(0)
    child = s.own("MemObject", api.clCreateSubBuffer(parent, 0, 0x1220, (128, 8)))
    api.xclGetMemObjDeviceAddress(parent, s.device, 8, first)
    api.xclGetMemObjDeviceAddress(child, s.device, 8, second)
    assert first[0] >= accel.memory.FIRST_ADDRESS and second[0] == first[0] + 128
    assert api.code("xclGetMemObjDeviceAddress", parent, s.device, 4, first) == cl.INVALID_VALUE


def test_the_low_level_device_can_be_opened(api, s):
    with accel.open(ctypes.cast(api.xclGetXrtDevice(s.device), ctypes.py_object).value) as device:
        assert device.name == "numpy"


def test_compute_units_are_described(api, s):
    with accel.open("icarus", compute_units=2) as device:
        program = accel.Program(device, "pocl.add.i32").build(lazy=True)
        kernel = s.kernel("pocl.add.i32", program=s.own("Program", to_cl_program(program)))
    unit = ("xclGetComputeUnitInfo", kernel, 1)
    assert api.number("clGetKernelInfo", kernel, 0x1300) == 2
    assert api.info("clGetKernelInfo", kernel, 0x1301) == words(0, 0x1000).tobytes()
    assert api.text(*unit, 0x1320) == "pocl.add.i32_1"
    assert (api.number(*unit, 0x1321), api.number(*unit, 0x1323)) == (1, 0x1000)
    assert api.info(*unit, 0x1322) == words(1, 1, 1).tobytes()
    assert api.code("xclGetComputeUnitInfo", kernel, 2, 0x1320, 0, 0, 0) == cl.INVALID_VALUE


def test_an_accelerator_answers_its_queries(api, s):
    descriptor = np.uint32([1, 2, 1, 5])
    made = s.own("AcceleratorINTEL", api.clCreateAcceleratorINTEL(s.context, 0, 16, descriptor))
    query = ("clGetAcceleratorInfoINTEL", made)
    assert api.info(*query, cl.ACCELERATOR_DESCRIPTOR_INTEL) == descriptor.tobytes()
    assert api.number(*query, cl.ACCELERATOR_CONTEXT_INTEL) == s.context
    assert api.info(*query, cl.ACCELERATOR_TYPE_INTEL) == bytes(4)


def test_a_bad_accelerator_is_refused(api, s):
    make = ("clCreateAcceleratorINTEL", s.context)
    assert api.code(*make, 1, 16, bytes(16)) == cl.INVALID_ACCELERATOR_TYPE_INTEL
    for size, descriptor in ((16, 0), (12, bytes(16)), (16, np.uint32([3, 0, 0, 0]))):
        assert api.code(*make, 0, size, descriptor) == cl.INVALID_ACCELERATOR_DESCRIPTOR_INTEL
    assert s.messages[2] == "the descriptor must point to 16 bytes"
    assert s.messages[3].startswith("mb_block_type is 3, but must be one of 0 (16x16)")
