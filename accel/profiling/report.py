"""A launch's profile, and what it means."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from accel_hdl.interface import Interface
from accel_sim.probing import STATES, BusRecord
from accel_sim.timing import MemoryModel

from ..memory_text import describe_memory
from ..plurals import counted

_SHOWN_LENGTHS = 3
_SATURATED = 0.75
"""A port that is busy for this share of a launch is what bounds it."""


class Spent(NamedTuple):
    """Where the cycles went. The four add up to the launch's."""

    moving: int
    """The beats of the busiest port: no kernel with these ports and this traffic takes fewer."""
    computing: int
    """What the kernel itself takes beyond that."""
    reads: int
    """Lost waiting for read data."""
    writes: int
    """Lost while blocked on writes."""


LABELS = ("moving data", "computing", "waiting for read data", "blocked on writes")
"""For the fields of :class:`Spent`."""


@dataclass(frozen=True, eq=False, repr=False)
class KernelProfile:
    """Printing it gives the report of ``accel profile``."""

    interface: Interface
    memory: MemoryModel
    result: Any
    cycles: int
    buses: tuple[BusRecord, ...]
    """One for each direction of each port."""
    spent: Spent

    @property
    def title(self) -> str:
        memory = describe_memory(self.memory)
        return f"{self.interface.name}: {self.cycles:,} cycles with {memory} memory"

    @property
    def verdict(self) -> str:
        spent = self.spent
        busiest = max(self.buses, key=lambda bus: bus.total("moving"), default=None)
        if busiest is None or not spent.moving:
            return "bound by compute: no data crosses a bus"
        use = f"{spent.moving / self.cycles:.0%} of the cycles"
        if spent.moving >= _SATURATED * self.cycles:
            return (
                f"bound by bus width: {busiest.name} moves {busiest.port.data_width} bits in {use}"
            )
        if spent.computing >= spent.reads + spent.writes:
            return f"bound by compute: no port moves data in more than {use}"
        return self._memory_verdict(writes=spent.writes > spent.reads)

    def _memory_verdict(self, *, writes: bool) -> str:
        buses = [each for each in self.buses if each.writes == writes]
        bus = max(buses, key=lambda each: each.total("waiting") + each.total("paused"))
        direction, peak = "write" if writes else "read", bus.total("peak")
        stall, latency = self.memory.stall, self.memory.latency
        # Memory also pauses W when its queue of responses is full, which is latency's doing.
        stalled = min(bus.total("paused"), bus.total("moving") * stall / (1 - stall))
        if stall and (stalled > (bus.total("waiting") + bus.total("paused")) / 2 or not latency):
            share = (bus.total("paused") + bus.total("waiting")) / self.cycles
            return (
                f"bound by {direction} bandwidth: memory holds {bus.port.name} up in {share:.0%} "
                "of the cycles"
            )
        length = round(bus.total("moving") / max(1, sum(bus.bursts.values())))
        return (
            f"bound by {direction} latency: {counted(peak, 'burst')} in flight, of "
            f"{counted(length, 'beat')}, on {bus.port.name}"
        )

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw bandwidth over time, as ``.png``, ``.svg`` or ``.pdf``."""
        from .plot import plot_profile

        plot_profile(self, Path(path))

    def __repr__(self) -> str:
        return f"<KernelProfile {self.title}>"

    def __str__(self) -> str:
        def share(cycles: int) -> str:
            return f"{cycles / max(1, self.cycles):.1%}"

        spent = [[label, f"{n:,}", share(n)] for label, n in zip(LABELS, self.spent, strict=True)]
        ports = [["Port", "Bits", "Bytes", *map(str.title, STATES), "In flight", "Bursts"]]
        for bus in self.buses:
            states = [share(bus.total(name)) for name in STATES]
            mean = bus.total("in_flight") / max(1, self.cycles)
            in_flight = f"{mean:.1f}, peak {bus.total('peak')}"
            size = [str(bus.port.data_width), f"{bus.bytes:,}"]
            ports.append([bus.name, *size, *states, in_flight, _lengths(bus.bursts)])
        return "\n\n".join([f"{self.title}\n{self.verdict}", _columns(spent), _columns(ports)])


def _lengths(bursts: dict[int, int]) -> str:
    common = sorted(bursts, key=lambda length: (-bursts[length], -length))
    parts = [f"{bursts[length]:,} of {length}" for length in common[:_SHOWN_LENGTHS]]
    rest = sum(bursts[length] for length in common[_SHOWN_LENGTHS:])
    return ", ".join(parts + [f"{rest:,} more"] * bool(rest)) or "none"


def _columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )
