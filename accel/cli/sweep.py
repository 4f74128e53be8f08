"""``accel sweep``."""

import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from accel_hdl import foreign
from accel_sim.progress import Activity

from .. import files, plotting
from ..settings import parse_integer
from .inputs import InputsArgument, read_call
from .options import (
    MEMORY_HELP,
    DeviceOption,
    JobsOption,
    KernelArgument,
    SchedulerOption,
    find_kernel,
    print_table,
)


def sweep(
    kernel: KernelArgument,
    inputs: InputsArgument = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUES",
            help="A constant's values: 64,128,256 or 1..8. May be repeated.",
        ),
    ] = None,
    memory: Annotated[
        list[str] | None,
        typer.Option(help=f"{MEMORY_HELP} Several, with commas.", show_default="ddr"),
    ] = None,
    synth: Annotated[
        str | None, typer.Option(metavar="TARGET", help="Add area on ecp5 or xilinx.")
    ] = None,
    route: Annotated[bool, typer.Option(help="With --synth ecp5, add the clock.")] = True,
    csv: Annotated[Path | None, typer.Option(help="Write the table.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the Pareto front, as .png, .svg or .pdf.")
    ] = None,
    device: DeviceOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Measure a kernel over a grid of constants and memory models. Run it again to resume."""
    from ..sweep import grid, table
    from ..sweep.plot import plot_front

    options, constants = _read_grid(kernel, settings or ())
    definition, _ = find_kernel(kernel, options)
    positional, named = read_call(definition.configure(), inputs or [])
    if csv:
        files.check_folder(csv)
    if plot:
        plotting.check_plot(plot)

    counts: list[int] = []
    with Activity(f"Sweeping {definition.name}").show() as activity:

        def advance(done: int, total: int) -> None:
            if done and not counts:
                print(f"{done} of {total} measurements are from an earlier run", file=sys.stderr)
            counts.append(done)
            activity.show(done / max(1, total), f"{done} of {total}")

        points = grid.sweep(
            definition,
            positional,
            named,
            constants=constants,
            memories=[each for text in memory or ["ddr"] for each in text.split(",")],
            synth=synth,
            route=route,
            device=device,
            jobs=jobs,
            scheduler=scheduler,
            advance=advance,
        )
    _show(*table.rows(points))
    if csv:
        table.write_csv(points, csv)
    if plot:
        plot_front(points, plot, definition.name)
    for path in filter(None, (csv, plot)):
        print(f"wrote {path}")
    raise typer.Exit(any(each.error for each in points))


def _read_grid(kernel: str, settings: Sequence[str]) -> tuple[list[str], dict[str, Sequence[int]]]:
    """The settings that say how to import foreign Verilog, and the values of each constant."""
    from ..sweep.grid import MAX_POINTS

    options, constants = [], {}
    for setting in settings:
        name, _, text = (part.strip() for part in setting.partition("="))
        if name in foreign.OPTIONS and foreign.is_foreign(Path(kernel)):
            options.append(setting)
            continue
        try:
            ends = [[parse_integer(n.strip()) for n in e.split("..", 1)] for e in text.split(",")]
        except ValueError:
            raise ValueError(
                f"{setting!r} must be NAME=VALUES, with integers such as 64,128 or 1..8"
            ) from None
        if not all(0 <= each[-1] - each[0] < MAX_POINTS for each in ends):
            raise ValueError(f"a range in {setting!r} must rise, by less than {MAX_POINTS:,}")
        values = [value for each in ends for value in range(each[0], each[-1] + 1)]
        constants[name] = [*constants.get(name, ()), *values]
    return options, constants


def _show(headings: list[str], rows: list[list[Any]]) -> None:
    """Errors are too long for a cell, so they get a number and follow the table."""
    errors: dict[str, int] = {}

    def cell(heading: str, value: Any) -> str:
        if heading == "error" and isinstance(value, str):
            return f"[{errors.setdefault(value, len(errors) + 1)}]"
        if value is None or isinstance(value, bool):
            return "*" * bool(value)
        return value if isinstance(value, str) else f"{round(value, 1):,}"

    print_table(headings, [[*map(cell, headings, row)] for row in rows])
    for error, number in errors.items():
        print(f"[{number}] {textwrap.indent(error, '    ').lstrip()}")
