"""Running independent jobs side by side, on this machine's cores or on a Dask cluster."""

from importlib.util import find_spec

from .pool import Jobs

__all__ = ["Jobs", "open_jobs"]


def open_jobs(scheduler: str | None = None, count: int | None = None) -> Jobs:
    """``scheduler`` is a Dask scheduler's address or its file. Without one, ``count`` run here."""
    if not scheduler:
        return Jobs(count)
    if count:
        raise ValueError("--jobs counts local cores; on a cluster, the workers' threads decide")
    if not find_spec("distributed"):
        raise ValueError("a scheduler needs Dask; run: pip install 'accel-fpga[cluster]'")
    from .cluster import ClusterJobs

    return ClusterJobs(scheduler)
