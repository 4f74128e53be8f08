"""Stream arguments, and kernels that are joined at run time."""

import gc
import runpy
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from amaranth import Signal
from amaranth.lib import wiring
from helpers import EXAMPLES, HDL_DEVICES, eventually, simulators
from hypothesis import given, settings
from hypothesis import strategies as st

import accel
from accel.verify import suite
from accel_hdl import PipeIn, PipeOut, elementwise, kernel
from accel_hdl.kernels import BUILT_IN, edges
from accel_hdl.kernels.piped import gaussian_reference

CHAIN = runpy.run_path(EXAMPLES / "pipes.py")
PHOTO = skimage.data.camera()[100:130, 128:256]
BYTES = np.random.default_rng(0).integers(0, 256, 6400, np.uint8)


@elementwise(
    PipeIn("a", np.uint8),
    PipeIn("b", np.uint8),
    PipeOut("total", np.uint8),
    lanes=8,
    watchdog=500,
    reference=lambda a, b: a + b,
)
def add(a, b):
    return a + b


@kernel(PipeIn("x", "u1"), PipeOut("y", "u1"), lanes=4, watchdog=3000, reference=lambda x: x)
def ponder(m, x, y):
    """Passes a beat every 1,024 cycles, so that its silence looks like a stall."""
    timer = Signal(10)
    m.d.comb += y.p.eq(x.p)
    with m.If(timer.all()):
        m.d.comb += [y.valid.eq(x.valid), x.ready.eq(y.ready)]
    with m.If(~timer.all() | (x.valid & y.ready)):
        m.d.sync += timer.eq(timer + 1)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("accel.connection.STARVATION_SECONDS", 0.2)
    monkeypatch.setattr("accel.connection.STARVATION_SECONDS_WITH_THREADS", 0.2)


@pytest.fixture(params=["icarus", "numpy"])
def device(request):
    with accel.open(request.param, check=True) as device:
        yield device


def test_all_38_of_pocls_kernels_are_there():
    assert len([name for name in BUILT_IN if name.startswith(("pocl.", "org.khronos."))]) == 38


def test_the_gaussian_reference_matches_opencv():
    weights = np.outer([1, 2, 1], [1, 2, 1]).astype(np.float32)
    sums = cv2.filter2D(PHOTO, cv2.CV_32F, weights, borderType=cv2.BORDER_REPLICATE)
    assert np.array_equal(gaussian_reference(PHOTO), sums // 16)


def test_a_stream_kernel_called_alone_gives_the_same_cycles_everywhere():
    seen = set()
    for name in HDL_DEVICES:
        with accel.open(name, memory=accel.MemoryModel(stall=0.6)) as device:
            result, event = device.kernel(add).measure(BYTES[:99], BYTES[99:198])
        assert np.array_equal(result, BYTES[:99] + BYTES[99:198])
        seen.add((event.cycles, event.bytes_read, event.bytes_written))
    assert len(seen) == 1 and event.bytes_written == 99


def broken(bug):
    @kernel(
        PipeIn("x", "u1"),
        PipeOut("y", "u1"),
        name="broken",
        lanes=4,
        watchdog=200,
        reference=lambda x: x,
    )
    def datapath(m, x, y):
        wiring.connect(m, x, y)
        m.d.comb += bug(x, y)

    return datapath


@pytest.mark.parametrize(
    ("bug", "message"),
    [
        (lambda x, y: y.p.keep.eq(0b1111), "out of bounds: m_axis_y sent more than its 6 bytes"),
        (lambda x, y: y.p.keep.eq(0b0101), "gap in TKEEP"),
        (lambda x, y: y.p.last.eq(0), "watchdog.*m_axis_y sent 6 of 6 bytes, and is idle"),
        (lambda x, y: [x.ready.eq(0), y.valid.eq(0)], "T waits for the kernel's TREADY"),
    ],
)
def test_streams_are_checked(bug, message):
    with accel.open("amaranth") as device, pytest.raises(accel.Fault, match=message):
        device.kernel(broken(bug))(BYTES[:6])


def test_a_stream_kernel_passes_verify_and_its_image_runs():
    (outcome,) = suite.verify_all(suite.subjects([add], {}, "icarus"))
    assert outcome.ok, outcome.fault or outcome.error
    with accel.open("icarus") as device:
        (image,) = accel.Program(device, add).compile().binaries
        assert (
            accel.Program.load(device, image).kernel("add")(BYTES[:1], BYTES[:1]) == BYTES[:1] * 2
        )


@pytest.mark.parametrize("name", ["verilator", "numpy"])
def test_the_chain_matches_the_references_and_leaves_no_route_behind(name):
    wanted = edges.canny_reference(gaussian_reference(PHOTO), 40, 90)
    with accel.open(name, check=True, memory="ddr") as device:
        program = accel.Program(device, CHAIN["STAGES"].values()).build("-D lanes=4 -O0")
        kernels = {key: program.kernel(each) for key, each in CHAIN["STAGES"].items()}
        for depth in (2, 128):
            assert np.array_equal(
                CHAIN["find_edges"](device, kernels, PHOTO, 40, 90, depth), wanted
            )
        gc.collect()
        eventually(lambda: not device._routes.pending)
    assert wanted.any()


@settings(max_examples=15)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=3), st.integers(8, 30), st.integers(0, 99))
def test_launches_take_turns_on_pipes_of_any_size(verilator, lengths, capacity, seed):
    adder, queue = verilator.kernel(add), verilator.queue(out_of_order=True)
    between, out = verilator.pipe(capacity, packet_size=1), verilator.pipe(capacity, packet_size=1)
    verilator.memory = accel.MemoryModel(stall=0.9, erratic=True, seed=seed)
    for length in lengths:
        data = verilator.buffer(BYTES[:length])
        adder.launch(between, data, out, global_size=length, queue=queue)
        adder.launch(data, data, between, global_size=length, queue=queue)
    verilator.memory = "ideal"
    assert np.array_equal(out.read(sum(lengths)), np.concatenate([3 * BYTES[:n] for n in lengths]))
    queue.finish()


