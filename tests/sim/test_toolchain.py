import os

import pytest
from helpers import accel_command, start_python

from accel_sim import cache, toolchain
from accel_sim.errors import DeviceError


def program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no simulator and no package manager."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("ACCEL_TOOLS", str(tmp_path / "my tools"))
    return tmp_path / "bin"


def test_a_verilator_that_is_too_old_is_named_and_passed_over(bare, tmp_path, monkeypatch):
    program(bare, "verilator", "echo 'Verilator 5.006 2023-01-22 rev (Debian)'")
    with pytest.raises(DeviceError, match=r"Verilator 5.006 at .* is too old \(5.036 or later"):
        toolchain.require("verilator")
    newer = program(tmp_path / "newer", "verilator", "echo 'Verilator 5.040 2025-08-30'")
    monkeypatch.setenv("PATH", f"{bare}{os.pathsep}{newer}")
    assert toolchain.install("verilator") == toolchain.Tool(newer / "verilator", "5.040")


def test_setup_without_a_package_manager_says_what_to_install(bare):
    ran = accel_command("setup")
    assert ran.returncode == 1 and "none of micromamba, mamba and conda is on PATH" in ran.stderr


@pytest.mark.parametrize("manager", ["micromamba", "mamba", "conda"])
def test_setup_uses_whichever_manager_there_is(bare, manager):
    install = '/bin/mkdir -p "$4/bin"; echo "$@" > "$4/words"; /bin/cp "$0.vvp" "$4/bin/vvp"'
    program(bare, manager, install)
    program(bare, f"{manager}.vvp", "echo 'Icarus Verilog runtime version 12.0 (stable)'")
    tool = toolchain.install("icarus")
    assert tool.version == "12.0" and toolchain.tools_folder() in tool.program.parents
    assert (
        "--override-channels --channel conda-forge iverilog" in (tool.prefix / "words").read_text()
    )


def test_without_simulators_the_default_is_amaranth_and_the_list_says_what_is_missing(bare):
    listing = accel_command("devices").stdout
    assert "Verilator is not installed; run `accel setup`" in listing
    assert (
        listing.splitlines()[1].startswith("amaranth") and "the default" in listing.splitlines()[1]
    )
    process = start_python("print(accel.open().kernel('pocl.countred')(np.uint32([101, 100])))")
    assert process.communicate()[0] == "1\n"


def test_a_failed_build_leaves_no_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("ACCEL_CACHE", str(tmp_path))

    def fail(folder):
        (folder / "half").touch()
        raise DeviceError("no")

    with pytest.raises(DeviceError):
        cache.cached("kind", "key", fail)
    folder = cache.cached("kind", "key", lambda folder: (folder / "whole").touch())
    assert [each.name for each in folder.iterdir()] == ["whole"]
    assert cache.cached("kind", "key", fail) == folder


def test_two_processes_build_one_kernel_at_once_in_a_folder_with_spaces(tmp_path):
    code = (
        "print(accel.open('verilator').kernel('pocl.countred', bus_width=32)(np.uint32([7, 200])))"
    )
    env = {"ACCEL_CACHE": str(tmp_path / "a new cache")}
    builders = [start_python(code, env=env) for _ in range(2)]
    assert [each.communicate() for each in builders] == [("1\n", "")] * 2
    assert len(list(tmp_path.rglob("model.so"))) == 1
