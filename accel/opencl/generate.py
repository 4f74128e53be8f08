"""``python -m accel.opencl.generate INCLUDE`` rewrites the two tables from Khronos's headers.

The tables are kept in the package so that building the driver needs no headers.
"""

import re
import sys
from pathlib import Path

from accel_sim import process

_EXTENSION_CONSTANTS = re.compile(r"PLATFORM_(ICD_SUFFIX|NOT_FOUND)_KHR|.*ACCELERATOR.*_INTEL")
_EXTENSION_FUNCTIONS = re.compile(r"clIcdGetPlatformIDsKHR|cl\w+Accelerator\w*INTEL")
_WINDOWS_ONLY = "cl_int", []
"""Direct3D slots have no prototype here, and no loader on Linux calls them."""


def _preprocess(include: Path, header: str, *flags: str) -> str:
    target = "-DCL_TARGET_OPENCL_VERSION=300"
    return process.run(["gcc", "-E", "-P", target, *flags, "-I", include, include / "CL" / header])


def constants(include: Path) -> str:
    def defined(header: str) -> dict[str, str]:
        return dict(re.findall(r"#define CL_(\w+) (.+)", _preprocess(include, header, "-dM")))

    core = set(re.findall(r"#define\s+CL_(\w+)", (include / "CL" / "cl.h").read_text()))
    lines = ['"""OpenCL\'s constants, without ``CL_``. Written by generate.py."""', ""]
    for name, value in sorted(defined("cl_ext.h").items()):
        number = re.fullmatch(r"\(?(-?\d+|0x[0-9A-Fa-f]+|1 << \d+)\)?", value.strip())
        if number and (name in core or _EXTENSION_CONSTANTS.fullmatch(name)):
            lines.append(f"{name} = {number[1].upper().replace('0X', '0x')}")
    return "\n".join(lines) + "\n"


def _parameter_type(declaration: str) -> str:
    if "errcode_ret" in declaration:
        return "errcode"
    return "pointer" if re.search(r"[*\[]", declaration) else declaration.split()[-2]


def functions(include: Path) -> str:
    text = _preprocess(include, "cl_icd.h")
    prototypes = {}
    for result, name, inside in re.findall(
        r"typedef ([\w\s*]+?)\b(cl\w+)_t\s*\((.*?)\);", text, re.S
    ):
        declarations = re.sub(r"\([^()]*\)", "*", inside).split(",")
        types = [_parameter_type(each) for each in declarations if each.strip() != "void"]
        prototypes[name] = ("pointer" if "*" in result else result.strip()), types
    table = text.partition("struct _cl_icd_dispatch {")[2].partition("}")[0]
    names = re.findall(r"(\w+);", table) + list(filter(_EXTENSION_FUNCTIONS.fullmatch, prototypes))
    lines = ["# The dispatch table in order, then extensions. Written by generate.py."]
    for name in names:
        result, types = prototypes.get(name, _WINDOWS_ONLY)
        lines.append(" ".join([result, name, *types]))
    return "\n".join(lines) + "\n"


TABLES = {"cl.py": constants, "functions.txt": functions}

if __name__ == "__main__":
    for file, table in TABLES.items():
        Path(__file__).with_name(file).write_text(table(Path(sys.argv[1])))
