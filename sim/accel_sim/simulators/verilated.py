"""Running Verilator and its C++ compiler.

Verilator's own makefiles compile its runtime and headers anew for each model, which is most of a
small build, and refuse folders with spaces. Here both are cached, and there is no make.
"""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache as remember
from pathlib import Path

from .. import cache, process
from ..errors import DeviceError
from ..toolchain import Tool

Arguments = Sequence[str | Path]


@remember
def host_cpu() -> str:
    """What ``-march=native`` depends on. A cache may be shared by unlike machines."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line for line in lines if line.startswith(("flags", "Features"))), "")


@remember
def _installation(tool: Tool) -> tuple[Path, list[str]]:
    """Verilator's headers, and the compiler command that it was set up for."""
    root = process.run([tool.program, "--getenv", "VERILATOR_ROOT"], env=tool.env).splitlines()[-1]
    include = Path(root) / "include"
    settings = dict(re.findall(r"^(\w+) = *(.*)$", (include / "verilated.mk").read_text(), re.M))
    name, *options = settings["CXX"].split()
    compiler = shutil.which(name, path=tool.env["PATH"])
    if compiler is None:
        raise DeviceError(f"Verilator needs the C++ compiler {name}, which is not on PATH")
    return include, [compiler, *options, *settings["CFG_CXXFLAGS_STD"].split()]


class Verilated:
    def __init__(self, tool: Tool) -> None:
        self._tool, self.env = tool, tool.env
        self._include, compiler = _installation(tool)
        self.identity = (tool, compiler, Path(compiler[0]).stat().st_mtime)
        self._compiler: Arguments = [
            *compiler,
            *("-w", "-fPIC", "-pthread", "-pipe", "-faligned-new", "-fcf-protection=none"),
            *("-DVERILATOR=1", "-I", self._include, "-I", self._include / "vltstd"),
            *("-idirafter", tool.prefix / "include"),
        ]

    def _run(self, folder: Path, command: Arguments) -> None:
        output = process.run(command, env=self.env, cwd=folder)
        with (folder / "log").open("a") as log:
            log.write(output)

    def verilate(self, folder: Path, prefix: str, top: str, arguments: Arguments) -> None:
        flags = ["--cc", "--quiet", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style"]
        flags += [
            "--timescale",
            "1ns/1ns",
            "--Mdir",
            "cpp",
            "--prefix",
            prefix,
            "--top-module",
            top,
        ]
        self._run(folder, [self._tool.program, *flags, *arguments])

    def runtime(self, names: Sequence[str]) -> list[Path]:
        """Object files of Verilator's runtime."""

        def one(name: str) -> Path:
            flags = ["-O0" if "vpi" in name else "-O1", "-c", self._include / name, "-o", "part.o"]
            command = [*self._compiler, *flags]
            key = (self.identity, command)
            return cache.cached("verilator", key, lambda to: self._run(to, command)) / "part.o"

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(one, names))

    def _precompiled_header(self, flags: Arguments) -> Path:
        def build(folder: Path) -> None:
            (folder / "runtime.h").write_text(
                '#include "verilated.h"\n#include "verilated_dpi.h"\n'
            )
            self._run(folder, [*self._compiler, *flags, "-x", "c++-header", "runtime.h"])

        return cache.cached("verilator", (self.identity, host_cpu(), flags), build) / "runtime.h"

    def compile(
        self,
        folder: Path,
        output: str,
        *,
        glue: Sequence[Path],
        flags: Arguments,
        link: Arguments,
        defines: Mapping[str, int] | None = None,
    ) -> None:
        """Compile what :meth:`verilate` wrote, as one unit with ``glue``, and link it."""
        generated = sorted(path.relative_to(folder) for path in (folder / "cpp").glob("*.cpp"))
        once = [path for path in generated if path.stem.endswith("__Slow")]
        lines = [f"#define {name} {value}" for name, value in (defines or {}).items()]
        lines += [f'#include "{path.name}"' for path in glue]
        lines += [f'#include "{path}"' for path in generated if path not in once]
        # What runs once is not worth the optimiser's time.
        lines += ['#define VL_ATTR_COLD __attribute__((cold, optimize("O0")))']
        lines += [f'#include "{path}"' for path in once]
        (folder / "all.cpp").write_text("\n".join(lines) + "\n")
        folders = [part for path in glue for part in ("-I", path.parent)]
        libraries = self._tool.prefix / "lib"
        self._run(
            folder,
            [
                *(*self._compiler, *flags, "-include", self._precompiled_header(flags)),
                *("-I", "cpp", *folders, "all.cpp", "-o", output),
                *("-L", libraries, "-Xlinker", f"-rpath={libraries}", *link),
            ],
        )
        shutil.rmtree(folder / "cpp")
