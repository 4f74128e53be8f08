"""What a trace shows. The runtime is wrapped while one is open, so that others pay nothing."""

import contextlib
import functools
import itertools
import sys
import threading
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from accel_sim.probing import BusRecord, ProbedCounters

from ..buffer import Buffer
from ..context import Context
from ..device import Device
from ..event import Event
from ..hdl_device import HdlExecutable
from ..kernel import Kernel
from ..program import Program
from ..queue import Queue
from .tracefile import TraceFile, Track

_CALLS: dict[type, tuple[str, ...]] = {
    Buffer: ("read", "write"),
    Context: ("buffer",),
    Device: ("kernel", "finish", "close"),
    Kernel: ("launch", "split"),
    Program: ("compile", "link"),
    Queue: ("read", "write", "copy", "fill", "touch", "marker", "barrier", "finish"),
}
_NAMED_CALLS = {
    (Kernel, "measure"): "Kernel.call",
    (Kernel, "plain"): "Kernel.call",
    (Event, "_await"): "wait",
    (HdlExecutable, "_start"): "start simulator",
}
COUNTER_STEPS = 64
"""For each port of a launch."""


class _Origin(NamedTuple):
    """Where and when a command was enqueued."""

    queue: str
    thread: Track
    at: int


class Tracer(contextlib.ExitStack):
    def __init__(self, file: TraceFile) -> None:
        super().__init__()
        self._file, self._queue_numbers = file, itertools.count(1)
        self._queues: WeakKeyDictionary[Queue, str] = WeakKeyDictionary()
        self._origins: WeakKeyDictionary[Event, _Origin] = WeakKeyDictionary()
        calls = {(o, name): f"{o.__name__}.{name}" for o, names in _CALLS.items() for name in names}
        for (owner, name), title in (calls | _NAMED_CALLS).items():
            self._wrap(owner, name, functools.partial(self._host_call, title))
        self._wrap(Queue, "_enqueue", self._enqueue)
        self._wrap(Event, "_run", self._run)
        if opencl := sys.modules.get("accel.opencl.driver"):
            self._wrap_opencl(opencl)

    def _wrapped(self, original: Any, around: Callable[..., Any]) -> Any:
        @functools.wraps(original)
        def call(*arguments: Any, **named: Any) -> Any:
            if self._file.recording:
                return around(original, *arguments, **named)
            return original(*arguments, **named)

        return call

    def _wrap(self, owner: type, name: str, around: Callable[..., Any]) -> None:
        original = vars(owner)[name]
        setattr(owner, name, self._wrapped(original, around))
        self.callback(setattr, owner, name, original)

    def _wrap_opencl(self, driver: Any) -> None:
        slots = driver._SLOTS
        self.callback(slots.__setitem__, slice(None), list(slots))
        for index, function in enumerate(driver.table.FUNCTIONS):
            original, *rest = slots[index]
            around = functools.partial(self._host_call, function.name)
            slots[index] = (self._wrapped(original, around), *rest)

    def _thread(self) -> Track:
        thread = threading.current_thread()
        return self._file.track("Host", f"{thread.name} {threading.get_native_id()}")

    def _host_call(self, title: str, original: Any, /, *arguments: Any, **named: Any) -> Any:
        owner, start = next(iter(arguments), None), perf_counter_ns()
        details = {"kernel": owner.name} if isinstance(owner, Kernel) else {}
        try:
            return original(*arguments, **named)
        finally:
            self._file.slice(self._thread(), title, start, perf_counter_ns(), **details)

    def _enqueue(self, original: Any, queue: Queue, event: Event, *rest: Any, **named: Any) -> Any:
        if queue not in self._queues:
            self._queues[queue] = f"{queue.device.name} queue {next(self._queue_numbers)}"
        self._origins[event] = _Origin(self._queues[queue], self._thread(), perf_counter_ns())
        return original(queue, event, *rest, **named)

    def _run(self, original: Any, event: Event) -> Exception | None:
        start = perf_counter_ns()
        error = original(event)
        end, file, counters = perf_counter_ns(), self._file, event._counters
        details: dict[str, Any] = {"error": str(error)} if error else {}
        details |= {"cycles": counters.cycles} if counters else {}
        middle = (start + end) // 2
        if origin := self._origins.pop(event, None):
            source = file.free_track("Queues", origin.queue, start, end)
            waited = (start - origin.at) / 1000
            file.slice(source, event.command, start, end, queued_us=waited, **details)
            file.arrow(origin.thread, origin.at, source, middle)
        else:
            source = self._thread()
            file.slice(source, event.command, start, end, **details)
        if event.compute_unit is not None:
            group = f"{event.command} unit {event.compute_unit}"
            unit = file.free_track(group, "launches", start, end)
            file.slice(unit, event.command, start, end, **details)
            file.arrow(source, middle, unit, middle + 1)
            if isinstance(counters, ProbedCounters):
                began = counters.ended_ns - round(counters.seconds * 1e9)
                file.slice(unit, f"{counters.cycles:,} cycles", began, counters.ended_ns)
                for bus in counters.buses:
                    self._show_bus(group, bus, began, counters.ended_ns)
        return error

    def _show_bus(self, group: str, bus: BusRecord, start: int, end: int) -> None:
        """The launch's cycles are spread evenly over the time for which its simulator ran."""
        if not bus.total("moving"):
            return
        cycles, rates = bus.bandwidth(COUNTER_STEPS)
        times = (start + cycles * ((end - start) / cycles[-1])).astype(np.int64).tolist()
        first, last = np.flatnonzero(rates)[[0, -1]]
        track = self._file.free_track(group, f"DMA {bus.name}", start, end)
        details = {"beats": bus.total("moving"), "bursts": sum(bus.bursts.values())}
        self._file.slice(track, f"{bus.bytes:,} bytes", times[first], times[last + 1], **details)
        steps = zip(times, [*rates.round(3).tolist(), 0], strict=True)
        self._file.counter(track, bus.name, "bytes/cycle", steps)
