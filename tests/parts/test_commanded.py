import numpy as np
import pytest

import accel
from accel_hdl import Input, Output, Scalar, kernel
from accel_hdl.parts.flow import link, spread
from accel_hdl.parts.loops import Loops, Setup


@kernel(
    Input("rows", np.uint8, ("height", "width"), commanded=True),
    Output("flipped", np.uint8, ("height", "width"), commanded=True),
    Scalar("height", np.uint32, bounds=(1, 1000)),
    Scalar("width", np.uint32),
    global_size=(),
    reference=lambda rows: rows[::-1],
)
def flip(m, rows, flipped, height, width):
    setup = Setup(m)
    bottom = setup.product(width, height - 1)
    reads, writes = (Loops(m, name, setup.done, y=height) for name in ("reads", "writes"))
    spread(m, reads, (rows.request, {"start": reads.linear(y=width), "count": width}))
    start = writes.linear(bottom, y=-width)
    spread(m, writes, (flipped.request, {"start": start, "last": writes.final}))
    link(m, rows.data, flipped.data)


@pytest.mark.parametrize("memory", ["ideal", "hostile"])
def test_runs_of_any_length_go_where_they_are_told(rng, memory):
    with accel.open("verilator", memory=memory) as device:
        flipper = device.kernel(flip, bus_width=64)
        for width in (*range(19), 257, 4099):
            rows = rng.integers(0, 256, (9, width), np.uint8)
            assert np.array_equal(flipper(rows), rows[::-1])


def test_many_reads_are_in_flight():
    with accel.open("verilator", memory=accel.MemoryModel(latency=100)) as device:
        event = device.kernel(flip, bus_width=64).measure(np.zeros((500, 64), np.uint8)).event
    assert event.cycles < 500 * (8 + 4)
