"""The cocotb test of the stock peer: ``Clock`` and cocotbext-axi, with their logging off."""

import json
import os
import time
from pathlib import Path
from typing import Any

import cocotb
import numpy as np

from accel_sim.testbench import Bench


@cocotb.test()
async def timed_calls(dut: Any) -> None:
    job = Path(os.environ["STOCK_JOB"])
    bench = await Bench.start(dut)
    arguments = [each[()] for each in np.load(job / "arguments.npz").values()]
    seconds = []
    for _ in range(int(os.environ["STOCK_REPEATS"])):
        began = time.perf_counter()
        result = await bench.call(*arguments)
        seconds.append(time.perf_counter() - began)
    np.save(job / "result.npy", result)
    (job / "seconds.json").write_text(json.dumps(seconds))
