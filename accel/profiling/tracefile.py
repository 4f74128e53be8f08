"""A trace in the Trace Event Format, which Perfetto reads."""

import fcntl
import itertools
import json
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from .. import files

_END = b"\n]\n"


class Track(NamedTuple):
    """A row of the viewer. The format calls its group a process, and the row a thread."""

    pid: int
    tid: int


class TraceFile:
    """Whole JSON after every event, so a program that crashes or never exits leaves a trace.

    Times are those of ``time.perf_counter_ns``.
    """

    def __init__(self, path: Path) -> None:
        files.check_folder(path)
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:  # another process inherited the same setting
            self._file.close()
            self._file = path.with_stem(f"{path.stem}-{os.getpid()}").open("wb")
        self._file.truncate(0)
        self._size, self._owner, self._lock = 0, os.getpid(), threading.RLock()
        self._began, self._numbers = time.perf_counter_ns(), itertools.count(1)
        self._groups: dict[str, int] = {}
        self._tracks: dict[tuple[str, str], Track] = {}
        self._busy_until: dict[Track, int] = {}
        self._group("Host")

    def track(self, group: str, name: str) -> Track:
        with self._lock:
            if (group, name) not in self._tracks:
                track = self._tracks[group, name] = Track(self._group(group), next(self._numbers))
                self._write([_event("M", "thread_name", track, args={"name": name})])
            return self._tracks[group, name]

    def free_track(self, group: str, name: str, start: int, end: int) -> Track:
        """Slices on one track must nest, so those that overlap get further tracks."""
        with self._lock:
            names = (f"{name} ({lane})" if lane > 1 else name for lane in itertools.count(1))
            tracks = (self.track(group, each) for each in names)
            track = next(each for each in tracks if self._busy_until.get(each, 0) <= start)
            self._busy_until[track] = end
            return track

    def slice(self, track: Track, name: str, start: int, end: int, /, **details: Any) -> None:
        times = {"ts": self._microseconds(start), "dur": (end - start) / 1000}
        self._write([_event("X", name, track, **times, args=details)])

    def counter(self, track: Track, name: str, unit: str, steps: Iterable[tuple[int, Any]]) -> None:
        self._write(
            _event("C", name, track, ts=self._microseconds(at), args={unit: value})
            for at, value in steps
        )

    def arrow(self, source: Track, left: int, target: Track, arrived: int) -> None:
        """From the slice that holds the time ``left`` to the one that holds ``arrived``."""
        shared = {"id": next(self._numbers), "cat": "accel"}
        start = _event("s", "command", source, ts=self._microseconds(left), **shared)
        finish = _event("f", "command", target, ts=self._microseconds(arrived), bp="e", **shared)
        self._write([start, finish])

    def close(self) -> None:
        with self._lock:
            self._file.close()

    @property
    def recording(self) -> bool:
        """Not in a forked child, which would write over its parent's events."""
        return self._owner == os.getpid() and not self._file.closed

    def _group(self, name: str) -> int:
        if name not in self._groups:
            pid = self._groups[name] = next(self._numbers)
            self._write([_event("M", "process_name", Track(pid, pid), args={"name": name})])
        return self._groups[name]

    def _microseconds(self, at: int) -> float:
        return (at - self._began) / 1000

    def _write(self, events: Iterable[str]) -> None:
        text = ",\n".join(events).encode()
        with self._lock:
            if self.recording:
                text = (b",\n" if self._size else b"[\n") + text
                os.pwrite(self._file.fileno(), text + _END, self._size)
                self._size += len(text)


def _event(phase: str, name: str, track: Track, **fields: Any) -> str:
    return json.dumps({"ph": phase, "name": name, **track._asdict(), **fields})
