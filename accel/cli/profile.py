"""``accel profile``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from accel_hdl.design import Design

from .. import files, platform, plotting
from ..memory_text import parse_memory
from ..profiling.launch import profile_design
from .options import DeviceOption, KernelArgument, SetOption, find_kernel
from .run import InputsArgument, _read_natural, read_arguments

MEMORY_HELP = "ideal, ddr or hostile, or changes to one: latency=200, ddr:stall=0.5:seed=3."


def profile(
    kernel: KernelArgument,
    inputs: InputsArgument = None,
    device: DeviceOption = None,
    settings: SetOption = None,
    memory: Annotated[str, typer.Option(help=MEMORY_HELP)] = "ddr",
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


def read_call(design: Design, words: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
    if design.call and not design.interface.c_style:
        return _read_natural(design.interface, design.call, words)
    return [], read_arguments(design.interface, words)
