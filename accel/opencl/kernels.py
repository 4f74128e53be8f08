"""Kernels: their arguments, their queries and their launches. All follows from the interface."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from accel_hdl.interface import MAX_ELEMENTS, Argument

from .. import launch
from . import cl, native
from .accelerators import ClAccelerator
from .buffers import ClBuffer, ClMemory
from .handles import Answers, Error, Handle, counted, entry, live, query, require, store_list
from .images import ClImage
from .native import text, uint, words
from .pipes import ClPipe
from .platforms import MAX_WORK_GROUP
from .programs import ClProgram
from .queues import ClQueue

COMPUTE_UNIT_COUNT, INSTANCE_BASE_ADDRESS = 0x1300, 0x1301
"""XRT's queries."""
_UNSET: Any = object()
_HANDLES = {"image": ClImage, "accelerator": ClAccelerator}
_LAUNCH_ERRORS = {
    launch.WorkDimensionError: cl.INVALID_WORK_DIMENSION,
    launch.ImageSizeError: cl.INVALID_IMAGE_SIZE,
    launch.GlobalSizeError: cl.INVALID_GLOBAL_WORK_SIZE,
    launch.GlobalOffsetError: cl.INVALID_GLOBAL_OFFSET,
}


class ClKernel(Handle):
    invalid = cl.INVALID_KERNEL

    def __init__(self, program: ClProgram, name: str) -> None:
        executable = program.executable
        require(executable.has_kernel(name), cl.INVALID_KERNEL_NAME)
        self.program, self.context = program, program.context
        self.on = {
            each: executable.kernel(name, self.context.devices[each]) for each in program.devices
        }
        self.runtime = self.on[program.devices[0]]
        self.values: list[Any] = [_UNSET] * len(self.runtime.arguments)
        """Numbers, None, and handles, which as OpenCL has it are not retained."""
        program.kernels.add(self)
        super().__init__(program)

    def close(self) -> None:
        self.program.kernels.discard(self)
        self.values.clear()

    def argument(self, index: int) -> Argument:
        require(index < len(self.values), cl.INVALID_ARG_INDEX)
        return self.runtime.arguments[index]

    def launch_arguments(self) -> list[Any]:
        found = []
        for argument, value in zip(self.runtime.arguments, self.values, strict=True):
            is_handle = isinstance(value, ClMemory | ClAccelerator)
            if value is _UNSET or (is_handle and live.get(value.handle) is not value):
                problem = "was released" if is_handle else "is not set"
                subject = self.runtime.interface.describe(argument)
                raise self.context.refusal(cl.INVALID_KERNEL_ARGS, f"{subject} {problem}")
            found.append(value.runtime if is_handle else value)
        return found


@entry
def clCreateKernel(program: ClProgram, name: int) -> ClKernel:
    require(name)
    return ClKernel(program, native.read_text(name))


@entry
def clCreateKernelsInProgram(program: ClProgram, room: int, kernels: int, count: int) -> None:
    names = program.executable.kernel_names
    if kernels:
        require(room >= len(names))
        store_list([ClKernel(program, name) for name in names], room, kernels, 0)
    native.store(count, uint(len(names)))


@entry
def clCloneKernel(source: ClKernel) -> ClKernel:
    clone = ClKernel(source.program, source.runtime.name)
    clone.values = list(source.values)
    return clone


counted(ClKernel, "Kernel")


@entry
def clSetKernelArg(kernel: ClKernel, index: int, size: int, address: int) -> None:
    argument = kernel.argument(index)
    handle = native.read_words(address, 1)[0] if address and size == 8 else 0
    # A register that may hold a pointer or a number holds a number unless that is a buffer's.
    is_number = argument.form == "either" and not isinstance(live.get(handle), ClBuffer)
    if is_number or (not argument.is_buffer and argument.form == "plain"):
        require(address, cl.INVALID_ARG_VALUE)
        require(size in ((4, 8) if is_number else argument.accepted_sizes), cl.INVALID_ARG_SIZE)
        dtype = np.dtype(np.uint64) if is_number else argument.element
        raw = bytes(native.memory(address, size)).ljust(dtype.itemsize, b"\0")
        kernel.values[index] = np.frombuffer(raw, dtype, 1)[0]
        return
    require(size == 8, cl.INVALID_ARG_SIZE)
    if argument.form == "plain" and not handle:
        kernel.values[index] = None
        return
    require(address, cl.INVALID_ARG_VALUE)
    is_piped = argument.form == "pipe" and isinstance(live.get(handle), ClPipe)
    kind = ClPipe if is_piped else _HANDLES.get(argument.form, ClBuffer)
    value = kind.find(handle)
    require(value.context is kernel.context, kind.invalid)
    kernel.values[index] = value