def test_the_host_feeds_and_reads_the_external_streams(device):
    words, stored = np.arange(-5, 5, dtype=np.int32), device.buffer(shape=8, dtype=np.int32)
    event = device.kernel("pocl.streamin.i32").launch(stored)
    device.external_input.write(words[:3])
    with pytest.raises(TimeoutError):
        event.wait(timeout=0.5)
    device.external_input.write(words[3:])
    device.kernel("pocl.streamout.i32").launch(stored, global_size=5)
    assert device.external_output.read(5, np.int32).tolist() == words[:5].tolist()
    assert device.external_input.nbytes == 8 and stored.read().tolist() == words[:8].tolist()


def test_a_stalled_simulator_sleeps():
    others = simulators()
    with accel.open("verilator") as device:
        a, out = device.pipe(), device.buffer(8)
        event = device.kernel(add).launch(a, device.buffer(8), out, global_size=8)
        eventually(lambda: any(each._certain for each in accel.pipe.network.connections))
        (stalled,) = simulators() - others
        eventually(lambda: stalled.status() == "sleeping")
        switches = stalled.num_ctx_switches()
        time.sleep(0.3)
        assert stalled.num_ctx_switches() == switches and not event.done
        a.write(BYTES[:8])
        assert np.array_equal(out.read(), BYTES[:8])


def test_long_computing_is_not_taken_for_a_stall(verilator):
    slow, queue = verilator.kernel(ponder), verilator.queue(out_of_order=True)
    pipe, out = verilator.pipe(1, packet_size=4), verilator.buffer(20)
    slow.launch(verilator.buffer(BYTES[:20]), pipe, queue=queue)
    slow.launch(pipe, out, queue=queue)
    assert np.array_equal(out.read(), BYTES[:20])


def test_starvation_is_reported(device):
    pipe = device.pipe(name="feed")
    event = device.kernel(add).launch(pipe, device.buffer(8), device.buffer(8), global_size=8)
    with pytest.raises(accel.Fault, match="starved: add cannot read pipe 'feed', which is empty"):
        event.wait()
    pipe.write(b"ab")
    with pytest.raises(accel.Fault, match="the host cannot read pipe 'feed'"):
        pipe.read(3)
    assert pipe.read(2).tobytes() == b"ab"


def test_an_in_order_queue_cannot_overfill_a_pipe_unless_it_is_numpys(device):
    adder, pipe, data = device.kernel(add), device.pipe(1), device.buffer(BYTES[:200])
    adder.launch(data, data, pipe)
    last = adder.launch(pipe, data, device.buffer(200))
    if device.name == "numpy":
        assert last.wait().status == "complete"
    else:
        with pytest.raises(accel.DeviceError, match=r"which is full.*out-of-order queue"):
            last.wait()


