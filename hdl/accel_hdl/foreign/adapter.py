"""The wrapper that gives a foreign module the ports of our own kernels. It adds no cycle."""

from collections.abc import Mapping
from typing import Any

from amaranth import ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

from .. import axi
from ..interface import Interface
from .pins import Bus, Pin, Pinout


class Adapter(wiring.Component):
    s_axi_control: Any
    interrupt: Signal

    def __init__(self, interface: Interface, top: str, pinout: Pinout, window: int) -> None:
        """Each control port gets ``window`` address bits, in the order of ``pinout.controls``."""
        self._interface, self._top, self._pinout, self._window = interface, top, pinout, window
        super().__init__(axi.kernel_signature(interface))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pinout, interface = self._pinout, self._interface
        # All clocks run together, and an input that nothing here knows is low.
        wires: dict[Pin, Any] = dict.fromkeys(pinout.clocks, ClockSignal())
        wires |= {
            pin: ~ResetSignal() if low else ResetSignal() for pin, low in pinout.resets.items()
        }
        buses = (*pinout.controls, *pinout.managers, *pinout.streams)
        for pin in (*(pin for bus in buses for pin in bus.pins.values()), *pinout.others):
            wires[pin] = Signal(pin.width, name=f"foreign_{pin.name}")
        if pinout.interrupt:
            wires[pinout.interrupt] = self.interrupt if interface.interrupt else Signal()

        for port, bus in zip(interface.ports, (*pinout.managers, *pinout.streams), strict=True):
            size, every = ceil_log2(port.word_bytes), 2**port.word_bytes - 1
            absent = {"size": size, "burst": axi.Burst.INCR, "strb": every, "keep": every}
            absent |= {"last": int(not port.stream), "ready": 1}
            if port.stream and port.reads and "tstrb" in bus.pins:
                m.d.comb += wires[bus.pins["tstrb"]].eq(getattr(self, port.name).t.keep)
            _join(m, getattr(self, port.name), bus, wires, absent)
        if pinout.controls:
            self._join_controls(m, wires)

        pins = [("o" if pin.is_output else "i", pin.name, wire) for pin, wire in wires.items()]
        parameters = [("p", name, value) for name, value in interface.constants.items()]
        m.submodules.foreign = Instance(self._top, *pins, *parameters)
        return m

    def _join_controls(self, m: Module, wires: Mapping[Pin, Any]) -> None:
        """HLS makes a port for each bundle. The host has one transaction open at a time."""
        host, controls = self.s_axi_control, self._pinout.controls
        if len(controls) == 1:
            _join(m, host, controls[0], wires, {})
            return
        held = Signal(ceil_log2(len(controls)))
        announced = Signal()
        with m.If(axi.fired(host.aw)):
            m.d.sync += [held.eq(host.aw.addr[self._window :]), announced.eq(1)]
        with m.If(axi.fired(host.b)):
            m.d.sync += announced.eq(0)
        for number, bus in enumerate(controls):
            own = axi.lite_signature(self._window).flip().create(path=(bus.prefix,))
            _join(m, own, bus, wires, {})
            writing = Mux(
                announced, held == number, host.aw.valid & (host.aw.addr[self._window :] == number)
            )
            chosen = {"aw": writing, "w": writing, "ar": host.ar.addr[self._window :] == number}
            for name in axi.CHANNELS:
                ours, theirs = getattr(host, name), getattr(own, name)
                source, sink = (ours, theirs) if name in chosen else (theirs, ours)
                with m.If(chosen.get(name, theirs.valid)):
                    m.d.comb += [sink.valid.eq(source.valid), source.ready.eq(sink.ready)]
                    m.d.comb += [getattr(sink, key).eq(v) for key, v in axi.payload(source).items()]


def _join(
    m: Module, ours: Any, bus: Bus, wires: Mapping[Pin, Any], absent: Mapping[str, int]
) -> None:
    """Connect by AXI names. ``absent`` has what an output means when the module lacks it."""
    for (channel, field), member, signal in ours.signature.flatten(ours):
        pin = bus.pins.get(channel + field)
        if member.flow == wiring.Out:
            m.d.comb += signal.eq(wires[pin] if pin else Const(absent.get(field, 0)))
        elif pin:
            m.d.comb += wires[pin].eq(signal)
