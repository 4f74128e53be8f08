"""The driver's functions, in the order of the gate's table."""

import zlib
from pathlib import Path
from typing import NamedTuple

_XRT = """\
cl_int xclGetMemObjectFd cl_mem pointer
cl_int xclGetMemObjectFromFd cl_context cl_device_id cl_mem_flags cl_int pointer
pointer xclGetXrtDevice cl_device_id errcode
cl_int xclGetMemObjDeviceAddress cl_mem cl_device_id size_t pointer
cl_int xclGetComputeUnitInfo cl_kernel cl_uint cl_uint size_t pointer pointer
"""


class Function(NamedTuple):
    result: str
    name: str
    parameters: list[str]
    """C types. ``errcode`` is the last parameter of a function that returns a pointer."""


_lines = (Path(__file__).with_name("functions.txt").read_text() + _XRT).splitlines()[1:]
FUNCTIONS = [Function(result, name, rest) for result, name, *rest in map(str.split, _lines)]
SLOTS = {each.name: slot for slot, each in enumerate(FUNCTIONS)}
FIRST_EXTENSION = SLOTS["clIcdGetPlatformIDsKHR"]
"""The loader dispatches to the slots below this one. The rest are looked up by name."""
AT_EXIT = len(FUNCTIONS)
"""No function's: the gate calls this slot when a C host exits."""
CHECKSUM = zlib.crc32(repr(FUNCTIONS).encode())
"""An installed gate may be older than the package."""
