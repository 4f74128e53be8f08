"""Amaranth's own simulator, inside the host process. It needs nothing beyond pip."""

import contextlib
import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Fragment, Module, ResetInserter, Signal, Value
from amaranth.sim import Simulator

from accel_hdl.design import Design

from ..harness.store import Load, Store
from ..harness.top import Harness
from ..mailbox import POISON
from ..shared import Segment
from ..sources import ELABORATING
from ..timing import CLOCK_PERIOD_NS
from . import TICK_SECONDS, BuildOptions, Recordings


class _Platform:
    """Collects the harness's ports onto the word store, for the clock loop to serve."""

    def __init__(self) -> None:
        self.ports: list[Load | Store] = []

    def word_store(self, port: Load | Store) -> Module:
        self.ports.append(port)
        return Module()

    def unknown(self, m: Module, *values: Value) -> Value:
        return Const(0)


@dataclass(frozen=True)
class EmbeddedModel:
    design: Design
    probe: bool
    log: str = ""
    report_interval: int = 2**8

    def start(self, mailbox: Segment, recordings: Recordings) -> "EmbeddedSimulator":
        with ELABORATING:
            return EmbeddedSimulator(self.design, mailbox, recordings, self.probe)


class EmbeddedSimulator:
    def __init__(
        self, design: Design, mailbox: Segment, recordings: Recordings, probe: bool
    ) -> None:
        component = design.component
        assert component is not None
        self._mailbox, self._stopped = mailbox, False
        self._harness = Harness(
            design.interface, lambda reset: ResetInserter(reset)(component()), probe=probe
        )
        platform, m = _Platform(), Module()
        m.submodules.harness = Fragment.get(self._harness, platform)
        self._ports = platform.ports
        self._enables = Signal(len(self._ports))
        m.d.comb += self._enables.eq(Cat(port.enable for port in self._ports))
        self._simulator: Any = Simulator(m)
        self._simulator.add_testbench(self._clock)
        self._open = contextlib.ExitStack()
        if recordings.waves:
            self._open.enter_context(self._simulator.write_vcd(str(recordings.waves)))

    async def _clock(self, context: Any) -> None:
        clock, half_period = self._harness.domain.clk, CLOCK_PERIOD_NS / 2e9
        while True:
            await context.delay(half_period)
            enabled = context.get(self._enables)
            active = [port for bit, port in enumerate(self._ports) if enabled >> bit & 1]
            # Loads see memory as it was before this edge's stores.
            loaded = [(p.data, self._load(context, p)) for p in active if isinstance(p, Load)]
            for port in active:
                if isinstance(port, Store):
                    self._store(context, port)
            context.set(clock, 1)
            for data, word in loaded:
                context.set(data, word)
            self._stopped = bool(context.get(self._harness.stopped))
            await context.delay(half_period)
            context.set(clock, 0)

    def _word(self, context: Any, port: Load | Store) -> tuple[Any, list[int]]:
        """The bytes at a port's address, and the indices of those that it keeps."""
        size, keep = len(port.keep), context.get(port.keep)
        pointer = (self._mailbox.pointer + context.get(port.address)) % 2**64
        return (ctypes.c_ubyte * size).from_address(pointer), [
            i for i in range(size) if keep >> i & 1
        ]

    def _load(self, context: Any, port: Load) -> int:
        memory, kept = self._word(context, port)
        word = bytearray([POISON]) * len(memory)
        for index in kept:
            word[index] = memory[index]
        return int.from_bytes(word, "little")

    def _store(self, context: Any, port: Store) -> None:
        memory, kept = self._word(context, port)
        word = context.get(port.data).to_bytes(len(memory), "little")
        for index in kept:
            memory[index] = word[index]

    def attach(self, segment: Segment) -> int:
        return segment.pointer - self._mailbox.pointer

    def detach(self, segment: Segment) -> None:
        pass

    def run(self, tick: Callable[[], None]) -> None:
        self._stopped, last_tick = False, time.monotonic()
        while not self._stopped:
            self._simulator.advance()
            if time.monotonic() - last_tick > TICK_SECONDS:
                tick()
                last_tick = time.monotonic()

    def close(self, *, abruptly: bool = False) -> None:
        self._open.close()


def build(design: Design, options: BuildOptions) -> EmbeddedModel:
    if design.verilog is not None:
        raise ValueError(
            f"{design.interface.name!r} is Verilog, which the amaranth device cannot run; use "
            "verilator or icarus"
        )
    if options.waves not in (None, ".vcd"):
        raise ValueError(f"the amaranth device writes .vcd waveforms, not {options.waves}")
    return EmbeddedModel(design, options.probe)
