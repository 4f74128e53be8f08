import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import eventually, run_python, simulators

import accel


@pytest.fixture
def device():
    with accel.open("verilator") as device:
        yield device


def test_in_order_commands_wait_behind_a_user_event(device):
    gate, queue, buffer = device.user_event(), device.queue(), device.buffer(np.ones(4, np.int32))
    first = queue.fill(buffer, 3, wait_for=gate)
    second = device.kernel("pocl.add.i32").launch(buffer, buffer, buffer, queue=queue)
    with pytest.raises(TimeoutError, match="still queued"):
        second.wait(timeout=0.05)
    assert first.status == "queued" and buffer.view().tolist() == [1] * 4
    gate.complete()
    assert buffer.read().tolist() == [6] * 4 and second.status == "complete"
    assert first.profile.end <= second.profile.start
    assert second.profile.end - second.profile.start == 4 * second.cycles
    with pytest.raises(ValueError, match="already complete"):
        gate.complete()


def test_out_of_order_commands_pass_each_other_but_not_a_barrier(device):
    gate, queue = device.user_event(), device.queue(out_of_order=True)
    held = queue.fill(device.buffer(4), 1, wait_for=gate)
    free = queue.fill(device.buffer(4), 2).wait()
    marker, narrow = queue.marker(), queue.marker(wait_for=[free])
    past_marker = queue.fill(device.buffer(4), 3)
    barrier = queue.barrier()
    past_barrier = queue.fill(device.buffer(4), 4)
    assert narrow.done and past_marker.done
    assert not any(each.done for each in (held, marker, barrier, past_barrier))
    gate.complete()
    queue.finish()
    assert marker.done and past_barrier.done


def test_a_failure_reaches_its_dependents_and_no_others(device, numpy_device):
    gate, queue, buffer = device.user_event(), device.queue(out_of_order=True), device.buffer(4)
    direct = queue.fill(buffer, 1, wait_for=gate)
    indirect = numpy_device.queue().fill(buffer, 2, wait_for=direct)
    apart = queue.fill(device.buffer(4), 3)
    gate.fail("the camera is gone")
    with pytest.raises(accel.DeviceError, match=r"fill did not run.*the camera is gone") as caught:
        indirect.wait()
    assert caught.value.__cause__ is gate.error
    assert (direct.status, apart.status) == ("failed", "complete") and not buffer.read().any()
    assert queue.marker(wait_for=direct).status == "failed"


def failing_launch(device, queue=None):
    device.memory, out = accel.MemoryModel(errors=True), device.buffer(4)
    event = device.kernel("pocl.countred").launch(device.buffer(4), out, queue=queue)
    device.memory = "ideal"
    eventually(lambda: event.done)
    return out


def test_an_in_order_queue_stays_failed_until_the_host_has_seen_why(device):
    queue, buffer = device.queue(), device.buffer(4)
    failing_launch(device, queue)
    assert queue.fill(buffer, 1).status == "failed"
    with pytest.raises(accel.Fault, match="error response"):
        queue.finish()
    queue.fill(buffer, 2)
    queue.finish()
    assert buffer.read().tolist() == [2] * 4


def test_an_error_that_nobody_waited_for_is_raised_by_read_or_by_close():
    device = accel.open("verilator")
    with pytest.raises(accel.Fault):
        failing_launch(device).read()
    failing_launch(device, device.queue())
    failing_launch(device, device.queue())
    with pytest.raises(accel.Fault) as caught:
        device.close()
    assert "failed too" in caught.value.__notes__[0]
    with pytest.raises(accel.DeviceError, match="closed"):
        device.queue()


def test_an_error_that_is_unseen_at_exit_is_printed():
    code = """
    sys.stderr = sys.stdout
    device, gate = accel.open("numpy"), accel.UserEvent()
    device.queue().marker(wait_for=gate)
    gate.fail("lost")
    """
    assert "failed, unseen: lost" in run_python(code)


def test_close_finishes_what_can_run_and_fails_what_cannot():
    device = accel.open("verilator")
    buffer = device.buffer(np.ones(5000, np.int32))
    device.kernel("pocl.add.i32").launch(buffer, buffer, buffer)
    held = device.queue().marker(wait_for=device.user_event())
    with pytest.raises(accel.Cancelled, match="device was closed"):
        device.close()
    assert held.status == "failed" and set(buffer.view()) == {2}


def test_a_running_launch_can_be_cancelled(device):
    device.memory = accel.MemoryModel(stall=0.95)
    countred = device.kernel("pocl.countred", bus_width=32)
    event = countred.launch(device.buffer(2**30), device.buffer(4))
    eventually(lambda: event.status == "running")
    event.cancel()
    with pytest.raises(accel.Cancelled):
        event.wait()
    assert countred(np.uint32([200])) == 1


