"""A stock cocotb testbench, built and run by cocotb's own runner with its defaults."""

import json
import os
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from cocotb_tools.runner import get_runner

from accel_hdl import catalogue
from accel_sim import sources, toolchain
from accel_sim.testbench import bench_environment


class Stock:
    def __init__(self, kernel: str, simulator: str, folder: Path, **constants: int) -> None:
        design = catalogue.find(kernel).configure(**constants)
        self._top = design.interface.module
        self._folder = folder / f"stock-{simulator}-{self._top}"
        self._env = toolchain.require(simulator).env | bench_environment(kernel, design.interface)
        # The runner exports this Python's library path, so make must find this Python first.
        self._env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), self._env["PATH"]])
        verilog = sources.kernel_verilog(design)
        flags = ["-Wno-fatal"] if simulator == "verilator" else []
        with mock.patch.dict(os.environ, self._env):
            self._runner = get_runner(simulator)
            began = time.perf_counter()
            self._runner.build(
                sources=[verilog],
                hdl_toplevel=self._top,
                build_dir=self._folder,
                build_args=flags,
                timescale=("1ns", "1ns"),
                log_file=folder / "stock.log",
            )
            self.build_seconds = time.perf_counter() - began

    def time(self, arguments: Sequence[Any], result: Any, repeats: int = 1) -> float:
        """The median time of a call, inside a simulator that is already running."""
        np.savez(self._folder / "arguments.npz", *arguments)
        (self._folder / "seconds.json").unlink(missing_ok=True)
        job = {"STOCK_JOB": str(self._folder), "STOCK_REPEATS": str(repeats)}
        with mock.patch.dict(os.environ, self._env | job):
            self._runner.test("bench.peers.stock_test", self._top, log_file=self._folder / "log")
        np.testing.assert_array_equal(np.load(self._folder / "result.npy"), result)
        return statistics.median(json.loads((self._folder / "seconds.json").read_text()))