@query
def clGetKernelInfo(kernel: ClKernel) -> Answers:
    units = kernel.runtime.compute_units
    return {
        cl.KERNEL_FUNCTION_NAME: text(kernel.runtime.name),
        cl.KERNEL_NUM_ARGS: uint(len(kernel.values)),
        cl.KERNEL_REFERENCE_COUNT: uint(kernel.references),
        cl.KERNEL_CONTEXT: words(kernel.context.handle),
        cl.KERNEL_PROGRAM: words(kernel.program.handle),
        cl.KERNEL_ATTRIBUTES: text(""),
        COMPUTE_UNIT_COUNT: uint(len(units)),
        INSTANCE_BASE_ADDRESS: words(*[each.base_address for each in units]),
    }


@query
def clGetKernelArgInfo(kernel: ClKernel, index: int) -> Answers:
    def token(kind: str, name: str) -> int:
        return getattr(cl, f"KERNEL_ARG_{kind}_{name.upper()}")

    argument = kernel.argument(index)
    qualifiers = sum(token("TYPE", each) for each in argument.type_qualifiers)
    return {
        cl.KERNEL_ARG_NAME: text(argument.name),
        cl.KERNEL_ARG_TYPE_NAME: text(argument.type_name),
        cl.KERNEL_ARG_ADDRESS_QUALIFIER: uint(token("ADDRESS", argument.address_qualifier)),
        cl.KERNEL_ARG_ACCESS_QUALIFIER: uint(token("ACCESS", argument.access_qualifier)),
        cl.KERNEL_ARG_TYPE_QUALIFIER: words(qualifiers),
    }


@query
def clGetKernelWorkGroupInfo(kernel: ClKernel, device: int) -> Answers:
    require(live.get(device) in kernel.on if device else len(kernel.on) == 1, cl.INVALID_DEVICE)
    # A kernel with one size takes the product of all three.
    sizes = [each.limits[1] for each in kernel.runtime.interface.global_sizes] or [MAX_ELEMENTS]
    largest = sizes * 3 if len(sizes) == 1 else [*sizes, 1][:3]
    return {
        cl.KERNEL_GLOBAL_WORK_SIZE: words(*largest),
        cl.KERNEL_WORK_GROUP_SIZE: words(MAX_WORK_GROUP),
        cl.KERNEL_COMPILE_WORK_GROUP_SIZE: words(0, 0, 0),
        cl.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: words(1),
        cl.KERNEL_LOCAL_MEM_SIZE: words(0),
        cl.KERNEL_PRIVATE_MEM_SIZE: words(0),
    }


def _launch(
    queue: ClQueue,
    kernel: ClKernel,
    command: int,
    sizes: list[int],
    offsets: list[int] | None,
    sync: Sequence[int],
) -> None:
    require(kernel.context is queue.context, cl.INVALID_CONTEXT)
    require(queue.device in kernel.on, cl.INVALID_PROGRAM_EXECUTABLE)
    arguments = kernel.launch_arguments()
    if not all(sizes):
        return queue.submit(command, queue.runtime.touch, sync)
    runtime, where = kernel.on[queue.device], {"global_size": sizes, "global_offset": offsets}
    try:
        queue.submit(
            command, partial(runtime.launch, *arguments, queue=queue.runtime, **where), sync
        )
    except (TypeError, ValueError) as error:
        codes = (code for kind, code in _LAUNCH_ERRORS.items() if isinstance(error, kind))
        short = isinstance(error, launch.BufferSizeError) and _on_images(kernel)
        code = cl.INVALID_BUFFER_SIZE if short else next(codes, cl.INVALID_KERNEL_ARGS)
        raise queue.context.refusal(code, error) from None


def _on_images(kernel: ClKernel) -> bool:
    """Intel's rules for motion estimation then apply."""
    return kernel.runtime.interface.global_offset == "origin"


@entry
def clEnqueueNDRangeKernel(queue: ClQueue, kernel: ClKernel, dimensions: int, *rest: int) -> None:
    require(1 <= dimensions <= 3, cl.INVALID_WORK_DIMENSION)
    offsets, sizes, local = [native.read_words(at, dimensions) if at else None for at in rest[:3]]
    sizes = sizes or [0]
    if local and all(sizes):
        require(max(local) <= MAX_WORK_GROUP, cl.INVALID_WORK_ITEM_SIZE)
        fits = 0 < math.prod(local) <= MAX_WORK_GROUP and not _on_images(kernel)
        if not fits or any(size % part for size, part in zip(sizes, local, strict=True)):
            raise Error(cl.INVALID_WORK_GROUP_SIZE)
    _launch(queue, kernel, cl.COMMAND_NDRANGE_KERNEL, sizes, offsets, rest[3:])


@entry
def clEnqueueTask(queue: ClQueue, kernel: ClKernel, *sync: int) -> None:
    _launch(queue, kernel, cl.COMMAND_TASK, [1], None, sync)
