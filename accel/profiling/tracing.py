"""Starting and stopping traces."""

import atexit
import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

VARIABLE = "ACCEL_TRACE"
_open_traces: list[Path] = []
_lock, _whole_program = threading.Lock(), contextlib.ExitStack()
atexit.register(_whole_program.close)


@contextlib.contextmanager
def trace(path: str | os.PathLike[str]) -> Iterator[None]:
    """Record host calls, queues, compute units and DMA in a JSON file that Perfetto opens.

    DMA shows for the kernels that are loaded inside the block, since it needs the probe.
    """
    from .tracefile import TraceFile
    from .tracer import Tracer

    with contextlib.closing(TraceFile(Path(path))) as file, Tracer(file):
        _open_traces.append(Path(path))
        try:
            yield
        finally:
            _open_traces.remove(Path(path))


def is_tracing() -> bool:
    return bool(_open_traces)


def trace_if_asked() -> None:
    """Start the trace that ``ACCEL_TRACE`` names, unless it runs. It lasts as long as we do."""
    if name := os.environ.get(VARIABLE):
        with _lock:
            if Path(name) not in _open_traces:
                try:
                    _whole_program.enter_context(trace(name))
                except (ValueError, OSError) as error:
                    raise ValueError(f"{VARIABLE} is {name!r}: {error}") from None
