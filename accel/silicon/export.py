"""The files that a board flow needs, all from a kernel's design."""

from dataclasses import replace
from pathlib import Path

from accel_hdl.design import Design
from accel_hdl.interface import check_identifier
from accel_sim import sources

from .. import files
from .c_header import c_header
from .kernel_xml import kernel_xml
from .pynq_example import pynq_example


def _renamed(design: Design, module: str) -> Design:
    check_identifier(module, "module")
    if design.verilog is not None:
        raise ValueError(f"{design.interface.name!r} is Verilog already, and keeps its own names")
    return replace(design, interface=replace(design.interface, module=module))


def export_design(design: Design, folder: Path, *, module: str | None = None) -> list[Path]:
    """Write the files, the same on every run. Others in ``folder`` stay as they are."""
    if module is not None:
        design = _renamed(design, module)
    interface = design.interface
    texts = {
        f"{interface.module}.v": sources.kernel_verilog(design).read_text(encoding="utf-8"),
        **design.data,
        "kernel.xml": kernel_xml(interface),
    }
    if not interface.free_running:
        texts[f"{interface.module}.h"] = c_header(interface)
        texts[f"{interface.module}_pynq.py"] = pynq_example(design)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        with files.replacing(folder / name) as file:
            file.write(text.encode())
    return [folder / name for name in texts]
