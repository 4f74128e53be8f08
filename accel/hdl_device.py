"""The devices that simulate hardware."""

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from accel_hdl.calls import Call, scalar_bits
from accel_hdl.design import Design
from accel_sim import oracle, simulators
from accel_sim.driver import Counters, Driver
from accel_sim.errors import Fault
from accel_sim.probing import ProbedDriver
from accel_sim.progress import Activity
from accel_sim.script import Step
from accel_sim.simulators import BuildOptions, Model, Recordings
from accel_sim.timing import MemoryModel

from . import piping
from .buffer import BYTE
from .connection import Connection
from .event import Event, graph
from .executable import Measurement
from .launch import Geometry, Launch
from .units import MAX_PIPED, UnitPool

if TYPE_CHECKING:
    from .device import Device


class HdlExecutable:
    def __init__(
        self,
        simulator: str,
        design: Design,
        options: BuildOptions,
        next_recordings: Callable[[str], Recordings],
        *,
        check: bool,
    ) -> None:
        if check:
            oracle.require_reference(design, "check=True")
        self.design = design
        self._simulator, self._options, self._check = simulator, options, check
        self._next_recordings = next_recordings
        self._model: Model | None = None
        self._building = threading.Lock()
        self._pools: dict[int, UnitPool] = {}

    def _built(self) -> Model:
        with self._building:
            if self._model is None:
                with Activity(
                    f"Building {self.design.interface.name} for {self._simulator}"
                ).show():
                    self._model = simulators.build(self._simulator, self.design, self._options)
            return self._model

    def build(self) -> str:
        return self._built().log

    @property
    def _pool(self) -> UnitPool:
        """A forked child starts simulators of its own."""
        process = os.getpid()
        return self._pools.get(process) or self._pools.setdefault(
            process, UnitPool(self._start, keeps_state=self.design.interface.c_style)
        )

    def _start(self) -> Driver:
        interface = self.design.interface
        kind = ProbedDriver if self._options.probe else Driver
        return kind(interface, self._built(), self._next_recordings(interface.name))

    def command(self, device: "Device", launch: Launch, units: int) -> Event:
        event = Event(self.design.interface.name)
        event._work = partial(self._run, launch, device.memory)
        event._dispatch = partial(self._pool.dispatch, units)
        return event

    def piped(self, device: "Device", launch: Launch, connection: Connection) -> Event:
        event = Event(self.design.interface.name)
        event._work = partial(self._run_piped, launch, device.memory, connection)
        event._dispatch = partial(self._pool.dispatch, MAX_PIPED + 1)
        return event

    def call(self, device: "Device", call: Call, units: int, parent: Event | None) -> Measurement:
        interface = call.interface
        sizes = {each.name: call.nbytes(each) for each in interface.buffers}
        buffers = {
            name: device.context._allocate(BYTE, (size,), "read_write", zeroed=False)
            for name, size in sizes.items()
        }
        for each in interface.inputs:
            buffers[each.name]._put(call.arrays[each.name])
        launch = Launch(buffers, Geometry(call.values, call.shapes, sizes))
        event = self.command(device, launch, units)
        event._parent = parent
        with graph.lock:
            device._check_open()
            event._link((), {device._ledger: None})
        try:
            self._pool.dispatch(units, event, inline=True)
            event.wait()
        except BaseException:
            event.cancel()
            raise
        outputs = {
            each.name: buffers[each.name]._bytes.view(each.element) for each in interface.outputs
        }
        return Measurement(call.results(outputs, copy=True), event)

    def _run(self, launch: Launch, memory: MemoryModel, event: Event) -> Counters:
        interface = self.design.interface
        wanted = self._prepare_check(launch) if self._check else None
        counters = self._simulate(launch, memory, event, None)
        self._check_filled(launch, counters, wanted)
        if wanted is not None:
            got = {each.name: launch.array(each) for each in interface.outputs}
            oracle.compare(interface, wanted, got, counters.cycles)
        return counters

    def _run_piped(
        self, launch: Launch, memory: MemoryModel, connection: Connection, event: Event
    ) -> Counters:
        """With ``check``, the reference runs afterwards, on a record of what passed."""
        interface, values = self.design.interface, launch.geometry.values
        check = self._check and not connection.is_route
        inputs = {name: array.copy() for name, array in launch.inputs(interface).items() if check}
        for end in connection.ends.values():
            end.record = bytearray() if check else None
        with connection:
            counters = self._simulate(launch, memory, event, connection)
            if not connection.is_route:
                self._check_filled(launch, counters, None)
        if check:
            passed = {name: end.record for name, end in connection.ends.items()}
            arrays = piping.as_arrays(interface.buffers, passed, values)
            got = {e.name: launch.array(e) for e in interface.outputs if e.name not in arrays}
            wanted = oracle.expected(self.design, inputs | arrays, values)
            oracle.compare(interface, wanted, got | arrays, counters.cycles)
        return counters

    def _simulate(
        self, launch: Launch, memory: MemoryModel, event: Event, connection: Connection | None
    ) -> Counters:
        sizes, scalars = (
            launch.geometry.sizes,
            scalar_bits(self.design.interface, launch.geometry.values),
        )
        spans = {name: buffer._span(sizes[name]) for name, buffer in launch.buffers.items()}
        assert event.compute_unit is not None
        with self._pool.units[event.compute_unit].driver(piped=connection is not None) as driver:
            return driver.launch(spans, scalars, memory, event._check_cancelled, connection)

    def access_registers(self, steps: list[Step]) -> dict[int, int]:
        """For verification, while no launch is running."""
        with self._pool.units[0].driver() as driver:
            return driver.access_registers(steps)

    def _prepare_check(self, launch: Launch) -> oracle.Arrays:
        """Run the reference while the inputs are intact, and poison what the kernel must write."""
        interface = self.design.interface
        inputs = launch.inputs(interface)
        wanted = oracle.expected(self.design, inputs, launch.geometry.values)
        in_use = {
            (b._allocation.identity, b._start) for n, b in launch.buffers.items() if n in inputs
        }
        for each in interface.outputs:
            buffer, right = launch.buffers[each.name], wanted[each.name]
            if (buffer._allocation.identity, buffer._start) not in in_use:
                buffer._bytes[: right.nbytes] = oracle.poison_for(right)
        return wanted

    def _check_filled(
        self, launch: Launch, counters: Counters, wanted: oracle.Arrays | None
    ) -> None:
        """A byte that is never written would hold whatever an earlier launch left there."""
        interface = self.design.interface
        written = {each.port: each.bytes for each in counters.traffic if each.writes}
        total = sum(written.values())
        by_name = {each.name: each for each in interface.outputs}
        for each in sorted(interface.outputs, key=lambda each: each.length is not None):
            need = launch.geometry.sizes[each.name]
            if each.length and each.length not in launch.buffers:
                continue
            if each.length:
                length = int(launch.array(by_name[each.length]))
                if not 0 <= length * each.element.itemsize <= need:
                    detail = f"{each.length!r} is {length}, more than {each.name!r} holds"
                    raise Fault(
                        interface.name, "wrong length", detail, each.length, 0, counters.cycles
                    )
                need = length * each.element.itemsize
            count = written.get(each.port or "", total)
            if each.kind == "out" and each.form != "window" and count < need:
                detail = f"only {count} of the {need} bytes of {each.name!r} were written"
                # Poison shows where the gap is. Without it, only the count is known.
                offset = (
                    None
                    if wanted is None
                    else oracle.first_wrong_byte(wanted[each.name], launch.array(each))
                )
                raise Fault(
                    interface.name, "never written", detail, each.name, offset, counters.cycles
                )

    def close(self) -> None:
        for unit in self._pool.units:
            unit.close()
