"""Events, and the graph of commands that they form."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from accel_sim.driver import Counters, Traffic
from accel_sim.errors import DeviceError
from accel_sim.timing import CLOCK_PERIOD_NS

from . import workers

Status = Literal["queued", "submitted", "running", "complete", "failed"]
_RANK = {"queued": 0, "submitted": 1, "running": 2, "complete": 3, "failed": 3}


class _Graph:
    """State of the whole process. The lock is held only to change links, never to do work."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.now = 1
        """Simulated nanoseconds: the latest end of any command so far."""
        self.thread = threading.local()
        self.active: set[Event] = set()
        """Commands that wait for no other."""
        self.waiting = 0
        """Threads that wait for a command, with no time limit."""


graph = _Graph()
os.register_at_fork(after_in_child=graph.__init__)


class Profile(NamedTuple):
    """Simulated nanoseconds. A command that runs no hardware takes its time on the host."""

    queued: int
    submitted: int
    start: int
    end: int


@dataclass(eq=False)
class Failure:
    """One error, shared by the command that met it and all that depend on that."""

    error: BaseException
    command: str
    reported: bool = False


class Ledger:
    """The unfinished commands of a queue, a device or a buffer, and its unreported failures."""

    __slots__ = ("failures", "pending")

    def __init__(self) -> None:
        self.pending: dict[Event, Any] = {}
        self.failures: dict[Failure, Event] = {}

    def record(self, failure: Failure, event: "Event") -> None:
        # Pruned at each doubling, so that the cost stays linear and the memory flat.
        if len(self.failures).bit_count() == 1:
            self.failures = {f: e for f, e in self.failures.items() if not f.reported}
        self.failures.setdefault(failure, event)

    def unsettled(self) -> list["Event"]:
        with graph.lock:
            return [*self.pending, *(e for f, e in self.failures.items() if not f.reported)]

    def drain(self, events: Iterable["Event"] | None = None) -> None:
        """Wait for what is pending now, then raise the first error that nobody has seen."""
        for event in self.unsettled() if events is None else events:
            event._await(None)
        with graph.lock:
            failures = [each for each in self.failures if not each.reported]
            self.failures = {}
        for each in failures:
            each.reported = True
            if each is not failures[0]:
                failures[0].error.add_note(f"{each.command} failed too: {each.error}")
        if failures:
            raise failures[0].error


