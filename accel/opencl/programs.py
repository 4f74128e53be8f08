"""Programs: of built-in kernels, from program images, and from source, which cannot be built."""

import ctypes
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .. import image
from ..device import Device
from ..program import Program
from . import cl, native
from .contexts import ClContext, describe
from .handles import ENTRIES, Answers, Error, Handle, counted, entry, query, require
from .native import text, uint, words
from .platforms import ClDevice


class ClProgram(Handle):
    invalid = cl.INVALID_PROGRAM

    def __init__(
        self,
        context: ClContext,
        devices: Sequence[ClDevice],
        runtime: Program | None,
        source: bytes = b"",
    ) -> None:
        super().__init__(context)
        self.context, self.devices, self.source = context, devices, source
        self.runtime = runtime
        """None for OpenCL C. Others are linked from the start, so kernels need no build."""
        self.status, self.options, self.log = cl.BUILD_NONE, "", ""
        self.kernels: set[Handle] = set()

    @property
    def executable(self) -> Program:
        if not self.runtime or self.runtime.state != "linked" or self.status == cl.BUILD_ERROR:
            raise Error(cl.INVALID_PROGRAM_EXECUTABLE)
        return self.runtime

    @property
    def binaries(self) -> list[bytes]:
        return self.runtime.binaries if self.runtime else [b""] * len(self.devices)

    def check_devices(self, count: int, address: int, callback: int, data: int) -> None:
        chosen = ClDevice.find_all(count, address)
        require(callback or not data)
        require(set(chosen) <= set(self.devices), cl.INVALID_DEVICE)
        require(not self.kernels, cl.INVALID_OPERATION)

    def refuse_source(self) -> Error:
        self.status = cl.BUILD_ERROR
        self.log = "this device has no OpenCL C compiler; use its built-in kernels\n"
        return Error(cl.COMPILER_NOT_AVAILABLE)

    def build(self) -> None:
        if self.runtime is None:
            raise self.refuse_source()
        try:
            self.runtime = self.runtime.rebuilt(_own_options(self.options), lazy=True)
        except Exception as error:
            self.status, self.log = cl.BUILD_ERROR, describe(error) + "\n"
            mistake = isinstance(error, ValueError)
            code = cl.INVALID_BUILD_OPTIONS if mistake else cl.BUILD_PROGRAM_FAILURE
            raise self.context.refusal(code, error) from None
        self.status, self.log = cl.BUILD_SUCCESS, self.runtime.build_log


def _own_options(options: str) -> str:
    """Without those that steer an OpenCL C compiler, which hosts pass out of habit."""
    kept, given = [], iter(shlex.split(options))
    for word in given:
        if word == "-I":
            next(given, None)
        elif not (word.startswith(("-cl-", "-I")) or word in ("-w", "-Werror", "-g")):
            kept.append(word)
    return shlex.join(kept)


def _create(
    context: ClContext, count: int, address: int, make: Callable[[list[Device]], Program], code: int
) -> ClProgram:
    require(count)
    devices = list(dict.fromkeys(ClDevice.find_all(count, address)))
    opened = [context.device(each) for each in devices]
    try:
        return ClProgram(context, devices, make(opened))
    except Exception as error:  # a user's kernel file can raise anything
        raise context.refusal(code, error) from None


@entry
def clCreateProgramWithBuiltInKernels(
    context: ClContext, count: int, devices: int, names: int
) -> ClProgram:
    require(names)
    wanted = [each.strip() for each in native.read_text(names).split(";") if each.strip()]

    def make(opened: list[Device]) -> Program:
        return Program(opened, wanted).build(lazy=True)

    return _create(context, count, devices, make, cl.INVALID_VALUE)


