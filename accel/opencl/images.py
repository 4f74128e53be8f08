"""The one kind of image that kernels take: 2-D, ``CL_R`` and ``CL_UNORM_INT8``.

The device does not claim image support, so all else gets the error of a device without it.
"""

import struct
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..buffer import Region
from ..image2d import Image2D
from . import cl, native, transfers
from .buffers import ClBuffer, ClMemory, check_flags, check_host_pointer, no_properties
from .contexts import ClContext
from .handles import Answers, entry, query, require
from .native import uint, words
from .queues import ClQueue
from .transfers import MAP_WRITES, device_rect, host_rect, triple

MAX_IMAGE_SIDE = 16384
_FORMAT = uint(cl.R, cl.UNORM_INT8)
_DESCRIPTOR = struct.Struct("I6QIIQ")
_IMAGE_TYPES = range(cl.MEM_OBJECT_IMAGE2D, cl.MEM_OBJECT_IMAGE1D_BUFFER + 1)
_CORNER = (0, 0, 0)


class ClImage(ClMemory):
    type = cl.MEM_OBJECT_IMAGE2D
    runtime: Image2D  # pyright: ignore[reportIncompatibleVariableOverride]
    pitch: int
    """Between the rows that a map gives."""

    def area(self, origin: int, region: int) -> tuple[Region, list[int], list[int]]:
        corner, size = triple(origin), triple(region)
        limits = (self.runtime.width, self.runtime.height, 1)
        require(all(a + b <= limit for a, b, limit in zip(corner, size, limits, strict=True)))
        return device_rect(self.runtime, corner, size, (self.runtime.width, 0)), corner, size


def _check_format(context: ClContext, format: int, type: int) -> None:
    require(format, cl.INVALID_IMAGE_FORMAT_DESCRIPTOR)
    if native.memory(format, len(_FORMAT)) != _FORMAT or type != ClImage.type:
        reason = "the only images are 2-D, with CL_R and CL_UNORM_INT8"
        raise context.refusal(cl.INVALID_OPERATION, reason)


@entry
def clCreateImage2D(
    context: ClContext, flags: int, format: int, width: int, height: int, pitch: int, pointer: int
) -> ClImage:
    access = check_flags(flags)
    _check_format(context, format, ClImage.type)
    require(min(width, height) > 0 and max(width, height) <= MAX_IMAGE_SIDE, cl.INVALID_IMAGE_SIZE)
    check_host_pointer(flags, pointer)
    require(not pitch or (pointer and pitch >= width), cl.INVALID_IMAGE_SIZE)
    pixels = host_rect(pointer, _CORNER, (width, height), (pitch, 0)) if pointer else width * height
    runtime = Image2D(context.runtime.buffer(pixels, access=access), width, height)
    made = ClImage(context, runtime, flags, pointer)
    made.pitch = pitch if pitch and made.host_pointer else width
    return made


@entry
def clCreateImageWithProperties(
    context: ClContext, address: int, flags: int, format: int, descriptor: int, pointer: int
) -> ClImage:
    properties = no_properties(address)
    require(descriptor, cl.INVALID_IMAGE_DESCRIPTOR)
    fields = _DESCRIPTOR.unpack(native.memory(descriptor, _DESCRIPTOR.size))
    type, width, height, _, _, pitch, _, levels, samples, buffer = fields
    _check_format(context, format, type)
    require(not (levels or samples or buffer), cl.INVALID_OPERATION)
    made = clCreateImage2D(context, flags, format, width, height, pitch, pointer)
    made.properties = properties
    return made


@entry
def clCreateImage(context: ClContext, *rest: int) -> ClImage:
    return clCreateImageWithProperties(context, 0, *rest)


@entry
def clGetSupportedImageFormats(
    context: ClContext, flags: int, type: int, room: int, formats: int, count: int
) -> None:
    check_flags(flags & ~cl.MEM_KERNEL_READ_AND_WRITE)
    require(type in _IMAGE_TYPES and (room or not formats))
    listed = type == ClImage.type and not flags & cl.MEM_KERNEL_READ_AND_WRITE
    native.store(formats, _FORMAT * listed)
    native.store(count, uint(listed))


