"""Command queues."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .buffer import BYTE, Region, Use, host_array
from .event import Event, Ledger, graph, start

if TYPE_CHECKING:
    from .device import Device

WaitList = Event | Iterable[Event] | None


class Queue:
    """Commands return an event at once, and run when all that they wait for is complete.

    In order, a command waits for the one before. A failure passes on to the commands that wait for
    it, and in order to all later ones until the host has seen it, through a ``wait`` or ``finish``.
    Transfers run on the thread that makes them ready; their arrays are not copied, so leave those
    alone until the event is complete.
    """

    def __init__(self, device: "Device", *, out_of_order: bool = False) -> None:
        self.device, self.out_of_order = device, out_of_order
        self.on_error: Callable[[Event], object] | None = None
        """Told of each command whose own work fails, before that ends. It must not block."""
        self._ledger = Ledger()
        self._gate: Event | None = None
        """What every later command waits for: the last command, or the last barrier."""

    def __enter__(self) -> "Queue":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.finish()

    def finish(self) -> None:
        """Wait for every command so far, and raise the first error that nobody has seen."""
        self._ledger.drain()

    def write(self, target: Region, data: Any, *, wait_for: WaitList = None) -> Event:
        """Copy an array into a buffer or a rectangle of the same size."""
        array = host_array(data)
        self._check(target)._check_transfer(array)
        return self._transfer("write", lambda: target._put(array), wait_for, written=target)

    def read(self, source: Region, out: NDArray[Any], *, wait_for: WaitList = None) -> Event:
        """Copy a buffer or a rectangle into an array of the same size, which may be a slice."""
        if not (isinstance(out, np.ndarray) and out.flags.writeable):
            raise TypeError("read needs a writable numpy array to fill")
        self._check(source)._check_transfer(host_array(out))
        return self._transfer("read", lambda: source._get(out), wait_for, read=source)

    def copy(self, source: Region, target: Region, *, wait_for: WaitList = None) -> Event:
        """Copy between buffers or rectangles of one size, which must not overlap."""
        self._check(source)
        self._check(target)._check_transfer(source._bytes)
        if np.shares_memory(source._bytes, target._bytes):
            raise ValueError("the source and the target of a copy overlap")
        return self._transfer("copy", lambda: target._put(source._bytes), wait_for, source, target)

    def fill(self, target: Region, pattern: Any, *, wait_for: WaitList = None) -> Event:
        """Repeat a number of the target's dtype, or the bytes of an array or numpy scalar."""
        self._check(target)
        if type(pattern) in (int, float):
            pattern = _element(pattern, target.dtype)
        array = host_array(pattern)
        unit = np.array(array, array.dtype.newbyteorder("="), order="C").reshape(-1).view(BYTE)
        row = target._bytes.shape[-1]
        if not unit.size or row % unit.size:
            raise ValueError(f"a pattern of {unit.size} bytes does not divide {row} bytes")
        # Whole words, since numpy broadcasts a short run of bytes slowly.
        word = f"u{min(8, unit.size & -unit.size)}"
        shape = (*target._bytes.shape[:-1], row // unit.size, unit.view(word).size)

        def work() -> None:
            np.copyto(target._bytes.view(word).reshape(shape), unit.view(word))

        return self._transfer("fill", work, wait_for, written=target)

    def touch(self, *regions: Region, wait_for: WaitList = None) -> Event:
        """A command that moves nothing, but takes its turn and counts as a use of ``regions``."""
        uses = [(each, self._check(each)._use(False)) for each in regions]
        return self._enqueue(Event("touch"), wait_for, uses)

    def marker(self, *, wait_for: WaitList = None) -> Event:
        """Complete when ``wait_for`` is or, without that, when all earlier commands are."""
        return self._enqueue(Event("marker"), wait_for, joins=True)

    def barrier(self, *, wait_for: WaitList = None) -> Event:
        """A marker that all later commands wait for."""
        return self._enqueue(Event("barrier"), wait_for, joins=True, gates=True)

    def _check(self, region: Region) -> Region:
        if not isinstance(region, Region):
            raise TypeError(f"expected a buffer or a rectangle, but got a {type(region).__name__}")
        if region.context is not self.device.context:
            raise ValueError("the buffer belongs to another context than the queue's device")
        return region

    def _transfer(
        self,
        command: str,
        work: Callable[[], None],
        wait_for: WaitList,
        read: Region | None = None,
        written: Region | None = None,
    ) -> Event:
        event = Event(command)
        event._work = lambda _: work()
        regions = [(each, each is written) for each in (read, written) if each is not None]
        return self._enqueue(event, wait_for, [(r, r._use(writes)) for r, writes in regions])

    def _enqueue(
        self,
        event: Event,
        wait_for: WaitList,
        uses: Sequence[tuple[Region, Use]] = (),
        *,
        joins: bool = False,
        gates: bool = False,
    ) -> Event:
        after = wait_list(wait_for)
        event._on_error = self.on_error
        entries: dict[Ledger, Any] = {self._ledger: None, self.device._ledger: None}
        for region, use in uses:
            ledger = region._allocation.users
            if other := entries.get(ledger):
                use = Use(
                    min(use.start, other.start),
                    max(use.stop, other.stop),
                    use.writes | other.writes,
                )
            entries[ledger] = use
        with graph.lock:
            self.device._check_open()
            if joins and self.out_of_order and not after:
                after = self._ledger.unsettled()
            gate = self._gate
            if gate and not (gate.done and (gate._failure is None or gate._failure.reported)):
                after.append(gate)
            if gates or not self.out_of_order:
                self._gate = event
            ready = event._link(after, entries)
        if ready:
            start([event])
        return event


def wait_list(wait_for: WaitList) -> list[Event]:
    if wait_for is None:
        return []
    events = [wait_for] if isinstance(wait_for, Event) else list(wait_for)
    for each in events:
        if not isinstance(each, Event):
            raise TypeError(f"wait_for takes events, but got a {type(each).__name__}")
    return events


def _element(number: float, dtype: np.dtype[Any]) -> Any:
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not (isinstance(number, int) and limits.min <= number <= limits.max):
            raise ValueError(f"{number} is not a value of the buffer's dtype, {dtype}")
    return dtype.type(number)
