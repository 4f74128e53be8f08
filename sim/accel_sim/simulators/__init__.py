"""The simulators. Each builds a kernel and its harness into a model, and runs that."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

from accel_hdl.design import Design

from ..shared import Segment
from ..toolchain import SIMULATORS

NAMES = (*SIMULATORS, "amaranth")
"""Fastest first."""
TICK_SECONDS = 0.1


@dataclass(frozen=True)
class BuildOptions:
    waves: str | None = None
    """``.fst`` or ``.vcd``."""
    coverage: bool = False
    optimization: str = "-O2"
    probe: bool = False
    """Record what the buses do, for profiles and traces."""


@dataclass(frozen=True)
class Recordings:
    """Where a simulator puts what its model was built to record. Complete once it is closed."""

    waves: Path | None = None
    coverage: Path | None = None


class Simulator(Protocol):
    """A running model."""

    def attach(self, segment: Segment) -> int:
        """Make a segment reachable, and return its address from the start of the mailbox."""
        ...

    def detach(self, segment: Segment) -> None: ...

    def run(self, tick: Callable[[], None]) -> None:
        """Clock the harness until it stops. Calls ``tick`` ten times a second, which may raise."""
        ...

    def close(self, *, abruptly: bool = False) -> None: ...


class Model(Protocol):
    log: str
    report_interval: int
    """Cycles between progress reports: a power of two, and well under a second."""

    def start(self, mailbox: Segment, recordings: Recordings) -> Simulator: ...


def build(name: str, design: Design, options: BuildOptions) -> Model:
    if options.coverage and name != "verilator":
        raise ValueError(f"coverage needs the verilator device, not {name}")
    return import_module(f".{name}", __name__).build(design, options)


def build_visible(name: str, design: Design) -> tuple[list[str | Path], dict[str, str]]:
    """The command and environment that run the bare kernel under cocotb, every signal visible."""
    if name not in SIMULATORS:
        raise ValueError(f"simulator is {name!r}, but cocotb runs on {' or '.join(SIMULATORS)}")
    return import_module(f".{name}", __name__).build_visible(design)
