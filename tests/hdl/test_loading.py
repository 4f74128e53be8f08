"""Kernels from files, objects and packages, and that none of them goes stale."""

import os
import sys

import numpy as np
import pytest
from helpers import EXAMPLES, accel_command

import accel
from accel_hdl import Input, Output, elementwise

SOURCE = """\
from accel_hdl import Input, Output, elementwise
from helper import STEP

@elementwise(Input("x", "i4"), Output("y", "i4"), lanes=1, reference=lambda x: x)
def shifted(x):
    import parts.late
    return x + STEP + parts.late.STEP + 100
"""
ZERO = np.zeros(1, np.int32)


def edit(path, old, new):
    """As a quick edit can: with the same size and the same time stamp."""
    status = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    (folder / "parts").mkdir(parents=True)
    (folder / "shifted.py").write_text(SOURCE)
    (folder / "helper.py").write_text("STEP = 1")
    (folder / "parts" / "late.py").write_text("STEP = 10")
    return folder


def test_an_edit_to_a_kernel_or_to_what_it_imports_is_picked_up(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    imported = __import__("helper")
    monkeypatch.setitem(sys.modules, "helper", sys.modules.pop("helper"))
    path = project / "shifted.py"
    with accel.open("icarus") as device:
        first = device.kernel(path)
        edit(project / "helper.py", "1", "2")
        assert device.kernel(path)(ZERO) == 112
        edit(project / "parts" / "late.py", "10", "20")
        edit(path, "100", "200")
        assert device.kernel(path)(ZERO) == 222
        assert first(ZERO) == 111
    assert sys.modules["helper"] is imported and "parts" not in sys.modules


def test_a_declared_object_follows_what_its_datapath_refers_to(verilator):
    settings = {"step": 1}

    @elementwise(Input("x", "i4"), Output("y", "i4"), lanes=1, reference=lambda x: x)
    def table(x):  # also a Verilog keyword
        return x + settings["step"]

    assert verilator.kernel(table)(ZERO) == 1
    settings["step"] = 2
    assert verilator.kernel(table)(ZERO) == 2


def test_a_file_saved_on_windows_is_the_same_kernel(numpy_device, tmp_path):
    text = (EXAMPLES / "kernels" / "gain.py").read_text()
    (tmp_path / "GAIN.PY").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert numpy_device.kernel(tmp_path / "GAIN.PY")(np.int16([4]), 128) == 2


def test_a_file_with_several_kernels_needs_a_name(numpy_device, tmp_path):
    path = tmp_path / "two.py"
    path.write_text(
        "".join((EXAMPLES / "kernels" / f"{n}.py").read_text() for n in ("gain", "crc32"))
    )
    with pytest.raises(ValueError, match=r"holds 2 kernels; choose one of .*two.py:gain"):
        numpy_device.kernel(path)
    assert numpy_device.kernel(f"{path}:crc32").name == "crc32"
    path.write_text("x = 1")
    with pytest.raises(ValueError, match="defines no kernel"):
        numpy_device.kernel(path)


def test_an_installed_package_offers_kernels_through_an_entry_point(tmp_path):
    (tmp_path / "dsp.py").write_text((EXAMPLES / "kernels" / "gain.py").read_text())
    info = tmp_path / "dsp-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: dsp\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[accel.kernels]\ngain = dsp:gain\n")
    np.save(tmp_path / "x.npy", np.int16([4]))
    env = {"PYTHONPATH": str(tmp_path)}
    assert "Scale each sample" in accel_command("kernels", env=env).stdout
    assert (
        "[2]"
        in accel_command("run", "gain", tmp_path / "x.npy", 128, "-d", "numpy", env=env).stdout
    )
