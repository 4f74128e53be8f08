"""Timing, and the rows of the report."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

EXAMPLES = Path(__file__).parent.parent / "examples"
SIZES = {"16": (16,), "VGA": (480, 640), "1080p": (1080, 1920), "4K": (2160, 3840)}
# The peak that `wait4` gives would be at least that of this process, which the child began as.
_COMMAND = """
from accel.cli import main
try:
    main()
finally:
    print(open("/proc/self/status").read())
"""


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    peer: str = ""
    value: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and (self.value or 0) < self.at_least
        return not too_low and (self.at_most is None or (self.value or 0) <= self.at_most)

    def __str__(self) -> str:
        value = "" if self.value is None else f"{self.value:.3g}"
        target = (
            f">= {self.at_least}" if self.at_least else f"<= {self.at_most}" if self.at_most else ""
        )
        cells = (self.measure, self.ours, self.peer, value, target + " MISSED" * (not self.met))
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def speedup(measure: str, ours: float, peer: float, at_least: float | None = None) -> Row:
    return Row(measure, duration(ours), duration(peer), peer / ours, at_least)


def median_time(work: Callable[[], object], seconds: float = 1.0) -> float:
    """After one run to warm up: at least five runs, and as many as fit in ``seconds``."""
    work()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def in_turns(*works: Callable[[], object], rounds: int = 7, seconds: float = 0.2) -> list[float]:
    """The median time of each, so that a drift of the machine's speed hits all alike."""
    times = [[median_time(work, seconds) for work in works] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def around(work: Callable[[], object], peer: Callable[[], float]) -> tuple[float, float]:
    """The time of ``work``, taken before and after a peer that times itself; and the peer's."""
    before, theirs = median_time(work), peer()
    return (before + median_time(work)) / 2, theirs


def run_command(*words: object, cwd: Path) -> tuple[float, int]:
    """The seconds of an ``accel`` command, and the peak bytes of its own process."""
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", _COMMAND, *map(str, words)], cwd=cwd)
    return time.perf_counter() - began, int(printed.rpartition(b"VmHWM:")[2].split()[0]) << 10


def share(measure: str, ours: float, peer: float, at_most: float | None = None) -> Row:
    return Row(measure, duration(ours), duration(peer), ours / peer, at_most=at_most)


def random_inputs(kernel: Any, shape: tuple[int, ...]) -> list[Any]:
    generator = np.random.default_rng(0)
    return [
        generator.integers(0, 256, (*shape[:-1], shape[-1] * each.element.itemsize), np.uint8).view(
            each.element
        )
        for each in kernel.interface.inputs
    ]
