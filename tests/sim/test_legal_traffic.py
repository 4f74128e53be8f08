"""What our shell never does, but AXI allows, is served and never flagged."""

from dataclasses import replace

import gallery
import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from hypothesis import given, settings
from hypothesis import strategies as st

import accel
from accel.kernel import Kernel
from accel.verify import suite
from accel.verify.run import verify
from accel_hdl import InOut, Scalar, axi, kernel
from accel_hdl.control import ControlRegisters
from accel_sim.mailbox import POISON

FIXED, INCR, WRAP = axi.Burst


class OneBurst(wiring.Component):
    """Reads one burst, and writes its first data word to the start of the buffer, W before AW."""

    def __init__(self, interface, datapath):
        self._interface = interface
        super().__init__(axi.kernel_signature(interface))

    def elaborate(self, platform):
        m = Module()
        m.submodules.control = control = ControlRegisters(self._interface)
        wiring.connect(m, wiring.flipped(self.s_axi_control), control.bus)
        bus, given = self.m_axi_data, control.arguments
        m.d.comb += [
            self.interrupt.eq(control.interrupt),
            bus.ar.addr.eq(given["data"] + given["start"]),
            bus.ar.len.eq(given["beats"] - 1),
            bus.ar.size.eq(given["size"]),
            bus.ar.burst.eq(given["kind"]),
            bus.ar.id.eq(1),
            bus.aw.addr.eq(given["data"]),
            bus.aw.size.eq(3),
            bus.aw.burst.eq(INCR),
            bus.w.strb.eq(0xFF),
            bus.w.last.eq(1),
        ]
        digest = Signal(64)
        m.d.comb += bus.w.data.eq(digest)
        with m.FSM():
            with m.State("Idle"), m.If(control.start):
                m.d.sync += digest.eq(0)
                m.next = "Ask"
            with m.State("Ask"):
                m.d.comb += bus.ar.valid.eq(1)
                with m.If(bus.ar.ready):
                    m.next = "Read"
            with m.State("Read"):
                m.d.comb += bus.r.ready.eq(1)
                with m.If(bus.r.valid):
                    m.d.sync += digest.eq(digest.rotate_left(1) ^ bus.r.data)
                    with m.If(bus.r.last & bus.r.id):
                        m.next = "Data"
            for state, channel, following in (
                ("Data", bus.w, "Address"),
                ("Address", bus.aw, "End"),
            ):
                with m.State(state):
                    m.d.comb += channel.valid.eq(1)
                    with m.If(channel.ready):
                        m.next = following
            with m.State("End"):
                m.d.comb += [bus.b.ready.eq(1), control.done.eq(bus.b.valid)]
                with m.If(bus.b.valid):
                    m.next = "Idle"
        return m


@pytest.fixture(scope="module")
def digest_of(verilator):
    scalars = [Scalar(name, np.uint32) for name in ("start", "beats", "size", "kind")]
    declare = kernel(InOut("data", np.uint8), *scalars, name="burst", lanes=8, reference=None)
    burst = verilator.kernel(replace(declare(lambda: None), shell=OneBurst))
    return lambda data, *arguments: int(burst(data.copy(), *arguments)[:8].view("u8")[0])


def expected_digest(data, start, beats, size, kind):
    """The addresses follow the formulas of the AXI specification."""
    step = 2**size
    words = np.concatenate([data, np.full(-data.size % 8, POISON, np.uint8)]).view("u8")
    digest = 0
    for beat in range(beats):
        address = start if kind == FIXED or not beat else start // step * step + beat * step
        if kind == WRAP:
            address = start // (step * beats) * (step * beats) + address % (step * beats)
        digest = ((digest << 1 | digest >> 63) % 2**64) ^ int(words[address // 8])
    return digest


DATA = np.random.default_rng(0).integers(0, 256, 8192, np.uint8)


def test_64_narrow_beats_from_3841_end_with_their_page(digest_of):
    assert digest_of(DATA, 3841, 64, 2, INCR) == expected_digest(DATA, 3841, 64, 2, INCR)
    with pytest.raises(accel.Fault, match="across 4 KiB"):
        digest_of(DATA, 3844, 64, 2, INCR)


@settings(max_examples=200)
@given(st.data())
def test_any_legal_burst_reads_the_right_words(digest_of, data):
    kind, size = data.draw(st.sampled_from(axi.Burst)), data.draw(st.integers(0, 3))
    lengths = {
        FIXED: st.integers(1, 16),
        INCR: st.integers(1, 256),
        WRAP: st.sampled_from([2, 4, 8, 16]),
    }
    beats = data.draw(lengths[kind])
    start = data.draw(st.integers(0, 4095 - (beats - 1 << size) * (kind == INCR)))
    start = start >> size << size if kind == WRAP else start
    arguments = (start, beats, size, kind)
    assert digest_of(DATA, *arguments) == expected_digest(DATA, *arguments)


def test_bytes_of_a_word_beyond_the_buffer_are_poison(digest_of):
    assert digest_of(DATA[:11], 8, 1, 3, INCR) == expected_digest(DATA[:11], 8, 1, 3, INCR)
    with pytest.raises(accel.Fault, match=r"read out of bounds.*byte offset 16"):
        digest_of(DATA[:11], 8, 2, 3, INCR)


def without_interrupt(device, definition):
    design = definition.configure()
    interface = replace(design.interface, interrupt=False)
    shell, (_, datapath) = design.component.func, design.component.args
    polled = replace(design, interface=interface, component=lambda: shell(interface, datapath))
    return Kernel(device, device._load(polled))


def test_a_kernel_without_an_interrupt_is_polled_and_polling_is_not_progress():
    with accel.open("icarus") as device:
        assert np.array_equal(without_interrupt(device, gallery.copy_with())(DATA[:99]), DATA[:99])
        with pytest.raises(accel.Fault, match="watchdog"):
            without_interrupt(device, gallery.never_done)(DATA[:99])


@pytest.mark.parametrize(
    ("name", "count"), [("pocl.copy.i8", 5000), ("pocl.countred", 2500), ("pocl.add.i32", 2500)]
)
def test_no_false_alarm_in_ten_thousand_random_launches(name, count):
    (subject,) = suite.subjects([name], {"bus_width": 64}, "verilator")
    outcome = verify(subject, count=count, seed=1)
    assert (outcome.fault, outcome.error, outcome.passed) == (None, None, count)
