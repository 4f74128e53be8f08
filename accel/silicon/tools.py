"""Yosys, nextpnr and SymbiYosys, in the WebAssembly builds that the ``synth`` extra installs."""

import os
import sys
import sysconfig
import tempfile
from importlib.metadata import version
from pathlib import Path

from accel_sim import cache, process
from accel_sim.errors import DeviceError
from accel_sim.progress import Activity

from ..extras import require_extra

YOSYS, NEXTPNR = "yosys", "nextpnr-ecp5"


def _identifier(tool: str) -> str:
    return tool.replace("-", "_")


def version_of(tool: str) -> str:
    require_extra("synth", f"yowasp_{_identifier(tool)}", tool)
    return version(f"yowasp-{tool}")


def _command(tool: str) -> list[str]:
    name = _identifier(tool)
    code = f"import sys, yowasp_{name} as tool; sys.exit(tool.run_{name}(sys.argv[1:]))"
    # -P, so that no file in the working folder is imported.
    return [sys.executable, "-P", "-c", code]


def environment(tool: str) -> dict[str, str]:
    """Where ``tool`` is compiled already, and the extra's programs come first on PATH.

    YoWASP rewrites its cache in place, which would crash another process that runs from it.
    """

    def compile_into(folder: Path) -> None:
        with Activity(f"Preparing {tool}, once").show():
            env = {**os.environ, "YOWASP_CACHE_DIR": str(folder)}
            process.run([*_command(tool), "--version"], env=env)

    key = (tool, version_of(tool), version("wasmtime"), os.uname().nodename)
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    compiled = cache.cached("yowasp", key, compile_into)
    return {**os.environ, "PATH": path, "YOWASP_CACHE_DIR": str(compiled)}


def run(tool: str, *arguments: str, cwd: Path, log: str) -> None:
    """Name files relative to ``cwd``: the tool has a ``/tmp`` of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        env = environment(tool) | {"TMPDIR": scratch}
        try:
            process.run([*_command(tool), "-q", "-l", log, *arguments], env=env, cwd=cwd)
        except DeviceError as error:
            # A quiet Yosys tells some errors to its log alone.
            lines = (cwd / log).read_text(errors="replace").splitlines()
            reasons = [line for line in lines if "ERROR" in line] or [str(error)]
            raise DeviceError(f"{tool} failed: {reasons[0]} (see {cwd / log})") from None
