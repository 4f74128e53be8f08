"""Pipes."""

from collections.abc import Iterable, Sequence

from ..event import Event
from ..pipe import Pipe
from . import cl, native
from .buffers import ClMemory
from .contexts import ClContext
from .handles import Answers, entry, query, require
from .native import uint, words
from .platforms import MAX_PACKET_BYTES

_FLAGS = cl.MEM_READ_WRITE | cl.MEM_HOST_NO_ACCESS


class ClPipe(ClMemory):
    type = cl.MEM_OBJECT_PIPE
    runtime: Pipe  # pyright: ignore[reportIncompatibleVariableOverride]
    pipe_properties: Sequence[int]

    @property
    def size(self) -> int:
        return self.runtime.depth * self.runtime.packet_size

    def pending(self) -> Iterable[Event]:
        return list(self.runtime._channel.latest.values())

    def close(self) -> None:
        self.runtime._channel.release()


@entry
def clCreatePipe(context: ClContext, flags: int, size: int, depth: int, address: int) -> ClPipe:
    properties = native.read_properties(address)
    require(not flags & ~_FLAGS and len(properties) <= 1)
    require(0 < size <= MAX_PACKET_BYTES and depth, cl.INVALID_PIPE_SIZE)
    pipe = context.runtime.pipe(depth, packet_size=size)
    made = ClPipe(context, pipe, flags or _FLAGS)  # pyright: ignore[reportArgumentType]
    made.pipe_properties = properties
    return made


@query
def clGetPipeInfo(given: ClMemory) -> Answers:
    pipe = ClPipe.find(given.handle)
    return {
        cl.PIPE_PACKET_SIZE: uint(pipe.runtime.packet_size),
        cl.PIPE_MAX_PACKETS: uint(pipe.runtime.depth),
        cl.PIPE_PROPERTIES: words(*pipe.pipe_properties),
    }
