"""Builds and runs handwritten.cpp, with Verilator's and the compiler's fast settings."""

import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from accel_hdl import catalogue
from accel_hdl.calls import Binder, scalar_bits
from accel_sim import process, script, sources, toolchain


class Handwritten:
    def __init__(self, kernel: str, folder: Path) -> None:
        design = catalogue.find(kernel).configure()
        self._interface, self._folder = design.interface, folder / f"handwritten-{kernel}"
        self._folder.mkdir()
        ports = design.interface.ports
        (self._folder / "ports.h").write_text(
            f"#define READERS(X) {' '.join(f'X({p.name})' for p in ports if p.reads)}\n"
            f"#define WRITERS(X) {' '.join(f'X({p.name})' for p in ports if p.writes)}\n"
        )
        tool = toolchain.require("verilator")
        flags = "--cc --exe --build -j 0 -O3 -Wno-fatal --x-assign fast --x-initial fast --Mdir ."
        command = [tool.program, *flags.split(), "--prefix", "Vkernel", "-CFLAGS", "-march=native"]
        command += ["-MAKEFLAGS", "OPT_FAST=-O2 OPT_GLOBAL=-O2"]
        command += [sources.kernel_verilog(design), Path(__file__).with_suffix(".cpp")]
        process.run(command, env=tool.env, cwd=self._folder)

    def time(self, arguments: Sequence[Any], result: Any, repeats: int) -> float:
        """The median time of a launch whose data is already in the harness's memory."""
        interface = self._interface
        call = Binder(interface)(arguments, {})
        memory, addresses, inputs = bytearray(), {}, call.inputs()
        for each in interface.buffers:
            addresses[each.name] = len(memory)
            memory += inputs[each.name].tobytes() if each.readable else bytes(call.nbytes(each))
            memory += bytes(-len(memory) % 4096)
        writes = script.argument_writes(interface, addresses | scalar_bits(interface, call.values))
        words = [str(number) for offset, _, value in writes for number in (offset, value)]
        (self._folder / "memory").write_bytes(memory)
        with (self._folder / "memory").open("rb") as file:
            command = [self._folder / "Vkernel", str(repeats), *words]
            ran = subprocess.run(command, stdin=file, capture_output=True, check=True)
        (output,) = interface.outputs
        got = np.frombuffer(ran.stdout, output.element, np.size(result), addresses[output.name])
        np.testing.assert_array_equal(got, np.ravel(result))
        return statistics.median(map(float, ran.stderr.split()))
