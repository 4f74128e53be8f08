"""Area and clock on ECP5-85F. Nothing here is timed, so jobs run side by side."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from accel.jobs import Jobs
from accel.silicon.synthesis import synthesize
from accel.silicon.targets import TARGETS
from accel.silicon.timing import place_and_route
from accel_hdl.kernels import BUILT_IN

from .calls import small_constants
from .measure import Row

_SIMPLE = ("countred", "copy.i8", "add.i8", "add.i16", "add.i32")
CLOCKED = [(f"pocl.{name}", {"bus_width": 128}, 125) for name in _SIMPLE] + [
    ("pocl.canny.u8", {"bus_width": 128, "lanes": 4, "max_width": 2048}, 80),
    ("pocl.sgemm.local.f32", {"bus_width": 64, "lanes": 2}, 80),
]


def _report(name: str, constants: dict[str, int], mhz: int | None = None) -> Row:
    netlist = synthesize(BUILT_IN[name].configure(**constants), TARGETS["ecp5"])
    measure = ", ".join([name, *(f"{key}={value}" for key, value in constants.items())])
    area = ", ".join(f"{count:,} {kind}" for kind, count in vars(netlist.area).items())
    return Row(measure, area, value=mhz and place_and_route(netlist).fmax_mhz, at_least=mhz)


def clocks(folder: Path) -> Iterator[Row]:
    with Jobs() as jobs:
        yield from jobs.in_order(partial(_report, *each) for each in CLOCKED)


def areas(folder: Path) -> Iterator[Row]:
    """ECP5 has no latch, so a kernel that needed one would fail here."""
    with Jobs() as jobs:
        yield from jobs.in_order(partial(_report, name, small_constants(name)) for name in BUILT_IN)


SECTIONS = [clocks, areas]
