"""Jobs on a Dask cluster, which shares no disk with us. Dask reruns those of a lost worker."""

import pickle
import sys
import time
import warnings
from collections.abc import Iterable
from concurrent.futures import Future
from functools import cache
from pathlib import Path
from typing import Any

import distributed

import accel_sim.cache
from accel_sim.errors import DeviceError

from .packing import pack
from .pool import Job, Jobs, Result

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 1800
"""Workers may stand in a batch system's queue for a while."""


@cache
def _release() -> str:
    host = accel_sim.cache.content_of(sorted(Path(__file__).parent.parent.rglob("*.py")))
    return accel_sim.cache.digest(sys.version_info[:2], accel_sim.cache.own_sources(), host)


def _work(release: str, job: bytes, shared: bytes) -> tuple[Any, Exception | None]:
    """On a worker. A job's own error is a result, to tell it from the cluster's."""
    if release != _release():
        raise DeviceError("a worker has another release of accel, Amaranth, cocotb or Python")
    try:
        return pickle.loads(job)(*pickle.loads(shared)), None
    except Exception as error:
        return None, error


class ClusterJobs(Jobs):
    is_local = False

    def __init__(self, scheduler: str) -> None:
        is_file = scheduler.lower().endswith(".json")
        if is_file and not Path(scheduler).is_file():
            raise ValueError(f"there is no scheduler file {scheduler}")
        where: dict[str, Any] = {"scheduler_file" if is_file else "address": scheduler}
        try:
            self._client = distributed.Client(
                **where, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        super().__init__(executor=self._client.get_executor(pure=False))
        self._address, self._deserted_at = scheduler, None

    def __exit__(self, *_: object) -> None:
        # The scheduler drops the jobs of a client that leaves.
        self._client.close()

    def run(self, job: Job[Result]) -> Result:
        return next(self.in_order([job]))

    def _submit(self, jobs: Iterable[Job[Any]], shared: tuple[Any, ...]) -> list[Future[Any]]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # A task, since scattered data would be lost with the worker that held it.
            common: Any = self._client.submit(bytes, pack(shared), pure=False)
            return [self._executor.submit(_work, _release(), pack(job), common) for job in jobs]

    def _result(self, future: Future[Any]) -> Any:
        try:
            result, error = future.result()
        except Exception as error:
            reason = str(error) or "the scheduler has gone"
            raise DeviceError(f"the cluster at {self._address} failed a job: {reason}") from None
        if error:
            raise error
        return result

    def _check_alive(self) -> None:
        if self._client.status != "running":
            raise DeviceError(f"the scheduler at {self._address} has gone")
        if self._client.scheduler_info()["n_workers"]:
            self._deserted_at = None
        elif self._deserted_at is None:
            self._deserted_at = time.monotonic()
            print(f"accel: waiting for a worker to join {self._address}", file=sys.stderr)
        elif time.monotonic() - self._deserted_at > NO_WORKER_SECONDS:
            raise DeviceError(f"{self._address} has had no worker for {NO_WORKER_SECONDS} s")