@entry
def clCreateProgramWithBinary(
    context: ClContext, count: int, devices: int, lengths: int, binaries: int, statuses: int
) -> ClProgram:
    require(count and lengths and binaries)
    given = list(
        zip(*(native.read_words(each, count) for each in (binaries, lengths)), strict=True)
    )
    codes = [cl.SUCCESS if pointer and size else cl.INVALID_VALUE for pointer, size in given]
    native.store(statuses, uint(*codes))
    require(not any(codes))

    def make(opened: list[Device]) -> Program:
        native.store(statuses, uint(*[cl.INVALID_BINARY] * count))
        images = {bytes(native.memory(at, min(size, image.MAX_BYTES + 1))) for at, size in given}
        if len(images) > 1:
            raise ValueError("the binaries differ, but a program has one image for all its devices")
        program = Program.load(opened, images.pop(), lazy=True)
        native.store(statuses, uint(*codes))
        return program

    return _create(context, count, devices, make, cl.INVALID_BINARY)


@entry
def clCreateProgramWithSource(context: ClContext, count: int, texts: int, sizes: int) -> ClProgram:
    require(count and texts)
    pointers = native.read_words(texts, count)
    require(all(pointers))
    lengths = native.read_words(sizes, count) if sizes else [0] * count
    parts = [ctypes.string_at(at, size or -1) for at, size in zip(pointers, lengths, strict=True)]
    return ClProgram(context, list(context.devices), None, b"".join(parts))


counted(ClProgram, "Program")


@entry
def clBuildProgram(
    program: ClProgram, count: int, devices: int, options: int, callback: int, data: int
) -> None:
    program.check_devices(count, devices, callback, data)
    program.options = native.read_text(options) if options else ""
    try:
        program.build()
    finally:
        if callback:
            native.function(callback, ctypes.c_void_p, ctypes.c_void_p)(program.handle, data)


@entry
def clCompileProgram(program: ClProgram, count: int, devices: int, *rest: int) -> None:
    program.check_devices(count, devices, *rest[-2:])
    require(program.runtime is None, cl.INVALID_OPERATION)
    raise program.refuse_source()


@query
def clGetProgramInfo(program: ClProgram) -> Answers:
    return {
        cl.PROGRAM_REFERENCE_COUNT: uint(program.references),
        cl.PROGRAM_CONTEXT: words(program.context.handle),
        cl.PROGRAM_NUM_DEVICES: uint(len(program.devices)),
        cl.PROGRAM_DEVICES: words(*[each.handle for each in program.devices]),
        cl.PROGRAM_SOURCE: program.source + b"\0",
        cl.PROGRAM_IL: b"",
        cl.PROGRAM_BINARY_SIZES: lambda: words(*map(len, program.binaries)),
        cl.PROGRAM_NUM_KERNELS: lambda: words(len(program.executable.kernel_names)),
        cl.PROGRAM_KERNEL_NAMES: lambda: text(";".join(program.executable.kernel_names)),
        cl.PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT: uint(False),
        cl.PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: uint(False),
    }


def _with_binaries(ordinary: Callable[..., Any], program: ClProgram, *rest: int) -> None:
    """The one query whose value is an input: where to put each binary."""
    name, size, value, size_ret = rest
    if name != cl.PROGRAM_BINARIES:
        return ordinary(program, *rest)
    count = len(program.devices)
    if value:
        require(size >= 8 * count)
        for pointer, binary in zip(native.read_words(value, count), program.binaries, strict=True):
            native.store(pointer, binary)
    native.store(size_ret, words(8 * count))


ENTRIES["clGetProgramInfo"] = partial(_with_binaries, clGetProgramInfo)


@query
def clGetProgramBuildInfo(program: ClProgram, device: ClDevice) -> Answers:
    require(device in program.devices, cl.INVALID_DEVICE)
    kinds = {
        "none": cl.PROGRAM_BINARY_TYPE_NONE,
        "compiled": cl.PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        "linked": cl.PROGRAM_BINARY_TYPE_EXECUTABLE,
    }
    return {
        cl.PROGRAM_BUILD_STATUS: uint(program.status),
        cl.PROGRAM_BUILD_OPTIONS: text(program.options),
        cl.PROGRAM_BUILD_LOG: text(program.log),
        cl.PROGRAM_BINARY_TYPE: uint(kinds[program.runtime.state if program.runtime else "none"]),
        cl.PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: words(0),
    }
