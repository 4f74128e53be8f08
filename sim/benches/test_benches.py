"""What ``make sim`` runs. SIM and KERNEL narrow it; FULL=1 takes every kernel at every width."""

import os
from pathlib import Path

import pytest

from accel.verify import suite
from accel.verify.run import verify
from accel_hdl import catalogue
from accel_hdl.definition import BUS_WIDTH
from accel_hdl.kernels import BUILT_IN
from accel_sim.testbench import run_testbench
from accel_sim.toolchain import SIMULATORS

HERE = Path(__file__).parent
FULL = os.environ.get("FULL", "") not in ("", "0")
KERNEL = os.environ.get("KERNEL")
SHELL_KERNEL = "pocl.copy.i8"
SMALL = {"bus_width": 64}

each_simulator = pytest.mark.parametrize(
    "simulator", os.environ.get("SIM", "").split() or SIMULATORS
)
each_kernel = pytest.mark.parametrize("kernel", [KERNEL] if KERNEL else list(BUILT_IN))


def subjects(kernel, simulator):
    small = {
        name: value for each in catalogue.find_all(kernel) for name, value in each.small.items()
    }
    return suite.subjects([kernel], {} if FULL else SMALL | small, simulator)


@each_simulator
@each_kernel
def test_kernel_against_an_independent_bus_model(kernel, simulator):
    for subject in subjects(kernel, simulator):
        constants = subject.design.interface.constants
        run_testbench(subject.source, HERE / "bench_kernel.py", simulator=simulator, **constants)


@each_simulator
@each_kernel
def test_kernel_passes_verify(kernel, simulator):
    for subject in subjects(kernel, simulator):
        outcome = verify(subject, count=suite.DEFAULT_CASES if simulator == "verilator" else 0)
        assert outcome.ok, outcome.fault or outcome.error
        assert outcome.passed > 15


if not KERNEL or catalogue.find_all(KERNEL) == [BUILT_IN[SHELL_KERNEL]]:

    @each_simulator
    @pytest.mark.parametrize("width", BUS_WIDTH.allowed)
    def test_shell(width, simulator):
        run_testbench(SHELL_KERNEL, HERE / "bench_shell.py", simulator=simulator, bus_width=width)
