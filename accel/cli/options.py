"""Options and output that several commands share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from accel_hdl import catalogue, foreign
from accel_hdl.blueprint import Blueprint

from ..settings import parse_setting

KernelArgument = Annotated[
    str,
    typer.Argument(metavar="KERNEL", help="A name, FILE.py[:NAME], kernel.xml, .xo or HLS folder."),
]
DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        "-d",
        help="verilator, icarus, amaranth or numpy.",
        show_default="ACCEL_DEVICE, else the fastest simulator",
    ),
]
MEMORY_HELP = "ideal, ddr or hostile, or changes to one: latency=200, ddr:stall=0.5:seed=3."
MemoryOption = Annotated[str, typer.Option(help=MEMORY_HELP)]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, show_default="all cores", help="How many run at once."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on Dask: tcp://HOST:PORT, or a scheduler's .json."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Set a constant or a Verilog parameter. For foreign Verilog also sources=FILE, "
        "include=FOLDER, defines=NAME=VALUE or top=MODULE. May be repeated.",
    ),
]


def constants_from(settings: Sequence[str] | None) -> dict[str, int]:
    return dict(map(parse_setting, settings or ()))


def find_kernel(source: str, settings: Sequence[str] | None) -> tuple[Blueprint, dict[str, int]]:
    """One kernel, and the constants for it."""
    options, constants = _sort_settings(source, settings or ())
    return catalogue.find(source, **options), constants


def find_kernels(
    source: str, settings: Sequence[str] | None
) -> tuple[list[Blueprint], dict[str, int]]:
    options, constants = _sort_settings(source, settings or ())
    return catalogue.find_all(source, **options), constants


def _sort_settings(source: str, settings: Sequence[str]) -> tuple[dict[str, Any], dict[str, int]]:
    """For foreign Verilog, ``--set`` also takes the keywords that ``device.kernel`` does."""
    options: dict[str, Any] = {}
    constants = []
    for setting in settings:
        name, _, value = setting.partition("=")
        if name not in foreign.OPTIONS or not foreign.is_foreign(Path(source)):
            constants.append(setting)
        elif name in ("sources", "include"):
            options.setdefault(name, []).append(value)
        elif name == "defines":
            macro, _, text = value.partition("=")
            options.setdefault(name, {})[macro] = text or "1"
        elif name == "parameters":
            constants.append(value)
        else:
            options[name] = value if name == "top" else parse_setting(setting)[1]
    return options, constants_from(constants)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(table)
