"""Programs, kernels and launches."""

import gc

import numpy as np
import pytest
from helpers import EXAMPLES
from opencl.host import NO_EVENTS, ON_OBJECT, words

import accel
from accel.opencl import cl, from_cl_program, to_cl_program
from accel_sim import simulators

PIXELS = np.arange(256, dtype=np.uint32)


def count_red(s, program):
    output = s.buffer(4)
    kernel = s.kernel("pocl.countred", s.buffer(PIXELS), output, program=program)
    s.launch(kernel, 16, 16)
    s.api.clReleaseKernel(kernel)
    return s.read(output, np.uint32)[0]


def build(s, program, options):
    return s.api.code("clBuildProgram", program, 0, 0, options, 0, 0)


def build_info(s, program, name):
    return "clGetProgramBuildInfo", program, s.device, name


def test_countred_reports_its_arguments_as_pocl_does(api, s):
    kernel = s.kernel("pocl.countred")
    texts = (cl.KERNEL_ARG_NAME, cl.KERNEL_ARG_TYPE_NAME)
    numbers = [getattr(cl, f"KERNEL_ARG_{n}_QUALIFIER") for n in ("ACCESS", "ADDRESS", "TYPE")]
    assert [
        [api.text("clGetKernelArgInfo", kernel, index, name) for name in texts]
        + [api.number("clGetKernelArgInfo", kernel, index, name) for name in numbers]
        for index in range(api.number("clGetKernelInfo", kernel, cl.KERNEL_NUM_ARGS))
    ] == [["input", "int*", 4515, 4507, 3], ["output", "int*", 4515, 4507, 2]]
    assert api.code("clGetKernelArgInfo", kernel, 2, texts[0], 0, 0, 0) == cl.INVALID_ARG_INDEX


def test_a_program_of_all_kernels_builds_only_what_is_launched(api, open_session, monkeypatch):
    built, real = [], simulators.build
    monkeypatch.setattr(simulators, "build", lambda *a: built.append(a[1]) or real(*a))
    s = open_session("icarus")
    names = api.text("clGetDeviceInfo", s.device, cl.DEVICE_BUILT_IN_KERNELS)
    program = s.program(names)
    assert build(s, program, "") == 0
    assert api.text("clGetProgramInfo", program, cl.PROGRAM_KERNEL_NAMES) == names
    kernels = [s.own("Kernel", each) for each in api.listed("clCreateKernelsInProgram", program)]
    for kernel in kernels:
        for index in range(api.number("clGetKernelInfo", kernel, cl.KERNEL_NUM_ARGS)):
            assert api.text("clGetKernelArgInfo", kernel, index, cl.KERNEL_ARG_TYPE_NAME)
    assert len(kernels) == names.count(";") + 1 and count_red(s, program) == 155
    assert [each.interface.name for each in built] == ["pocl.countred"]


def test_options_set_constants_and_a_compilers_options_are_ignored(api, s):
    program, calls = s.program(" pocl.countred ;pocl.add.i32;"), []
    options = '-D threshold=200 -I "some folder" -cl-std=CL1.2 -Werror'
    api.clBuildProgram(program, 0, 0, options, ON_OBJECT(lambda *both: calls.append(both)), 5)
    assert calls == [(program, 5)] and count_red(s, program) == 55
    assert api.text(*build_info(s, program, cl.PROGRAM_BUILD_OPTIONS)) == options
    assert build(s, program, 0) == 0 and count_red(s, program) == 155
    s.kernel("pocl.add.i32", program=program)
    assert build(s, program, "") == cl.INVALID_OPERATION


def test_a_bad_option_is_explained_and_leaves_no_executable(api, s):
    program = s.program("pocl.countred")
    assert build(s, program, "-Dthreshold=256") == cl.INVALID_BUILD_OPTIONS
    assert s.messages == ["constant 'threshold' is 256, but must be 0 to 255"]
    assert api.text(*build_info(s, program, cl.PROGRAM_BUILD_LOG)) == s.messages[0] + "\n"
    assert api.code("clCreateKernel", program, "pocl.countred") == cl.INVALID_PROGRAM_EXECUTABLE


def test_an_unknown_name_is_explained(api, s):
    make = ("clCreateProgramWithBuiltInKernels", s.context, 1, [s.device])
    assert api.code(*make, "pocl.contred") == cl.INVALID_VALUE
    assert "did you mean 'pocl.countred'?" in s.messages[0]
    assert api.code("clCreateKernel", s.program("pocl.countred"), "x") == cl.INVALID_KERNEL_NAME


def test_opencl_c_is_kept_but_not_built(api, s):
    text = np.frombuffer(b"kernel void f() {}\0", np.uint8)
    made = api.clCreateProgramWithSource(s.context, 2, [text.ctypes.data] * 2, (7, 0))
    program = s.own("Program", made)
    assert api.text("clGetProgramInfo", program, cl.PROGRAM_SOURCE) == "kernel kernel void f() {}"
    assert build(s, program, "") == cl.COMPILER_NOT_AVAILABLE
    assert "no OpenCL C compiler" in api.text(*build_info(s, program, cl.PROGRAM_BUILD_LOG))


