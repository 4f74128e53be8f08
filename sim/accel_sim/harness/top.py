"""The harness as a whole, generated from a kernel's interface."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, ClockDomain, Const, Elaboratable, Fragment, Module, ResetInserter, Signal

from accel_hdl import axi
from accel_hdl.interface import Interface
from accel_hdl.verilog import VerilogKernel, to_rtlil

from ..mailbox import Mailbox
from .memory import ReadHalf, WriteHalf
from .probe import Probe
from .sequencer import Sequencer
from .store import VerilogPlatform
from .streams import PinWatcher, StreamPartner


class Harness(Elaboratable):
    """Its only ports are the clock and ``stopped``: all else goes through the word store.

    ``make_kernel`` takes the reset signal, and gives the kernel.
    """

    def __init__(
        self, interface: Interface, make_kernel: Callable[[Signal], Any], *, probe: bool = False
    ) -> None:
        self._interface, self._make_kernel, self._probe = interface, make_kernel, probe
        self.domain: Any = ClockDomain("sync", reset_less=True)
        self.stopped = Signal()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = self.domain
        mailbox, reset = Mailbox(self._interface), Signal(name="kernel_reset")
        m.submodules.kernel = kernel = self._make_kernel(reset)
        interrupt = kernel.interrupt if self._interface.interrupt else Const(0)
        control = getattr(kernel, "s_axi_control", None) or axi.lite_signature().flip().create()
        m.submodules.host = host = Sequencer(mailbox, control, interrupt)
        halves, valids = [], []
        for side in mailbox.sides:
            bus = getattr(kernel, side.port.name)
            halves.append((WriteHalf if side.writes else ReadHalf)(side, bus, host))
            m.submodules[side.name] = ResetInserter(host.preparing)(halves[-1])
            valids += [bus.aw.valid, bus.w.valid] if side.writes else [bus.ar.valid]
        streams = [
            StreamPartner(side, getattr(kernel, side.name), host) for side in mailbox.streams
        ]
        pins = [PinWatcher(side, getattr(kernel, side.pin.name), host) for side in mailbox.pins]
        names = [side.name for side in mailbox.streams] + [
            f"pin_{s.pin.name}" for s in mailbox.pins
        ]
        for name, part in zip(names, [*streams, *pins], strict=True):
            m.submodules[name] = ResetInserter(host.preparing)(part)
        valids += [getattr(kernel, side.name).t.valid for side in mailbox.streams if side.writes]
        # A free-running kernel never says that it is done, so the host must look at each silence.
        hungry = Cat(self._interface.free_running, *(each.hungry for each in streams))
        m.d.comb += [
            host.hungry.eq(hungry.any()),
            reset.eq(host.kernel_reset),
            host.moved.eq(Cat(each.moved for each in (*halves, *streams, *pins)).any()),
            host.faulted.eq(Cat(each.broken.any() for each in (*halves, *streams)).any()),
            host.requesting.eq(Cat(valids).any()),
            self.stopped.eq(host.stopped),
        ]
        if self._probe:
            m.submodules.probe = Probe(mailbox, kernel, host)
        return m


def harness_rtlil(interface: Interface, *, probe: bool) -> str:
    """The module ``accel_harness``, around an instance of the kernel's Verilog."""
    harness = Harness(interface, lambda reset: VerilogKernel(interface, reset), probe=probe)
    fragment = Fragment.get(harness, VerilogPlatform())
    return to_rtlil(fragment, "accel_harness", [harness.domain.clk, harness.stopped])
