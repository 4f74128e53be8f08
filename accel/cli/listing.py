"""``accel devices`` and ``accel kernels``."""

from typing import Annotated

import typer

from accel_hdl import catalogue
from accel_hdl.blueprint import Blueprint
from accel_hdl.interface import Argument

from .. import platform
from .options import SetOption, find_kernels, print_table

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
    found, constants = find_kernels(kernel, settings)
    for definition in found:
        _show(definition, constants)


def _show(definition: Blueprint, constants: dict[str, int]) -> None:
    interface = definition.configure(**constants).interface
    signature = ", ".join(f"{each.type_name} {each.name}" for each in interface.signature)
    print(f"{interface.name}({signature}), version {interface.version}\n{interface.summary}\n")
    widths = {port.name: port.data_width for port in interface.ports}

    def row(each: Argument) -> tuple[str, ...]:
        shape = f"[{', '.join(each.shape)}]" if each.shape else ""
        role = {"value": "scalar", "size": "global size"}.get(each.kind, each.kind)
        note = "in the registers" if each.form == "window" else ""
        if each.form == "pipe":
            note = f"the stream {each.port} ({widths[str(each.port)]} bits)"
        elif each.is_buffer and not note:
            port = f"{each.port} ({widths[each.port]} bits)" if each.port else "any port"
            note = f"{32 * each.register_words}-bit address on {port}" + ", or a number" * (
                each.form == "either"
            )
        return (
            "" if each.form == "pipe" else f"{each.offset:#04x}",
            each.name,
            role,
            (each.dtype if each.typed else "untyped") + shape,
            note,
        )

    rows = [*_CONTROL_ROWS] * bool(interface.control_width)
    rows += [row(each) for each in interface.arguments if each.bits != 0 or each.is_buffer]
    rows += [("", each.name, "pin", f"{each.width} bits", each.label) for each in interface.pins]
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
    print_table(
        ("Constant", "Value", "Allowed"),
        [
            (name, str(interface.constants.get(name, each.default)), each.choices)
            for name, each in definition.constants.items()
        ],
    )
