"""``accel icd``."""

from pathlib import Path
from typing import Annotated

import typer

from ..opencl import gate


def icd(
    install: Annotated[
        bool, typer.Option("--install", help="Register the driver for every program.")
    ] = False,
    vendors: Annotated[
        Path, typer.Option(help="The loader's own folder, for --install.")
    ] = gate.SYSTEM_VENDORS,
) -> None:
    """Build the OpenCL driver, and print a folder for OCL_ICD_VENDORS."""
    if install:
        gate.install(vendors)
    elif vendors != gate.SYSTEM_VENDORS:
        raise ValueError("--vendors is where --install puts the driver; give both or neither")
    print(vendors if install else gate.vendors_folder())
