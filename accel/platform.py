"""Listing and opening devices."""

import os
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from accel_sim import simulators
from accel_sim.errors import DeviceError
from accel_sim.timing import MemoryModel, memory_model

from .context import DEFAULT_CONTEXT, Context
from .device import Device
from .info import DeviceInfo, DeviceType
from .recordings import Recorder

DEVICE_NAMES = (*simulators.NAMES, "numpy")


def _probe(name: str, origin: str) -> DeviceInfo:
    if not isinstance(name, str) or name.lower() not in DEVICE_NAMES:
        raise ValueError(f"{origin} is {name!r}, but must be one of {', '.join(DEVICE_NAMES)}")
    return DeviceInfo.probe(name.lower())


def _by_preference() -> Iterator[DeviceInfo]:
    """Probed one at a time, so that opening the first costs nothing for the others."""
    chosen = os.environ.get("ACCEL_DEVICE", "").strip()
    if chosen:
        yield _probe(chosen, "ACCEL_DEVICE")
    probes = (DeviceInfo.probe(name) for name in DEVICE_NAMES if name != chosen.lower())
    yield from (each for each in probes if each.available)


def devices(type: DeviceType | str = DeviceType.ALL, *, missing: bool = False) -> list[DeviceInfo]:
    """The devices of a type that can be opened, the default one first. It starts no simulator.

    Args:
        missing: List those whose simulator is not installed too.
    """
    if isinstance(type, str):
        if type.upper() not in DeviceType.__members__:
            choices = ", ".join(name.lower() for name in DeviceType.__members__)
            raise ValueError(f"device type is {type!r}, but must be one of {choices}")
        type = DeviceType[type.upper()]
    found = {each.name: each for each in _by_preference() if missing or each.available}
    if missing:
        found |= {name: DeviceInfo.probe(name) for name in DEVICE_NAMES if name not in found}
    count = len(found) if type & DeviceType.CUSTOM else 1 if type & DeviceType.DEFAULT else 0
    return list(found.values())[:count]


def open(
    device: str | DeviceInfo | None = None,
    *,
    check: bool = False,
    memory: str | MemoryModel = "ideal",
    seed: int | None = None,
    compute_units: int = 1,
    waves: str | os.PathLike[str] | None = None,
    coverage: str | os.PathLike[str] | None = None,
    context: Context | None = None,
    exclusive: bool = False,
) -> Device:
    """Open ``verilator``, ``icarus``, ``amaranth`` or ``numpy``.

    Without a name it is ``ACCEL_DEVICE``, else the fastest simulator present, and never numpy.

    Args:
        check: Compare every launch with the kernel's reference.
        memory: ``ideal``, ``ddr``, ``hostile`` or a :class:`MemoryModel`, with ``seed`` for stalls.
        compute_units: How many launches of a kernel may run side by side.
        waves: A ``.fst`` or ``.vcd`` file, complete once the device is closed. Further simulators
            of this device add their kernel's name and a number to the file's.
        coverage: A file for Verilator's line and toggle counts, named in the same way.
        context: The devices of a context share buffers. There is a default one.
        exclusive: Wait until no other process has opened this device exclusively.
    """
    if device is None:
        info = next(_by_preference())
    else:
        info = device if isinstance(device, DeviceInfo) else _probe(device, "the device")
    if info.missing:
        raise DeviceError(f"cannot open {info.name}: {info.missing}")
    if (waves or coverage) and not info.simulates:
        raise ValueError("the numpy device runs no hardware, so it has no waveforms or coverage")
    return Device(
        info,
        context or DEFAULT_CONTEXT,
        check=check,
        memory=memory_model(memory, seed),
        compute_units=compute_units,
        recorder=Recorder(Path(waves) if waves else None, Path(coverage) if coverage else None),
        exclusive=exclusive,
    )


class Platform:
    """The one platform, for programs that are written around OpenCL's or SYCL's."""

    name = "accel"
    vendor = "accel"
    devices = staticmethod(devices)
    open = staticmethod(open)

    @property
    def version(self) -> str:
        return version("accel-fpga")