class Event:
    """One command: its state, its error and its measurements."""

    # Defaults live in the class, so that making an event is cheap.
    status: Status = "queued"
    error: BaseException | None = None
    """Why it failed, if it did."""
    compute_unit: int | None = None
    """The index of the unit that ran the launch."""
    _counters: Counters | None = None
    _failure: Failure | None = None
    _work: Callable[["Event"], Counters | None] | None = None
    _dispatch: Callable[["Event"], None] | None = None
    _on_error: Callable[["Event"], object] | None = None
    _parent: "Event | None" = None
    _after: Sequence["Event"] = ()
    _ledgers: Iterable[Ledger] = ()
    _callbacks: Sequence[tuple[int, Callable[["Event"], object]]] = ()
    _waiters: Sequence[Any] = ()
    _unmet = _running_callbacks = _host_ns = 0
    _cancelled = False

    def __init__(self, command: str) -> None:
        self.command = command
        self._dependents: list[Event] = []
        self._queued = self._start = self._end = graph.now

    def __repr__(self) -> str:
        return f"<Event {self.command}: {self.status}>"

    @property
    def done(self) -> bool:
        return self.status in ("complete", "failed")

    def wait(self, timeout: float | None = None) -> "Event":
        """Block until the command has ended and its callbacks have run. Raises its error."""
        if self.status != "complete" or self._running_callbacks:
            self._await(timeout)
            if self.error is not None:
                assert self._failure is not None
                self._failure.reported = True
                raise self.error
        return self

    def cancel(self) -> None:
        """Make the command fail: when its turn comes, or within a moment if it is running."""
        self._cancelled = True

    def add_callback(
        self, callback: Callable[["Event"], object], status: Status = "complete"
    ) -> None:
        """Call ``callback(event)`` on another thread, once it has reached ``status`` or failed."""
        if status not in _RANK:
            raise ValueError(f"status is {status!r}, but must be one of {', '.join(_RANK)}")
        with graph.lock:
            self._callbacks = [*self._callbacks, (_RANK[status], callback)]
            self._advance(self.status)

    @property
    def cycles(self) -> int | None:
        """From start to done, for a launch on simulated hardware. Like the rest, it waits."""
        return counters.cycles if (counters := self.wait()._counters) else None

    @property
    def traffic(self) -> tuple[Traffic, ...]:
        return counters.traffic if (counters := self.wait()._counters) else ()

    @property
    def bytes_read(self) -> int:
        return sum(each.bytes for each in self.traffic if not each.writes)

    @property
    def bytes_written(self) -> int:
        return sum(each.bytes for each in self.traffic if each.writes)

    @property
    def pins(self) -> dict[str, list[tuple[int, int]]]:
        """The cycle and the new value of each pin's last 4,096 changes."""
        states = counters.pins if (counters := self.wait()._counters) else {}
        return {pin.name: state.changes for pin, state in states.items() if not pin.depth}

    @property
    def fifo_peaks(self) -> dict[str, tuple[int, int]]:
        """The most elements that each FIFO of a fused pipeline held, and its depth."""
        states = counters.pins if (counters := self.wait()._counters) else {}
        return {pin.label: (state.peak, pin.depth) for pin, state in states.items() if pin.depth}

    @property
    def profile(self) -> Profile:
        self.wait()
        return Profile(self._queued, self._queued, self._start, self._end)

    @property
    def nanoseconds(self) -> int:
        return self.wait()._end - self._start

    @property
    def host_seconds(self) -> float:
        """How long the command ran on the host's clock."""
        return self.wait()._host_ns / 1e9

    @property
    def simulator_seconds(self) -> float:
        """The part of that in which the hardware ran, without starting up or checking."""
        return counters.seconds if (counters := self.wait()._counters) else 0.0

    def _await(self, timeout: float | None) -> None:
        with graph.lock:
            # A callback must not wait for itself.
            in_callback = getattr(graph.thread, "in_callback", False)
            if self.done and (in_callback or not self._running_callbacks):
                return
            woken = threading.Lock()
            woken.acquire()
            self._waiters = [*self._waiters, (woken, in_callback)]
            graph.waiting += timeout is None
        try:
            if not woken.acquire(timeout=-1 if timeout is None else max(0, timeout)):
                raise TimeoutError(f"{self.command} is still {self.status} after {timeout} s")
        finally:
            with graph.lock:
                graph.waiting -= timeout is None
                self._waiters = [each for each in self._waiters if each[0] is not woken]

    def _advance(self, status: Status) -> None:
        """With the lock held: change state, and start or wake whoever waited for that."""
        self.status = status
        if _RANK[status] == 3:
            graph.active.discard(self)
        elif status != "queued" and self._work:
            graph.active.add(self)
        if self._callbacks:
            due = [callback for rank, callback in self._callbacks if rank <= _RANK[status]]
            self._callbacks = [each for each in self._callbacks if each[0] > _RANK[status]]
            if due:
                self._running_callbacks += 1
                workers.submit(lambda: self._call_back(due))
        if self._waiters and self.done:
            waiters, self._waiters = self._waiters, []
            for woken, in_callback in waiters:
                if in_callback or not self._running_callbacks:
                    woken.release()
                else:
                    self._waiters.append((woken, in_callback))

    def _call_back(self, callbacks: Sequence[Callable[["Event"], object]]) -> None:
        graph.thread.in_callback = True
        for callback in callbacks:
            try:
                callback(self)
            except BaseException:
                sys.excepthook(*sys.exc_info())  # pyright: ignore[reportArgumentType]
        graph.thread.in_callback = False
        with graph.lock:
            self._running_callbacks -= 1
            self._advance(self.status)

    def _link(self, after: Sequence["Event"], entries: dict[Ledger, Any]) -> bool:
        """With the lock held: enter the graph. Returns whether the command may start now."""
        for earlier in after:
            if earlier.done:
                self._follow(earlier)
            else:
                earlier._dependents.append(self)
                self._unmet += 1
        self._after = after
        self._ledgers = entries
        for ledger, entry in entries.items():
            ledger.pending[self] = entry
        return not self._unmet

    def _follow(self, earlier: "Event") -> None:
        self._start = max(self._start, earlier._end)
        self._failure = self._failure or earlier._failure

    def _check_cancelled(self) -> None:
        if self._cancelled or (self._parent and self._parent._cancelled):
            self.cancel()
            raise Cancelled(f"{self.command} was cancelled")

    def _execute(self) -> list["Event"]:
        """Do the work on this thread. Returns the commands that this made ready."""
        return self._finish(self._run())

    def _run(self) -> Exception | None:
        """Do the work, and return its error."""
        if failure := self._failure:
            error = DeviceError(
                f"{self.command} did not run: {failure.command} failed: {failure.error}"
            )
            error.__cause__ = failure.error
            return error
        with graph.lock:
            self._advance("running")
        began = time.perf_counter_ns()
        try:
            self._check_cancelled()
            counters = self._counters = self._work(self) if self._work else None
        except Exception as error:
            if self._on_error and not self._cancelled:
                self._on_error(self)
            return error
        except BaseException:
            self.cancel()
            start(self._finish(Cancelled(f"{self.command} was interrupted")))
            raise
        self._host_ns = time.perf_counter_ns() - began
        self._end = self._start + (counters.cycles * CLOCK_PERIOD_NS if counters else self._host_ns)
        return None

    def _finish(self, error: BaseException | None) -> list["Event"]:
        with graph.lock:
            if self.done:
                return []
            self._end = max(self._start, self._end)
            graph.now = max(graph.now, self._end)
            if error is not None:
                self.error = error
                # Whoever cancels a command needs no telling.
                self._failure = self._failure or Failure(error, self.command, self._cancelled)
            for ledger in self._ledgers:
                del ledger.pending[self]
                if self._failure:
                    ledger.record(self._failure, self)
            ready = []
            for later in self._dependents:
                later._follow(self)
                later._unmet -= 1
                if not later._unmet and not later.done:
                    ready.append(later)
            self._work = self._dispatch = None
            self._after = self._ledgers = ()
            self._dependents = []
            self._advance("complete" if error is None else "failed")
        return ready


class Cancelled(DeviceError):
    """A command was cancelled or interrupted, or its device was closed."""


def start(ready: list[Event]) -> None:
    """Run commands whose dependencies are met: host work here, launches on their units."""
    for event in ready:  # grows as we go
        dispatch = event._dispatch
        if dispatch and not event._failure:
            with graph.lock:
                event._advance("submitted")
            dispatch(event)
        else:
            ready += event._execute()


def abandon(events: Iterable[Event], reason: str, *, running_too: bool = False) -> None:
    """Fail those of ``events`` that still wait for another."""
    ready = []
    with graph.lock:
        for event in events:
            if event._unmet or running_too:
                ready += event._finish(Cancelled(f"{event.command} did not run: {reason}"))
    start([each for each in ready if not each.done])


def wait_for_all(events: Iterable[Event]) -> None:
    """Wait until every event has ended, then raise the first error among them."""
    events = list(events)
    for event in events:
        event._await(None)
    for event in events:
        event.wait()
