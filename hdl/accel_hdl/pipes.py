"""Stream arguments: how they are declared, and the shell's AXI4-Stream ports for them."""

from dataclasses import replace
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2
from numpy.typing import DTypeLike

from . import axi
from .arguments import Input, Output, Shape
from .interface import OPENCL_TYPES, Argument, Port
from .parts.flow import Skid, link
from .streams import Beat, beat_of, first_lanes, port_of


def as_pipe(buffer: Argument, packet: int | None = None, *, external: bool = False) -> Argument:
    """The same argument as a stream, of ``packet`` elements at a time or of the datapath's beat."""
    if packet is not None and (packet < 1 or packet.bit_count() != 1):
        raise ValueError(f"{buffer.name!r} has packets of {packet}, but needs a power of two")
    type_name = OPENCL_TYPES[buffer.dtype] + (str(packet) if packet and packet > 1 else "")
    return replace(
        buffer, form="pipe", bits=0, packet=packet, external=external, type_name=type_name
    )


def PipeIn(
    name: str,
    dtype: DTypeLike,
    shape: Shape = "n",
    *,
    packet: int | None = None,
    external: bool = False,
) -> Argument:
    """An AXI4-Stream input. The datapath sees it as it would an :func:`Input`.

    Args:
        packet: Elements in each transfer, if more than the datapath's lanes.
        external: It is the device's ``external_input`` unless a launch names another source.
    """
    return as_pipe(Input(name, np.dtype(dtype), shape), packet, external=external)


def PipeOut(
    name: str,
    dtype: DTypeLike,
    shape: Shape = "n",
    *,
    packet: int | None = None,
    length: str | None = None,
    external: bool = False,
) -> Argument:
    """An AXI4-Stream output, with the options of :func:`PipeIn` and :func:`Output`."""
    return as_pipe(Output(name, dtype, shape, length=length), packet, external=external)


class PipeReader(wiring.Component):
    """Take ``count`` elements from a stream port, once after each reset, and leave the rest.

    A free-running kernel has no count: its beats keep the packets' TKEEP and TLAST.
    """

    count: Signal
    t: Any
    o: Any
    done: Signal

    def __init__(self, port: Port, beat: Beat, *, counted: bool) -> None:
        self._counted = counted
        members = {"count": In(32), **axi.stream_channel(port), "o": Out(port_of(beat))}
        super().__init__({**members, "done": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        t, beat = self.t, beat_of(self.o)
        m.submodules.skid = skid = Skid(beat)
        link(m, skid.o, self.o)
        m.d.comb += skid.i.p.data.eq(t.data)
        if not self._counted:
            keep = t.keep[:: beat.element.width // 8]
            m.d.comb += [skid.i.p.keep.eq(keep), skid.i.p.last.eq(t.last)]
            m.d.comb += [skid.i.valid.eq(t.valid), t.ready.eq(skid.i.ready)]
            return m

        lane_bits = exact_log2(beat.lanes)
        loaded, taking, empty = Signal(), Signal(), Signal(reset_less=True)
        later = Signal(32 - lane_bits, reset_less=True)
        last_keep = Signal(beat.lanes, reset_less=True)
        m.d.comb += [
            skid.i.p.last.eq(later == 0),
            skid.i.p.keep.eq(Mux(later == 0, last_keep, -1)),
            skid.i.valid.eq(taking & (t.valid | empty)),
            t.ready.eq(taking & ~empty & skid.i.ready),
            self.done.eq(loaded & ~taking & ~self.o.valid),
        ]
        with m.If(empty):  # no packet comes, so TDATA may be X
            m.d.comb += skid.i.p.data.eq(0)
        with m.If(~loaded):
            final, some = (self.count - 1)[:32], self.count.any()
            m.d.sync += [loaded.eq(1), taking.eq(1), empty.eq(~some)]
            m.d.sync += later.eq(Mux(some, final[lane_bits:], 0))
            m.d.sync += last_keep.eq(Mux(some, first_lanes(final[:lane_bits] + 1, beat.lanes), 0))
        with m.Elif(axi.fired(skid.i)):
            m.d.sync += [later.eq(later - 1), taking.eq(~skid.i.p.last)]
        return m


class PipeWriter(wiring.Component):
    """Send a stream to a port, from a register. One that is empty sends no packet at all."""

    i: Any
    t: Any
    done: Signal

    def __init__(self, port: Port, beat: Beat) -> None:
        super().__init__({"i": In(port_of(beat)), **axi.stream_channel(port), "done": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        t, beat = self.t, beat_of(self.i)
        m.submodules.skid = skid = Skid(beat)
        link(m, self.i, skid.i)
        source, sent = skid.o, Signal(beat, reset_less=True)
        begun, ended = Signal(), Signal()
        m.d.comb += [
            source.ready.eq(~t.valid | t.ready),
            t.data.eq(sent.data),
            t.keep.eq(Cat(lane.replicate(beat.element.width // 8) for lane in sent.keep)),
            t.last.eq(sent.last),
            self.done.eq(ended & ~t.valid),
        ]
        with m.If(source.ready):
            m.d.sync += t.valid.eq(source.valid & (begun | source.p.keep.any()))
            with m.If(source.valid):
                m.d.sync += [sent.eq(source.p), ended.eq(source.p.last)]
                m.d.sync += begun.eq(~source.p.last & (begun | source.p.keep.any()))
        return m
