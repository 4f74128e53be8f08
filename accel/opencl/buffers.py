"""Memory objects: their flags, their making and their queries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from .. import memory
from ..buffer import BYTE, Access, Buffer, Region
from ..event import Event
from . import cl, native
from .contexts import ClContext
from .handles import Answers, Error, Handle, counted, entry, query, require
from .native import uint, words
from .platforms import BASE_ALIGNMENT
from .queues import ClQueue

_ACCESS: dict[int, Access] = {
    cl.MEM_READ_WRITE: "read_write",
    cl.MEM_READ_ONLY: "read_only",
    cl.MEM_WRITE_ONLY: "write_only",
}
KERNEL_ACCESS = cl.MEM_READ_WRITE | cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY
HOST_ACCESS = cl.MEM_HOST_READ_ONLY | cl.MEM_HOST_WRITE_ONLY | cl.MEM_HOST_NO_ACCESS
HOST_POINTER = cl.MEM_USE_HOST_PTR | cl.MEM_ALLOC_HOST_PTR | cl.MEM_COPY_HOST_PTR


def check_flags(flags: int, allowed: int = KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER) -> Access:
    """Returns what kernels may do."""
    require(not flags & ~allowed)
    require((flags & KERNEL_ACCESS).bit_count() <= 1 >= (flags & HOST_ACCESS).bit_count())
    require(not flags & cl.MEM_USE_HOST_PTR or flags & HOST_POINTER == cl.MEM_USE_HOST_PTR)
    return _ACCESS.get(flags & KERNEL_ACCESS, "read_write")


def check_host_pointer(flags: int, pointer: int) -> None:
    needed = flags & (cl.MEM_USE_HOST_PTR | cl.MEM_COPY_HOST_PTR)
    require(bool(needed) == bool(pointer), cl.INVALID_HOST_PTR)


def no_properties(address: int) -> list[int]:
    properties = native.read_properties(address)
    require(len(properties) <= 1, cl.INVALID_PROPERTY)
    return properties


@dataclass(eq=False)
class Mapping:
    pointer: int
    region: Region
    host: NDArray[Any] | None
    """The host's own memory, if that is what was mapped and the host may write it."""


class ClMemory(Handle):
    """With ``CL_MEM_USE_HOST_PTR``, ``runtime`` is the cached copy that OpenCL allows."""

    invalid = cl.INVALID_MEM_OBJECT
    type: int

    def __init__(
        self,
        context: ClContext,
        runtime: Buffer,
        flags: int,
        pointer: int = 0,
        *,
        parent: "ClMemory | None" = None,
        properties: Sequence[int] = (),
    ) -> None:
        super().__init__(parent or context)
        self.context, self.runtime, self.parent = context, runtime, parent
        self.flags, self.properties = flags or cl.MEM_READ_WRITE, properties
        self.host_pointer = pointer if flags & cl.MEM_USE_HOST_PTR else 0
        self.mappings: list[Mapping] = []

    @property
    def size(self) -> int:
        return self.runtime.nbytes

    @classmethod
    def on(cls, queue: ClQueue, given: "ClMemory", *, read: int = 0, write: int = 0) -> Self:
        """``given``, if it is of this kind and the queue's, and the host may use it so."""
        if not isinstance(given, cls):
            raise Error(cl.INVALID_MEM_OBJECT)
        require(given.context is queue.context, cl.INVALID_CONTEXT)
        if limit := given.flags & HOST_ACCESS:
            require(not read or limit == cl.MEM_HOST_READ_ONLY, cl.INVALID_OPERATION)
            require(not write or limit == cl.MEM_HOST_WRITE_ONLY, cl.INVALID_OPERATION)
        return given

    def pending(self) -> Iterable[Event]:
        # Commands keep the bytes alive themselves. Only a destructor can tell when this one goes.
        return self.runtime._allocation.users.unsettled() if self._destructors else ()


class ClBuffer(ClMemory):
    type = cl.MEM_OBJECT_BUFFER

    def span(self, offset: int, size: int) -> Buffer:
        require(size and offset + size <= self.runtime.nbytes)
        return (
            self.runtime if size == self.runtime.nbytes else self.runtime.sub_buffer(offset, size)
        )


@entry
def clCreateBufferWithProperties(
    context: ClContext, address: int, flags: int, size: int, pointer: int
) -> ClBuffer:
    properties, access = no_properties(address), check_flags(flags)
    require(0 < size <= memory.capacity(), cl.INVALID_BUFFER_SIZE)
    check_host_pointer(flags, pointer)
    content = native.array(pointer, size) if pointer else size
    runtime = context.runtime.buffer(content, dtype=BYTE, access=access)
    return ClBuffer(context, runtime, flags, pointer, properties=properties)


@entry
def clCreateBuffer(context: ClContext, flags: int, size: int, pointer: int) -> ClBuffer:
    return clCreateBufferWithProperties(context, 0, flags, size, pointer)


@entry
def clCreateSubBuffer(parent: ClMemory, flags: int, type: int, region: int) -> ClBuffer:
    require(isinstance(parent, ClBuffer) and not parent.parent, cl.INVALID_MEM_OBJECT)
    check_flags(flags, KERNEL_ACCESS | HOST_ACCESS)
    for group, widest, narrowest in (
        (KERNEL_ACCESS, cl.MEM_READ_WRITE, None),
        (HOST_ACCESS, 0, cl.MEM_HOST_NO_ACCESS),
        (HOST_POINTER, 0, None),
    ):
        inherited = parent.flags & group
        require(inherited in (0, widest) or flags & group in (0, inherited, narrowest))
        flags |= 0 if flags & group else inherited
    require(type == cl.BUFFER_CREATE_TYPE_REGION and region)
    origin, size = native.read_words(region, 2)
    require(size, cl.INVALID_BUFFER_SIZE)
    require(origin + size <= parent.runtime.nbytes)
    require(origin % BASE_ALIGNMENT == 0, cl.MISALIGNED_SUB_BUFFER_OFFSET)
    runtime = parent.runtime.sub_buffer(origin, size, access=check_flags(flags))
    return ClBuffer(parent.context, runtime, flags, parent.host_pointer + origin, parent=parent)


counted(ClMemory, "MemObject")


@entry
def clSetMemObjectDestructorCallback(target: ClMemory, callback: int, data: int) -> None:
    target.add_destructor(callback, data)


@query
def clGetMemObjectInfo(target: ClMemory) -> Answers:
    parent = target.parent
    return {
        cl.MEM_TYPE: uint(target.type),
        cl.MEM_FLAGS: words(target.flags),
        cl.MEM_SIZE: words(target.size),
        cl.MEM_HOST_PTR: words(target.host_pointer),
        cl.MEM_MAP_COUNT: uint(len(target.mappings)),
        cl.MEM_REFERENCE_COUNT: uint(target.references),
        cl.MEM_CONTEXT: words(target.context.handle),
        cl.MEM_ASSOCIATED_MEMOBJECT: words(parent.handle if parent else 0),
        cl.MEM_OFFSET: words(target.runtime.address - parent.runtime.address if parent else 0),
        cl.MEM_USES_SVM_POINTER: uint(False),
        cl.MEM_PROPERTIES: words(*target.properties),
    }
