"""What several test files share."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
HDL_DEVICES = ("verilator", "icarus", "amaranth")
STARTED = []


def accel_command(*words, cwd=None, env=None):
    command = [sys.executable, "-m", "accel", *map(str, words)]
    env = {**os.environ, **(env or {})}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


def start_python(code, *words, env=None, **options):
    """A process with `accel` and `np` imported, whose output can be read line by line."""
    code = "import sys, accel, numpy as np\n" + textwrap.dedent(code)
    process = subprocess.Popen(
        [sys.executable, "-u", "-c", code, *map(str, words)],
        env={**os.environ, **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
    STARTED.append(process)
    return process


def run_python(code, *words, **options):
    process = start_python(code, *words, **options)
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def simulators(pid=None):
    children = psutil.Process(pid).children()
    return {each for each in children if alive(each) and each.name() in ("simulator", "vvp")}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return value
