"""A real scheduler and two workers on loopback, each with a cache of its own."""

import contextlib
import json
import os
import sys
from pathlib import Path

import distributed
import numpy as np
import pytest
from helpers import accel_command, eventually

from accel.sweep import sweep
from accel_sim.process import Child

KERNEL = """
import numpy as np
from accel_hdl import Constant, Input, Output, elementwise
from local_helper import BUG

@elementwise(
    Input("x", "u1"), Output("y", "u1"), Constant("k", 0), lanes=4, reference=lambda x, k: x + k
)
def offset(x, k):
    return x + k + (x == 7) * BUG
"""


@pytest.fixture
def cluster(tmp_path):
    file, dask = tmp_path / "scheduler.json", Path(sys.executable).with_name("dask")

    def start(name, *words):
        (tmp_path / name).mkdir()
        env = os.environ | {"ACCEL_CACHE": str(tmp_path / name / "cache")}
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [dask, *words, *local, "--scheduler-file", file]
        return stack.enter_context(contextlib.closing(Child(command, env=env, cwd=tmp_path / name)))

    with contextlib.ExitStack() as stack:
        start("scheduler", "scheduler", "--port", "0")
        workers = {
            name: start(name, "worker", "--nthreads", "1", "--no-nanny", "--name", name)
            for name in ("first", "second")
        }
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield address, workers, client


def kernel_in(folder, bug):
    folder.mkdir(exist_ok=True)
    (folder / "local_helper.py").write_text(f"BUG = {bug}")
    (folder / "offset.py").write_text(KERNEL)
    return folder / "offset.py"


def test_work_travels_out_results_travel_back_and_a_lost_worker_changes_nothing(cluster, tmp_path):
    address, workers, client = cluster
    home = kernel_in(tmp_path / "home", bug=1).parent
    ran = accel_command("verify", "offset.py", "-d", "icarus", "--scheduler", address, cwd=home)
    assert ran.returncode == 1 and "x = [7]" in ran.stdout, ran.stdout + ran.stderr
    assert next(home.glob("accel-failures/*.fst")).stat().st_size > 1000

    source = kernel_in(home, bug=0)
    arguments = [np.random.default_rng().integers(0, 256, 400, np.uint8)]
    grid = {
        "constants": {"k": [1, 2]},
        "memories": ["ideal", "ddr", "stall=0.5"],
        "device": "icarus",
    }

    def kill_one(done, total):
        if done == 1:
            workers["first"].kill()

    remote = sweep(source, arguments, scheduler=address, advance=kill_one, **grid)
    assert client.scheduler_info()["n_workers"] == 1
    # Other data takes the same cycles, and is not in the cache.
    assert remote == sweep(source, [~arguments[0]], **grid) and all(p.cycles for p in remote)


def test_a_missing_scheduler_file_is_named(tmp_path):
    ran = accel_command("verify", "pocl.countred", "--scheduler", tmp_path / "none.json")
    assert ran.returncode == 2 and "there is no scheduler file" in ran.stderr
