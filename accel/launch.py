"""The arguments of an explicit launch, checked before any hardware moves."""

import math
import operator
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from numpy.typing import NDArray

from accel_hdl.calls import check_scalar, declared_shapes, raw_bits
from accel_hdl.errors import (
    ArgumentError,
    BufferSizeError,
    GlobalOffsetError,
    GlobalSizeError,
    ImageSizeError,
    WorkDimensionError,
)
from accel_hdl.interface import ORIGIN, Argument, Interface

from .buffer import Buffer
from .context import Context
from .image2d import Image2D
from .pipe import Pipe

__all__ = [
    "ArgumentError",
    "BufferSizeError",
    "Geometry",
    "GlobalOffsetError",
    "GlobalSize",
    "GlobalSizeError",
    "ImageSizeError",
    "Launch",
    "LaunchChecker",
    "WorkDimensionError",
    "geometry",
    "global_sizes",
]

GlobalSize = int | Sequence[int] | None


class Geometry(NamedTuple):
    values: Mapping[str, Any]
    """Scalars, global sizes and constants."""
    shapes: Mapping[str, tuple[int, ...]]
    sizes: Mapping[str, int]
    """How many bytes of each buffer the kernel may touch."""


def geometry(interface: Interface, values: Mapping[str, Any]) -> Geometry:
    shapes = declared_shapes(interface, values)
    sizes = {b.name: math.prod(shapes[b.name]) * b.element.itemsize for b in interface.buffers}
    return Geometry(values, shapes, sizes)


class Launch(NamedTuple):
    buffers: Mapping[str, Buffer]
    geometry: Geometry
    pipes: Mapping[str, Pipe] = {}
    """The stream arguments that are not among ``buffers``."""

    def array(self, argument: Argument) -> NDArray[Any]:
        """A view of an argument, in its declared dtype and shape."""
        name = argument.name
        raw = self.buffers[name]._bytes[: self.geometry.sizes[name]]
        return raw.view(argument.element).reshape(self.geometry.shapes[name])

    def inputs(self, interface: Interface) -> dict[str, NDArray[Any]]:
        arrays = {
            each.name: self.array(each) for each in interface.inputs if each.name in self.buffers
        }
        for array in arrays.values():
            array.setflags(write=False)
        return arrays


