"""Verilator: the fast one.

cocotb runs a tiny top module, compiled once. A kernel and its harness become a shared library that
the top module clocks in a C++ loop, so cocotb's scheduler and VPI stay out of the way.
"""

from pathlib import Path

from cocotb_tools import config

from accel_hdl.design import Design

from .. import cache, sources, toolchain
from ..mailbox import POISON
from ..timing import CLOCK_PERIOD_NS
from . import BuildOptions
from .remote import RemoteModel
from .verilated import Verilated, host_cpu

_WAVES = {
    None: ([], [], []),
    ".vcd": (["--trace"], ["verilated_vcd_c.cpp"], []),
    ".fst": (["--trace-fst"], ["verilated_fst_c.cpp"], ["-llz4", "-lz"]),
}


def _cocotb_program(tool: Verilated, top: str, files: list[Path], flags: list[str]) -> Path:
    """A simulator as cocotb's runner would build it, but with the runtime from the cache."""

    def build_in(folder: Path) -> None:
        main = config.share_dir / "lib" / "verilator" / "verilator.cpp"
        verilog = [path for path in files if path.suffix == ".v"]
        tool.verilate(folder, "Vtop", top, ["--vpi", *flags, *verilog])
        runtime = [
            "verilated.cpp",
            "verilated_vpi.cpp",
            "verilated_dpi.cpp",
            "verilated_threads.cpp",
        ]
        libraries = [f"-L{config.libs_dir}", "-Xlinker", f"-rpath={config.libs_dir}"]
        tool.compile(
            folder,
            "simulator",
            glue=[main, *(path for path in files if path not in verilog)],
            flags=["-O0"],
            link=["-rdynamic", *tool.runtime(runtime), *libraries, "-lcocotbvpi_verilator", "-ldl"],
        )

    key = (
        tool.identity,
        cache.build_sources(),
        config.libs_dir,
        top,
        cache.content_of(files),
        flags,
    )
    return cache.cached("verilator", key, build_in) / "simulator"


def _library(tool: Verilated, files: list[Path], options: BuildOptions) -> Path:
    def build_in(folder: Path) -> None:
        wave_flags, runtime, libraries = _WAVES[options.waves]
        flags = ["-O3", "--x-assign", "fast", "--x-initial", "fast", *wave_flags]
        # The C++ optimiser's time grows faster than a function's length.
        flags += ["--output-split-cfuncs", "6000"]
        if options.coverage:
            # Only the kernel counts, and of it not the wires that Yosys numbers.
            off = "".join(f'coverage_off -file "*{path.name}"\n' for path in files[:-1])
            (folder / "coverage.vlt").write_text(f"`verilator_config\n{off}")
            flags += ["--coverage-line", "--coverage-toggle", "--coverage-max-width", "2048"]
            flags += ["coverage.vlt"]
            runtime = [*runtime, "verilated_cov.cpp"]
        tool.verilate(folder, "Vmodel", "accel_harness", [*flags, *files])
        defines = {
            "ACCEL_POISON": POISON,
            "ACCEL_HALF_PERIOD": CLOCK_PERIOD_NS // 2,
            "VM_TRACE": int(bool(options.waves)),
            "VM_TRACE_FST": int(options.waves == ".fst"),
            "VM_COVERAGE": int(options.coverage),
        }
        tool.compile(
            folder,
            "model.so",
            glue=[sources.GLUE / "verilator_model.cpp"],
            flags=[
                options.optimization,
                "-march=native",
                "-fvisibility=hidden",
                "-fno-access-control",
            ],
            defines=defines,
            link=["-shared", *tool.runtime(runtime), *libraries],
        )

    key = (tool.identity, host_cpu(), cache.build_sources(), cache.content_of(files), options)
    return cache.cached("verilator", key, build_in)


def build(design: Design, options: BuildOptions) -> RemoteModel:
    tool = Verilated(toolchain.require("verilator"))
    files = [sources.GLUE / "store.v"]
    files += [sources.harness_verilog(design.interface, probe=options.probe)]
    files += [sources.kernel_verilog(design)]
    folder = _library(tool, files, options)
    top = [sources.GLUE / "top.v", sources.GLUE / "verilator_top.cpp"]
    program = _cocotb_program(tool, "accel_top", top, [])
    env = tool.env | {"ACCEL_MODEL": str(folder / "model.so")}
    return RemoteModel(
        "verilator", [program], env, files[-1].parent, (folder / "log").read_text(), 2**16
    )


def build_visible(design: Design) -> tuple[list[str | Path], dict[str, str]]:
    tool = Verilated(toolchain.require("verilator"))
    files = [sources.kernel_verilog(design)]
    return [_cocotb_program(tool, design.interface.module, files, ["--public-flat-rw"])], tool.env
