"""Handles, reference counts and queries."""

import struct
import threading

import numpy as np
import pytest
from helpers import eventually, simulators
from opencl.host import NO_EVENTS, ON_OBJECT, words

from accel.opencl import cl, handles, table

INVALID = {
    "cl_platform_id": cl.INVALID_PLATFORM,
    "cl_device_id": cl.INVALID_DEVICE,
    "cl_context": cl.INVALID_CONTEXT,
    "cl_command_queue": cl.INVALID_COMMAND_QUEUE,
    "cl_mem": cl.INVALID_MEM_OBJECT,
    "cl_program": cl.INVALID_PROGRAM,
    "cl_kernel": cl.INVALID_KERNEL,
    "cl_event": cl.INVALID_EVENT,
    "cl_sampler": cl.INVALID_SAMPLER,
    "cl_accelerator_intel": cl.INVALID_ACCELERATOR_INTEL,
}
COUNTED = {
    "Context": ("cl_context", "clGetContextInfo", cl.CONTEXT_REFERENCE_COUNT),
    "CommandQueue": ("cl_command_queue", "clGetCommandQueueInfo", cl.QUEUE_REFERENCE_COUNT),
    "MemObject": ("cl_mem", "clGetMemObjectInfo", cl.MEM_REFERENCE_COUNT),
    "Program": ("cl_program", "clGetProgramInfo", cl.PROGRAM_REFERENCE_COUNT),
    "Kernel": ("cl_kernel", "clGetKernelInfo", cl.KERNEL_REFERENCE_COUNT),
    "Event": ("cl_event", "clGetEventInfo", cl.EVENT_REFERENCE_COUNT),
    "AcceleratorINTEL": (
        "cl_accelerator_intel",
        "clGetAcceleratorInfoINTEL",
        cl.ACCELERATOR_REFERENCE_COUNT_INTEL,
    ),
}


def one_of_each(s):
    accelerator = s.api.clCreateAcceleratorINTEL(s.context, 0, 16, bytes(16))
    return {
        "cl_platform_id": s.api.platform,
        "cl_device_id": s.device,
        "cl_context": s.context,
        "cl_command_queue": s.queue,
        "cl_mem": s.buffer(256),
        "cl_program": s.program("pocl.countred"),
        "cl_kernel": s.kernel("pocl.countred"),
        "cl_event": s.enqueue("clEnqueueMarkerWithWaitList"),
        "cl_accelerator_intel": s.own("AcceleratorINTEL", accelerator),
    }


def arguments_for(function, objects):
    return [objects.get(each, 0) for each in function.parameters if each != "errcode"]


def test_every_slot_refuses_null_released_and_wrong_typed_handles(api, s, open_session, capfd):
    good, other = one_of_each(s), open_session("numpy")
    released = one_of_each(other) | {"cl_platform_id": 0, "cl_device_id": 0}
    other.close()
    tried = 0
    for function in table.FUNCTIONS:
        kind = next(iter(function.parameters), None)
        if kind not in INVALID:
            continue
        wrong = good["cl_event" if kind == "cl_mem" else "cl_mem"]
        for handle in (0, released.get(kind, 0), wrong):
            arguments = arguments_for(function, good | {kind: handle})
            code, result = api.direct(function.name, *arguments)
            reports = function.result == "cl_int" or "errcode" in function.parameters
            assert (code, result or 0) == (INVALID[kind] * reports, 0), function.name
            tried += 1
    assert tried > 390 and capfd.readouterr().err == ""


def test_every_slot_survives_null_for_all_its_pointers(api, s, capfd):
    good = one_of_each(s)
    for function in table.FUNCTIONS:
        if function.name.startswith(("clRelease", "clRetain")):
            continue
        for number in (0, 1, 8):
            numbers = dict.fromkeys(("cl_uint", "size_t"), number)
            code, _ = api.direct(function.name, *arguments_for(function, good | numbers))
            assert code not in (cl.OUT_OF_RESOURCES, cl.OUT_OF_HOST_MEMORY), function.name
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("clCreateSampler", cl.INVALID_OPERATION),
        ("clEnqueueSVMFree", cl.INVALID_OPERATION),
        ("clEnqueueNativeKernel", cl.INVALID_OPERATION),
        ("clCreateProgramWithIL", cl.INVALID_OPERATION),
        ("clSetProgramSpecializationConstant", cl.INVALID_OPERATION),
        ("clLinkProgram", cl.LINKER_NOT_AVAILABLE),
        ("clCreateSubDevices", cl.INVALID_VALUE),
        ("clCreateFromGLBuffer", cl.INVALID_CONTEXT),
        ("clUnloadPlatformCompiler", cl.SUCCESS),
    ],
)
def test_what_the_device_lacks_gives_the_specified_code(api, s, name, code):
    assert (
        api.code(name, *arguments_for(table.FUNCTIONS[table.SLOTS[name]], one_of_each(s))) == code
    )


def test_a_default_device_queue_is_refused_even_if_null(api, s):
    assert (
        api.code("clSetDefaultDeviceCommandQueue", s.context, s.device, 0) == cl.INVALID_OPERATION
    )


@pytest.mark.parametrize("kind", COUNTED)
def test_references_are_counted(api, s, kind):
    c_type, get_info, name = COUNTED[kind]
    handle = one_of_each(s)[c_type]
    assert api.code(f"clRetain{kind}", handle) == 0
    assert api.number(get_info, handle, name) == 2
    codes = [api.code(f"clRelease{kind}", handle) for _ in range(3)]
    assert codes == [0, 0, INVALID[c_type]]


