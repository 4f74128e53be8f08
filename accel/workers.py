"""Threads for commands and callbacks.

One starts whenever none is idle, so a job that blocks cannot starve another. They are daemons,
unlike those of concurrent.futures, so an interrupted program does not wait for a long launch.
"""

import os
import queue
import threading
from collections.abc import Callable

IDLE_SECONDS = 5

Job = Callable[[], object]
_idle: list[queue.SimpleQueue[Job]] = []
os.register_at_fork(after_in_child=_idle.clear)


def submit(job: Job) -> None:
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue[Job]()
        threading.Thread(target=_work, args=(inbox,), name="accel-worker", daemon=True).start()
    inbox.put(job)


def _work(inbox: queue.SimpleQueue[Job]) -> None:
    inbox.get()()
    while True:
        _idle.append(inbox)
        try:
            job = inbox.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            try:
                _idle.remove(inbox)
                return
            except ValueError:  # claimed at the last moment
                job = inbox.get()
        job()
        del job
