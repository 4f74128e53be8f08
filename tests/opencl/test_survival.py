"""Exit, Ctrl-C, fork and a dying simulator, with a launch of many minutes in flight."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from helpers import alive, eventually, simulators, start_python
from opencl.host import compile_host

from accel.opencl import cl

SLOW = {"ACCEL_DEVICE": "icarus", "LC_ALL": "C.UTF-8"}
PYOPENCL = """
import os, pyopencl as cl
device = cl.get_platforms()[0].get_devices()[0]
queue = cl.CommandQueue(cl.Context([device]))
program = cl.create_program_with_built_in_kernels(queue.context, [device], "pocl.countred")
kernel, count = cl.Kernel(program, "pocl.countred"), np.uint32([77])
pixels, output = cl.Buffer(queue.context, 0, 1 << 29), cl.Buffer(queue.context, 0, 4)
kernel(queue, (16,), None, pixels, output).wait()
kernel(queue, (1 << 27,), None, pixels, output)
print("running")
input()
"""


@pytest.fixture(scope="module")
def survivor(tmp_path_factory):
    return compile_host(Path(__file__).with_name("survivor.c"), tmp_path_factory.mktemp("host"))


def start_c(survivor, action):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([survivor, action], env=os.environ | SLOW, text=True, **pipes)


def outcome(process, meanwhile=lambda simulator: None):
    try:
        assert process.stdout.readline() in ("running\n", "running in locale C\n")
        (simulator,) = simulators(process.pid)
        print(file=process.stdin, flush=True)
        meanwhile(simulator)
        process.wait(timeout=60)
        eventually(lambda: not alive(simulator))
        return process.returncode, process.stdout.read(), process.stderr.read()
    finally:
        process.kill()


def test_a_c_host_exits_with_work_in_flight_and_can_still_clean_up(survivor):
    assert outcome(start_c(survivor, "exit")) == (0, "cleanup 0 0 0\n", "")


def test_ctrl_c_ends_a_c_host_as_usual(survivor):
    host = start_c(survivor, "finish")
    assert outcome(host, lambda _: host.send_signal(signal.SIGINT)) == (-signal.SIGINT, "", "")


def test_a_forked_c_host_gets_errors(survivor):
    code, output, errors = outcome(start_c(survivor, "fork"))
    assert (code, output) == (0, f"child {cl.INVALID_OPERATION} 0\nparent 0 0\n")
    assert errors == "accel: OpenCL does not survive fork(); use exec or spawn\n"


def test_without_a_callback_a_dead_simulator_is_reported_on_stderr_once(survivor):
    code, output, errors = outcome(start_c(survivor, "finish"), lambda simulator: simulator.kill())
    assert (code, output) == (0, f"finished {cl.OUT_OF_RESOURCES}\n")
    assert errors.count("the icarus simulator was killed by SIGKILL") == 1


def test_the_contexts_callback_may_exit(survivor):
    code, output, _ = outcome(start_c(survivor, "give up"), lambda simulator: simulator.kill())
    assert code == 7 and "was killed by SIGKILL" in output


def test_a_python_host_exits_with_work_in_flight():
    code = PYOPENCL + "kept = cl.enqueue_copy(queue, count, output, is_blocking=False)"
    assert outcome(start_python(code, env=SLOW)) == (0, "", "")


def test_a_python_host_that_raises_still_releases_its_objects():
    code = PYOPENCL + "[cl.Buffer(queue.context, 0, 4), 1 / 0]"
    code, _, errors = outcome(start_python(code, env=SLOW))
    assert code == 1 and errors.endswith("ZeroDivisionError: division by zero\n")


def test_ctrl_c_reaches_a_python_host_in_a_blocking_call():
    code = """
import threading
threading.Timer(0.5, os.kill, (os.getpid(), 2)).start()
try:
    try:
        cl.enqueue_copy(queue, count, output)
    except cl.RuntimeError:
        threading.Event().wait(30)  # the interrupt follows the call's error
except KeyboardInterrupt:
    print("interrupted", count[0], device.name)
"""
    assert outcome(start_python(PYOPENCL + code, env=SLOW)) == (0, "interrupted 77 icarus\n", "")


def test_a_forked_python_host_gets_errors():
    code = """
if os.fork() == 0:
    try:
        queue.finish()
    except cl.LogicError as error:
        sys.exit(error.code == cl.status_code.INVALID_OPERATION and 5)
print(os.waitstatus_to_exitcode(os.wait()[1]), device.name)
"""
    assert outcome(start_python(PYOPENCL + code, env=SLOW))[:2] == (0, "5 icarus\n")
