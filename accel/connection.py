"""A launch's hold on its pipes: moving bytes, stalling, and noticing that all are stalled."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

from accel_sim import deadlock
from accel_sim.deadlock import Wait
from accel_sim.errors import DeviceError, Fault
from accel_sim.simulators import TICK_SECONDS

from .event import Event, graph
from .pipe import Channel, Pipe, network

STARVATION_SECONDS = 1.0
"""How long the host must have waited, with nothing able to run, before that is an error."""
STARVATION_SECONDS_WITH_THREADS = 60.0
"""The same while the program has other threads, which may yet feed a pipe."""


class End:
    """``need`` is how many bytes a reader may take, or None to go by TLAST."""

    def __init__(self, channel: Channel, writes: bool, need: int | None) -> None:
        self.channel, self.writes, self.need = channel, writes, need
        self.record: bytearray | None = None
        """All that has passed, if someone wants to check it."""

    @property
    def exhausted(self) -> bool:
        return self.need == 0 and not self.writes

    def peek(self, most: int, packet: int) -> tuple[bytes, bool]:
        channel = self.channel
        with network.lock:
            boundary = channel.boundaries[0] - channel.consumed if channel.boundaries else None
            limit = boundary if self.need is None else self.need
            count = min(len(channel.data), most, max(packet, channel.share))
            ends = limit is not None and limit <= count
            return bytes(channel.data[: limit if ends else count - count % packet]), ends

    def room(self, packet: int) -> int:
        free = self.channel.capacity - len(self.channel.data)
        return min(free, max(packet, self.channel.share)) if free >= packet else 0

    @property
    def is_meagre(self) -> bool:
        """Whether the other end could still add much to what this one can move."""
        channel = self.channel
        if self.writes:
            return channel.capacity - len(channel.data) < channel.batch
        return len(channel.data) < channel.batch and not (channel.boundaries or self.exhausted)

    def consume(self, count: int) -> None:
        if self.record is not None:
            self.record += self.channel.data[:count]
        if self.need is not None:
            self.need = max(0, self.need - count)
        self.channel.drop(count)

    def produce(self, data: bytes, *, last: bool) -> None:
        if self.record is not None:
            self.record += data
        self.channel.append(data, last=last)


class Connection:
    """``pipes`` gives each argument's pipe, whether it is written, and the bytes to be read.

    A route is a free-running kernel. It lasts until its inputs are released or taken over.
    """

    def __init__(
        self,
        name: str,
        pipes: Mapping[str, tuple[Pipe, bool, int | None]],
        *,
        is_route: bool = False,
        by_host: bool = False,
    ) -> None:
        self.name, self.is_route, self._by_host = name, is_route, by_host
        self.ends = {key: End(pipe._channel, *rest) for key, (pipe, *rest) in pipes.items()}  # pyright: ignore[reportArgumentType]
        self._pipes = [] if is_route else [pipe for pipe, *_ in pipes.values()]
        self.changed = threading.Condition(network.lock)
        self.event: Event | None = None
        self._error: DeviceError | None = None
        self._stalled_on: Sequence[End] = ()
        self._ready: Callable[[], bool] | None = None
        self._certain = self._retiring = self._gathering = False

    def __str__(self) -> str:
        return self.name

    def __enter__(self) -> "Connection":
        with network.lock:
            for end in self.ends.values():
                while (other := end.channel.ends.setdefault(end.writes, self)) is not self:
                    try:
                        self._take_over(other, end)
                    except BaseException:
                        self._leave()
                        raise
            network.connections.add(self)
        return self

    def _take_over(self, other: "Connection", end: End) -> None:
        if not other.is_route:
            raise ValueError(f"{other} is still at that end of {end.channel}")
        other._retiring = True
        for each in other.ends.values():
            each.need = each.need if each.writes else 0
        other.changed.notify()
        self._stall(
            [end], lambda: end.channel.ends.get(end.writes) is not other, certain=True, tick=0.005
        )

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        with network.lock:
            for end in self.ends.values() if error and not self._by_host else ():
                channel = end.channel
                channel.last_failure = f"; {self} failed on it earlier: {error}"
                if peer := channel.ends.get(not end.writes):
                    cause = f"{self}, at the other end of {channel}, failed: {error}"
                    peer._fail(error if isinstance(error, _Spread) else _Spread(cause))
                # Half a stream would put every later launch out of step.
                channel.drop(len(channel.data))
            self._leave()

    def _leave(self) -> None:
        for end in self.ends.values():
            if end.channel.ends.get(end.writes) is self:
                del end.channel.ends[end.writes]
        network.connections.discard(self)
        self._pipes = []
        _wake_gatherers()

    def wake(self) -> None:
        """Its thread, unless that would only fall asleep again."""
        if not (self._may_gain() if self._gathering else self._is_stalled()):
            self._gathering = False
            self.changed.notify()

    def _fail(self, error: DeviceError) -> None:
        self._error = self._error or error
        self.changed.notify()

    def check(self) -> None:
        if self.event:
            self.event._check_cancelled()
        if self._error:
            raise self._error

    def block(self, names: Sequence[str], ready: Callable[[], bool], *, certain: bool) -> bool:
        def unwanted() -> bool:
            inputs = [end.channel for end in self.ends.values() if not end.writes]
            gone = any(each.released and not each.data and True not in each.ends for each in inputs)
            return (
                self.is_route
                and (self._retiring or gone)
                and not any(self.ends[n].writes for n in names)
            )

        with network.lock:
            if not certain:
                self._let_data_gather()
            self._stall(
                [self.ends[name] for name in names], lambda: ready() or unwanted(), certain=certain
            )
            return ready() or not (certain and unwanted())

    def _let_data_gather(self) -> None:
        """Sleep while that makes the next run longer. Only speed depends on this."""
        self._gathering = self._may_gain()
        if self._gathering:
            self.changed.wait(TICK_SECONDS)
            self._gathering = False

    def _may_gain(self) -> bool:
        """Whether a launch is running behind the meagre ends of this one."""
        behind: list[Connection] = [self]
        for each in behind:  # grows as we go
            for end in each.ends.values():
                peer = end.channel.ends.get(not end.writes)
                if peer and peer not in behind and end.is_meagre:
                    if not (peer._gathering or peer._is_stalled()):
                        return True
                    behind.append(peer)
        return False

    def _stall(
        self,
        ends: Sequence[End],
        ready: Callable[[], bool],
        *,
        certain: bool,
        tick: float = TICK_SECONDS,
    ) -> None:
        self._stalled_on, self._ready, self._certain, since = ends, ready, certain, None
        try:
            self.check()
            while not ready():
                if not certain and all(each._is_stalled() for each in network.connections):
                    return
                if certain:
                    _report_deadlock()
                    since = (since or time.monotonic()) if self._is_starving() else None
                    self._report_starvation(since)
                _wake_gatherers()
                if not self._error and not self.changed.wait(tick) and not certain:
                    return
                self.check()
        finally:
            self._ready = None

    def _is_stalled(self) -> bool:
        return self._ready is not None and not self._ready()

    def _waits(self) -> list[Wait]:
        return [
            Wait(self, end.channel.ends.get(not end.writes), str(end.channel), end.writes)
            for end in self._stalled_on
        ]

    def _is_starving(self) -> bool:
        """The host waits, yet no command can run but those that are stalled on pipes."""
        connections = network.connections
        hosts = graph.waiting + sum(each._by_host for each in connections)
        if (
            self.is_route
            or not hosts
            or not all(c._is_stalled() and c._certain for c in connections)
        ):
            return False
        return graph.active.copy() <= {each.event for each in connections}

    def _report_starvation(self, since: float | None) -> None:
        threads = sum(not each.daemon for each in threading.enumerate())
        hosts = graph.waiting + sum(each._by_host for each in network.connections)
        patience = STARVATION_SECONDS if threads <= hosts else STARVATION_SECONDS_WITH_THREADS
        lonely = [
            end
            for end in self._stalled_on
            if (not end.writes) not in end.channel.ends or end.channel.ends[not end.writes].is_route
        ]
        if since is not None and lonely and time.monotonic() - since > patience:
            waits = "; ".join(str(wait) for wait in self._waits())
            advice = "Kernels on one pipe must run together, as on an out-of-order queue"
            detail = f"{waits}{lonely[0].channel.last_failure}. {advice}"
            self._fail(Fault(self.name, "starved", detail))

    def read_all(self) -> dict[str, bytearray]:
        """All that the readers need, as it comes. The host takes nothing unless it gets all."""
        readers = {name: end for name, end in self.ends.items() if not end.writes}
        for end in readers.values():
            end.record = bytearray()
        with network.lock:
            try:
                while hungry := [name for name, end in readers.items() if not end.exhausted]:
                    self.block(
                        hungry, lambda: any(readers[n].channel.data for n in hungry), certain=True
                    )
                    for end in readers.values():
                        end.consume(min(end.need or 0, len(end.channel.data)))
            except BaseException:
                for end in readers.values() if self._by_host else ():
                    end.channel.data[:0] = end.record or b""
                    end.channel.consumed -= len(end.record or b"")
                raise
        return {name: end.record or bytearray() for name, end in readers.items()}


class _Spread(DeviceError):
    """A failure that reached a launch through a pipe."""


def _wake_gatherers() -> None:
    """A launch has stopped running, and may be the one that they were waiting on."""
    for each in network.connections:
        if each._gathering:
            each.wake()


def _report_deadlock() -> None:
    """Fail the launches that wait only for each other."""
    stuck = {
        each
        for each in network.connections
        if each._certain and each._is_stalled() and each._stalled_on
    }
    while outside := {c for c in stuck if any(w.awaited not in stuck for w in c._waits())}:
        stuck -= outside
    waits = [wait for each in sorted(stuck, key=str) for wait in each._waits()]
    if cycle := deadlock.cycle_in(waits):
        for each in stuck:
            each._fail(Fault(each.name, "deadlock", deadlock.describe(cycle)))
