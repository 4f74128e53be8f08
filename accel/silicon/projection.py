"""Throughput on a device, projected from simulated cycles and the routed clock."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from accel_hdl.design import Design
from accel_hdl.interface import Interface

from ..device import Device
from ..kernel import Kernel
from ..verify.cases import Generator

SAMPLE_BEATS = 8000


@dataclass(frozen=True)
class Projection:
    sizes: dict[str, list[int]]
    """The shape of each input of the launch that was measured."""
    cycles: int
    bytes_moved: int
    microseconds: float
    gigabytes_per_second: float


def has_size_rules(interface: Interface) -> bool:
    """Without them, as in Verilog imported with no declaration, no launch is known to be legal."""
    return all(each.shape != (each.extent,) for each in interface.buffers)


def sample_arguments(design: Design, beats: int) -> dict[str, Any]:
    """The inputs and scalars of a legal launch of about so many beats: always the same ones."""
    interface = design.interface
    *_, case = Generator(interface, 0, beats / 400, design.draw).cases(0)
    values = case.values(interface)
    arguments = {each.name: values[each.name] for each in interface.scalars}
    for each in interface.inputs:
        flat = np.frombuffer(case.inputs[each.name], each.element)
        arguments[each.name] = flat.reshape(each.shape_for(values)).copy()
    return arguments


def project(
    device: Device, design: Design, arguments: Mapping[str, Any] | None, fmax_mhz: float
) -> Projection:
    """``arguments`` are the declared ones, by name. Without them, a long launch is generated."""
    if not (arguments and design.interface.c_style):
        design = replace(design, call=None)
    arguments = arguments or sample_arguments(design, SAMPLE_BEATS)
    event = Kernel(device, device._load(design)).measure(**arguments).event
    if event.cycles is None:
        raise ValueError(
            f"a projection needs cycles, which the {device.name} device does not count"
        )
    moved, microseconds = event.bytes_read + event.bytes_written, event.cycles / fmax_mhz
    sizes = {name: list(v.shape) for name, v in arguments.items() if isinstance(v, np.ndarray)}
    return Projection(
        sizes, event.cycles, moved, round(microseconds, 3), round(moved / microseconds / 1e3, 3)
    )
