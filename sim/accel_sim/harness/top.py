"""The harness as a whole, generated from a kernel's interface."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, ClockDomain, Const, Elaboratable, Fragment, Module, ResetInserter, Signal

from accel_hdl.interface import Interface
from accel_hdl.verilog import VerilogKernel, to_rtlil

from ..mailbox import Mailbox
from .memory import ReadHalf, WriteHalf
from .probe import Probe
from .sequencer import Sequencer
from .store import VerilogPlatform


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
        m.submodules.host = host = Sequencer(mailbox, kernel.s_axi_control, interrupt)
        halves, valids = [], []
        for side in mailbox.sides:
            bus = getattr(kernel, side.port.name)
            halves.append((WriteHalf if side.writes else ReadHalf)(side, bus, host))
            m.submodules[side.name] = ResetInserter(host.preparing)(halves[-1])
            valids += [bus.aw.valid, bus.w.valid] if side.writes else [bus.ar.valid]
        m.d.comb += [
            reset.eq(host.kernel_reset),
            host.moved.eq(Cat(half.moved for half in halves).any()),
            host.faulted.eq(Cat(half.broken.any() for half in halves).any()),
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
