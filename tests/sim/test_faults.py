"""Each broken kernel of the gallery is caught by default, with the right message."""

import gallery
import numpy as np
import pytest
from helpers import HDL_DEVICES

import accel

SLOW = accel.MemoryModel(latency=30, stall=0.95, seed=3)
DATA = np.arange(1, 23, dtype=np.uint8)

# The kernel, then the rule, the argument, the offset and words of the message.
GALLERY = [
    ("one_byte_past_the_end", "write out of bounds", "y", 22, "past the end of the 22 bytes"),
    ("word_before_the_start", "read out of bounds", "x", -8, "before the start"),
    ("write_to_an_input", "write to an input", "x", 0, "m_axi_y wrote"),
    ("last_byte_never_written", "never written", "y", 21, "only 21 of the 22 bytes"),
    ("wrong_in_the_tail_lane", "wrong result", "y", 21, "y[21] is 23 (0x17), but the reference"),
    ("valid_dropped", "VALID dropped", "y", 0, "WVALID of m_axi_y fell before WREADY"),
    ("request_dropped", "VALID dropped", "x", 0, "ARVALID of m_axi_x fell before ARREADY"),
    ("payload_changed", "payload changed", "y", 0, "W of m_axi_y changed"),
    ("request_changed", "payload changed", "x", 0, "AR of m_axi_x changed"),
    ("burst_too_wide", "illegal burst", "x", 0, "3 x 16 bytes"),
    ("wrap_of_three_beats", "illegal burst", "x", 0, "WRAP, 3 x 8 bytes"),
    ("wrong_wlast", "wrong WLAST", "y", 16, "low on the last beat"),
    ("stray_strobe", "stray strobe", "y", 0, "outside the beat's address and size"),
    ("address_cut_to_32_bits", "address cut to 32 bits", "x", 0, "lacks the upper half"),
    ("done_before_the_last_response", "done too early", "y", 22, "on m_axi_y"),
    ("never_done", "watchdog", "y", 0, "m_axi_y wrote 0 of 22 bytes, and asks for nothing"),
    ("write_data_never_sent", "watchdog", "y", 0, "AW waits for the kernel's WVALID"),
    ("valid_in_reset", "VALID in reset", None, None, "high in reset"),
    ("deaf_control_port", "watchdog", None, None, "control port does not answer at offset 0x4"),
]


def fault_of(device, name, data=DATA, offset=0):
    kernel = device.kernel(getattr(gallery, name))
    x = device.buffer(4096 + data.size).sub_buffer(offset, data.size)
    x.write(data)
    with pytest.raises(accel.Fault) as caught:
        kernel.launch(x, device.buffer(data.size)).wait()
    return caught.value


@pytest.mark.parametrize(("name", "rule", "argument", "offset", "words"), GALLERY)
def test_every_simulator_names_the_same_fault(name, rule, argument, offset, words):
    cycles = set()
    for simulator in HDL_DEVICES:
        # Only a wrong value, and the place of a gap, need the reference.
        check = rule in ("wrong result", "never written")
        with accel.open(simulator, memory=SLOW, check=check) as device:
            fault = fault_of(device, name)
        assert (fault.kernel, fault.rule) == ("broken", rule)
        assert (fault.argument, fault.offset) == (argument, offset)
        assert words in str(fault) and f"cycle {fault.cycle}" in str(fault)
        cycles.add(fault.cycle)
    assert len(cycles) == 1


def test_burst_across_a_page(verilator):
    fault = fault_of(verilator, "burst_across_4_kib", offset=4088)
    assert (fault.rule, fault.argument, fault.offset) == ("burst across 4 KiB", "x", 0)
    assert "INCR, 2 x 8 bytes" in str(fault)


def test_a_gap_in_an_output_is_caught_without_the_reference(verilator):
    assert fault_of(verilator, "last_byte_never_written").rule == "never written"


def test_stale_state_shows_on_the_second_launch():
    with accel.open("icarus", check=True) as device:
        stale = device.kernel(gallery.stale_state)
        assert np.array_equal(stale(DATA), DATA)
        with pytest.raises(accel.Fault, match=r"y\[0\] is 2 .* reference gives 1 "):
            stale(DATA)


@pytest.mark.parametrize(
    ("name", "argument", "words"),
    [
        ("x_on_an_output", "y", "strobed byte of WDATA"),
        ("x_on_a_handshake", "x", "handshake"),
        ("x_on_an_address", "x", "AR of m_axi_x"),
    ],
)
def test_icarus_finds_x(name, argument, words):
    with accel.open("icarus") as device:
        fault = fault_of(device, name)
    assert (fault.rule, fault.argument) == ("X on the bus", argument) and words in str(fault)


@pytest.mark.parametrize("simulator", HDL_DEVICES)
def test_a_stray_write_reaches_nothing_and_the_device_goes_on(simulator):
    with accel.open(simulator) as device:
        kernel = device.kernel(gallery.one_byte_past_the_end)
        y = device.buffer(32)
        with pytest.raises(accel.Fault):
            kernel.launch(device.buffer(DATA), y).wait()
        assert not y.read()[22:].any()
        # With whole beats there is no lane for the bug to use.
        assert np.array_equal(kernel(DATA[:16]), DATA[:16])


def test_an_error_response_is_reported_and_then_forgotten():
    with accel.open("verilator", memory=accel.MemoryModel(errors=True)) as device:
        countred = device.kernel("pocl.countred")
        with pytest.raises(accel.Fault, match=r"error response.*m_axi_input"):
            countred(np.full(5, 200, np.uint32))
        device.memory = "ideal"
        assert countred(np.full(5, 200, np.uint32)) == 5


def test_latency_beyond_the_watchdog_is_not_the_kernels_fault():
    with accel.open("verilator", memory=accel.MemoryModel(latency=5000, stall=0.95)) as device:
        assert np.array_equal(device.kernel(gallery.copy_with())(DATA), DATA)
