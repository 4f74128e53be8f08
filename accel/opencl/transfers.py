"""The commands that move or map memory."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..buffer import BYTE, Buffer, Region, rect_layout
from . import cl, native
from .buffers import ClBuffer, ClMemory, Mapping
from .handles import Error, entry, require
from .queues import ClQueue

MAP_WRITES = cl.MAP_WRITE | cl.MAP_WRITE_INVALIDATE_REGION
Axes = Sequence[int]


def triple(address: int) -> list[int]:
    require(address)
    return native.read_words(address, 3)


def _layout(origin: Axes, region: Axes, pitches: Axes, limit: int) -> tuple[int, Any, Any]:
    try:
        offset, shape, strides = rect_layout(origin, region, pitches[0], pitches[1], limit)
    except ValueError:
        raise Error(cl.INVALID_VALUE) from None
    require(strides[0] % strides[1] == 0)
    return offset, shape, strides


def device_rect(buffer: Buffer, origin: Axes, region: Axes, pitches: Axes) -> Region:
    _layout(origin, region, pitches, buffer.nbytes)
    return buffer.rect(origin, region, *pitches)


def host_rect(pointer: int, origin: Axes, region: Axes, pitches: Axes) -> NDArray[Any]:
    require(pointer)
    room = 2**63 - 1 - pointer
    offset, shape, strides = _layout(origin, region, pitches, room)
    return np.ndarray(shape, BYTE, native.memory(pointer, room), offset, strides)


def _host_span(pointer: int, size: int) -> NDArray[Any]:
    require(pointer)
    return native.array(pointer, size)


@entry
def clEnqueueReadBuffer(
    queue: ClQueue, source: ClMemory, block: int, offset: int, size: int, pointer: int, *sync: int
) -> None:
    span = ClBuffer.on(queue, source, read=True).span(offset, size)
    read = partial(queue.runtime.read, span, _host_span(pointer, size))
    queue.submit(cl.COMMAND_READ_BUFFER, read, sync, block)


@entry
def clEnqueueWriteBuffer(
    queue: ClQueue, target: ClMemory, block: int, offset: int, size: int, pointer: int, *sync: int
) -> None:
    span = ClBuffer.on(queue, target, write=True).span(offset, size)
    write = partial(queue.runtime.write, span, _host_span(pointer, size))
    queue.submit(cl.COMMAND_WRITE_BUFFER, write, sync, block)


def _rects(buffer: ClBuffer, arguments: Sequence[int]) -> tuple[Region, NDArray[Any]]:
    origin, host_origin, region = map(triple, arguments[:3])
    return (
        device_rect(buffer.runtime, origin, region, arguments[3:5]),
        host_rect(arguments[7], host_origin, region, arguments[5:7]),
    )


@entry
def clEnqueueReadBufferRect(queue: ClQueue, source: ClMemory, block: int, *rest: int) -> None:
    read = partial(queue.runtime.read, *_rects(ClBuffer.on(queue, source, read=True), rest))
    queue.submit(cl.COMMAND_READ_BUFFER_RECT, read, rest[-3:], block)


@entry
def clEnqueueWriteBufferRect(queue: ClQueue, target: ClMemory, block: int, *rest: int) -> None:
    write = partial(queue.runtime.write, *_rects(ClBuffer.on(queue, target, write=True), rest))
    queue.submit(cl.COMMAND_WRITE_BUFFER_RECT, write, rest[-3:], block)


def copy(queue: ClQueue, command: int, source: Region, target: Region, sync: Sequence[int]) -> None:
    try:
        queue.submit(command, partial(queue.runtime.copy, source, target), sync)
    except ValueError:
        raise Error(cl.MEM_COPY_OVERLAP) from None


@entry
def clEnqueueCopyBuffer(queue: ClQueue, source: ClMemory, target: ClMemory, *rest: int) -> None:
    source_offset, target_offset, size, *sync = rest
    read = ClBuffer.on(queue, source).span(source_offset, size)
    written = ClBuffer.on(queue, target).span(target_offset, size)
    copy(queue, cl.COMMAND_COPY_BUFFER, read, written, sync)


@entry
def clEnqueueCopyBufferRect(queue: ClQueue, source: ClMemory, target: ClMemory, *rest: int) -> None:
    source, target = ClBuffer.on(queue, source), ClBuffer.on(queue, target)
    source_origin, target_origin, region = map(triple, rest[:3])
    read = device_rect(source.runtime, source_origin, region, rest[3:5])
    written = device_rect(target.runtime, target_origin, region, rest[5:7])
    require(source is not target or rest[3] == rest[5] or rest[4] == rest[6])
    copy(queue, cl.COMMAND_COPY_BUFFER_RECT, read, written, rest[-3:])


@entry
def clEnqueueFillBuffer(
    queue: ClQueue, target: ClMemory, pattern: int, unit: int, offset: int, size: int, *sync: int
) -> None:
    target = ClBuffer.on(queue, target)
    require(pattern and unit.bit_count() == 1 and unit <= 128 and offset % unit == size % unit == 0)
    fill = partial(queue.runtime.fill, target.span(offset, size), native.array(pattern, unit))
    queue.submit(cl.COMMAND_FILL_BUFFER, fill, sync)


def map_region(
    queue: ClQueue,
    command: int,
    target: ClMemory,
    flags: int,
    region: Region,
    host: NDArray[Any] | None,
    sync: Sequence[int],
    block: int,
) -> int:
    """Device memory is mapped in place. ``host``, the host's own, is brought up to date."""
    invalidates = flags == cl.MAP_WRITE_INVALIDATE_REGION
    require(invalidates or not flags & ~(cl.MAP_READ | cl.MAP_WRITE))
    if host is None or invalidates:
        enqueue = partial(queue.runtime.touch, region)
    else:
        enqueue = partial(queue.runtime.read, region, host)
    queue.submit(command, enqueue, sync, block)
    pointer = (region._bytes if host is None else host).ctypes.data
    target.mappings.append(Mapping(pointer, region, None if flags == cl.MAP_READ else host))
    return pointer


