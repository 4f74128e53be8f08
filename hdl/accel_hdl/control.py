"""The AXI4-Lite register block, with Vitis's ``ap_ctrl_hs`` protocol."""

from collections.abc import Iterator
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from . import axi
from .interface import Interface
from .register_map import Control, Register
from .streams import shape_of


class ControlRegisters(wiring.Component):
    """Holds the arguments and starts the kernel. A write takes three cycles and a read two.

    ``start`` stays high until the core pulses ``done``. ``arguments`` maps each name to its
    register; a buffer's is its 64-bit address.
    """

    bus: Any
    start: Signal
    done: Signal
    idle: Signal
    errors: Signal
    interrupt: Signal

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self.arguments = {
            each.name: Signal(64 if each.is_buffer else shape_of(each.element), name=each.name)
            for each in interface.arguments
        }
        super().__init__(
            {
                "bus": In(axi.lite_signature()),
                "start": Out(1),
                "done": In(1),
                "idle": In(1),
                "errors": In(len(interface.ports)),
                "interrupt": Out(1),
            }
        )

    def _argument_words(self) -> Iterator[tuple[int, Value]]:
        for argument in self._interface.arguments:
            for word in range(argument.register_words):
                register = self.arguments[argument.name]
                yield argument.offset + 4 * word, register[32 * word : 32 * word + 32]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus = self.bus
        finished = Signal()
        auto_restart = Signal()
        global_enable = Signal()
        enabled = Signal(2)  # bit 0 is done, bit 1 is ready
        raised = Signal(2)
        m.d.sync += self.interrupt.eq(global_enable & raised.any())

        status = {
            Control.START: self.start,
            Control.DONE: finished,
            Control.IDLE: self.idle,
            Control.READY: finished,
            Control.AUTO_RESTART: auto_restart,
            Control.INTERRUPT: self.interrupt,
        }
        readable = {
            Register.CONTROL: Cat(status.get(Control(1 << bit), 0) for bit in range(10)),
            Register.GLOBAL_INTERRUPT_ENABLE: global_enable,
            Register.INTERRUPT_ENABLE: enabled,
            Register.INTERRUPT_STATUS: raised,
            self._interface.error_offset: self.errors,
            **dict(self._argument_words()),
        }
        m.d.comb += bus.ar.ready.eq(~bus.r.valid)
        with m.If(axi.fired(bus.ar)):
            m.d.sync += [bus.r.valid.eq(1), bus.r.data.eq(0)]
            with m.Switch(bus.ar.addr[2:]):
                for offset, value in readable.items():
                    with m.Case(offset // 4):
                        m.d.sync += bus.r.data.eq(value)
                        if offset == Register.CONTROL:
                            m.d.sync += finished.eq(0)
        with m.Elif(bus.r.ready):
            m.d.sync += bus.r.valid.eq(0)

        with m.If(self.done):
            m.d.sync += [finished.eq(1), self.start.eq(auto_restart)]

        target = Signal.like(bus.aw.addr[2:])
        m.d.comb += bus.aw.ready.eq(~bus.w.ready & ~bus.b.valid)
        with m.If(axi.fired(bus.aw)):
            m.d.sync += [target.eq(bus.aw.addr[2:]), bus.w.ready.eq(1)]
        with m.If(bus.b.ready):
            m.d.sync += bus.b.valid.eq(0)
        with m.If(axi.fired(bus.w)):
            m.d.sync += [bus.w.ready.eq(0), bus.b.valid.eq(1)]
            self._write_arguments(m, target)
            with m.If(bus.w.strb[0]), m.Switch(target):
                with m.Case(Register.CONTROL // 4):
                    m.d.sync += auto_restart.eq((bus.w.data & Control.AUTO_RESTART).any())
                    with m.If(bus.w.data & Control.START):
                        m.d.sync += self.start.eq(1)
                with m.Case(Register.GLOBAL_INTERRUPT_ENABLE // 4):
                    m.d.sync += global_enable.eq(bus.w.data)
                with m.Case(Register.INTERRUPT_ENABLE // 4):
                    m.d.sync += enabled.eq(bus.w.data)
                with m.Case(Register.INTERRUPT_STATUS // 4):
                    m.d.sync += raised.eq(raised ^ bus.w.data)

        # Last, so that an event is not lost to a write in the same cycle.
        for bit in range(2):
            with m.If(self.done & enabled[bit]):
                m.d.sync += raised[bit].eq(1)
        return m

    def _write_arguments(self, m: Module, target: Value) -> None:
        w = self.bus.w
        with m.Switch(target):
            for offset, word in self._argument_words():
                with m.Case(offset // 4):
                    lanes = [
                        Mux(w.strb[lane], w.data.word_select(lane, 8), word.word_select(lane, 8))
                        for lane in range(len(word) // 8)
                    ]
                    m.d.sync += word.eq(Cat(lanes))
