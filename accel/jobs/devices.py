"""Choosing the simulator where the jobs run: a cluster's client needs none."""

import os
from functools import partial

from .. import platform
from .pool import Jobs


def choose_simulator(jobs: Jobs, device: str | None, purpose: str) -> str:
    device = device or os.environ.get("ACCEL_DEVICE", "").strip() or None
    return jobs.run(partial(_opened_name, device, purpose))


def _opened_name(device: str | None, purpose: str) -> str:
    with platform.open(device) as opened:
        if not opened.info.simulates:
            raise ValueError(f"the numpy device is the reference; {purpose} needs a simulator")
        return opened.name