@entry
def clEnqueueMapBuffer(
    queue: ClQueue, target: ClMemory, block: int, flags: int, offset: int, size: int, *sync: int
) -> int:
    target = ClBuffer.on(queue, target, read=flags & cl.MAP_READ, write=flags & MAP_WRITES)
    span = target.span(offset, size)
    host = native.array(target.host_pointer + offset, size) if target.host_pointer else None
    return map_region(queue, cl.COMMAND_MAP_BUFFER, target, flags, span, host, sync, block)


@entry
def clEnqueueUnmapMemObject(queue: ClQueue, target: ClMemory, pointer: int, *sync: int) -> None:
    mappings = ClMemory.on(queue, target).mappings
    mapping = next((each for each in mappings if each.pointer == pointer), None)
    if mapping is None:
        raise Error(cl.INVALID_VALUE)
    if mapping.host is None:
        enqueue = partial(queue.runtime.touch, mapping.region)
    else:
        enqueue = partial(queue.runtime.write, mapping.region, mapping.host)
    queue.submit(cl.COMMAND_UNMAP_MEM_OBJECT, enqueue, sync)
    mappings.remove(mapping)


@entry
def clEnqueueMigrateMemObjects(
    queue: ClQueue, count: int, address: int, flags: int, *sync: int
) -> None:
    """All devices and the host share one memory, so nothing moves."""
    require(count)
    listed = [ClMemory.on(queue, each) for each in ClMemory.find_all(count, address)]
    regions = [each.runtime for each in listed if each.type != cl.MEM_OBJECT_PIPE]
    require(not flags & ~(cl.MIGRATE_MEM_OBJECT_HOST | cl.MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED))
    queue.submit(cl.COMMAND_MIGRATE_MEM_OBJECTS, partial(queue.runtime.touch, *regions), sync)
