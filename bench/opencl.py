"""A C program on the OpenCL driver, against the same work through the Python API."""

import math
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import accel
import accel.opencl

from .measure import SIZES, Row, median_time, random_inputs, share

SDK = Path(sys.prefix) / "opencl"
ROUNDS = 7


def _compare(
    measure: str, command: list[str | Path], runs: int, python: Callable[[], object], limit: float
) -> Row:
    """In turns, so that a drift of the machine's speed hits both."""
    env = os.environ | {
        "OCL_ICD_VENDORS": str(accel.opencl.vendors_folder()),
        "ACCEL_DEVICE": "verilator",
    }
    ours, theirs = [], []
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True) as host:
        assert host.stdin and host.stdout
        for _ in range(ROUNDS):
            print(runs, file=host.stdin, flush=True)
            ours.append(float(host.stdout.readline()))
            theirs.append(median_time(python, 0.3))
    return share(measure, statistics.median(ours), statistics.median(theirs), limit)


def opencl(folder: Path) -> Iterator[Row]:
    host, source = folder / "host", Path(__file__).with_suffix(".c")
    loader = [f"-I{SDK}/include", f"-L{SDK}/lib", f"-Wl,-rpath,{SDK}/lib", "-lOpenCL"]
    subprocess.run(["cc", "-O2", source, "-o", host, *loader], check=True)
    with accel.open("verilator") as device:
        countred = device.kernel("pocl.countred")
        (frame,) = random_inputs(countred, SIZES["1080p"])
        measure = "pocl.countred 1080p with its upload, OpenCL time over Python's"
        yield _compare(measure, [host, str(frame.size), "1"], 15, lambda: countred(frame), 1.1)

        pixels = device.buffer(random_inputs(countred, SIZES["16"])[0])
        count = device.buffer(np.zeros(1, np.uint32))

        def launch_and_read() -> None:
            countred.launch(pixels, count)
            count.read()

        measure = "pocl.countred 16, launch and read, OpenCL time over Python's"
        yield _compare(measure, [host, str(math.prod(SIZES["16"])), "0"], 1000, launch_and_read, 2)


SECTIONS = [opencl]
