import os
import signal

import helpers
import hypothesis
import numpy as np
import pytest

import accel

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")
os.environ.pop("ACCEL_DEVICE", None)
# A shell's background jobs ignore SIGINT, and the children that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_process_outlives_its_test():
    yield
    while helpers.STARTED:
        helpers.STARTED.pop().kill()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def verilator():
    with accel.open("verilator") as device:
        yield device


@pytest.fixture(scope="session")
def numpy_device():
    with accel.open("numpy") as device:
        yield device
