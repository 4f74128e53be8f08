"""``accel devices`` and ``accel kernels``."""

from typing import Annotated

import typer

from accel_hdl import catalogue
from accel_hdl.definition import Definition
from accel_hdl.interface import Argument

from .. import platform
from .options import SetOption, constants_from, print_table

_CONTROL_ROWS = [
    ("0x00", "control", "", "", "bit 0 start, 1 done, 2 idle, 3 ready, 7 auto restart"),
    ("0x04", "global interrupt enable", "", "", ""),
    ("0x08", "interrupt enable", "", "", "bit 0 done, 1 ready"),
    ("0x0c", "interrupt status", "", "", "writing 1 toggles a bit"),
]


def devices() -> None:
    """List the devices with their versions, and say what is missing."""
    rows = []
    for index, each in enumerate(platform.devices(missing=True)):
        state = each.missing or ("ready" if index else "ready, the default")
        rows.append(
            (each.name, str(each.type.name), each.version or "-", "; ".join([state, *each.notes]))
        )
    print_table(("Device", "Type", "Version", "State"), rows)


def kernels(
    kernel: Annotated[str | None, typer.Argument(help="A kernel's name or file.")] = None,
    settings: SetOption = None,
) -> None:
    """List the kernels, or show the arguments, constants and registers of one."""
    if kernel is None:
        found = map(catalogue.find, catalogue.names())
        print_table(("Kernel", "What it does"), [(each.name, each.summary) for each in found])
        return
    for definition in catalogue.find_all(kernel):
        _show(definition, constants_from(settings))


def _show(definition: Definition, constants: dict[str, int]) -> None:
    interface = definition.configure(**constants).interface
    signature = ", ".join(f"{each.type_name} {each.name}" for each in interface.signature)
    print(f"{interface.name}({signature}), version {interface.version}\n{interface.summary}\n")
    widths = {port.name: port.data_width for port in interface.ports}

    def row(each: Argument) -> tuple[str, ...]:
        shape = f"[{', '.join(each.shape)}]" if each.shape else ""
        role = {"value": "scalar", "size": "global size"}.get(each.kind, each.kind)
        note = f"64-bit address on {each.port} ({widths[each.port]} bits)" if each.port else ""
        return f"{each.offset:#04x}", each.name, role, each.dtype + shape, note

    rows = [*_CONTROL_ROWS, *map(row, interface.arguments)]
    if interface.error_offset is not None:
        rows.append(
            (
                f"{interface.error_offset:#04x}",
                "errors",
                "",
                "",
                "a bit for each port that got an error response",
            )
        )
    print_table(("Offset", "Register", "Role", "Type", ""), rows)
    print()
    declared = definition.constants
    print_table(
        ("Constant", "Value", "Allowed"),
        [(name, str(value), declared[name].choices) for name, value in interface.constants.items()],
    )
