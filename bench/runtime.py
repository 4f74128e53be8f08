"""Compute units, the cost of a launch, and memory."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import accel

from .measure import SIZES, Row, in_turns, median_time, random_inputs, speedup

GIB = 1 << 30


def compute_units(folder: Path) -> Iterator[Row]:
    with accel.open("verilator") as device:
        one, two = (device.kernel("pocl.countred", compute_units=count) for count in (1, 2))
        frames = [device.buffer(*random_inputs(one, SIZES["1080p"])) for _ in range(8)]
        counts, queue = [device.buffer(4) for _ in frames], device.queue(out_of_order=True)

        def batch(kernel: Any) -> None:
            for pair in zip(frames, counts, strict=True):
                kernel.launch(*pair, queue=queue)
            queue.finish()

        times = in_turns(partial(batch, two), partial(batch, one))
        yield speedup("eight 1080p frames, two units against one", *times, 1.7)
        (frame,) = random_inputs(one, SIZES["4K"])
        times = in_turns(partial(two.split, frame), partial(one, frame))
        yield speedup("one 4K frame, split on two units against one", *times, 1.7)


def small_launch(folder: Path) -> Iterator[Row]:
    env = os.environ | {"OCL_ICD_VENDORS": f"{sys.prefix}/pocl/etc/OpenCL/vendors"}
    peer = subprocess.check_output([sys.executable, "-m", "bench.peers.pocl_launch"], env=env)
    with accel.open("numpy") as device:
        add = device.kernel("pocl.add.i32")
        buffers = [device.buffer(np.arange(16, dtype=np.int32)) for _ in range(3)]
        ours = median_time(lambda: add.launch(*buffers, global_size=16).wait())
    yield speedup("16-element launch and wait, numpy device against PoCL", ours, float(peer), 2)


def _count_a_gibibyte() -> None:
    with accel.open("verilator") as device:
        assert device.kernel("pocl.countred")(np.full(GIB // 4, 101, np.uint32)) == GIB // 4


def _resident(process: psutil.Process) -> tuple[int, int]:
    """Its own bytes, libraries included, and those of shared memory."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    kib = {kind: int(size) for kind, size in re.findall(r"^Rss(\w+):\s+(\d+)", status, re.M)}
    return kib.get("Anon", 0) + kib.get("File", 0) << 10, kib.get("Shmem", 0) << 10


def peak_memory(folder: Path) -> Iterator[Row]:
    """The host has written all of the device's memory, so its share of that is the whole."""
    code = "from bench.runtime import _count_a_gibibyte as run; run()"
    peak, host = 0, psutil.Popen([sys.executable, "-c", code])
    while host.poll() is None:
        with contextlib.suppress(psutil.Error, OSError):
            own, shared = zip(*map(_resident, [host, *host.children(recursive=True)]), strict=True)
            peak = max(peak, sum(own) + max(shared))
    assert host.returncode == 0
    measure = "1 GiB of input, MiB beyond it and one device copy"
    yield Row(measure, f"{peak >> 20} MiB in all", value=(peak - 2 * GIB) >> 20, at_most=300)


SECTIONS = [compute_units, small_launch, peak_memory]
