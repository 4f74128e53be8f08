"""Feeding a launch's streams: from buffers in one go, and from pipes a window at a time."""

from collections.abc import Callable, Mapping, Sequence
from mmap import mmap
from typing import Protocol

from .mailbox import SHORT_PATIENCE, STAGING_BYTES, STREAM_REPORT, WINDOW, StreamSide


class End(Protocol):
    """A launch's end of a pipe."""

    def peek(self, most: int, packet: int) -> tuple[bytes, bool]:
        """Whole packets that wait, or the rest of the stream; and whether they end it."""
        ...

    def room(self, packet: int) -> int: ...

    def consume(self, count: int) -> None: ...

    def produce(self, data: bytes, *, last: bool) -> None: ...

    @property
    def exhausted(self) -> bool:
        """Whether all that the launch may read has been read."""
        ...


class Plumbing(Protocol):
    """The pipes of one launch."""

    @property
    def ends(self) -> Mapping[str, End]: ...

    def check(self) -> None:
        """Raise if the launch must stop."""
        ...

    def block(self, names: Sequence[str], ready: Callable[[], bool], *, certain: bool) -> bool:
        """Wait until ``ready``; unless ``certain`` that the kernel is stalled, not for long.

        Returns False if a free-running kernel is no longer wanted.
        """
        ...


class Feeder:
    """Keeps the window of one stream port."""

    def __init__(self, side: StreamSide, pages: mmap, source: End | tuple[int, int]) -> None:
        """``source`` is a pipe's end, or a buffer's address in the word store and its size."""
        self.side, self._pages = side, pages
        self.name = side.argument.name
        self.end = None if isinstance(source, tuple) else source
        self.size = source[1] if isinstance(source, tuple) else None
        self.state = dict.fromkeys(STREAM_REPORT.fields, 0)
        if isinstance(source, tuple):
            self._write(base=source[0], end=source[1], ends=1, open=0)

    def _write(self, **window: int) -> None:
        self._pages[self.side.window_at : self.side.report_at] = WINDOW.pack(**window)

    def can_move(self) -> bool:
        packet = self.side.port.word_bytes
        assert self.end is not None
        return bool(self.end.room(packet) if self.side.writes else self.end.peek(packet, packet)[0])

    def refill(self) -> None:
        if self.end is None:
            return
        side, position, ends = self.side, self.state["bytes"], False
        if side.writes:
            count = min(STAGING_BYTES, self.end.room(side.port.word_bytes))
        else:
            data, ends = self.end.peek(STAGING_BYTES, side.port.word_bytes)
            count = len(data)
            self._pages[side.staging_at : side.staging_at + count] = data
        is_open = side.writes or not self.end.exhausted
        self._write(base=side.staging_at - position, end=position + count, ends=ends, open=is_open)

    def collect(self) -> None:
        """Pass on what has moved since the last time."""
        side, before = self.side, self.state["bytes"]
        self.state = STREAM_REPORT.unpack(self._pages, side.report_at)
        count = self.state["bytes"] - before
        if self.end is None or not (count or self.state["ended"]):
            return
        if side.writes:
            data = self._pages[side.staging_at : side.staging_at + count]
            self.end.produce(data, last=bool(self.state["ended"]))
        else:
            self.end.consume(count)

    @property
    def hungry(self) -> bool:
        return bool(self.state["hungry"]) and not (self.end and self.end.exhausted)

    @property
    def complete(self) -> bool:
        return self.state["bytes"] == self.size


class Pacer:
    """Decides, in each pause of the harness, whether and when to go on.

    Silence may mean that the kernel is stalled or that it computes. So it gets ever longer runs,
    with sleep between them, and counts as stalled only after its watchdog's cycles.
    """

    def __init__(self, feeders: Sequence[Feeder], plumbing: Plumbing | None, watchdog: int) -> None:
        self._feeders, self._plumbing, self._watchdog = feeders, plumbing, watchdog
        self._now = self.silent = 0

    @property
    def patience(self) -> int:
        """The silent cycles after which the next run is to pause."""
        return max(SHORT_PATIENCE, min(8 * self.silent, self._watchdog - self.silent))

    def go_on(self, now: int, waited: int) -> bool:
        """False once a free-running kernel has come to rest for good."""
        still = waited >= now - self._now - 2
        self._now, self.silent = now, waited + self.silent * still
        certain = self.silent >= self._watchdog
        if self._plumbing is None:
            return not (certain or all(each.complete for each in self._feeders))
        hungry = [each for each in self._feeders if each.hungry]
        self._plumbing.check()
        if not hungry:
            return not certain

        def ready() -> bool:
            return any(each.can_move() for each in hungry)

        wanted = self._plumbing.block([each.name for each in hungry], ready, certain=certain)
        if ready():
            self.silent = 0
        return wanted
