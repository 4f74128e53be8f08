"""``accel profile``."""

from pathlib import Path
from typing import Annotated

import typer

from .. import files, platform, plotting
from ..memory_text import parse_memory
from ..profiling.launch import profile_design
from .inputs import InputsArgument, read_call
from .options import DeviceOption, KernelArgument, MemoryOption, SetOption, find_kernel


def profile(
    kernel: KernelArgument,
    inputs: InputsArgument = None,
    device: DeviceOption = None,
    settings: SetOption = None,
    memory: MemoryOption = "ddr",
    trace: Annotated[Path | None, typer.Option(help="Write a .json trace for Perfetto.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw bandwidth over time, as .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Show where the cycles of a launch go, and what bounds it."""
    definition, constants = find_kernel(kernel, settings)
    design, model = definition.configure(**constants), parse_memory(memory)
    positional, named = read_call(design, inputs or [])
    if plot:
        plotting.check_plot(plot)
    if trace:
        files.check_folder(trace)
    with platform.open(device, check=design.reference is not None, memory=model) as opened:
        found = profile_design(opened, design, positional, named, trace)
    print(found)
    if plot:
        found.plot(plot)
    for path in filter(None, (trace, plot)):
        print(f"wrote {path}")
