"""Mapping a design to a family's cells with Yosys."""

import json
from dataclasses import astuple, dataclass
from pathlib import Path

from accel_hdl import verilog
from accel_hdl.design import Design
from accel_sim import cache, sources
from accel_sim.progress import Activity

from . import tools
from .targets import Area, Target


@dataclass(frozen=True)
class Netlist:
    target: Target
    module: str
    folder: Path
    """Holds ``netlist.v``, ``netlist.json`` and ``yosys.log``."""
    cells: dict[str, int]

    @property
    def area(self) -> Area:
        return self.target.area_of(self.cells)

    @property
    def fits(self) -> bool | None:
        """None where the target is a family, and no one device."""
        if self.target.capacity is None:
            return None
        pairs = zip(astuple(self.area), astuple(self.target.capacity), strict=True)
        return all(used <= available for used, available in pairs)


def _with_source_lines(design: Design) -> str:
    """The Verilog that is simulated, with attributes that say where in Python each part is from."""
    if design.verilog is not None or design.component is None:
        return sources.kernel_verilog(design).read_text(encoding="utf-8")
    with sources.ELABORATING:
        rtlil = verilog.kernel_rtlil(design.component(), design.interface.module, src=True)
    return verilog.to_verilog(rtlil, src=True)


def synthesize(design: Design, target: Target) -> Netlist:
    version, module = tools.version_of(tools.YOSYS), design.interface.module
    files = {**design.data, "kernel.v": _with_source_lines(design)}
    script = [
        "read_verilog kernel.v",
        f"{target.command} -top {module} -run :map_luts",
        # Amaranth calls an array's element `x[0]`. The LUT mapper takes that for a bit of `x`.
        "rename -hide w:*[[]*",
        f"{target.command} -top {module} -run map_luts:",
        "delete t:$scopeinfo",
        "tee -q -o cells.json stat -json",
        "write_json netlist.json",
        "write_verilog -noattr netlist.v",
    ]

    def build(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        with Activity(f"Synthesizing {design.interface.name}").show():
            tools.run(tools.YOSYS, "-p", "; ".join(script), cwd=folder, log="yosys.log")

    folder = cache.cached("synthesis", (version, script, files), build)
    cells = json.loads((folder / "cells.json").read_bytes())["design"]["num_cells_by_type"]
    return Netlist(target, module, folder, cells)
