"""cocotb tests for any kernel, with cocotbext-axi as the host and the memory."""

import cocotb
import numpy as np

from accel.verify.cases import Generator
from accel_hdl.calls import declared_shapes
from accel_sim.testbench import Bench

CASES = 14


@cocotb.test()
@cocotb.parametrize(stall=[0, 0.5])
async def matches_its_reference(dut, stall):
    bench = await Bench.start(dut)
    if stall:
        bench.stall(stall)
    interface = bench.interface
    cases = list(Generator(interface, int(stall * 10), 0.1, bench.design.draw).cases(0))
    # Evenly from the empty launch to the longest.
    for index in np.linspace(0, len(cases) - 1, CASES, dtype=int):
        case = cases[index]
        values = case.values(interface)
        shapes = declared_shapes(interface, values)
        arguments = {each.name: values[each.name] for each in interface.scalars}
        for each in interface.inputs:
            elements = np.frombuffer(case.inputs[each.name], each.element)
            arguments[each.name] = elements.reshape(shapes[each.name]).copy()
        bench.offsets = case.offsets
        await bench.check(**arguments)
