"""Compute units: a simulator each, started on first use and shared out among launches."""

import collections
import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from functools import partial

from accel_sim.driver import Driver
from accel_sim.errors import DeviceError, Fault

from . import workers
from .event import Event, start

MAX_SIMULATORS = max(16, 2 * (os.cpu_count() or 1))
"""In one process. To start another, the one that has been idle longest is closed."""
MAX_PIPED = max(64, MAX_SIMULATORS)
"""Launches on pipes cannot wait for each other's units, so they may go up to this."""


class _Census:
    """The units that have a simulator."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.busy: set[Unit] = set()
        self.piped: set[Unit] = set()
        self.idle: dict[Unit, None] = {}


_census = _Census()
os.register_at_fork(after_in_child=_census.__init__)


class Unit:
    def __init__(self, index: int, start_driver: Callable[[], Driver], keeps_state: bool) -> None:
        self.index, self.keeps_state = index, keeps_state
        self._evicted = False
        self.free_at = 0
        """The simulated time at which its last launch ended."""
        self._start_driver = start_driver
        self._driver: Driver | None = None

    @contextlib.contextmanager
    def driver(self, *, piped: bool = False) -> Iterator[Driver]:
        self._claim(piped)
        try:
            if self._evicted:
                self._evicted = False
                raise DeviceError(
                    f"this kernel's simulator was closed to stay within {MAX_SIMULATORS}, and any "
                    "state that it kept is lost; the next launch starts it afresh"
                )
            self._driver = self._driver or self._start_driver()
            yield self._driver
        except Fault:
            raise
        except BaseException:
            self._stop(abruptly=True)
            raise
        finally:
            with _census.changed:
                _census.busy.discard(self)
                _census.piped.discard(self)
                if self._driver:
                    _census.idle[self] = None
                _census.changed.notify_all()

    def _claim(self, piped: bool) -> None:
        with _census.changed:
            if self in _census.idle:
                del _census.idle[self]
            else:
                self._driver = None  # any that it has is the parent's, from before a fork
                if piped and len(_census.piped) >= MAX_PIPED:
                    raise DeviceError(f"at most {MAX_PIPED} launches on pipes can run together")
                _census.changed.wait_for(lambda: piped or len(_census.busy) < MAX_SIMULATORS)
                while (
                    _census.idle
                    and len(_census.busy | _census.piped) + len(_census.idle) >= MAX_SIMULATORS
                ):
                    victim = min(_census.idle, key=lambda each: each.keeps_state)
                    victim._evicted = victim.keeps_state
                    victim.close()
            (_census.piped if piped else _census.busy).add(self)

    def _stop(self, *, abruptly: bool) -> None:
        driver, self._driver = self._driver, None
        if driver:
            driver.simulator.close(abruptly=abruptly)

    def close(self) -> None:
        with _census.changed:
            if self in _census.idle:
                del _census.idle[self]
                self._stop(abruptly=False)


class UnitPool:
    """The units of one design on one device. Launches get them first come, first served."""

    def __init__(self, start_driver: Callable[[], Driver], *, keeps_state: bool) -> None:
        self.units = [Unit(index, start_driver, keeps_state) for index in range(MAX_PIPED + 1)]
        self._lock = threading.Lock()
        self._taken: set[int] = set()
        self._waiting: collections.deque[tuple[Event, int]] = collections.deque()

    def dispatch(self, count: int, event: Event, *, inline: bool = False) -> None:
        """Run ``event`` on one of the first ``count`` units: here, if ``inline`` and free."""
        with self._lock:
            index = next((each for each in range(count) if each not in self._taken), None)
            if index is None:
                self._waiting.append((event, count))
                return
            self._taken.add(index)
        if inline:
            self._serve(index, event)
        else:
            workers.submit(partial(self._serve, index, event))

    def _serve(self, index: int, event: Event) -> None:
        unit = self.units[index]
        event.compute_unit, event._start = index, max(event._start, unit.free_at)
        try:
            outcome = event._run()
            unit.free_at = event._end
        finally:
            # Before the event ends, so that whoever waits for it finds the unit free.
            self._release(index)
        start(event._finish(outcome))

    def _release(self, index: int) -> None:
        with self._lock:
            waiting = next((each for each in self._waiting if index < each[1]), None)
            if waiting is None:
                self._taken.remove(index)
                return
            self._waiting.remove(waiting)
        workers.submit(partial(self._serve, index, waiting[0]))
