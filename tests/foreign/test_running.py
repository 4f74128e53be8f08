"""Foreign kernels of our own writing, with the habits of real ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import EXAMPLES, accel_command

import accel
from accel.verify import suite
from accel_sim.testbench import run_testbench

VADD = EXAMPLES / "verilog" / "vadd" / "kernel.xml"
DECLARED = EXAMPLES / "verilog" / "vadd.py"
HLS = Path(__file__).with_name("hls")
A, B = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 77), np.int32)


@pytest.fixture(scope="module", params=["verilator", "icarus"])
def device(request):
    with accel.open(request.param, memory="hostile") as device:
        yield device


@pytest.mark.parametrize("width", [32, 1024])
def test_the_call_reads_like_the_c_function(device, width):
    vadd, out = device.kernel(VADD, WIDTH=width), np.full(77, 7, np.int32)
    assert vadd(A, B, out, 70) is None
    assert np.array_equal(out[:70], (A + B)[:70]) and set(out[70:]) == {7}
    vadd(n=3, out=out, a=A, b=A)
    assert np.array_equal(out[:3], 2 * A[:3])


def test_arrays_may_be_shared_strided_read_only_or_of_the_other_sign(verilator):
    vadd, twice = verilator.kernel(VADD), A.astype(">i4")
    vadd(twice, twice, twice, 77)
    assert np.array_equal(twice, 2 * A)
    frozen, out = np.broadcast_to(np.uint32(1), 77), np.zeros(154, np.int32)
    vadd(A, frozen, out[::2], 77)
    assert np.array_equal(out[::2], A + 1) and not out[1::2].any()
    with pytest.raises(ValueError, match="is read-only, but the kernel wrote it"):
        vadd(A, B, frozen, 77)
    with pytest.raises(TypeError, match="is float64, but the kernel takes int32"):
        vadd(A, B, np.zeros(77), 77)


def test_the_checks_apply(verilator):
    vadd = verilator.kernel(VADD)
    with pytest.raises(accel.Fault, match=r"write out of bounds.*'out_r', byte offset 40,"):
        vadd(A, B, np.zeros(10, np.int32), 12)
    a = verilator.buffer(A, access="read_only")
    out = verilator.buffer(A.nbytes, access="write_only")
    vadd.launch(a, a, out, 77)
    assert out.read().tobytes() == (2 * A).tobytes()
    with pytest.raises(accel.Fault, match="write to an input"):
        vadd.launch(a, a, verilator.buffer(A, access="read_only"), 77).wait()
    with pytest.raises(ValueError, match="not at a multiple of 16"):
        vadd.launch(a.sub_buffer(4), a, out, 4)


def test_registers_hold_scalars_results_and_arrays_and_state_is_kept(device):
    scale = device.kernel(HLS)
    assert [each.name for each in scale.arguments] == [
        *("bytes", "taps", "Gain", "wide", "echo", "delta", "ap_return")
    ]
    data, taps, echo = np.uint8([1, 2, 3]), np.int16([-9, 1, 2, 3, 4]), np.zeros(1, np.float32)
    assert scale(data, taps, 1.5, -3 << 40, echo) == (-3, -1)
    assert (data.tolist(), taps.tolist(), echo) == ([1, 0x12, 3], [-9, 1, 2, 3, -8], -1.5)
    assert scale(data, taps[:1], Gain=2, wide=255 << 40) == (-2.0, 255, -2)
    assert data[1] == 0x32


def test_with_the_header_alone_arguments_are_what_the_caller_passes(tmp_path):
    folder = shutil.copytree(HLS, tmp_path / "ip", ignore=shutil.ignore_patterns("*.json"))
    with accel.open("icarus") as device:
        scale, data, echo = device.kernel(folder), np.uint16([0x100]), np.zeros(1, np.float32)
        delta, calls = scale(bytes=data, taps=np.zeros(5, "i2"), Gain=0.25, wide=-1, echo=echo)
    assert (data, echo, delta, calls) == (0x1100, -0.25, 511, 2**32 - 1)


def test_an_image_keeps_the_rom_and_the_call(tmp_path):
    folder = shutil.copytree(HLS, tmp_path / "solution")
    with accel.open("icarus") as device:
        (content,) = accel.Program(device, folder).compile().binaries
        shutil.rmtree(folder)
        data = np.uint8([0, 0])
        accel.Program.load(device, content).kernel("scale")(data, np.int16([0]), 0, 0)
    assert data[1] == 0x10


def test_a_kernel_that_lost_its_state_to_the_limit_on_simulators_says_so(monkeypatch):
    monkeypatch.setattr("accel.units._census", accel.units._Census())
    monkeypatch.setattr("accel.units.MAX_SIMULATORS", 1)
    with accel.open("icarus") as device:
        scale, arguments = device.kernel(HLS), (np.uint8([0, 0]), np.int16([0]), 0, 0)
        scale(*arguments)
        device.kernel("pocl.countred")(np.uint32([1]))
        with pytest.raises(accel.DeviceError, match="any state that it kept is lost"):
            scale(*arguments)
        assert scale(*arguments)[-1] == -1


@pytest.mark.parametrize("name", ["verilator", "numpy"])
def test_with_a_reference_it_is_checked_and_runs_on_numpy(name):
    with accel.open(name, check=True) as device:
        vadd, out = device.kernel(DECLARED), np.zeros(80, np.int32)
        vadd(A, B, out, 70)
        assert np.array_equal(out[:70], (A + B)[:70]) and not out[70:].any()
        assert np.array_equal(vadd(A, B), A + B)


def test_verify_passes_it_and_finds_a_planted_bug(tmp_path):
    (good,) = suite.verify_all(suite.subjects([DECLARED], {}, "icarus"))
    assert good.ok, good.fault or good.error
    shutil.copytree(DECLARED.parent, tmp_path / "copy")
    top = tmp_path / "copy" / "vadd" / "hdl" / "vadd_top.sv"
    top.write_text(top.read_text().replace("i < n", "i <= n"))
    (bad,) = suite.verify_all(suite.subjects([tmp_path / "copy" / "vadd.py"], {}, "icarus"))
    assert bad.fault.rule == "write out of bounds"


def test_the_testbench_kit_takes_it(tmp_path):
    (tmp_path / "bench_scale.py").write_text(
        "import cocotb, numpy as np\nfrom accel_sim.testbench import Bench\n"
        "@cocotb.test()\nasync def run(dut):\n    bench = await Bench.start(dut)\n"
        "    data, taps, *_ = await bench.call(np.uint8([0, 0]), np.ones(5, 'i2'), 0, 0)\n"
        "    assert (data[1], taps[4]) == (0x10, 2)\n"
    )
    run_testbench(HLS, tmp_path / "bench_scale.py", simulator="icarus")


def test_the_commands_take_it(tmp_path):
    np.save(tmp_path / "a.npy", A)
    words = ["a.npy", "a.npy", "a.npy", 77, "--set", "WIDTH=32", "--set", "top=vadd_top"]
    outputs = [word for name in "abc" for word in ("-o", f"{name}2.npy")]
    ran = accel_command("run", VADD, *words, *outputs, "-d", "icarus", cwd=tmp_path)
    assert "reference: none" in ran.stdout, ran.stderr
    assert np.array_equal(np.load(tmp_path / "c2.npy"), 2 * A)
    listing = " ".join(accel_command("kernels", HLS).stdout.split())
    assert "0x40 taps inout int16[5] in the registers" in listing


def test_devices_that_cannot_run_verilog_say_so(numpy_device):
    with pytest.raises(ValueError, match="no numpy reference"):
        numpy_device.kernel(VADD)
    with pytest.raises(ValueError, match="is Verilog, which the amaranth device cannot run"):
        accel.open("amaranth").kernel(VADD)
