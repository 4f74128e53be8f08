"""Running independent jobs side by side, on this machine's cores or on a Dask cluster."""

from ..extras import require_extra
from .pool import Jobs

__all__ = ["Jobs", "open_jobs"]


def open_jobs(scheduler: str | None = None, count: int | None = None) -> Jobs:
    """``scheduler`` is a Dask scheduler's address or its file. Without one, ``count`` run here."""
    if not scheduler:
        return Jobs(count)
    if count:
        raise ValueError("--jobs counts local cores; on a cluster, the workers' threads decide")
    require_extra("cluster", "distributed", "a scheduler")
    from .cluster import ClusterJobs

    return ClusterJobs(scheduler)
