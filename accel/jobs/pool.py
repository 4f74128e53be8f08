"""Jobs on this machine's cores."""

import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

Result = TypeVar("Result")
Job = Callable[..., Result]
_POLL_SECONDS = 0.5


class Jobs:
    """Threads are enough, since the work is in compilers and simulators."""

    is_local = True

    def __init__(self, count: int | None = None, executor: Executor | None = None) -> None:
        self._executor = executor or ThreadPoolExecutor(count or len(os.sched_getaffinity(0)))
        self.closed = threading.Event()
        """Local jobs may watch this, to end early."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self._executor.shutdown(wait=False, cancel_futures=True)

    def run(self, job: Job[Result]) -> Result:
        return job()

    def as_completed(
        self, jobs: Iterable[Job[Result]], *shared: Any
    ) -> Iterator[tuple[int, Result]]:
        """Each job's position and result. All get the ``shared`` arguments, which travel once."""
        finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        positions = {future: at for at, future in enumerate(self._submit(jobs, shared))}
        for future in positions:
            future.add_done_callback(finished.put)
        while positions:
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                self._check_alive()
            else:
                yield positions.pop(future), self._result(future)

    def in_order(self, jobs: Iterable[Job[Result]]) -> Iterator[Result]:
        early, due = {}, 0
        for position, result in self.as_completed(jobs):
            early[position] = result
            while due in early:
                yield early.pop(due)
                due += 1

    def _submit(self, jobs: Iterable[Job[Any]], shared: tuple[Any, ...]) -> list[Future[Any]]:
        return [self._executor.submit(job, *shared) for job in jobs]

    def _result(self, future: Future[Any]) -> Any:
        return future.result()

    def _check_alive(self) -> None:
        """Raise if waiting is of no use."""
