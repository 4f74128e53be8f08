"""``accel setup``."""

from typing import Annotated

import typer

from accel_sim import toolchain


def setup(
    simulators: Annotated[
        list[str] | None, typer.Argument(help="verilator or icarus.", show_default="both")
    ] = None,
) -> None:
    """Install the simulators from conda-forge for this user, unless PATH has suitable ones."""
    for name in simulators or toolchain.SIMULATORS:
        if name not in toolchain.SIMULATORS:
            raise ValueError(f"cannot set up {name!r}; choose {' or '.join(toolchain.SIMULATORS)}")
        for note in toolchain.search(name).passed_over:
            print(f"Passed over: {note}")
        tool = toolchain.install(name)
        print(f"{name} {tool.version}: {tool.program}")
