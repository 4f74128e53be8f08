"""The host program's memory and functions, by address, and the C types of query results."""

import ctypes
import os
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..buffer import BYTE

_WRITABLE = 0x200
_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)


def memory(address: int, size: int) -> memoryview:
    return _view(address, size, _WRITABLE)


def array(address: int, size: int) -> NDArray[Any]:
    return np.frombuffer(memory(address, size), BYTE)


def read_words(address: int, count: int) -> list[int]:
    """An array of handles, pointers or ``size_t``."""
    return memory(address, 8 * count).cast("Q").tolist()


def read_text(address: int) -> str:
    return os.fsdecode(ctypes.string_at(address))


def read_properties(address: int) -> list[int]:
    """Names and values in turn, with the zero that ends them. NULL gives an empty list."""
    found: list[int] = []
    while address and (name := read_words(address + 8 * len(found), 1)[0]):
        found += [name, *read_words(address + 8 * len(found) + 8, 1)]
    return [*found, 0] if address else []


def store(address: int, content: bytes) -> None:
    """Fill an output that the caller may have left NULL."""
    if address:
        memory(address, len(content))[:] = content


def function(address: int, *parameters: Any) -> Callable[..., None]:
    """A callback of the host's. It runs without the GIL."""
    return ctypes.CFUNCTYPE(None, *parameters)(address)


def uint(*values: int) -> bytes:
    """Also ``cl_int``, ``cl_bool`` and the enumerations."""
    return struct.pack(f"{len(values)}I", *[each & 0xFFFFFFFF for each in values])


def words(*values: int) -> bytes:
    """``size_t``, ``cl_ulong``, bit fields, handles and pointers."""
    return struct.pack(f"{len(values)}Q", *values)


def text(value: str) -> bytes:
    return os.fsencode(value) + b"\0"
