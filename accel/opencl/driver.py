"""What the gate calls: one function that finds the entry point and makes its outcome a number."""

import sys
import traceback
from collections.abc import Callable
from typing import Any

from ..memory import OutOfDeviceMemory
from . import cl, contexts, extensions, table  # noqa: F401 (for the entry points of `extensions`)
from .accelerators import ClAccelerator
from .buffers import ClMemory
from .contexts import ClContext
from .events import ClEvent
from .handles import ENTRIES, Error, Handle, addresses
from .kernels import ClKernel
from .platforms import ClDevice, ClPlatform
from .programs import ClProgram
from .queues import ClQueue


class _ClSampler(Handle):
    """There is none, so every sampler is invalid."""

    invalid = cl.INVALID_SAMPLER


_HANDLES: dict[str, type[Handle]] = {
    "cl_platform_id": ClPlatform,
    "cl_device_id": ClDevice,
    "cl_context": ClContext,
    "cl_command_queue": ClQueue,
    "cl_mem": ClMemory,
    "cl_program": ClProgram,
    "cl_kernel": ClKernel,
    "cl_event": ClEvent,
    "cl_sampler": _ClSampler,
    "cl_accelerator_intel": ClAccelerator,
}
_REFUSALS = {
    "clCreateSubDevices": cl.INVALID_VALUE,
    "clLinkProgram": cl.LINKER_NOT_AVAILABLE,
    "clGetGLObjectInfo": cl.INVALID_GL_OBJECT,
    "clGetGLTextureInfo": cl.INVALID_GL_OBJECT,
} | {name: cl.INVALID_CONTEXT for name in table.SLOTS if "FromGL" in name or "GLObjects" in name}
"""For what the device lacks, where the specified error is not ``CL_INVALID_OPERATION``."""
_UNCHECKED = {
    ("clGetKernelWorkGroupInfo", "cl_device_id"),  # it may be NULL
    ("clSetDefaultDeviceCommandQueue", "cl_command_queue"),  # none could be right
}


def _implementation(function: table.Function) -> tuple[Callable[..., Any], list[Any]]:
    code = _REFUSALS.get(function.name, cl.INVALID_OPERATION)
    handles = [
        (index, _HANDLES[name].find)
        for index, name in enumerate(function.parameters)
        if name in _HANDLES and (function.name, name) not in _UNCHECKED
    ]
    return ENTRIES.get(function.name, lambda *_: code), handles


_SLOTS = [*map(_implementation, table.FUNCTIONS), (contexts.cancel_commands, [])]


def _call(slot: int, *values: int) -> int:
    """Returns a pointer, 0, or a negative error code."""
    function, handles = _SLOTS[slot]
    arguments = list(values)
    try:
        for index, find in handles:
            arguments[index] = find(values[index])
        result = function(*arguments)
    except Error as error:
        return error.code
    except OutOfDeviceMemory:
        return cl.MEM_OBJECT_ALLOCATION_FAILURE
    except MemoryError:
        return cl.OUT_OF_HOST_MEMORY
    except Exception:
        print(f"accel: an OpenCL call failed:\n{traceback.format_exc()}", end="", file=sys.stderr)
        return cl.OUT_OF_RESOURCES
    return result.handle if isinstance(result, Handle) else result or 0


def start(dispatch_table: int, checksum: int) -> Callable[..., int]:
    """A second copy of the gate in one process shares the objects of the first."""
    if checksum != table.CHECKSUM:
        raise ImportError("the driver was built for another release; run `accel icd` again")
    addresses.table = addresses.table or dispatch_table
    return _call