def test_callbacks_run_before_wait_returns_and_may_block_or_raise(device, capsys):
    gate, queue, seen = device.user_event(), device.queue(), []
    first = queue.marker(wait_for=gate)
    second = device.kernel("pocl.countred").launch(device.buffer(4), device.buffer(4), queue=queue)
    first.add_callback(lambda event: 1 / 0)
    first.add_callback(lambda event: seen.append((event.wait().status, second.wait().status)))
    second.add_callback(lambda event: seen.append("began"), "running")
    gate.complete()
    accel.wait_for_all([first, second])
    first.add_callback(lambda event: seen.append("late"))
    first.wait()
    assert set(seen) == {("complete", "complete"), "began", "late"}
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_a_long_chain_needs_no_recursion(numpy_device):
    gate, queue = numpy_device.user_event(), numpy_device.queue()
    events = [queue.marker(wait_for=gate) for _ in range(20_000)]
    gate.complete()
    assert events[-1].status == "complete"


def test_compute_units_run_side_by_side(device):
    device.memory = accel.MemoryModel(stall=0.95)
    countred = device.kernel("pocl.countred", compute_units=2, bus_width=32)
    assert [(u.name, u.index, u.base_address) for u in countred.compute_units] == [
        ("pocl.countred_0", 0, 0),
        ("pocl.countred_1", 1, 0x1000),
    ]
    assert countred.compute_units[1].connections == {
        "input": "m_axi_input",
        "output": "m_axi_output",
    }
    queue = device.queue(out_of_order=True)
    endless = countred.launch(device.buffer(2**30), device.buffer(4), queue=queue)
    short = countred.launch(device.buffer(4), device.buffer(4), queue=queue).wait()
    assert (endless.done, short.compute_unit) == (False, 1)
    endless.cancel()


@pytest.mark.parametrize("count", [0, 100, 4097, 30_001])
def test_a_split_call_gives_the_same_result(count, rng):
    a, b = rng.integers(0, 2**31, (2, count), np.int32)
    with accel.open("verilator", compute_units=3, check=True) as device:
        assert device.kernel("pocl.countred").split(a) == np.sum(a % 256 > 100)
        assert np.array_equal(device.kernel("pocl.add.i32").split(a[::-1], b), a[::-1] + b)


def random_graph(seed, queues, kernels):
    """Enqueue commands that wait only for those that they conflict with, and model them in turn."""
    chance, context = random.Random(seed), queues[0].device.context
    models = [np.full(300, seed + index, np.int32) for index in range(4)]
    buffers = [context.buffer(each) for each in models]
    writer, readers, events = {}, {index: [] for index in range(4)}, []
    for _ in range(60):
        queue, (a, b, out) = chance.choice(queues), (chance.randrange(4) for _ in range(3))
        wait_for = [writer[each] for each in (a, b, out) if each in writer] + readers[out]
        if chance.random() < 0.2:
            models[out] = np.full(300, value := chance.randrange(100), np.int32)
            event = queue.fill(buffers[out], value, wait_for=wait_for)
        elif chance.random() < 0.2 and a != out:
            models[out] = models[a]
            event = queue.copy(buffers[a], buffers[out], wait_for=wait_for)
        else:
            models[out] = models[a] + models[b]
            arguments = (buffers[a], buffers[b], buffers[out])
            event = kernels[queue.device].launch(*arguments, queue=queue, wait_for=wait_for)
        readers[a].append(event)
        readers[b].append(event)
        writer[out], readers[out] = event, []
        events.append((event, wait_for))
    return events, [(writer.get(i), buffers[i], models[i]) for i in range(4)]


@pytest.mark.parametrize("kill", [False, True])
def test_random_graphs_from_eight_threads_match_a_sequential_run(kill):
    others = simulators()
    with accel.open("verilator", compute_units=2) as rtl, accel.open("numpy") as host:
        kernels = {each: each.kernel("pocl.add.i32") for each in (rtl, host)}
        shared = [each.queue(out_of_order=True) for each in kernels]
        halfway = threading.Event()

        def work(seed):
            graphs = []
            for round in range(4):
                own = [each.queue() for each in kernels]
                graphs.append(random_graph(8 * round + seed, shared + own, kernels))
                eventually(lambda: all(event.done for event, _ in graphs[-1][0]))
                halfway.set()
            return graphs

        with ThreadPoolExecutor(8) as pool:
            results = pool.map(work, range(8))
            if kill:
                halfway.wait()
                for each in simulators() - others:
                    each.kill()
            graphs = [graph for each in results for graph in each]

        failed = [event for events, _ in graphs for event, _ in events if event.error]
        assert bool(failed) == kill and all("killed by SIGKILL" in str(e.error) for e in failed)
        for events, outcomes in graphs:
            assert all(event.error for event, earlier in events if any(e.error for e in earlier))
            for event, buffer, model in outcomes:
                assert (event and event.error) or np.array_equal(buffer.view(), model)
        if kill:
            with pytest.raises(accel.DeviceError):
                accel.wait_for_all(failed)
            rtl.close(cancel=True)
            host.close(cancel=True)
