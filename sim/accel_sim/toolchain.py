"""Finding Verilator and Icarus, and installing them for the user."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import filelock
import platformdirs

from . import process
from .errors import DeviceError
from .progress import Activity


@dataclass(frozen=True)
class _Requirement:
    title: str
    program: str
    version_flag: str
    oldest: str
    packages: tuple[str, ...]


_REQUIREMENTS = {
    # cocotb sets the oldest Verilator. Its FST writer needs the two compression libraries.
    "verilator": _Requirement(
        "Verilator", "verilator", "--version", "5.036", ("verilator>=5.044", "zlib", "lz4-c")
    ),
    "icarus": _Requirement("Icarus Verilog", "vvp", "-V", "11.0", ("iverilog>=12", "gcc")),
}
SIMULATORS = tuple(_REQUIREMENTS)


@dataclass(frozen=True)
class Tool:
    program: Path
    version: str

    @property
    def prefix(self) -> Path:
        return self.program.parent.parent

    @property
    def env(self) -> dict[str, str]:
        """The tool's own folder comes first, since conda's builds call conda's compiler."""
        path = os.pathsep.join([str(self.program.parent), os.environ.get("PATH", os.defpath)])
        return {**os.environ, "PATH": path}


@dataclass(frozen=True)
class Search:
    """The outcome of looking for a simulator."""

    tool: Tool | None
    passed_over: tuple[str, ...]


def tools_folder() -> Path:
    chosen = os.environ.get("ACCEL_TOOLS")
    return Path(chosen or platformdirs.user_data_path("accel") / "tools").absolute()


def _environment(name: str) -> Path:
    return tools_folder() / name


def _installed_marker(name: str) -> Path:
    # A conda environment cannot be built elsewhere and moved, so a marker says that it is whole.
    return _environment(name) / "installed-by-accel"


def _as_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


@lru_cache
def _version(program: Path, flag: str, _modified: int) -> str | None:
    try:
        found = re.search(r"\d+\.\d+", process.run([program, flag], env=Tool(program, "").env))
    except DeviceError:
        return None
    return found and found[0]


def search(name: str) -> Search:
    """The first suitable program on PATH, else the one that :func:`install` put in place."""
    need = _REQUIREMENTS[name]
    folders = (
        os.get_exec_path() + [str(_environment(name) / "bin")] * _installed_marker(name).exists()
    )
    found = [shutil.which(need.program, path=folder) for folder in folders if folder]
    passed_over = []
    for program in dict.fromkeys(Path(each).resolve() for each in found if each):
        version = _version(program, need.version_flag, program.stat().st_mtime_ns)
        if version is None:
            passed_over.append(f"{program} does not run")
        elif _as_numbers(version) < _as_numbers(need.oldest):
            passed_over.append(
                f"{need.title} {version} at {program} is too old ({need.oldest} or later is needed)"
            )
        else:
            return Search(Tool(program, version), tuple(passed_over))
    return Search(None, tuple(passed_over))


def what_is_missing(name: str, outcome: Search) -> str:
    reason = "; ".join(outcome.passed_over) or f"{_REQUIREMENTS[name].title} is not installed"
    return f"{reason}; run `accel setup`"


def require(name: str) -> Tool:
    outcome = search(name)
    if outcome.tool is None:
        raise DeviceError(what_is_missing(name, outcome))
    return outcome.tool


def install(name: str) -> Tool:
    """Install a simulator from conda-forge, unless a suitable one is there already."""
    if tool := search(name).tool:
        return tool
    need = _REQUIREMENTS[name]
    manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if manager is None:
        raise DeviceError(
            f"cannot install {need.title}: none of micromamba, mamba and conda is on PATH. Install "
            f"one of them (micromamba is a single file), or put {need.title} {need.oldest} or "
            "later on PATH"
        )
    folder = _environment(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Activity(f"Installing {need.title}").show(), filelock.FileLock(f"{folder}.lock"):
        if not search(name).tool:
            # `create` replaces the remains of an earlier attempt, and refuses any other folder.
            channel = ["--override-channels", "--channel", "conda-forge"]
            process.run([manager, "create", "--yes", "--prefix", folder, *channel, *need.packages])
            _installed_marker(name).touch()
    return require(name)
