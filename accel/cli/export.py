"""``accel export``."""

from pathlib import Path
from typing import Annotated

import typer

from .options import KernelArgument, SetOption, find_kernel


def export(
    kernel: KernelArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    settings: SetOption = None,
    module: Annotated[
        str | None,
        typer.Option(help="Another name for the top module, to use two configurations together."),
    ] = None,
) -> None:
    """Write a kernel's Verilog, kernel.xml, C register map and PYNQ example."""
    from ..silicon.export import export_design

    definition, constants = find_kernel(kernel, settings)
    for path in export_design(definition.configure(**constants), output, module=module):
        print(f"wrote {path}")
