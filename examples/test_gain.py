"""A cocotb testbench and a host test for one kernel. Run both with `pytest test_gain.py`."""

from pathlib import Path

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from accel_sim.testbench import Bench, run_testbench

GAIN = Path(__file__).parent / "kernels" / "gain.py"
SAMPLES = np.arange(-50, 50, dtype=np.int16)


@cocotb.test()
async def counts_write_beats(dut):
    bench = await Bench.start(dut)
    bench.stall(0.3)
    beats = 0

    async def watch():
        nonlocal beats
        while True:
            await RisingEdge(dut.ap_clk)
            beats += dut.m_axi_y_wvalid.value == 1 and dut.m_axi_y_wready.value == 1

    cocotb.start_soon(watch())
    assert np.array_equal(await bench.check(SAMPLES, gain=512), 2 * SAMPLES)
    assert beats == 25
    assert await bench.control.read_dword(0x28) == 512  # cocotbext-axi's AxiLiteMaster
    assert dut.shell.control.gain.value == 512  # every signal is visible


def test_under_cocotb(accel_simulator):
    run_testbench(GAIN, __file__, simulator=accel_simulator, bus_width=64)


def test_from_the_host(accel_device):
    assert np.array_equal(accel_device.kernel(GAIN, bus_width=64)(SAMPLES, 512), 2 * SAMPLES)
