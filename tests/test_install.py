"""The package works away from the checkout."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT


def run(*command, cwd=None):
    ran = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "my environment"
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def test_accel_runs_from_a_wheel_and_from_a_git_url(environment, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    run("git", "init", "-q", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Copy", cwd=source)
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    np.save(tmp_path / "a.npy", np.uint32([100, 101, 255]))
    pip = [environment / "python", "-m", "pip"]
    for package, device in ((wheel, "verilator"), (f"git+file://{source}", "icarus")):
        run(*pip, "install", "--quiet", "--no-compile", package)
        output = run(
            environment / "accel", "run", "pocl.countred", "a.npy", "-d", device, cwd=tmp_path
        )
        assert output.startswith("output: 2\n") and "reference: agrees" in output
        run(*pip, "uninstall", "--quiet", "--yes", "accel-fpga")
