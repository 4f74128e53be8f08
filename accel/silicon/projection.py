"""Throughput on a device, projected from simulated cycles and the routed clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from accel_hdl.design import Design
from accel_hdl.interface import Interface

from ..device import Device
from ..kernel import Kernel
from ..verify.cases import Generator

SAMPLE_BEATS = 8000
Arguments = tuple[Sequence[Any], Mapping[str, Any]]


@dataclass(frozen=True)
class Projection:
    sizes: list[list[int]]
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
    device: Device, design: Design, call: Arguments | None, fmax_mhz: float
) -> Projection | None:
    """Without a ``call``, a launch is generated. One too short to show a rate gives nothing."""
    generated = call is None
    if call is None:
        design, call = replace(design, call=None), ([], sample_arguments(design, SAMPLE_BEATS))
    positional, named = call
    event = Kernel(device, device._load(design)).measure(*positional, **named).event
    if event.cycles is None:
        raise ValueError(
            f"a projection needs cycles, which the {device.name} device does not count"
        )
    if generated and event.cycles < SAMPLE_BEATS // 2:
        return None
    moved, microseconds = event.bytes_read + event.bytes_written, event.cycles / fmax_mhz
    sizes = [list(v.shape) for v in (*positional, *named.values()) if isinstance(v, np.ndarray)]
    return Projection(
        sizes, event.cycles, moved, round(microseconds, 3), round(moved / microseconds / 1e3, 3)
    )
