"""What the exported C and Python say about a kernel."""

import re

from accel_hdl.interface import Argument, Interface

_ROLES = {"in": "reads", "out": "writes", "inout": "updates"}


def harmless(text: str) -> str:
    """One line of printable ASCII that can neither end a comment nor carry it on to the next."""
    return re.sub(r"[^ -~]|\\|(?<=\*)/|(?<=/)\*|(?<=\?)\?", " ", text).strip()


def about_kernel(interface: Interface) -> list[str]:
    settings = ", ".join(f"{name}={value}" for name, value in interface.constants.items())
    lines = [f"{interface.name} {interface.version}: {interface.summary}"]
    lines += [f"Built with {settings}."] * bool(settings)
    lines += [f"The host must ensure that {each.rule}." for each in interface.constraints]
    return [harmless(line) for line in lines]


def about_argument(argument: Argument) -> str:
    if not argument.is_buffer:
        bounds = ", {} to {}".format(*argument.bounds) if argument.bounds else ""
        return argument.dtype + bounds + ", a global size" * (argument.kind == "size")
    shape = f"[{', '.join(argument.shape)}]" if argument.shape else ""
    place = {"window": "Start", "pipe": "Stream"}.get(argument.form, "Address")
    condition = f" if {argument.when}" if argument.when else ""
    role = _ROLES[argument.kind]
    return harmless(f"{place} of the {argument.dtype}{shape} that the kernel {role}{condition}")