class LaunchChecker:
    def __init__(self, interface: Interface, context: Context) -> None:
        self._interface, self._context = interface, context
        self._remembered = lru_cache(maxsize=16)(self._geometry)

    def __call__(
        self, arguments: Sequence[Any], global_size: GlobalSize, global_offset: GlobalSize = None
    ) -> Launch:
        interface = self._interface
        declared = interface.signature + interface.externals
        if len(arguments) != len(declared):
            usage = ", ".join(each.name for each in interface.signature)
            raise TypeError(f"a launch of {interface.name}({usage}) got {len(arguments)} arguments")
        buffers, scalars, absent = {}, [], []
        pipes: dict[str, Pipe] = {}
        for argument, given in zip(declared, arguments, strict=True):
            if isinstance(given, Pipe):
                pipes[argument.name] = self._check_pipe(argument, given, pipes)
                scalars += [(argument.extent, 0, True)] * (argument.shape == (argument.extent,))
                continue
            if argument.form == "either":
                is_number = not isinstance(given, Buffer)
                scalars.append(
                    (argument.number, is_number and raw_bits(interface, argument, given), True)
                )
                given = self._context.buffer(0) if is_number else given
            if argument.is_buffer:
                buffers[argument.name] = self.check_buffer(argument, given)
                if interface.c_style and argument.shape == (argument.extent,):
                    scalars.append(
                        (argument.extent, given.nbytes // argument.element.itemsize, True)
                    )
                if given is None:
                    absent.append(argument)
                if argument.when == argument.given_flag:
                    scalars.append((argument.given_flag, int(given is not None), True))
                elif argument.form == "image":
                    sides = buffers[argument.name].shape
                    scalars += zip(argument.shape, sides, (True, True), strict=True)
            else:
                value = check_scalar(interface, argument, given)
                # With its bytes, since 0.0 and -0.0 are equal as keys.
                scalars.append((argument.name, value, isinstance(value, int) or value.tobytes()))
        offset = () if global_offset is None else _as_axes(global_offset)
        if interface.global_offset == "origin":
            scalars += self._origin(global_size, offset)
        elif any(offset):
            buffers = self._shifted(buffers, global_size, offset)
        shape = self._remembered(tuple(scalars), self._axes(global_size, buffers))
        for argument in absent:
            if argument.is_used(shape.values):
                raise ArgumentError(
                    f"{interface.describe(argument)} is needed when {argument.when}"
                )
        for argument in interface.buffers:
            need = shape.sizes[argument.name]
            have = need if argument.name in pipes else buffers[argument.name].nbytes
            if have < need:
                raise BufferSizeError(
                    f"{interface.describe(argument)} has {have} bytes, but this launch needs {need}"
                )
        if len({each._allocation.identity for each in buffers.values()}) < len(buffers):
            self._check_overlaps(buffers, shape.sizes)
        if pipes and buffers and interface.free_running:
            raise ArgumentError(f"{interface.name!r} is free-running: give it only pipes, or none")
        return Launch(buffers, shape, pipes)

    def _check_pipe(self, argument: Argument, pipe: Pipe, others: Mapping[str, Pipe]) -> Pipe:
        interface, subject = self._interface, self._interface.describe(argument)
        if argument.form != "pipe":
            raise TypeError(f"{subject} is no stream, so it cannot take a pipe")
        port = interface.port_of(argument)
        twins = [b for b in interface.buffers if others.get(b.name) is pipe]
        if pipe.context is not self._context:
            raise ArgumentError(f"{subject} belongs to another context")
        if any(interface.port_of(each).writes == port.writes for each in twins):
            raise ArgumentError(f"{subject} and {twins[0].name!r} cannot share one end of a pipe")
        if pipe.depth * pipe.packet_size < port.word_bytes:
            raise ArgumentError(
                f"{subject} moves {port.word_bytes} bytes at a time, more than its pipe holds"
            )
        return pipe

    def check_buffer(self, argument: Argument, given: Any) -> Buffer:
        """An empty buffer stands for an optional one that is ``None``."""
        if given is None and argument.optional:
            return self._context.buffer(0)
        if argument.form == "image" and not isinstance(given, Image2D):
            raise TypeError(
                f"{self._interface.describe(argument)} is a {type(given).__name__}, but launch "
                "takes an Image2D; make one with accel.Image2D(device.buffer(array))"
            )
        if not isinstance(given, Buffer):
            raise TypeError(
                f"{self._interface.describe(argument)} is a {type(given).__name__}, but launch "
                "takes a Buffer; make one with device.buffer, or call the kernel with arrays"
            )
        if given.context is not self._context:
            problem = "belongs to another context"
        elif given._start % argument.element.itemsize:
            problem = f"starts at {given.address:#x}, which is not aligned for {argument.dtype}"
        elif given._start % self._interface.alignment and argument.form != "window":
            problem = (
                f"starts at {given.address:#x}, not at a multiple of {self._interface.alignment}"
            )
        elif self._is_guess(argument):
            return given
        elif given.access == "read_only" and argument.writable:
            problem = "is read_only, but the kernel writes it"
        elif given.access == "write_only" and argument.readable:
            problem = "is write_only, but the kernel reads it"
        else:
            return given
        raise ArgumentError(f"{self._interface.describe(argument)} {problem}")

    def _is_guess(self, argument: Argument) -> bool:
        """Metadata gives no direction, so only the harness can tell if such a buffer is misused."""
        return self._interface.c_style and argument.kind == "inout"

    def _origin(self, global_size: GlobalSize, offset: tuple[int, ...]) -> list[Any]:
        name = self._interface.name
        if global_size is None or len(_as_axes(global_size)) != 2:
            raise WorkDimensionError(f"global_size is {global_size}, but {name!r} takes (x, y)")
        if len(offset) not in (0, 2) or min(offset, default=0) < 0:
            raise GlobalOffsetError(f"global_offset is {offset}, but {name!r} takes (x, y) from 0")
        return list(zip(ORIGIN, offset or (0, 0), (True, True), strict=True))

    def _shifted(
        self, buffers: Mapping[str, Buffer], global_size: GlobalSize, offset: tuple[int, ...]
    ) -> dict[str, Buffer]:
        interface, shifted = self._interface, {}
        if interface.global_offset == "none":
            raise GlobalOffsetError(f"global_offset is {offset}, but {interface.name!r} takes none")
        if len(offset) != 1 or offset[0] < 0 or len(_as_axes(global_size or 0)) != 1:
            raise GlobalOffsetError(
                f"global_offset is {offset}, but {interface.name!r} takes one only from 0, and "
                "only in a 1-D launch"
            )
        for each in interface.buffers:
            buffer, skipped = buffers[each.name], offset[0] * each.element.itemsize
            if skipped > buffer.nbytes:
                raise BufferSizeError(
                    f"{interface.describe(each)} has {buffer.nbytes} bytes, but the global offset "
                    f"skips {skipped}"
                )
            shifted[each.name] = buffer.sub_buffer(skipped)
        return shifted

    def _axes(self, global_size: GlobalSize, buffers: Mapping[str, Buffer]) -> tuple[int, ...]:
        if type(global_size) is int:
            return (global_size,)
        if global_size is not None:
            return _as_axes(global_size)
        names = tuple(each.name for each in self._interface.global_sizes)
        for each in self._interface.buffers:
            if len(names) == 1 and each.shape == names and each.name in buffers:
                return (buffers[each.name].nbytes // each.element.itemsize,)
        if names and not self._interface.free_running:
            raise TypeError(f"a launch of {self._interface.name!r} needs global_size={names}")
        return (1,)

    def _geometry(
        self, scalars: tuple[tuple[str, Any, Any], ...], axes: tuple[int, ...]
    ) -> Geometry:
        interface = self._interface
        values = interface.constants | {name: value for name, value, _ in scalars}
        sizes = global_sizes(interface, axes)
        for each, size in zip(interface.global_sizes, sizes, strict=True):
            values[each.name] = check_scalar(interface, each, size)
        return geometry(interface, values)

    def _check_overlaps(self, buffers: Mapping[str, Buffer], sizes: Mapping[str, int]) -> None:
        interface = self._interface
        for written in (each for each in interface.outputs if each.name in buffers):
            ours, size = buffers[written.name], sizes[written.name]
            for other in (each for each in interface.buffers if each.name in buffers):
                theirs, their_size = buffers[other.name], sizes[other.name]
                if other is written or ours._allocation.identity != theirs._allocation.identity:
                    continue
                if self._is_guess(written) or self._is_guess(other):
                    continue
                distance = theirs._start - ours._start
                in_place = interface.pattern == "map" and not other.writable
                if in_place and distance == 0 and size == their_size:
                    continue
                if size and their_size and -their_size < distance < size:
                    raise ArgumentError(
                        f"{interface.describe(written)} overlaps {other.name!r}; an output may "
                        "only be exactly an input, and only of an element-wise kernel"
                    )


def _as_axes(given: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))


def global_sizes(interface: Interface, axes: tuple[int, ...]) -> tuple[int, ...]:
    """A kernel with one size takes the product of the axes. Missing axes are 1."""
    count = len(interface.global_sizes)
    if not 0 < len(axes) <= 3 or min(axes) < 0:
        raise GlobalSizeError(f"global_size is {axes}, but must be one to three sizes of 0 or more")
    if count == 1:
        return (math.prod(axes),)
    if count and math.prod(axes[count:]) != 1:
        raise GlobalSizeError(
            f"global_size is {axes}, but {interface.name!r} has {count} dimensions"
        )
    return (*axes, 1, 1)[:count]
