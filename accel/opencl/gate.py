"""Building the gate, the library that OpenCL's loader opens, and registering it."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import find_libpython

from accel_sim import cache, process, toolchain
from accel_sim.errors import DeviceError

from .. import files
from . import cl, table

SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")
_LIBRARY = "libaccel-opencl.so"
_SOURCE = Path(__file__).with_name("gate.c")
_EXPORTED = ("clGetExtensionFunctionAddress", "clGetPlatformInfo", "clIcdGetPlatformIDsKHR")
_WIDE = (
    *("pointer", "size_t", "_flags", "_properties", "cl_device_type", "_id", "_context", "_queue"),
    *("_mem", "_program", "_kernel", "_event", "_sampler", "accelerator_intel", "KHR", "GLsync"),
)
"""The endings of the types that have 64 bits: pointers, handles and bit fields."""


def _c_type(name: str) -> tuple[str, str]:
    """With its letter for ``Py_BuildValue``."""
    if name == "cl_int":
        return "int32_t", "i"
    return ("uint64_t", "K") if name.endswith(_WIDE) else ("uint32_t", "I")


def _slot(index: int, function: table.Function) -> str:
    name = function.name
    types = [_c_type(each) for each in function.parameters if each != "errcode"]
    parameters = [f"{c_type} a{n}" for n, (c_type, _) in enumerate(types)]
    waits = name in ("clFinish", "clFlush", "clWaitForEvents")
    kind = "RELEASE" if name.startswith("clRelease") else "WAIT" if waits else "ORDINARY"
    letters = "".join(letter for _, letter in types)
    call = f'gate({kind}, "(i{letters})", {index}{"".join(f", a{n}" for n in range(len(types)))})'
    result, errcode = "int32_t", "errcode" in function.parameters
    if function.result != "cl_int":
        result, call = "void *", f"pointer_or_error({call}, {'errcode' if errcode else 'NULL'})"
    signature = f"({', '.join(parameters + ['int32_t *errcode'] * errcode) or 'void'})"
    text = f"static {result} slot_{name}{signature} {{ return {call}; }}"
    if name in _EXPORTED:
        text += f'\n{result} {name}{signature} __attribute__((alias("slot_{name}")));'
    return text


def _literal(codes: Iterable[int]) -> str:
    return '"' + "".join(f"\\x{code:x}" for code in codes) + '"'


def _generated_header() -> str:
    errors = ("INVALID_OPERATION", "OUT_OF_RESOURCES", "PLATFORM_NOT_FOUND_KHR")
    macros = {f"CL_{name}": f"({getattr(cl, name)})" for name in errors} | {
        "AT_EXIT": table.AT_EXIT,
        "CHECKSUM": f"{table.CHECKSUM}u",
        "PYTHON": _literal(os.fsencode(sys.executable)),
        "PYTHON_WIDE": "L" + _literal(map(ord, sys.executable)),
        "LIBPYTHON": _literal(os.fsencode(find_libpython.find_libpython() or "")),
    }
    lines = [f"#define {name} {value}" for name, value in macros.items()]
    lines += [_slot(index, function) for index, function in enumerate(table.FUNCTIONS)]
    lines += ["static void *const table[] = {", *(f"slot_{name}," for name in table.SLOTS), "};"]
    return "\n".join(lines) + "\n"


def _compiler() -> toolchain.Tool:
    """The system's, else the one that came with a simulator."""
    installed = sorted(toolchain.tools_folder().glob("*/bin/*-linux-gnu-gcc"))
    found = shutil.which("cc") or shutil.which("gcc") or next(iter(installed), None)
    if found is None:
        raise DeviceError("the OpenCL driver needs a C compiler; install gcc, or run `accel setup`")
    return toolchain.Tool(Path(found), "")


def library() -> Path:
    """The gate for this Python environment, built if it is not in the cache."""
    header = _generated_header()

    def build(folder: Path) -> None:
        compiler = _compiler()
        (folder / "generated.h").write_text(header)
        flags = ["-O1", "-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete", "-I."]
        command = [compiler.program, *flags, _SOURCE, "-o", _LIBRARY, "-ldl"]
        process.run(command, env=compiler.env, cwd=folder)

    return cache.cached("opencl", (header, _SOURCE.read_bytes()), build) / _LIBRARY


def _register(gate: Path, vendors: Path) -> None:
    with files.replacing(vendors / "accel.icd") as file:
        file.write(os.fsencode(gate) + b"\n")


def vendors_folder() -> Path:
    """A folder for ``OCL_ICD_VENDORS``, in which the loader finds this driver alone."""
    gate = library()
    return cache.cached("opencl", gate, lambda folder: _register(gate, folder))


def install(vendors: Path = SYSTEM_VENDORS) -> None:
    """Register the driver in a loader's own folder. The gate is copied there from the cache."""
    content, vendors = library().read_bytes(), vendors.absolute()
    try:
        vendors.mkdir(parents=True, exist_ok=True)
        with files.replacing(vendors / _LIBRARY) as file:
            file.write(content)
        _register(vendors / _LIBRARY, vendors)
    except PermissionError:
        raise ValueError(
            f"cannot write to {vendors}; run this as root, or use OCL_ICD_VENDORS=$(accel icd)"
        ) from None
