"""Fixtures for users' tests. Installing accel registers them with pytest."""

import os
from collections.abc import Iterator

import pytest

from accel_sim.toolchain import SIMULATORS

from . import platform
from .device import Device
from .info import DeviceInfo


def _require(name: str) -> str:
    """A missing simulator skips the test on a desk, and fails it in CI."""
    if missing := DeviceInfo.probe(name).missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    return name


@pytest.fixture(scope="session", params=platform.DEVICE_NAMES)
def accel_device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """Each device in turn, opened with ``check=True``."""
    with platform.open(_require(request.param), check=True) as device:
        yield device


@pytest.fixture(params=SIMULATORS)
def accel_simulator(request: pytest.FixtureRequest) -> str:
    """The name of each simulator that runs cocotb, in turn."""
    return _require(request.param)
