"""Profiling one call of a kernel.

The buses alone cannot tell a kernel that waits for data from one that fetches ahead while it
computes. So the call runs again with ideal reads, ideal writes and both, to see what each costs.
"""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from accel_hdl.design import Design
from accel_sim.probing import OneWayMemory, ProbedCounters
from accel_sim.timing import MemoryModel

from .. import platform
from ..device import Device
from ..kernel import Kernel
from . import tracing
from .report import KernelProfile, Spent

_IDEAL_LATENCY = 3


def profile(kernel: Kernel, /, *arguments: Any, **named: Any) -> KernelProfile:
    """Call a kernel, with its device's memory model, and find where the cycles go.

    It runs on a simulator of its own, from power-up.
    """
    device = kernel.device
    with platform.open(device.info, check=device.check, memory=device.memory) as own:
        return profile_design(own, kernel._executable.design, arguments, named)


def profile_design(
    device: Device,
    design: Design,
    arguments: Sequence[Any],
    named: Mapping[str, Any],
    trace: Path | None = None,
) -> KernelProfile:
    """``device`` is one that has loaded nothing yet. ``trace`` records the real call alone."""
    if not device.info.simulates:
        raise ValueError("the numpy device runs no hardware, so it has no cycles to profile")
    device._recorder.probe = True
    kernel, memory = Kernel(device, device._load(design), 1), device.memory
    kernel._executable.build()

    def rerun(model: MemoryModel) -> ProbedCounters:
        device.memory = model
        # A call may change its arrays, and an imported kernel may keep state.
        copies = {name: _copy(each) for name, each in named.items()}
        event = kernel.measure(*map(_copy, arguments), **copies).event
        if design.interface.c_style:
            kernel._executable.close()
        return _counters(event)

    # Ideal memory takes a little while to answer too. As much again shows what that costs.
    is_ideal = not (memory.latency or memory.stall)
    slow = MemoryModel(latency=_IDEAL_LATENCY) if is_ideal else memory
    slow_reads, slow_writes = (
        rerun(OneWayMemory(**asdict(slow), ideal_writes=each)) for each in (True, False)
    )
    other = rerun(slow if is_ideal else MemoryModel())
    device.memory = memory
    with tracing.trace(trace) if trace else contextlib.nullcontext():
        result, event = kernel.measure(*arguments, **named)
    real = _counters(event)
    ideal, slowed = (real, other) if is_ideal else (other, real)

    # Cycles that only curing both directions would save are shared equally between them.
    lost = max(0, slowed.cycles - ideal.cycles)
    reads = min(lost, max(0, (lost + slow_reads.cycles - slow_writes.cycles) // 2))
    spent = _on_ideal_memory(ideal, slow.latency, reads, lost - reads)
    if not is_ideal:
        spent = spent._replace(reads=spent.reads + reads, writes=spent.writes + lost - reads)
        # Memory that is slower may happen to suit a kernel better.
        spent = spent._replace(computing=spent.computing + real.cycles - sum(spent))
    return KernelProfile(design.interface, memory, result, real.cycles, real.buses, spent)


def _copy(argument: Any) -> Any:
    is_writable = isinstance(argument, np.ndarray) and argument.flags.writeable
    return argument.copy() if is_writable else argument


def _counters(event: Any) -> ProbedCounters:
    assert isinstance(event._counters, ProbedCounters)
    return event._counters


def _on_ideal_memory(run: ProbedCounters, latency: int, reads: int, writes: int) -> Spent:
    """``reads`` and ``writes`` are the cycles that a memory with ``latency`` added."""

    def exposed(direction: bool, added: int) -> int:
        waits = [bus.total("waiting") for bus in run.buses if bus.writes == direction]
        return min(max(waits, default=0), added * _IDEAL_LATENCY // latency if latency else 0)

    moving = max((bus.total("moving") for bus in run.buses), default=0)
    reads = min(run.cycles - moving, exposed(False, reads))
    writes = min(run.cycles - moving - reads, exposed(True, writes))
    return Spent(moving, run.cycles - moving - reads - writes, reads, writes)
