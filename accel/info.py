"""What there is to know about a device without opening it."""

import enum
from dataclasses import dataclass
from importlib.metadata import version

from accel_hdl import catalogue
from accel_sim import toolchain
from accel_sim.timing import CLOCK_MHZ

from . import memory
from .units import MAX_SIMULATORS


class DeviceType(enum.IntFlag):
    """OpenCL's. Every device here is CUSTOM: it runs built-in kernels, not OpenCL C."""

    DEFAULT = 1 << 0
    CPU = 1 << 1
    GPU = 1 << 2
    ACCELERATOR = 1 << 3
    CUSTOM = 1 << 4
    ALL = 0xFFFFFFFF


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    version: str | None
    """The simulator's, or numpy's. None if it is not installed."""
    missing: str | None = None
    """What keeps the device from opening."""
    notes: tuple[str, ...] = ()
    """Simulators on PATH that were passed over."""
    type: DeviceType = DeviceType.CUSTOM
    max_compute_units: int = MAX_SIMULATORS

    @classmethod
    def probe(cls, name: str) -> "DeviceInfo":
        if name not in toolchain.SIMULATORS:
            return cls(name, version(name))
        outcome = toolchain.search(name)
        if outcome.tool is None:
            return cls(name, None, toolchain.what_is_missing(name, outcome))
        return cls(name, outcome.tool.version, notes=outcome.passed_over)

    @property
    def available(self) -> bool:
        return self.missing is None

    @property
    def simulates(self) -> bool:
        """Whether kernels run as hardware."""
        return self.name != "numpy"

    @property
    def clock_mhz(self) -> int | None:
        return CLOCK_MHZ if self.simulates else None

    @property
    def memory_bytes(self) -> int:
        """For all buffers of the process together."""
        return memory.capacity()

    @property
    def built_in_kernels(self) -> list[str]:
        return catalogue.names()

    @property
    def kernel_versions(self) -> dict[str, str]:
        return {name: catalogue.find(name).version for name in catalogue.names()}
