"""Whole programs, on the real loader."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLES, accel_command
from opencl.host import SDK, compile_host

from accel.opencl import generate, table, vendors_folder

DEVICES = ("verilator", "icarus", "numpy")


def run(*command, **env):
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=200
    )


def device_names(**env):
    ran = run(SDK / "bin" / "clinfo", "--list", **env)
    return re.findall(r"Device #\d: (\w+)", ran.stdout), ran.stderr


@pytest.fixture(scope="module", params=["countred.c", "add.cpp", "countred.py"])
def example(request, tmp_path_factory):
    source = EXAMPLES / "opencl" / request.param
    if source.suffix == ".py":
        return [sys.executable, source]
    return [compile_host(source, tmp_path_factory.mktemp("example"))]


def test_an_example_is_right_on_each_device(example):
    for device in DEVICES:
        ran = run(*example, ACCEL_DEVICE=device)
        assert (ran.returncode, ran.stderr) == (0, "")
        assert re.fullmatch(f"{device}: .*, correct\n", ran.stdout)


def test_clinfo_shows_no_error():
    printed = accel_command("icd").stdout.removesuffix("\n")
    ran = run(SDK / "bin" / "clinfo", OCL_ICD_VENDORS=printed, PYTHONHOME="/nowhere")
    assert (ran.returncode, ran.stderr) == (0, "")
    assert re.findall(r".*(?:<.*: ?error|size mismatch).*", ran.stdout) == []
    assert re.search(r"Device Type +Custom", ran.stdout) and "pocl.countred" in ran.stdout


def test_the_default_device_comes_first_and_listing_builds_nothing(tmp_path):
    names, _ = device_names(ACCEL_CACHE=str(tmp_path))
    assert names == ["verilator", "icarus", "amaranth", "numpy"]
    assert list(tmp_path.iterdir()) == []


def test_a_chosen_device_is_the_only_one():
    assert device_names(ACCEL_DEVICE="Icarus") == (["icarus"], "")


def test_a_wrong_choice_of_device_gives_none_rather_than_another(tmp_path):
    names, errors = device_names(ACCEL_DEVICE="vivado")
    assert names == [] and "ACCEL_DEVICE is 'vivado', but must be one of" in errors
    names, errors = device_names(ACCEL_DEVICE="icarus", ACCEL_TOOLS=str(tmp_path), PATH="")
    assert names == [] and "Icarus Verilog is not installed; run `accel setup`" in errors


def test_an_installed_driver_outlives_the_cache(tmp_path):
    vendors, cache = tmp_path / "my vendors é", tmp_path / "cache"
    ran = accel_command("icd", "--install", "--vendors", vendors, env={"ACCEL_CACHE": str(cache)})
    assert ran.stdout == f"{vendors}\n"
    shutil.rmtree(cache)
    assert "numpy" in device_names(OCL_ICD_VENDORS=str(vendors))[0]


def test_a_gate_of_another_release_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("ACCEL_CACHE", str(tmp_path))
    monkeypatch.setattr(table, "CHECKSUM", 1)
    names, errors = device_names(OCL_ICD_VENDORS=str(vendors_folder()))
    assert names == [] and "built for another release; run `accel icd` again" in errors


def test_a_python_without_accel_is_told_so():
    code = f"import ctypes; ctypes.CDLL('{SDK}/lib/libOpenCL.so').clGetPlatformIDs(0, 0, bytes(4))"
    ran = run(sys.executable, "-S", "-P", "-c", code)
    assert ran.returncode == 0 and "this program's Python cannot start accel" in ran.stderr


@pytest.mark.parametrize("file", generate.TABLES)
def test_the_tables_are_what_the_headers_say(file):
    ours = Path(generate.__file__).with_name(file).read_text().splitlines()
    # Later headers add to them.
    theirs = generate.TABLES[file](SDK / "include").splitlines()
    assert [line for line in theirs if line in ours] == ours
    assert len(ours) > 150
