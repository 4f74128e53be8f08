"""Interrupts, kills, forks and long runs."""

import gc
import os
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import HDL_DEVICES, alive, eventually, run_python, simulators, start_python

import accel

# Minutes of simulation, from pages that are never touched.
LONG = """
    device = accel.open(sys.argv[1], memory=accel.MemoryModel(stall=0.95))
    countred = device.kernel("pocl.countred", bus_width=32)
    small = np.full(3, 200, np.uint32)
    countred(small)
    pixels, out = device.buffer(2**30), device.buffer(4)
"""


@pytest.mark.parametrize("simulator", HDL_DEVICES)
@pytest.mark.parametrize(
    "launch",
    [
        "countred(pixels.view()[: 2**27].view('u4'))",
        "with device: countred.launch(pixels, out).wait()",
    ],
    ids=["call", "wait"],
)
def test_ctrl_c_ends_a_long_launch_and_the_next_one_works(simulator, launch):
    process = start_python(
        f"""{LONG}
    try:
        print("running")
        {launch}
    except KeyboardInterrupt:
        print("interrupted")
    device = accel.open(sys.argv[1]) if device.closed else device
    print(device.kernel("pocl.countred", bus_width=32)(small))
    """,
        simulator,
    )
    assert process.stdout.readline() == "running\n"
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == ("interrupted\n3\n", "")


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_a_killed_simulator_fails_its_launch_and_nothing_else(simulator):
    others = simulators()
    with accel.open(simulator, memory=accel.MemoryModel(stall=0.95)) as device:
        countred = device.kernel("pocl.countred", bus_width=32)
        pixels, out = device.buffer(2**30), device.buffer(shape=1, dtype=np.uint32)
        pixels.view()[:8] = 200
        assert countred(np.uint32([200])) == 1
        event = countred.launch(pixels, out)
        (victim,) = simulators() - others
        victim.kill()
        with pytest.raises(accel.DeviceError, match=f"{simulator} simulator was killed by SIGKILL"):
            event.wait()
        countred.launch(pixels, out, global_size=100)
        assert out.read() == 2


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_a_killed_host_leaves_no_process_and_no_shared_memory(simulator):
    before = set(Path("/dev/shm").iterdir())
    code = (
        f"{LONG}\n    event = countred.launch(pixels, out)\n    print('running')\n    event.wait()"
    )
    process = start_python(code, simulator)
    assert process.stdout.readline() == "running\n"
    (child,) = simulators(process.pid)
    mapped = {each.path for each in child.memory_maps()}
    process.kill()
    process.communicate()
    eventually(lambda: not alive(child))
    assert any("memfd:accel-memory" in each for each in mapped)
    assert not {str(each) for each in set(Path("/dev/shm").iterdir()) - before} & mapped


def test_a_killed_host_takes_its_tools_children_along():
    process = start_python(
        "from accel_sim import process\nprocess.run(['sh', '-c', 'sleep 999; :'])"
    )
    family = psutil.Process(process.pid)
    eventually(lambda: "sleep" in [each.name() for each in family.children(recursive=True)])
    tools = family.children(recursive=True)
    process.kill()
    process.communicate()
    eventually(lambda: not any(map(alive, tools)))


def test_exit_with_work_in_flight_does_not_wait_for_it():
    process = start_python(f"{LONG}\n    countred.launch(pixels, out)", "verilator")
    assert process.communicate(timeout=60) == ("", "") and process.returncode == 0


def test_a_stopped_clock_is_reported(monkeypatch):
    monkeypatch.setattr("accel_sim.driver.STUCK_SECONDS", 0.3)
    others = simulators()
    with accel.open("verilator") as device:
        countred = device.kernel("pocl.countred")
        countred(np.uint32([1]))
        (simulators() - others).pop().suspend()
        with pytest.raises(accel.DeviceError, match="has stood still"):
            countred(np.uint32([1]))


def test_a_forked_child_has_simulators_and_memory_of_its_own():
    code = """
    import os
    device = accel.open("verilator")
    countred, frame = device.kernel("pocl.countred"), np.full(9, 200, np.uint32)
    countred(frame)
    kept = device.buffer(frame)
    if not os.fork():
        del kept
        print(countred(frame[:4]), device.buffer(np.zeros(9, np.uint32)).read().sum())
        sys.exit()
    os.wait()
    print(countred(frame), kept.read().sum())
    """
    assert run_python(code) == "4 0\n9 1800\n"


def test_an_idle_simulator_uses_no_cpu_and_there_are_only_so_many(monkeypatch):
    monkeypatch.setattr("accel.units._census", accel.units._Census())
    monkeypatch.setattr("accel.units.MAX_SIMULATORS", 2)
    others = simulators()
    devices = [accel.open("verilator") for _ in range(4)]
    for device in devices * 2:
        assert device.kernel("pocl.countred")(np.uint32([200])) == 1
        assert len(simulators() - others) <= 2
    idle = (simulators() - others).pop()
    eventually(lambda: idle.status() == psutil.STATUS_SLEEPING)
    switches = idle.num_ctx_switches()
    time.sleep(0.3)
    assert idle.num_ctx_switches() == switches
    for device in devices:
        device.close()
    assert simulators() <= others


def test_a_device_that_is_dropped_stops_its_simulators():
    others = simulators()
    assert accel.open("verilator").kernel("pocl.countred")(np.uint32([200])) == 1
    gc.collect()
    assert simulators() <= others


def test_many_launches_and_buffers_use_nothing_up():
    code = """
    import psutil, resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    host = psutil.Process()

    def usage():
        family = [host, *host.children()]
        memory = sum(each.memory_info().rss for each in family)
        return len(family), sum(each.num_fds() for each in family), memory

    with accel.open("verilator") as device:
        countred = device.kernel("pocl.countred")
        buffers = [device.buffer(np.full(16, 200, np.uint32)) for _ in range(10_000)]
        out = device.buffer(4)
        for round in range(10):
            for index in range(10_000):
                event = countred.launch(buffers[index], out)
                buffers[index - 1] = device.buffer(np.full(16, 200, np.uint32))
                if index % 100 == 99:
                    event.wait()
            print(*usage(), out.read()[0])
    """
    rounds = [list(map(int, line.split())) for line in run_python(code).splitlines()]
    (*early, early_memory, _), (*late, late_memory, count) = rounds[1], rounds[-1]
    assert early == late and late[1] < 50 and count == 16
    assert late_memory - early_memory < 4 << 20


def test_an_exclusive_device_says_that_it_waits_and_survives_its_holder(tmp_path):
    env = {"XDG_STATE_HOME": str(tmp_path)}
    code = "device = accel.open('numpy', exclusive=True); print('mine'); input()"
    holder = start_python(code, env=env)
    assert holder.stdout.readline() == "mine\n"
    assert run_python("print(accel.open('numpy').name)", env=env) == "numpy\n"
    waiter = start_python(code, env=env)
    assert f"waiting for the numpy device, which process {holder.pid}" in waiter.stderr.readline()
    os.kill(holder.pid, signal.SIGKILL)
    assert waiter.communicate("\n", timeout=60)[0] == "mine\n"
    holder.communicate()


def test_one_process_cannot_wait_for_its_own_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for _ in range(2):
        with accel.open("numpy", exclusive=True):
            with pytest.raises(accel.DeviceError, match="already has"):
                accel.open("numpy", exclusive=True)
