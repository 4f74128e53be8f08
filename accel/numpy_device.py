"""The numpy device, which runs each kernel's reference."""

from typing import TYPE_CHECKING

import numpy as np

from accel_hdl.calls import Call
from accel_hdl.design import Design
from accel_sim import oracle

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
                np.ndarray(result.shape, result.dtype, launch.buffers[name]._bytes)[...] = result

        event = Event(interface.name)
        event._work = work
        return event

    def call(self, device: "Device", call: Call, units: int, parent: Event | None) -> Measurement:
        event, results = Event(call.interface.name), []

        def work(_: Event) -> None:
            outputs = oracle.expected(self.design, call.inputs(), call.values, exact=False)
            results.append(call.results(outputs, copy=False))

        event._work = work
        event._execute()
        event.wait()
        return Measurement(results[0], event)

    def close(self) -> None:
        pass
