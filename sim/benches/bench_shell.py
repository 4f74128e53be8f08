"""cocotb tests of the shell's contract, on ``pocl.copy.i8``."""

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from accel_hdl.register_map import Control, Register
from accel_sim.errors import Fault
from accel_sim.testbench import Bench

DATA = np.random.default_rng(0).integers(-128, 128, 20_000, dtype=np.int8)


def word_bytes(bench):
    return bench.interface.ports[0].word_bytes


@cocotb.test()
async def any_length_at_any_address(dut):
    bench = await Bench.start(dut)
    bench.stall(0.3)
    word = word_bytes(bench)
    for length in (0, 1, word - 1, word, word + 1, 34 * word + 3):
        for source, target in ((0, 0), (1, word - 1), (4095, 4096 - word - 1)):
            bench.offsets = {"input": source, "output": target}
            assert np.array_equal(await bench.call(DATA[:length]), DATA[:length])


@cocotb.test()
async def keeps_several_bursts_in_flight(dut):
    bench = await Bench.start(dut)
    ram = bench.readers["m_axi_input"]
    ram.r_channel.pause, ram.ar_channel.queue_occupancy_limit = True, 16
    data = DATA[: 130 * word_bytes(bench)]
    call = cocotb.start_soon(bench.call(data))
    requests = 0
    for _ in range(150):
        await RisingEdge(dut.ap_clk)
        requests += dut.m_axi_input_arvalid.value == 1 and dut.m_axi_input_arready.value == 1
    assert requests == 5
    ram.r_channel.pause = False
    assert np.array_equal(await call, data)


@cocotb.test()
@cocotb.parametrize(argument=["input", "output"])
async def reports_an_error_response_once(dut, argument):
    bench = await Bench.start(dut)
    ram = (bench.readers | bench.writers)[f"m_axi_{argument}"]
    access = "_read" if argument == "input" else "_write"

    async def refuse(*_):
        raise OSError("cocotbext-axi turns this into SLVERR")

    setattr(ram, access, refuse)
    with pytest.raises(Fault, match=f"error response.*argument '{argument}'"):
        await bench.call(DATA[:100])
    delattr(ram, access)
    assert np.array_equal(await bench.call(DATA[:100]), DATA[:100])


@cocotb.test()
async def argument_registers_honour_strobes(dut):
    control = (await Bench.start(dut)).control
    await control.write_qword(0x10, 0x1122334455667788)
    await control.write(0x11, b"\xaa")
    await control.write(0x16, b"\xbb\xcc")
    assert await control.read_qword(0x10) == 0xCCBB33445566AA88
    await control.write_dword(0x800, 0xFFFFFFFF)
    assert await control.read_dword(0x800) == 0


@cocotb.test()
async def done_clears_on_read_and_the_interrupt_toggles(dut):
    control = (await Bench.start(dut)).control
    assert await control.read_dword(Register.CONTROL) == Control.IDLE

    async def launch_nothing():
        await control.write_dword(Register.CONTROL, Control.START)
        await ClockCycles(dut.ap_clk, 30)

    await launch_nothing()
    assert await control.read_dword(Register.CONTROL) == Control.IDLE | Control.DONE | Control.READY
    assert await control.read_dword(Register.CONTROL) == Control.IDLE
    assert await control.read_dword(Register.INTERRUPT_STATUS) == 0

    await control.write_dword(Register.INTERRUPT_ENABLE, 0b11)
    await launch_nothing()
    assert await control.read_dword(Register.INTERRUPT_STATUS) == 0b11
    assert dut.interrupt.value == 0
    await control.write_dword(Register.GLOBAL_INTERRUPT_ENABLE, 1)
    assert await control.read_dword(Register.CONTROL) & Control.INTERRUPT
    assert dut.interrupt.value == 1
    await control.write_dword(Register.INTERRUPT_STATUS, 0b11)
    assert await control.read_dword(Register.INTERRUPT_STATUS) == 0
    assert dut.interrupt.value == 0
    await control.write_dword(Register.INTERRUPT_STATUS, 0b10)
    assert await control.read_dword(Register.INTERRUPT_STATUS) == 0b10


@cocotb.test()
async def auto_restart_runs_until_it_is_cleared(dut):
    control = (await Bench.start(dut)).control
    await control.write_dword(Register.CONTROL, Control.START | Control.AUTO_RESTART)
    for _ in range(3):
        await ClockCycles(dut.ap_clk, 30)
        status = await control.read_dword(Register.CONTROL)
        assert status & Control.DONE and status & Control.START
    await control.write_dword(Register.CONTROL, 0)
    await ClockCycles(dut.ap_clk, 30)
    status = await control.read_dword(Register.CONTROL)
    assert status & (Control.START | Control.IDLE) == Control.IDLE
