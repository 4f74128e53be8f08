"""The host's side of the probe: where its records lie, and a driver that reads them."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from accel_hdl.interface import Interface, Port

from .driver import Counters, Driver
from .mailbox import Mailbox, Record, Side, StreamSide
from .simulators import Model, Recordings
from .timing import MemoryModel

STATES = ("moving", "waiting", "paused", "held")
"""What a half of a port does in a cycle, unless it is idle. :class:`BusRecord` explains them."""
SAMPLE = Record(**dict.fromkeys(("cycle", *STATES, "in_flight", "peak"), 48))
OCTAVE_BITS = 8
"""The first ``2 << OCTAVE_BITS`` cycles are all sampled. Each doubling adds half as many."""
BURST_LENGTHS = 256
_SAMPLE_TYPE = np.dtype([(name, "<i8") for name in SAMPLE.fields])


def _most_samples(cycles: int) -> int:
    return max(2, cycles.bit_length() - OCTAVE_BITS + 1) << OCTAVE_BITS


_SIDE_BYTES = 8 * BURST_LENGTHS + SAMPLE.size * _most_samples(2**48 - 1)


def records_at(mailbox: Mailbox, number: int) -> tuple[int, int]:
    """The addresses of a side's burst counts and of its samples. They follow the mailbox."""
    counts_at = mailbox.size + number * _SIDE_BYTES
    return counts_at, counts_at + 8 * BURST_LENGTHS


@dataclass(frozen=True, eq=False)
class BusRecord:
    """What the probe saw on one half of a port, in one launch."""

    port: Port
    writes: bool
    bytes: int
    bursts: dict[int, int]
    """How many there were of each length, in beats."""
    samples: NDArray[Any]
    """Running totals at up to 513 evenly spaced cycles, of which the last is the launch's end.

    ``moving`` counts beats. ``waiting`` counts cycles until the first beat of a read or the
    response to a write, ``paused`` those in which memory holds data up, and ``held`` those in which
    the kernel does. ``in_flight`` sums the open bursts, and ``peak`` is the most at one time.
    """

    def total(self, name: str) -> int:
        return int(self.samples[name][-1])

    @property
    def name(self) -> str:
        return f"{self.port.name} {'write' if self.writes else 'read'}"

    def bandwidth(self, steps: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The edges of up to ``steps`` spans of cycles, and the bytes a cycle in each span."""
        stride = max(1, -(-(len(self.samples) - 1) // steps))
        chosen = np.append(self.samples[:-1:stride], self.samples[-1])
        beat_bytes = self.bytes / max(1, self.total("moving"))
        return chosen["cycle"], beat_bytes * np.diff(chosen["moving"]) / np.diff(chosen["cycle"])


@dataclass(frozen=True, slots=True)
class ProbedCounters(Counters):
    buses: tuple[BusRecord, ...]
    ended_ns: int
    """By ``time.perf_counter_ns``."""


@dataclass(frozen=True)
class OneWayMemory(MemoryModel):
    """Ideal in one direction, and in the other as the model of the same fields, cycle for cycle."""

    ideal_writes: bool = True


class ProbedDriver(Driver):
    """For a model that was built with the probe."""

    def __init__(self, interface: Interface, model: Model, recordings: Recordings) -> None:
        spare_bytes = len(Mailbox(interface).halves) * _SIDE_BYTES
        super().__init__(interface, model, recordings, spare_bytes=spare_bytes)

    def _memory_of(self, side: Side | StreamSide, memory: MemoryModel) -> MemoryModel:
        ideal = isinstance(memory, OneWayMemory) and memory.ideal_writes == side.writes
        return MemoryModel() if ideal else memory

    def launch(self, *arguments: Any, **named: Any) -> ProbedCounters:
        sides = self._mailbox.halves
        before = [self._burst_counts(number) for number in range(len(sides))]
        plain = super().launch(*arguments, **named)
        buses, ended = [], time.perf_counter_ns()
        for number, (side, traffic) in enumerate(zip(sides, plain.traffic, strict=True)):
            counts = self._burst_counts(number) - before[number]
            bursts = {int(index) + 1: int(counts[index]) for index in np.flatnonzero(counts)}
            samples = self._samples(number, plain.cycles)
            buses.append(BusRecord(side.port, side.writes, traffic.bytes, bursts, samples))
        fields = {name: getattr(plain, name) for name in Counters.__slots__}
        return ProbedCounters(**fields, buses=tuple(buses), ended_ns=ended)

    def _burst_counts(self, number: int) -> NDArray[np.int64]:
        """Since the simulator started: a RAM cannot be cleared in the cycle before a launch."""
        start, end = records_at(self._mailbox, number)
        return np.frombuffer(self._pages[start:end], "<i8")

    def _samples(self, number: int, cycles: int) -> NDArray[Any]:
        _, start = records_at(self._mailbox, number)
        raw = self._pages[start : start + SAMPLE.size * (_most_samples(cycles) + 1)]
        samples = np.frombuffer(raw, _SAMPLE_TYPE)
        samples = samples[: np.argmax(samples["cycle"] == cycles) + 1]
        step = 1 << max(0, cycles.bit_length() - OCTAVE_BITS - 1)
        return samples[(samples["cycle"] % step == 0) | (samples["cycle"] == cycles)]
