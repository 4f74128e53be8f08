"""Arguments that are no plain buffers: pipes, images and those of imported kernels."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import EXAMPLES
from opencl.host import NO_EVENTS, words

from accel.opencl import cl

BYTES = np.arange(256, dtype=np.uint8)


def pipe(s, depth=4):
    return s.own("MemObject", s.api.clCreatePipe(s.context, 0, 64, depth, 0))


@pytest.mark.parametrize("device", ["verilator", "numpy"])
def test_the_example_drives_the_chain(device):
    command = [sys.executable, EXAMPLES / "opencl" / "pipes.py", "-D lanes=4 -O0"]
    env = os.environ | {"ACCEL_DEVICE": device}
    ran = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert ran.stdout.startswith(device) and ran.stdout.endswith(" correct\n"), ran.stderr


def test_a_pipe_answers_its_queries_and_takes_no_transfer(s):
    api, made = s.api, pipe(s, 5)
    assert api.number("clGetPipeInfo", made, cl.PIPE_PACKET_SIZE) == 64
    assert api.number("clGetPipeInfo", made, cl.PIPE_MAX_PACKETS) == 5
    assert api.number("clGetMemObjectInfo", made, cl.MEM_TYPE) == cl.MEM_OBJECT_PIPE
    assert api.number("clGetMemObjectInfo", made, cl.MEM_SIZE) == 320
    read = (s.queue, made, 1, 0, 4, BYTES.copy(), *NO_EVENTS)
    assert api.code("clEnqueueReadBuffer", *read) == cl.INVALID_MEM_OBJECT
    assert api.code("clEnqueueMigrateMemObjects", s.queue, 1, [made], 0, *NO_EVENTS) == 0
    query = (cl.PIPE_PACKET_SIZE, 0, 0, 0)
    assert api.code("clGetPipeInfo", s.buffer(4), *query) == cl.INVALID_MEM_OBJECT
    assert api.code("clCreatePipe", s.context, 0, 64, 0, 0) == cl.INVALID_PIPE_SIZE
    assert api.code("clCreatePipe", s.context, cl.MEM_READ_ONLY, 64, 1, 0) == cl.INVALID_VALUE
    copy = s.kernel("pocl.copy.i8")
    assert api.code("clSetKernelArg", copy, 0, 8, words(made)) == cl.INVALID_MEM_OBJECT


def test_a_pipe_may_be_released_while_launches_use_it(open_session):
    s = open_session("icarus", cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    between, target = s.api.clCreatePipe(s.context, 0, 64, 1, 0), s.buffer(BYTES.size)
    s.launch(s.kernel("pocl.stream.s2mm.p512", between, target), BYTES.size)
    s.launch(s.kernel("pocl.stream.mm2s.p512", s.buffer(BYTES), between), BYTES.size)
    s.api.clReleaseMemObject(between)
    s.api.clFinish(s.queue)
    assert np.array_equal(s.read(target), BYTES)


def test_motion_estimation_recovers_a_shift(s):
    before = np.random.default_rng(0).integers(0, 256, (48, 48), np.uint8)
    images = [
        s.api.clCreateImage2D(
            s.context, cl.MEM_COPY_HOST_PTR, np.uint32([cl.R, cl.UNORM_INT8]), 48, 48, 0, each
        )
        for each in (np.roll(before, (1, -2), (0, 1)), before)
    ]
    mode = s.api.clCreateAcceleratorINTEL(s.context, 0, 16, np.uint32([0, 0, 0, 1]))
    vectors = s.buffer(9 * 4)
    s.launch(s.kernel("block_motion_estimate_intel", mode, *images, 0, vectors, 0), 48, 48)
    assert s.read(vectors, np.int16).reshape(9, 2)[4].tolist() == [8, -4]


def test_an_imported_kernel_runs_with_or_without_a_declaration(open_session):
    s, a = open_session("icarus"), np.arange(16, dtype=np.int32)
    for source in ("vadd.py", "vadd/kernel.xml"):
        total, program = s.buffer(a.nbytes), s.program(str(EXAMPLES / "verilog" / source))
        arguments = (s.buffer(a), s.buffer(3 * a), total, np.int32([16]))
        s.launch(s.kernel("vadd", *arguments, program=program), 1)
        assert np.array_equal(s.read(total, np.int32), 4 * a)
