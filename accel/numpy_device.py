"""The numpy device, which runs each kernel's reference."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from accel_hdl.calls import Call
from accel_hdl.design import Design
from accel_sim import oracle

from . import piping
from .connection import Connection
from .event import Event
from .executable import Measurement
from .launch import Launch

if TYPE_CHECKING:
    from .device import Device


class NumpyExecutable:
    def __init__(self, design: Design) -> None:
        oracle.require_reference(design, "the numpy device")
        self.design = design

    def build(self) -> str:
        return ""

    def command(self, device: "Device", launch: Launch, units: int) -> Event:
        interface = self.design.interface

        def work(_: Event) -> None:
            inputs, values = launch.inputs(interface), launch.geometry.values
            results = oracle.expected(self.design, inputs, values, exact=False)
            for name, result in results.items():
                _store(launch, name, result)

        event = Event(interface.name)
        event._work = work
        return event

    def piped(self, device: "Device", launch: Launch, connection: Connection) -> Event:
        def work(_: Event) -> None:
            with connection:
                if connection.is_route:
                    self._forward(launch, connection)
                else:
                    self._compute(launch, connection, connection.read_all(), launch.geometry.values)

        event = Event(self.design.interface.name)
        event._work, event._dispatch = work, piping.on_a_worker
        return event

    def _compute(
        self, launch: Launch, connection: Connection, taken: Mapping[str, Any], values: Any
    ) -> None:
        interface = self.design.interface
        inputs = launch.inputs(interface) | piping.as_arrays(interface.inputs, taken, values)
        for name, result in oracle.expected(self.design, inputs, values, exact=False).items():
            if name in connection.ends:
                connection.ends[name].produce(result.tobytes(), last=True)
            else:
                _store(launch, name, result)

    def _forward(self, launch: Launch, connection: Connection) -> None:
        """A route runs its reference on the elements as they come."""
        interface = self.design.interface
        ends = {each: connection.ends[each.name] for each in interface.inputs}

        def available() -> int:
            return min(
                len(e.channel.data) // b.element.itemsize * (not e.exhausted)
                for b, e in ends.items()
            )

        names = [each.name for each in ends]
        while connection.block(names, lambda: available() > 0, certain=True):
            count, taken = available(), {}
            for each, end in ends.items():
                taken[each.name] = end.channel.data[: count * each.element.itemsize]
                end.consume(len(taken[each.name]))
            values = dict(launch.geometry.values) | {
                each.name: count for each in interface.global_sizes
            }
            self._compute(launch, connection, taken, values)

    def call(self, device: "Device", call: Call, units: int, parent: Event | None) -> Measurement:
        event, results = Event(call.interface.name), []

        def work(_: Event) -> None:
            inputs = call.inputs(strided=self.design.fast is not None)
            outputs = oracle.expected(self.design, inputs, call.values, exact=False)
            results.append(call.results(outputs, copy=False))

        event._work = work
        event._execute()
        event.wait()
        return Measurement(results[0], event)

    def close(self) -> None:
        pass


def _store(launch: Launch, name: str, result: Any) -> None:
    np.ndarray(result.shape, result.dtype, launch.buffers[name]._bytes)[...] = result
