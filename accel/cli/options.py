"""Options and output that several commands share."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from ..settings import parse_setting

KernelArgument = Annotated[
    str, typer.Argument(metavar="KERNEL", help="A kernel's name, FILE.py or FILE.py:NAME.")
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
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a hardware constant. May be repeated."),
]


def constants_from(settings: Sequence[str] | None) -> dict[str, int]:
    return dict(map(parse_setting, settings or ()))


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
