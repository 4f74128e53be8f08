"""The tables of docs/catalogue.md. Run this file as a program to write them anew."""

import inspect
import re
from pathlib import Path

from accel_hdl.calls import Binder
from accel_hdl.kernels import BUILT_IN
from accel_hdl.natural import parameters

PAGE = Path(__file__).parents[2] / "docs" / "catalogue.md"
GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.S)


def usage(definition, interface):
    if definition.call:
        return str(parameters(definition.call).replace(return_annotation=inspect.Signature.empty))
    return f"({', '.join(each.name for each in Binder(interface).required)})"


def tables():
    calls = ["| Kernel | numpy call | What it does | Our choices, and departures from PoCL |"]
    launches = ["| Kernel | Arguments of a launch | Global size | Constants |"]
    for name, definition in BUILT_IN.items():
        interface = definition.configure().interface
        signature = ", ".join(f"{each.type_name} {each.name}" for each in interface.signature)
        constants = [f"`{k}={v}`" for k, v in interface.constants.items() if k != "bus_width"]
        sizes = ", ".join(definition.global_size) or "ignored"
        call = usage(definition, interface)
        calls.append(f"| `{name}` | `{call}` | {definition.summary} | {definition.notes} |")
        launches.append(f"| `{name}` | `{signature}` | {sizes} | {', '.join(constants)} |")
    return "\n".join(
        "\n".join([head, "|---" * 4 + "|", *rows, ""]) for head, *rows in (calls, launches)
    )


def test_the_tables_of_the_manual_are_current():
    assert GENERATED.search(PAGE.read_text())[0] == tables(), f"run python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(GENERATED.sub(lambda _: tables(), PAGE.read_text()))