def test_threads_share_objects(api, s):
    def work():
        for _ in range(200):
            api.clRetainContext(s.context)
            api.clReleaseMemObject(api.clCreateBuffer(s.context, 0, 8, 0))
            api.clReleaseContext(s.context)

    before = len(handles.live)
    threads = [threading.Thread(target=work) for _ in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for each in threads:
            action(each)
    assert api.number("clGetContextInfo", s.context, cl.CONTEXT_REFERENCE_COUNT) == 1
    assert len(handles.live) == before


def test_addresses_of_handles_are_used_again_only_after_many_others(api, s, monkeypatch):
    monkeypatch.setattr(handles, "QUARANTINE", 50)
    monkeypatch.setattr(handles.addresses, "released", type(handles.addresses.released)())
    seen = []
    for _ in range(200):
        seen.append(api.clCreateUserEvent(s.context))
        api.clReleaseEvent(seen[-1])
    assert len(set(seen[:51])) == len(set(seen)) == 51


def test_destructors_run_in_reverse_once_children_and_commands_are_done(api, s):
    calls = []
    destructor = ON_OBJECT(lambda handle, data: calls.append((handle, data)))
    parent, held = s.buffer(256), s.user_event()
    child = s.own("MemObject", api.clCreateSubBuffer(parent, 0, 0x1220, (128, 64)))
    s.enqueue("clEnqueueFillBuffer", child, b"x", 1, 0, 64, after=[held])
    api.clSetContextDestructorCallback(s.context, destructor, 4)
    for handle, data in ((parent, 3), (parent, 2), (child, 1)):
        api.clSetMemObjectDestructorCallback(handle, destructor, data)
    api.clRetainEvent(held)
    s.close()
    assert calls == []
    api.clSetUserEventStatus(held, cl.COMPLETE)
    api.clReleaseEvent(held)
    eventually(lambda: len(calls) == 4)
    assert calls == [(child, 1), (parent, 2), (parent, 3), (s.context, 4)]


def test_releasing_a_context_lets_its_work_finish_and_then_stops_its_simulators(api, open_session):
    s, before, count = open_session("icarus"), simulators(), np.uint32([0])
    output = s.buffer(4)
    s.launch(s.kernel("pocl.countred", s.buffer(np.full(999, 200, np.uint32)), output), 999)
    api.clEnqueueReadBuffer(s.queue, output, 0, 0, 4, count, *NO_EVENTS)
    s.close()
    eventually(lambda: count[0] == 999)
    eventually(lambda: simulators() <= before)


def test_queries_follow_the_size_protocol(api, s):
    query, size = ("clGetDeviceInfo", s.device, cl.DEVICE_NAME), words(0)
    value = np.full(8, 0xFF, np.uint8)
    assert api.code(*query, 1, 0, size) == 0 and size[0] == 6
    assert api.code(*query, 5, value, 0) == cl.INVALID_VALUE and value.min() == 0xFF
    assert api.code(*query, 8, value, 0) == 0 and value.tobytes() == b"numpy\0\xff\xff"
    assert api.code("clGetDeviceInfo", s.device, 0x7777, 8, value, 0) == cl.INVALID_VALUE


def test_devices_are_custom_and_the_first_is_the_default(api):
    assert api.devices(cl.DEVICE_TYPE_CUSTOM) == api.devices()
    assert list(api.devices(cl.DEVICE_TYPE_DEFAULT)) == ["verilator"]
    for type, code in ((cl.DEVICE_TYPE_GPU, cl.DEVICE_NOT_FOUND), (0, cl.INVALID_DEVICE_TYPE)):
        assert api.code("clGetDeviceIDs", api.platform, type, 0, 0, np.uint32([0])) == code


def test_built_in_kernels_are_listed_with_versions(api, s):
    names = api.text("clGetDeviceInfo", s.device, cl.DEVICE_BUILT_IN_KERNELS).split(";")
    raw = api.info("clGetDeviceInfo", s.device, cl.DEVICE_BUILT_IN_KERNELS_WITH_VERSION)
    versions = {name.rstrip(b"\0").decode(): v for v, name in struct.iter_unpack("I64s", raw)}
    assert list(versions) == names and versions["pocl.countred"] == 1 << 22 | 2 << 12


def test_properties_are_checked_and_given_back(api, s):
    given = (cl.CONTEXT_PLATFORM, api.platform, 0)
    context = s.own("Context", api.clCreateContextFromType(given, cl.DEVICE_TYPE_ALL, 0, 0))
    assert api.info("clGetContextInfo", context, cl.CONTEXT_PROPERTIES) == words(*given).tobytes()
    for bad in (given[:2] + given, (0x7777, 1, 0)):
        assert api.code("clCreateContext", bad, 1, [s.device], 0, 0) == cl.INVALID_PROPERTY
    make = ("clCreateCommandQueueWithProperties", s.context, s.device)
    assert api.code(*make, (cl.QUEUE_PROPERTIES, 5, 0)) == cl.INVALID_QUEUE_PROPERTIES
    assert api.code(*make, (cl.QUEUE_SIZE, 5, 0)) == cl.INVALID_VALUE
    foreign = api.devices()["icarus"]
    assert api.code("clCreateCommandQueue", s.context, foreign, 0) == cl.INVALID_DEVICE