@pytest.mark.parametrize("depth", [1, 16])
def test_a_branch_that_is_too_shallow_is_reported_as_a_deadlock(depth):
    image = np.resize(BYTES, (4, 512))
    with accel.open("icarus") as device:
        queue, result = device.queue(out_of_order=True), device.buffer(image.size)
        raw, slow, blurred = (device.pipe(1, name=name) for name in ("raw", "slow", "blurred"))
        quick = device.pipe(depth, name="quick")
        raw.write(image)
        device.kernel("pocl.broadcast.1to2.p512").launch(raw, slow, quick, queue=queue)
        blur = device.kernel("pocl.gaussian3x3.p512", max_width=512, lanes=4)
        blur.launch(slow, blurred, global_size=(512, 4), queue=queue)
        event = device.kernel(add).launch(quick, blurred, result, queue=queue)
        if depth == 16:
            assert result.read().tobytes() == (image + gaussian_reference(image)).tobytes()
            return
        with pytest.raises(accel.Fault) as caught:
            event.wait()
        with pytest.raises(accel.Fault, match="deadlock"):
            queue.finish()
    for words in (
        "deadlock: pocl.broadcast.1to2.p512 cannot write pipe 'quick', which is full, until add",
        "add cannot read pipe 'blurred', which is empty, until pocl.gaussian3x3.p512 writes it",
        "pocl.gaussian3x3.p512 cannot read pipe 'slow', which is empty",
    ):
        assert words in str(caught.value)


def test_a_route_lasts_until_its_input_gets_another_reader(device):
    source, left, right = (device.pipe() for _ in range(3))
    device.kernel("pocl.broadcast.1to2.p512").launch(source, left, right).wait()
    for data in (BYTES[:64], BYTES[:200]):
        source.write(data)
        assert left.read(data.size).tolist() == right.read(data.size).tolist() == data.tolist()
    out = device.buffer(8)
    event = device.kernel(add).launch(source, device.buffer(8), out, global_size=8)
    eventually(lambda: not device._routes.pending)
    source.write(BYTES[:8])
    assert event.wait() and np.array_equal(out.read(), BYTES[:8]) and not left.nbytes


def test_a_killed_stage_fails_its_neighbour_and_the_next_run_is_clean():
    others = simulators()
    with accel.open("icarus") as device:
        adder, queue = device.kernel(add), device.queue(out_of_order=True)
        feed, between, zeros = device.pipe(), device.pipe(), device.buffer(64)
        events = [
            adder.launch(feed, zeros, between, queue=queue),
            adder.launch(between, zeros, device.buffer(64), queue=queue),
        ]
        eventually(lambda: sum(each._certain for each in set(accel.pipe.network.connections)) == 2)
        for each in simulators() - others:
            each.kill()
        feed.write(BYTES[:32])
        with pytest.raises(accel.DeviceError, match=r"other end of .* killed by SIGKILL"):
            events[1].wait()
        with pytest.raises(accel.DeviceError):
            queue.finish()
        feed.write(BYTES[:64])
        adder.launch(feed, zeros, between, queue=queue)
        assert np.array_equal(between.read(64), BYTES[:64])


def test_a_bad_use_of_a_pipe_is_refused(numpy_device):
    pipe, buffer = numpy_device.pipe(), numpy_device.buffer(8)
    with pytest.raises(TypeError, match="is no stream"):
        numpy_device.kernel("pocl.copy.i8").launch(pipe, buffer, global_size=8)
    with pytest.raises(ValueError, match="cannot share one end"):
        numpy_device.kernel(add).launch(pipe, pipe, buffer, global_size=8)
    with pytest.raises(ValueError, match="8 bytes at a time, more than its pipe holds"):
        numpy_device.kernel(add).launch(numpy_device.pipe(4, packet_size=1), buffer, buffer)
    with pytest.raises(ValueError, match="a pipe needs room"):
        numpy_device.pipe(0)


@pytest.mark.parametrize("name", ["verilator", "icarus"])
def test_an_imported_free_running_kernel_gets_tkeep_and_tlast(name):
    with accel.open(name, memory="hostile") as device:
        negate = device.kernel(Path(__file__).parent, watchdog=100)
        out = np.zeros(10, np.uint8)
        negate(np.arange(8, dtype=np.uint8), out)
        assert out.tolist() == [255, 254, 253, 252, 251, 250, 6, 7, 0, 0]
        source, middle, target = (device.pipe(2, packet_size=3) for _ in range(3))
        negate.launch(source, middle)
        device.kernel(Path(__file__).parent, watchdog=100).launch(middle, target)
        source.write(b"abcd")
        source.write(b"efghi")
        assert target.read(9).tobytes() == b"abcdefghi"


def test_ledblinks_pins_can_be_read_and_show_in_waveforms(tmp_path):
    with accel.open("icarus", waves=tmp_path / "leds.vcd") as device:
        blink = device.kernel("pocl.ledblink", ticks_per_us=2)
        event = blink.launch(*(device.buffer(np.int32([value])) for value in (5, 3)), global_size=4)
        cycles, values = zip(*event.pins["leds"], strict=True)
    assert values == (15, 0) * 3 and set(np.diff(cycles)) == {10}
    assert 0 < event.cycles - cycles[-1] - 8 < 10
    assert " leds " in (text := (tmp_path / "leds.vcd").read_text()) and "b1111 " in text
