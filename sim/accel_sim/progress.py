"""Progress of builds and long runs, shown on stderr when that is a terminal."""

import sys
import threading
from typing import Any

_lock = threading.Lock()
_display: Any = None


class Activity:
    """One line of the display. It appears at the first :meth:`show`, and goes at the end."""

    def __init__(self, description: str) -> None:
        self._description, self._task = description, None

    def __enter__(self) -> "Activity":
        return self

    def show(self, fraction: float | None = None, note: str = "") -> "Activity":
        global _display
        if not (sys.stderr and sys.stderr.isatty()):
            return self
        with _lock:
            if _display is None:
                _display = _start_display()
            if self._task is None:
                self._task = _display.add_task(self._description, total=None, note="")
            total = None if fraction is None else 1
            _display.update(self._task, total=total, completed=fraction, note=note)
        return self

    def __exit__(self, *_: object) -> None:
        global _display
        if self._task is not None:
            with _lock:
                _display.remove_task(self._task)
                if not _display.tasks:
                    _display.stop()
                    _display = None


def _start_display() -> Any:
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    display.start()
    return display