@query
def clGetImageInfo(given: ClMemory) -> Answers:
    image = ClImage.find(given.handle)
    return {
        cl.IMAGE_FORMAT: _FORMAT,
        cl.IMAGE_ELEMENT_SIZE: words(1),
        cl.IMAGE_ROW_PITCH: words(image.pitch),
        cl.IMAGE_WIDTH: words(image.runtime.width),
        cl.IMAGE_HEIGHT: words(image.runtime.height),
        **dict.fromkeys((cl.IMAGE_SLICE_PITCH, cl.IMAGE_DEPTH, cl.IMAGE_ARRAY_SIZE), words(0)),
        cl.IMAGE_BUFFER: words(0),
        cl.IMAGE_NUM_MIP_LEVELS: uint(0),
        cl.IMAGE_NUM_SAMPLES: uint(0),
    }


def _both_sides(image: ClImage, arguments: Sequence[int]) -> tuple[Region, NDArray[Any]]:
    origin, region, pitch, slice_pitch, pointer = arguments[:5]
    area, _, size = image.area(origin, region)
    require(not slice_pitch)
    return area, host_rect(pointer, _CORNER, size, (pitch, 0))


@entry
def clEnqueueReadImage(queue: ClQueue, source: ClMemory, block: int, *rest: int) -> None:
    read = partial(queue.runtime.read, *_both_sides(ClImage.on(queue, source, read=True), rest))
    queue.submit(cl.COMMAND_READ_IMAGE, read, rest[-3:], block)


@entry
def clEnqueueWriteImage(queue: ClQueue, target: ClMemory, block: int, *rest: int) -> None:
    write = partial(queue.runtime.write, *_both_sides(ClImage.on(queue, target, write=True), rest))
    queue.submit(cl.COMMAND_WRITE_IMAGE, write, rest[-3:], block)


@entry
def clEnqueueCopyImage(queue: ClQueue, source: ClMemory, target: ClMemory, *rest: int) -> None:
    source_origin, target_origin, region, *sync = rest
    read = ClImage.on(queue, source).area(source_origin, region)[0]
    written = ClImage.on(queue, target).area(target_origin, region)[0]
    transfers.copy(queue, cl.COMMAND_COPY_IMAGE, read, written, sync)


@entry
def clEnqueueCopyImageToBuffer(
    queue: ClQueue, source: ClMemory, target: ClMemory, origin: int, region: int, *rest: int
) -> None:
    read = ClImage.on(queue, source).area(origin, region)[0]
    written = ClBuffer.on(queue, target).span(rest[0], read.nbytes)
    transfers.copy(queue, cl.COMMAND_COPY_IMAGE_TO_BUFFER, read, written, rest[1:])


@entry
def clEnqueueCopyBufferToImage(
    queue: ClQueue, source: ClMemory, target: ClMemory, offset: int, *rest: int
) -> None:
    written = ClImage.on(queue, target).area(*rest[:2])[0]
    read = ClBuffer.on(queue, source).span(offset, written.nbytes)
    transfers.copy(queue, cl.COMMAND_COPY_BUFFER_TO_IMAGE, read, written, rest[2:])


@entry
def clEnqueueFillImage(
    queue: ClQueue, target: ClMemory, colour: int, origin: int, region: int, *sync: int
) -> None:
    area = ClImage.on(queue, target).area(origin, region)[0]
    require(colour)
    red = np.nan_to_num(native.array(colour, 4).view(np.float32)).clip(0, 1)
    fill = partial(queue.runtime.fill, area, np.rint(red * 255).astype(np.uint8))
    queue.submit(cl.COMMAND_FILL_IMAGE, fill, sync)


@entry
def clEnqueueMapImage(queue: ClQueue, target: ClMemory, block: int, flags: int, *rest: int) -> int:
    origin, region, pitch_ret, slice_pitch_ret, *sync = rest
    image = ClImage.on(queue, target, read=flags & cl.MAP_READ, write=flags & MAP_WRITES)
    area, corner, size = image.area(origin, region)
    require(pitch_ret)
    native.store(pitch_ret, words(image.pitch))
    native.store(slice_pitch_ret, words(0))
    own = image.host_pointer
    host = host_rect(own, corner, size, (image.pitch, 0)) if own else None
    return transfers.map_region(queue, cl.COMMAND_MAP_IMAGE, image, flags, area, host, sync, block)
