"""Ports onto the word store: the host's memory, addressed from the start of the mailbox.

Besides the clock loop, this is the one part that each simulator brings for itself: the platform
that the harness is elaborated with decides what stands behind these ports.
"""

from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..mailbox import Record


class Load(wiring.Component):
    """``data`` is the word at ``address`` a cycle after ``enable``; unkept bytes are poison."""

    enable: Signal
    address: Signal
    keep: Signal
    data: Signal

    def __init__(self, width: int) -> None:
        keep = In(width // 8, init=2 ** (width // 8) - 1)
        super().__init__({"enable": In(1), "address": In(64), "keep": keep, "data": Out(width)})

    def elaborate(self, platform: Any) -> Any:
        return platform.word_store(self)


class Store(wiring.Component):
    """Writes the kept bytes of ``data``. A cycle later, ``unknown`` tells if one of them was X."""

    enable: Signal
    address: Signal
    keep: Signal
    data: Signal
    unknown: Signal

    def __init__(self, width: int) -> None:
        super().__init__(
            {
                "enable": In(1),
                "address": In(64),
                "keep": In(width // 8, init=2 ** (width // 8) - 1),
                "data": In(width),
                "unknown": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Any:
        return platform.word_store(self)


class VerilogPlatform:
    """Binds the harness to the modules of ``glue/store.v``."""

    def word_store(self, port: Load | Store) -> Instance:
        pins = [
            ("i" if member.flow == wiring.In else "o", name, getattr(port, name))
            for name, member in port.signature.members.items()
        ]
        module = f"accel_{type(port).__name__.lower()}_port"
        return Instance(module, *pins, p_BYTES=len(port.keep), i_clk=ClockSignal())

    def unknown(self, m: Module, *values: Value) -> Value:
        """Whether any bit is X or Z."""
        value, found = Cat(values), Signal()
        m.submodules += Instance("accel_unknown", p_WIDTH=len(value), i_value=value, o_found=found)
        return found


class Fields:
    """A record as it stood in the mailbox when ``enable`` was last high."""

    def __init__(self, m: Module, name: str, record: Record, address: int, enable: Value) -> None:
        m.submodules[name] = load = Load(record.width)
        m.d.comb += [load.enable.eq(enable), load.address.eq(address)]
        self._record, self._bits = record, load.data

    def __getattr__(self, name: str) -> Value:
        offset, width = self._record.fields[name]
        return self._bits[offset : offset + width]


def publish(m: Module, record: Record, at: int, enable: Value, /, **values: Any) -> None:
    """Write a record to the mailbox in each cycle that ``enable`` is high."""
    m.submodules.report = store = Store(record.width)
    m.d.comb += [store.enable.eq(enable), store.address.eq(at)]
    pieces = []
    for name, (_, width) in record.fields.items():
        value = Value.cast(values[name])
        pieces += [value, Const(0, -(-width // 32) * 32 - len(value))]
    # Under the condition, simulators do not assemble the record in the other cycles.
    with m.If(enable):
        m.d.comb += store.data.eq(Cat(pieces))
