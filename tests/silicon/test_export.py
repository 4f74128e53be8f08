import subprocess
import sys
import types
from dataclasses import replace
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import EXAMPLES, ROOT, accel_command

import accel
from accel.silicon.export import export_design
from accel_hdl import catalogue
from accel_sim import sources, toolchain

BYTES = np.random.default_rng(0).integers(0, 256, 256, np.uint8)


def exported(folder, name, module=None, **constants):
    design = catalogue.find(name).configure(**constants)
    export_design(design, folder, module=module)
    return design


def test_the_files_are_the_same_on_every_run_and_hold_no_path(tmp_path):
    found = []
    for run in ("one", "t w o"):
        env = {"ACCEL_CACHE": str(tmp_path / f"cache {run}"), "PYTHONHASHSEED": str(len(run))}
        ran = accel_command(
            "export", EXAMPLES / "kernels" / "gain.py", "-o", tmp_path / run, env=env
        )
        assert ran.returncode == 0, ran.stderr
        found.append({each.name: each.read_text() for each in (tmp_path / run).iterdir()})
    assert found[0] == found[1] and len(found[0]) == 4
    assert not [text for text in found[0].values() if str(ROOT) in text or ".py:" in text]
    design = catalogue.find(EXAMPLES / "kernels" / "gain.py").configure()
    assert found[0]["gain_kernel.v"] == sources.kernel_verilog(design).read_text()


@pytest.mark.parametrize(
    ("name", "inputs", "count"),
    [
        ("pocl.add.i8", [BYTES.view(np.int8)] * 2, [256]),
        ("pocl.stream.mm2s.p512", [BYTES], [256]),
    ],
)
def test_an_export_imported_again_gives_the_same_results_and_cycles(tmp_path, name, inputs, count):
    exported(tmp_path, name, bus_width=64)
    with accel.open("icarus", memory=accel.MemoryModel(latency=20)) as device:
        wanted, ours = device.kernel(name, bus_width=64).measure(*inputs)
        got = np.zeros_like(wanted)
        theirs = device.kernel(tmp_path / "kernel.xml").measure(*inputs, got, *count).event
    assert np.array_equal(got, wanted) and theirs.cycles == ours.cycles


def test_a_free_running_export_has_no_registers_and_imports_again(tmp_path):
    exported(tmp_path, "pocl.broadcast.1to2.p512")
    assert sorted(each.suffix for each in tmp_path.iterdir()) == [".v", ".xml"]
    left, right = np.zeros((2, 256), np.uint8)
    with accel.open("icarus") as device:
        device.kernel(tmp_path / "kernel.xml", watchdog=100)(BYTES, left, right)
    assert np.array_equal(left, BYTES) and np.array_equal(right, BYTES)


def test_two_kernels_and_two_configurations_live_in_one_design(tmp_path):
    exported(tmp_path, "pocl.countred", bus_width=32)
    exported(tmp_path, "pocl.countred", module="wide", bus_width=64)
    exported(tmp_path, "pocl.copy.i8", bus_width=32)
    tool = toolchain.require("icarus")
    command = [tool.program.with_name("iverilog"), "-t", "null", *tmp_path.glob("*.v")]
    assert len(command) == 6
    subprocess.run(command, env=tool.env, check=True)


def test_a_summary_stays_a_comment_in_c_and_python(tmp_path):
    definition = replace(catalogue.find("pocl.add.i32"), summary='*/ #error "\n??/ \\')
    design = exported(tmp_path, definition, bus_width=32)
    offset = design.interface.signature[2].offset
    (tmp_path / "use.c").write_text(
        '#include "pocl_add_i32_kernel.h"\n'
        f'_Static_assert(POCL_ADD_I32_KERNEL_ARG_OUTPUT == {offset}, "");\n'
    )
    subprocess.run(["cc", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "use.c"], check=True)
    compile((tmp_path / "pocl_add_i32_kernel_pynq.py").read_text(), "example", "exec")
    listed = ElementTree.parse(tmp_path / "kernel.xml").findall(".//arg")
    assert [each.get("name") for each in listed] == ["input1", "input2", "output", "n"]


class DeviceArray(np.ndarray):
    device_address = 0x1_2345_6000

    def flush(self):
        pass

    invalidate = flush


def test_the_pynq_example_writes_the_registers_and_then_starts(tmp_path, capsys):
    exported(tmp_path, "pocl.countred", bus_width=32)
    written = []
    kernel = types.SimpleNamespace(write=lambda *w: written.append(w), read=lambda at: 2 * (not at))
    pynq = types.SimpleNamespace(
        Overlay=lambda _: types.SimpleNamespace(pocl_countred_kernel_0=kernel),
        allocate=lambda shape, dtype: np.zeros(shape, dtype).view(DeviceArray),
    )
    with mock.patch.dict(sys.modules, pynq=pynq), mock.patch("sys.argv", ["host", "design.bit"]):
        exec((tmp_path / "pocl_countred_kernel_pynq.py").read_text(), names := {})
    size = names["buffers"]["input"][2].size
    assert {(0x10, 0x2345_6000), (0x14, 1), (0x28, size)} < set(written) and written[-1] == (0, 1)
    assert capsys.readouterr().out.startswith("output")
