"""A kernel's register map, as C macros."""

from collections import Counter

from accel_hdl.interface import Interface
from accel_hdl.register_map import Control, Register

from .comments import about_argument, about_kernel

_REGISTER_NOTES = {
    Register.CONTROL: "Reading it clears DONE and READY",
    Register.GLOBAL_INTERRUPT_ENABLE: "Bit 0",
    Register.INTERRUPT_ENABLE: "Bit 0 is done, bit 1 is ready",
    Register.INTERRUPT_STATUS: "The same bits; writing 1 toggles one",
}

_Macro = tuple[str, int, str]


def _arguments(interface: Interface) -> list[_Macro]:
    mapped = [each for each in interface.arguments if each.register_words or each.window_bytes]
    spellings = Counter(each.name.upper() for each in mapped)
    macros = []
    for each in mapped:
        name = each.name.upper() if spellings[each.name.upper()] == 1 else each.name
        macros.append((f"ARG_{name}", each.offset, about_argument(each)))
        if each.register_words == 2:
            macros.append((f"HIGH_{name}", each.offset + 4, "Its upper 32 bits"))
    return macros


def c_header(interface: Interface) -> str:
    prefix = interface.module.upper()
    registers = [(each.name, int(each), note) for each, note in _REGISTER_NOTES.items()]
    bits = [(f"CONTROL_{each.name}", int(each), "") for each in Control if each.name != "CONTINUE"]
    errors = []
    if interface.error_offset is not None:
        registers.append(("ERRORS", interface.error_offset, "Of the last launch"))
        errors = [(f"ERROR_BIT_{n}", 1 << n, each.name) for n, each in enumerate(interface.ports)]
    sections = {
        "Byte offsets of the 32-bit registers": registers,
        "Arguments: write them before START, and leave them until DONE": _arguments(interface),
        "Bits of CONTROL": bits,
        "Bits of ERRORS: the port got SLVERR or DECERR": errors,
    }
    lines = [f"/* {line} */" for line in about_kernel(interface)]
    lines += [f"#ifndef {prefix}_H", f"#define {prefix}_H"]
    for title, macros in sections.items():
        lines += ["", f"/* {title} */"] * bool(macros)
        width = max((len(name) for name, _, _ in macros), default=0)
        for name, value, note in macros:
            comment = f" /* {note} */" if note else ""
            lines.append(f"#define {prefix}_{name:{width}} {value:#05x}u{comment}")
    return "\n".join([*lines, "", "#endif", ""])
