"""Running cases on a device."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from accel_hdl.design import Design
from accel_hdl.interface import ORIGIN
from accel_sim.errors import Fault

from .. import platform
from ..image2d import Image2D
from ..kernel import Kernel
from .cases import Case, buffer_sizes


@dataclass(frozen=True)
class Subject:
    """One configuration of a kernel, on one kind of device."""

    source: str
    """How the command line names the kernel."""
    design: Design
    device: str

    @property
    def label(self) -> str:
        constants = self.design.interface.constants
        width = f"-{constants['bus_width']}" if "bus_width" in constants else ""
        return f"{self.design.interface.name}{width}-{self.device}"

    @contextlib.contextmanager
    def powered_up(
        self, *, waves: Path | None = None, coverage: Path | None = None
    ) -> Iterator[Kernel]:
        """The kernel on a new simulator. A reset would leave its memories as they are."""
        with platform.open(self.device, check=True, waves=waves, coverage=coverage) as device:
            # Cases are short, so building is what takes the time.
            yield Kernel(device, device._load(self.design, "-O0"))

    def replay(self, cases: Sequence[Case], *, waves: Path | None = None) -> Fault | None:
        with self.powered_up(waves=waves) as kernel:
            return next(filter(None, (attempt(kernel, case) for case in cases)), None)


def attempt(kernel: Kernel, case: Case) -> Fault | None:
    interface, device = kernel.interface, kernel.device
    values, sizes = case.values(interface), buffer_sizes(interface, case.scalars)
    if sizes is None:
        raise ValueError(f"{interface.name!r} does not take the scalars {case.scalars}")
    for each in interface.buffers:
        offset = case.offsets[each.name]
        values[each.name] = buffer = device.buffer(offset + sizes[each.name]).sub_buffer(offset)
        if each.readable:
            buffer.write(case.inputs[each.name])
        if not each.is_used(values):
            values[each.name] = None
        elif each.form == "image":
            values[each.name] = Image2D(buffer, *reversed(each.shape_for(values)))
    device.memory = case.memory
    arguments = [values[each.name] for each in interface.signature + interface.externals]
    global_size = [values[each.name] for each in interface.global_sizes] or None
    origin = [values[name] for name in ORIGIN] if interface.global_offset == "origin" else None
    try:
        kernel.launch(*arguments, global_size=global_size, global_offset=origin).wait()
    except Fault as fault:
        return fault
    return None
