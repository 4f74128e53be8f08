"""Between :class:`accel.Program` and ``cl_program``, with SYCL's rules for references."""

import copy
import ctypes
import weakref

from ..program import Program
from . import cl, gate
from .contexts import ClContext
from .handles import addresses, live
from .programs import ClProgram


def to_cl_program(program: Program) -> int:
    """A ``cl_program`` for a compiled or linked program. The caller releases it."""
    program._require("to_cl_program", "compiled", "linked")
    if len({each.name for each in program.devices}) < len(program.devices):
        raise ValueError("OpenCL has one device of each name, but the program has two of one")
    if not addresses.table:
        ctypes.CDLL(str(gate.library())).clIcdGetPlatformIDsKHR(0, None, None)
    objects = list(live.values())
    for each in objects:
        if isinstance(each, ClProgram) and each.runtime and _same(each.runtime, program):
            each.retain()
            return each.handle
    contexts = (each for each in objects if isinstance(each, ClContext))
    context = next((c for c in contexts if set(program.devices) <= set(c.devices.values())), None)
    if context:
        context.retain()
    else:
        context = ClContext(program.devices)
        context.shared = True
    devices = [handle for handle, device in context.devices.items() if device in program.devices]
    made = ClProgram(context, devices, program)
    made.status, made.options, made.log = cl.BUILD_SUCCESS, program.build_options, program.build_log
    context.release()
    return made.handle


def _same(ours: Program, given: Program) -> bool:
    """Copies share their designs."""
    return ours._designs is given._designs


def from_cl_program(handle: int) -> Program:
    """The program behind a ``cl_program``, which stays retained until the result is collected."""
    found = live.get(handle)
    if not isinstance(found, ClProgram):
        raise ValueError(f"{handle!r} is not a live cl_program of the accel platform")
    if found.runtime is None:
        raise ValueError("the cl_program was made from OpenCL C, so it has no binary")
    found.retain()
    found.context.shared = True
    # A copy, since the handle keeps the original alive.
    program = copy.copy(found.runtime)
    weakref.finalize(program, found.release).atexit = False
    return program
