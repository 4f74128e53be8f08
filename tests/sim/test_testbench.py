import gallery
import pytest
from helpers import EXAMPLES

import accel
from accel_sim.testbench import run_testbench

GAIN = EXAMPLES / "kernels" / "gain.py"
HEAD = "import cocotb, numpy as np\nfrom accel_sim.testbench import Bench\n"


def test_the_example_testbench_passes(accel_simulator, tmp_path):
    results = tmp_path / "results.xml"
    run_testbench(
        GAIN, EXAMPLES / "test_gain.py", simulator=accel_simulator, results=results, bus_width=64
    )
    assert "counts_write_beats" in results.read_text()


def test_a_failing_or_empty_testbench_raises(tmp_path):
    bench = tmp_path / "my bench" / "bench.py"
    bench.parent.mkdir()
    bench.write_text(HEAD)
    with pytest.raises(accel.DeviceError, match="no cocotb test ran"):
        run_testbench(GAIN, bench, simulator="icarus", bus_width=64)
    test = "@cocotb.test()\nasync def run(dut):\n"
    test += "    await (await Bench.start(dut)).call(np.ones(3, 'u1'))"
    bench.write_text(HEAD + test)
    with pytest.raises(accel.DeviceError, match=r"(?s)1 of 1 cocotb tests failed.*guard byte"):
        run_testbench(gallery.one_byte_past_the_end, bench, simulator="icarus")