def test_a_binary_is_a_program_image(api, open_session):
    s = open_session("icarus")
    program, status = s.program("pocl.countred"), np.int32([1])
    build(s, program, "-D threshold=5")
    image = np.zeros(api.number("clGetProgramInfo", program, cl.PROGRAM_BINARY_SIZES), np.uint8)
    api.clGetProgramInfo(program, cl.PROGRAM_BINARIES, 8, [image.ctypes.data], 0)
    with accel.open("icarus") as device:
        assert accel.Program.load(device, image.tobytes(), lazy=True).has_kernel("pocl.countred")
    target = (s.context, 1, [s.device])
    loaded = api.clCreateProgramWithBinary(*target, [image.size], [image.ctypes.data], status)
    assert status[0] == build(s, s.own("Program", loaded), "") == 0 and count_red(s, loaded) == 250
    assert build(s, loaded, "-D threshold=6") == cl.INVALID_BUILD_OPTIONS
    cut = api.code("clCreateProgramWithBinary", *target, [99], [image.ctypes.data], status)
    assert cut == status[0] == cl.INVALID_BINARY
    assert "hardware already" in s.messages[0] and "truncated" in s.messages[1]


def test_a_users_kernel_takes_a_scalar_and_a_clone_keeps_the_arguments(api, s):
    samples, output = np.int16([100, -200, 30000]), s.buffer(6)
    program = s.program(str(EXAMPLES / "kernels" / "gain.py"))
    kernel = s.kernel("gain", s.buffer(samples), output, np.uint16([512]), program=program)
    clone = s.own("Kernel", api.clCloneKernel(kernel))
    api.clSetKernelArg(kernel, 2, 2, np.uint16([0]))
    s.launch(clone, 3)
    assert s.read(output, np.int16).tolist() == [200, -400, 32767]
    for code, *arguments in (
        (cl.INVALID_ARG_SIZE, 2, 8, words(1)),
        (cl.INVALID_ARG_VALUE, 2, 2, 0),
        (cl.INVALID_ARG_INDEX, 3, 2, words(1)),
        (cl.INVALID_ARG_SIZE, 0, 4, [output]),
        (cl.INVALID_MEM_OBJECT, 0, 8, [s.queue]),
    ):
        assert api.code("clSetKernelArg", kernel, *arguments) == code


def test_an_offset_shifts_a_launch_and_an_empty_launch_does_nothing(s):
    output = s.buffer(np.full(6, 9, np.int8))
    kernel = s.kernel("pocl.copy.i8", s.buffer(np.arange(6, dtype=np.int8)), output)
    s.launch(kernel, 0)
    s.launch(kernel, 3, offset=[2])
    assert s.read(output).tolist() == [9, 9, 2, 3, 4, 9]


def test_a_bad_launch_is_refused_with_its_reason(api, s):
    pixels, subject = s.buffer(PIXELS), "argument 'input' of 'pocl.countred'"
    kernel = s.kernel("pocl.countred", pixels, s.buffer(4))
    assert s.launch_code(kernel, 1, 1, 1, 1) == cl.INVALID_WORK_DIMENSION
    assert s.launch_code(kernel, 10, local=[4]) == cl.INVALID_WORK_GROUP_SIZE
    assert s.launch_code(kernel, 12, local=[4]) == 0
    assert s.launch_code(kernel, 1 << 40) == cl.INVALID_GLOBAL_WORK_SIZE
    assert s.launch_code(kernel, 4, offset=[1]) == cl.INVALID_GLOBAL_OFFSET
    s.messages.clear()
    codes = [s.launch_code(kernel, 257), s.launch_code(s.kernel("pocl.countred"), 1)]
    api.clReleaseMemObject(pixels)
    codes.append(api.code("clEnqueueTask", s.queue, kernel, *NO_EVENTS))
    assert codes == [cl.INVALID_KERNEL_ARGS] * 3
    problems = ("has 1024 bytes, but this launch needs 1028", "is not set", "was released")
    assert s.messages == [f"{subject} {each}" for each in problems]


def test_one_kernel_runs_on_each_device_of_a_context(api, s):
    devices = [api.devices()[name] for name in ("verilator", "numpy")]
    s.context = s.own("Context", api.clCreateContext(0, 2, devices, 0, 0))
    program = api.clCreateProgramWithBuiltInKernels(s.context, 2, devices, "pocl.add.i32")
    total, events = s.buffer(PIXELS), []
    kernel = s.kernel("pocl.add.i32", total, total, total, program=s.own("Program", program))
    for device in devices:
        s.queue = s.own("CommandQueue", api.clCreateCommandQueue(s.context, device, 0))
        events = [s.launch(kernel, 256, after=events)]
    assert (s.read(total, np.uint32) == 4 * PIXELS).all()


def test_a_cl_program_stays_retained_while_python_has_it(api, s):
    handle = s.program("pocl.countred")
    references = ("clGetProgramInfo", handle, cl.PROGRAM_REFERENCE_COUNT)
    program = from_cl_program(handle)
    assert api.number(*references) == 2 and program.state == "linked"
    assert to_cl_program(program) == handle and api.number(*references) == 3
    api.clReleaseProgram(handle)
    kernel = program.kernel("pocl.countred")
    del program
    gc.collect()
    assert api.number(*references) == 1
    s.close()
    assert kernel(PIXELS) == 155
    with pytest.raises(ValueError, match="is not a live cl_program"):
        from_cl_program(handle)


def test_a_python_program_becomes_a_cl_program_on_its_own_device(api, s):
    with accel.open("numpy") as device:
        program = accel.Program(device, "pocl.countred")
        with pytest.raises(ValueError, match="needs a program in state 'compiled' or 'linked'"):
            to_cl_program(program)
        handle = s.own("Program", to_cl_program(program.compile("-D threshold=0")))
        kind = api.number(*build_info(s, handle, cl.PROGRAM_BINARY_TYPE))
        assert kind == cl.PROGRAM_BINARY_TYPE_COMPILED_OBJECT and build(s, handle, "") == 0
        s.context = api.number("clGetProgramInfo", handle, cl.PROGRAM_CONTEXT)
        s.queue = s.own("CommandQueue", api.clCreateCommandQueue(s.context, s.device, 0))
        assert count_red(s, handle) == 255
        s.close()
        assert not device.closed
