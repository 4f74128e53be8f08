"""Icarus Verilog: four-state, so it is the one that finds X."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from cocotb_tools import config

from accel_hdl.design import Design

from .. import cache, process, sources, toolchain
from ..errors import DeviceError
from ..mailbox import POISON
from ..timing import CLOCK_PERIOD_NS
from ..toolchain import Tool
from . import BuildOptions
from .remote import RemoteModel


def _word_store(tool: Tool) -> Path:
    def compile_in(folder: Path) -> None:
        compiler = shutil.which("gcc", path=tool.env["PATH"])
        if compiler is None:
            raise DeviceError("the icarus device needs gcc, which is not on PATH")
        flags = ["-O2", "-w", "-shared", "-fPIC", f"-DACCEL_POISON={POISON}"]
        headers = ["-I", tool.prefix / "include" / "iverilog"]
        source = sources.GLUE / "icarus_store.c"
        process.run(
            [compiler, *flags, *headers, source, "-o", "store.vpi"], env=tool.env, cwd=folder
        )

    return cache.cached("icarus", (tool, cache.build_sources()), compile_in) / "store.vpi"


def _compile(tool: Tool, top: str, files: Sequence[Path]) -> Path:
    def compile_in(folder: Path) -> None:
        (folder / "options").write_text("+timescale+1ns/1ns\n")
        # Under SystemVerilog's rules an initial value wakes no `always @*`, which leaves old HLS
        # output X. So they apply only where a file has asked for them.
        language = "-g2012" if '`begin_keywords "1800' in files[-1].read_text() else "-g2005"
        flags = [language, "-f", "options", f"-DACCEL_HALF_PERIOD={CLOCK_PERIOD_NS // 2}"]
        command = [tool.program.with_name("iverilog"), *flags, "-s", top, "-o", "model.vvp", *files]
        (folder / "log").write_text(process.run(command, env=tool.env, cwd=folder))

    key = (tool, cache.build_sources(), top, cache.content_of(files))
    return cache.cached("icarus", key, compile_in)


def _command(tool: Tool, folder: Path, waves: str | None, *modules: Path) -> list[str | Path]:
    loads = [
        part for each in (config.lib_entry("vpi", "icarus"), *modules) for part in ("-m", each)
    ]
    return [tool.program, "-n", *loads, folder / "model.vvp", f"-{(waves or '.none')[1:]}"]


def build(design: Design, options: BuildOptions) -> RemoteModel:
    tool = toolchain.require("icarus")
    files = [sources.GLUE / "top.v", sources.GLUE / "store.v"]
    files += [sources.harness_verilog(design.interface, probe=options.probe)]
    files += [sources.kernel_verilog(design)]
    folder = _compile(tool, "accel_top", files)
    command = _command(tool, folder, options.waves, _word_store(tool))
    return RemoteModel(
        "icarus", command, tool.env, files[-1].parent, (folder / "log").read_text(), 2**9
    )


def build_visible(design: Design) -> tuple[list[str | Path], dict[str, str]]:
    tool = toolchain.require("icarus")
    folder = _compile(tool, design.interface.module, [sources.kernel_verilog(design)])
    return _command(tool, folder, None), tool.env
