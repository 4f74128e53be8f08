"""The kit for users' own cocotb testbenches.

The kernel's Verilog is the top level, with every signal visible, and cocotbext-axi plays the host
and the memory. None of our harness takes part, so this is an independent check of it too.
"""

import logging
import os
import random
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotb_tools.check_results import get_results
from cocotbext import axi

from accel_hdl import catalogue
from accel_hdl.calls import Binder, Call, scalar_bits
from accel_hdl.design import Design
from accel_hdl.interface import Argument, Interface

from . import oracle, script, simulators, sources
from .errors import DeviceError, Fault
from .mailbox import POISON, Op
from .process import Child
from .simulators.remote import cocotb_environment
from .timing import CLOCK_PERIOD_NS

_INTERFACE, _SOURCE = "ACCEL_BENCH_INTERFACE", "ACCEL_BENCH_SOURCE"
_SPACING = 0x10_0000_0000
_GUARD = bytes([POISON ^ 0xFF]) * 256
"""Around outputs. It differs from what surrounds inputs, which a faulty kernel may copy."""
_POISON = bytes([POISON]) * len(_GUARD)


class Bench:
    """Drives a kernel from inside a ``@cocotb.test``. Begin with ``await Bench.start(dut)``.

    Attributes:
        control: cocotbext-axi's ``AxiLiteMaster`` on the control port.
        readers: Its ``AxiRamRead`` for each port that reads, by the port's name.
        writers: Its ``AxiRamWrite`` for each port that writes. All share one ``memory``.
        streams: Its ``AxiStreamSource`` or ``AxiStreamSink`` for each stream port.
        offsets: Bytes to add to a buffer's page-aligned address, by the argument's name.
        cycles: Of the last call, from start to done.
    """

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.interface = msgspec.json.decode(os.environ[_INTERFACE], type=Interface)
        self.offsets: dict[str, int] = {}
        self.cycles = 0
        self._bind = Binder(self.interface)
        # cocotbext-axi logs every burst, with its data.
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
        pins = (dut.ap_clk, dut.ap_rst_n, False)
        self.control: Any = None
        if self.interface.control_width:
            self.control = axi.AxiLiteMaster(
                axi.AxiLiteBus.from_prefix(dut, "s_axi_control"), *pins
            )
        self.streams: dict[str, Any] = {
            port.name: (axi.AxiStreamSource if port.reads else axi.AxiStreamSink)(
                axi.AxiStreamBus.from_prefix(dut, port.name), *pins
            )
            for port in self.interface.ports
            if port.stream
        }
        self.memory: Any = axi.sparse_memory.SparseMemory(2**62)  # pyright: ignore[reportAttributeAccessIssue]
        self.readers = {
            port.name: axi.AxiRamRead(
                axi.AxiReadBus.from_prefix(dut, port.name), *pins, mem=self.memory
            )
            for port in self.interface.ports
            if port.reads and not port.stream
        }
        self.writers = {
            port.name: axi.AxiRamWrite(
                axi.AxiWriteBus.from_prefix(dut, port.name), *pins, mem=self.memory
            )
            for port in self.interface.ports
            if port.writes and not port.stream
        }

    @cached_property
    def design(self) -> Design:
        return catalogue.find(os.environ[_SOURCE]).configure(**self.interface.constants)

    @classmethod
    async def start(cls, dut: Any) -> "Bench":
        """Start the clock, attach the bus models and reset the kernel."""
        dut.ap_rst_n.value = 0
        Clock(dut.ap_clk, CLOCK_PERIOD_NS, "ns").start(start_high=False)
        await ClockCycles(dut.ap_clk, 2)
        bench = cls(dut)
        await ClockCycles(dut.ap_clk, 2)
        dut.ap_rst_n.value = 1
        await RisingEdge(dut.ap_clk)
        return bench

    def stall(self, chance: float, seed: int = 0) -> None:
        """Pause every channel of every port at random."""

        def pauses(generator: random.Random) -> Iterator[bool]:
            while True:
                yield generator.random() < chance

        ends = [*self.readers.values(), *self.writers.values()]
        ends += [self.control.read_if, self.control.write_if] if self.control else []
        names = [f"{name}_channel" for name in ("ar", "r", "aw", "w", "b")]
        channels = [getattr(end, name) for end in ends for name in names if hasattr(end, name)]
        for number, channel in enumerate([*channels, *self.streams.values()]):
            channel.set_pause_generator(pauses(random.Random(f"{seed}/{number}")))

    async def call(self, /, *arguments: Any, **named: Any) -> Any:
        """Launch the kernel with the arguments of a host call, and return its result."""
        call = self._bind(arguments, named)
        return call.results(await self._launch(call), copy=True)

    async def check(self, /, *arguments: Any, **named: Any) -> Any:
        """As :meth:`call`, and hold the result to the kernel's reference."""
        call = self._bind(arguments, named)
        wanted = oracle.expected(self.design, call.inputs(), call.values)
        outputs = await self._launch(call)
        oracle.compare(self.interface, wanted, outputs, self.cycles)
        return call.results(outputs, copy=True)

    async def _launch(self, call: Call) -> dict[str, Any]:
        interface, inputs = self.interface, call.inputs()
        registers, steps = scalar_bits(interface, call.values), []
        wide = all(port.address_width == 64 for port in interface.ports)
        for number, each in enumerate(interface.buffers, 1):
            address = number * (_SPACING if wide else 2**32 // (len(interface.buffers) + 1) & -4096)
            address += self.offsets.get(each.name, 0)
            content = (
                inputs[each.name].tobytes() if each.readable else _GUARD[:1] * call.nbytes(each)
            )
            border = _GUARD if each.writable else _POISON
            self.memory.write(address - len(border), border + content + border)
            is_number = each.form == "either" and not content
            registers[each.name] = registers[each.number] if is_number else address
            if each.form == "pipe" and interface.port_of(each).reads and content:
                self.streams[str(each.port)].send_nowait(content)
            if each.form == "window" and each.readable:
                steps += script.window_writes(each, content)
        steps += script.ENABLE_INTERRUPT * (interface.interrupt and not self.cycles)
        steps += script.argument_writes(interface, registers) + script.control_steps(interface)
        limit = interface.watchdog + 100 * sum(map(call.nbytes, interface.buffers))
        answers = await with_timeout(self._play(steps), limit * CLOCK_PERIOD_NS, "ns")
        script.check_responses(interface, answers, self.cycles)

        outputs = {}
        for each in interface.outputs:
            if each.form == "window":
                content = script.window_content(each, answers)
            elif each.form == "pipe":
                content = await with_timeout(
                    self._receive(each, call.nbytes(each)), limit * CLOCK_PERIOD_NS, "ns"
                )
            else:
                content = self._guarded(each.name, registers[each.name], call.nbytes(each))
            outputs[each.name] = np.frombuffer(content, each.element)
        return outputs

    async def _receive(self, pipe: Argument, size: int) -> bytes:
        """A kernel that says done has sent all. One that is free-running is waited for."""
        sink, content = self.streams[str(pipe.port)], b""
        while not sink.empty() or (self.interface.free_running and len(content) < size):
            content += bytes((await sink.recv()).tdata)
        return content.ljust(size, _GUARD[:1])

    def _guarded(self, name: str, address: int, size: int) -> bytes:
        if not size:
            return b""
        stored = self.memory.read(address - len(_GUARD), size + 2 * len(_GUARD))
        if not (stored.startswith(_GUARD) and stored.endswith(_GUARD)):
            raise Fault(self.interface.name, "write out of bounds", "a guard byte changed", name)
        return stored[len(_GUARD) : -len(_GUARD)]

    async def _play(self, steps: Sequence[script.Step]) -> dict[int, int]:
        answers, began = {}, 0.0
        for offset, op, value in steps:
            if op in (Op.WRITE, Op.START):
                await self.control.write_dword(offset, value)
            elif op == Op.READ:
                answers[offset] = await self.control.read_dword(offset)
            elif op == Op.WAIT and not self.dut.interrupt.value:
                await RisingEdge(self.dut.interrupt)
            while op == Op.POLL and not await self.control.read_dword(offset) & value:
                pass
            if op == Op.START:
                began = get_sim_time("ns")
            elif op in (Op.WAIT, Op.POLL):
                self.cycles = round((get_sim_time("ns") - began) / CLOCK_PERIOD_NS)
        return answers


def bench_environment(kernel: catalogue.Source, interface: Interface) -> dict[str, str]:
    """What :class:`Bench` needs to know, for those who start cocotb themselves."""
    source = os.fspath(kernel) if isinstance(kernel, str | os.PathLike) else kernel.source
    if source not in catalogue.names():
        source = str(Path(source).absolute())
    return {_INTERFACE: msgspec.json.encode(interface).decode(), _SOURCE: source}


def run_testbench(
    kernel: catalogue.Source,
    tests: str | os.PathLike[str],
    *,
    simulator: str = "verilator",
    results: str | os.PathLike[str] | None = None,
    **constants: int,
) -> None:
    """Build a kernel and run the cocotb tests of a Python file on it. Raises if any fails.

    Args:
        simulator: ``verilator`` or ``icarus``.
        results: Where to keep cocotb's JUnit report.
    """
    tests = Path(tests).absolute()
    if not tests.is_file():
        raise ValueError(f"there is no testbench file {tests}")
    design = catalogue.find(kernel).configure(**constants)
    command, env = simulators.build_visible(simulator, design)
    env = cocotb_environment(env, design.interface.module, tests.stem)
    env["PYTHONPATH"] = os.pathsep.join([str(tests.parent), env["PYTHONPATH"]])
    env.setdefault("COCOTB_RANDOM_SEED", "1")
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(results or Path(scratch, "results.xml")).absolute()
        report.unlink(missing_ok=True)
        env |= bench_environment(kernel, design.interface) | {"COCOTB_RESULTS_FILE": str(report)}
        child = Child(command, env=env, cwd=sources.kernel_verilog(design).parent)
        try:
            code, log = child.process.wait(), child.new_output()
        finally:
            child.close()
        total, failed = get_results(report) if report.exists() else (0, 0)
    sys.stdout.write(log)
    if failed or code or not total:
        outcome = f"{failed} of {total} cocotb tests failed" if total else "no cocotb test ran"
        raise DeviceError(f"{outcome} on {design.interface.name}; {simulator} said:\n{log[-4000:]}")
