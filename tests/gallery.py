"""Deliberately broken kernels. Each is a byte copy but for one bug."""

from dataclasses import replace

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from accel_hdl import Input, Output, fired, kernel
from accel_hdl.shell import Shell


def copy_with(bug=lambda m, x, y: None):
    """`bug` comes after the good datapath, so what it drives wins."""

    @kernel(
        Input("x", np.uint8),
        Output("y", np.uint8),
        name="broken",
        reference=lambda x: x,
        lanes=8,
        watchdog=300,
    )
    def datapath(m, x, y):
        wiring.connect(m, x, y)
        bug(m, x, y)

    return datapath


def on_the_bus(bug):
    """The bug lies between a good shell (`inside`) and the ports (`outside`)."""

    class Tampered(wiring.Component):
        def __init__(self, interface, datapath):
            self._shell = Shell(interface, datapath)
            super().__init__(self._shell.signature)

        def elaborate(self, platform):
            m = Module()
            m.submodules.shell = self._shell
            wiring.connect(m, wiring.flipped(self), self._shell)
            bug(m, self._shell, self)
            return m

    return replace(copy_with(), shell=Tampered)


def after(m, condition):
    held = Signal()
    m.d.sync += held.eq(condition)
    return held


def stalled(m, channel):
    return after(m, channel.valid & ~channel.ready)


@copy_with
def one_byte_past_the_end(m, x, y):
    m.d.comb += y.p.keep.eq(Cat(1, x.p.keep))


@copy_with
def last_byte_never_written(m, x, y):
    m.d.comb += y.p.keep.eq(x.p.keep >> x.p.last)


@copy_with
def wrong_in_the_tail_lane(m, x, y):
    with m.If(x.p.last & (x.p.keep == 0b0011_1111)):
        m.d.comb += y.p.data[5].eq(x.p.data[5] ^ 1)


@copy_with
def never_done(m, x, y):
    m.d.comb += y.p.last.eq(0)


@copy_with
def stale_state(m, x, y):
    launched = Signal(reset_less=True)
    with m.If(fired(x) & x.p.last):
        m.d.sync += launched.eq(1)
    m.d.comb += y.p.data[0].eq(x.p.data[0] + launched)


@copy_with
def x_on_an_output(m, x, y):
    m.submodules.table = table = Memory(shape=8, depth=3, init=[])
    port = table.read_port(domain="comb")
    m.d.comb += [port.addr.eq(Mux(x.valid, 3, 0)), y.p.data[2].eq(x.p.data[2] ^ port.data)]


@on_the_bus
def word_before_the_start(m, inside, outside):
    ar = outside.m_axi_x.ar
    m.d.comb += [ar.addr.eq(inside.m_axi_x.ar.addr - 8), ar.len.eq(0)]


@on_the_bus
def write_to_an_input(m, inside, outside):
    source = Signal(64)
    with m.If(inside.m_axi_x.ar.valid):
        m.d.sync += source.eq(inside.m_axi_x.ar.addr)
    m.d.comb += outside.m_axi_y.aw.addr.eq(source)


@on_the_bus
def valid_dropped(m, inside, outside):
    with m.If(stalled(m, outside.m_axi_y.w)):
        m.d.comb += [outside.m_axi_y.w.valid.eq(0), inside.m_axi_y.w.ready.eq(0)]


@on_the_bus
def request_dropped(m, inside, outside):
    with m.If(stalled(m, outside.m_axi_x.ar)):
        m.d.comb += [outside.m_axi_x.ar.valid.eq(0), inside.m_axi_x.ar.ready.eq(0)]


@on_the_bus
def payload_changed(m, inside, outside):
    w = outside.m_axi_y.w
    m.d.comb += w.data.eq(inside.m_axi_y.w.data ^ stalled(m, w))


@on_the_bus
def request_changed(m, inside, outside):
    ar = outside.m_axi_x.ar
    m.d.comb += ar.id.eq(stalled(m, ar))


@on_the_bus
def burst_across_4_kib(m, inside, outside):
    m.d.comb += outside.m_axi_x.ar.len.eq(inside.m_axi_x.ar.len + 1)


@on_the_bus
def burst_too_wide(m, inside, outside):
    m.d.comb += outside.m_axi_x.ar.size.eq(4)


@on_the_bus
def wrap_of_three_beats(m, inside, outside):
    m.d.comb += outside.m_axi_x.ar.burst.eq(2)


@on_the_bus
def wrong_wlast(m, inside, outside):
    m.d.comb += outside.m_axi_y.w.last.eq(0)


@on_the_bus
def stray_strobe(m, inside, outside):
    m.d.comb += outside.m_axi_y.aw.size.eq(2)


@on_the_bus
def address_cut_to_32_bits(m, inside, outside):
    m.d.comb += outside.m_axi_x.ar.addr.eq(inside.m_axi_x.ar.addr[:32])


@on_the_bus
def done_before_the_last_response(m, inside, outside):
    w = outside.m_axi_y.w
    m.d.comb += inside.m_axi_y.b.valid.eq(after(m, fired(w) & w.last))


@on_the_bus
def write_data_never_sent(m, inside, outside):
    m.d.comb += [outside.m_axi_y.w.valid.eq(0), inside.m_axi_y.w.ready.eq(0)]


@on_the_bus
def valid_in_reset(m, inside, outside):
    m.d.comb += outside.m_axi_y.w.valid.eq(1)


@on_the_bus
def deaf_control_port(m, inside, outside):
    m.d.comb += outside.s_axi_control.b.valid.eq(0)


@on_the_bus
def x_on_a_handshake(m, inside, outside):
    m.submodules.table = table = Memory(shape=1, depth=3, init=[1, 1, 1])
    port = table.read_port(domain="comb")
    r = outside.m_axi_x.r
    m.d.comb += [port.addr.eq(Mux(r.valid, 3, 0)), r.ready.eq(port.data)]


@on_the_bus
def x_on_an_address(m, inside, outside):
    m.submodules.table = table = Memory(shape=1, depth=3, init=[])
    port = table.read_port(domain="comb")
    ar = outside.m_axi_x.ar
    m.d.comb += [port.addr.eq(Mux(ar.valid, 3, 0)), ar.addr[0].eq(port.data)]
