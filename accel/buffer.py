"""Buffers, and rectangles within them."""

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from accel_hdl.calls import as_array
from accel_sim.shared import Span

from .event import graph
from .memory import Allocation

if TYPE_CHECKING:
    from .context import Context

Access = Literal["read_write", "read_only", "write_only"]
"""What kernels may do with a buffer. The host may always do both."""
ACCESSES = ("read_write", "read_only", "write_only")
BYTE = np.dtype(np.uint8)


class Use(NamedTuple):
    """Which bytes of an allocation a command touches."""

    start: int
    stop: int
    writes: bool


def host_array(data: Any) -> NDArray[Any]:
    """``data`` as an array of numbers, without a copy where it is one already."""
    if isinstance(data, bytes):
        return np.frombuffer(data, BYTE)
    array = as_array(data, "the data")
    check_numeric(array.dtype)
    return array


def check_numeric(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject or dtype.kind in "OUS":
        raise TypeError(f"a buffer holds numbers, not {dtype}")


class Region:
    """Bytes that a transfer can name: a buffer, or a rectangle in one."""

    def __init__(
        self, context: "Context", allocation: Allocation, start: int, raw: NDArray[Any], dtype: Any
    ) -> None:
        self.context = context
        self.dtype: np.dtype[Any] = dtype
        self.nbytes = raw.size
        self._allocation, self._start, self._bytes = allocation, start, raw
        reach = sum((size - 1) * step for size, step in zip(raw.shape, raw.strides, strict=True))
        self._stop = start + reach + 1 if raw.size else start

    def _use(self, writes: bool) -> Use:
        return Use(self._start, self._stop, writes)

    def _check_transfer(self, array: NDArray[Any]) -> None:
        if BYTE not in (array.dtype, self.dtype) and array.dtype.newbyteorder("=") != self.dtype:
            raise TypeError(
                f"the array is {array.dtype.name}, but the buffer holds {self.dtype}; convert it "
                "with astype, or pass its bytes with view(np.uint8)"
            )
        if array.nbytes != self.nbytes:
            raise ValueError(
                f"the array has {array.nbytes} bytes, but the buffer or rectangle has {self.nbytes}"
            )

    def _put(self, array: NDArray[Any]) -> None:
        native = array.dtype.newbyteorder("=")
        if self._bytes.flags.c_contiguous:
            np.copyto(self._bytes.reshape(-1).view(native).reshape(array.shape), array)
        else:
            raw = np.ascontiguousarray(array, native).reshape(-1).view(BYTE)
            np.copyto(self._bytes, raw.reshape(self._bytes.shape))

    def _get(self, array: NDArray[Any]) -> None:
        native = array.dtype.newbyteorder("=")
        raw = np.ascontiguousarray(self._bytes).reshape(-1)
        np.copyto(array, raw.view(native).reshape(array.shape))

    def _wait_for_users(self, *, writing: bool) -> None:
        ledger = self._allocation.users
        if ledger.pending or ledger.failures:
            with graph.lock:
                events = [
                    event
                    for event, use in ledger.pending.items()
                    if (writing or use.writes) and use.start < self._stop and self._start < use.stop
                ]
            ledger.drain(events)


class Buffer(Region):
    """Device memory, shared by the devices of a context. Make one with ``device.buffer``."""

    def __init__(
        self,
        context: "Context",
        allocation: Allocation,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        access: Access,
        start: int = 0,
    ) -> None:
        if access not in ACCESSES:
            raise ValueError(f"access is {access!r}, but must be one of {', '.join(ACCESSES)}")
        raw = np.asarray(allocation)[start : start + math.prod(shape) * dtype.itemsize]
        super().__init__(context, allocation, start, raw, dtype)
        self.shape = shape
        self.access: Access = access

    def __repr__(self) -> str:
        return f"<Buffer {self.dtype}{list(self.shape)} at {self.address:#x}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        self._wait_for_users(writing=False)
        return np.array(self.view(), dtype, copy=copy)

    @property
    def address(self) -> int:
        """Where kernels see it."""
        return self._allocation.address + self._start

    def view(self) -> NDArray[Any]:
        """The memory itself, as an array. It waits for no command, and outlives the device."""
        return self._bytes.view(self.dtype).reshape(self.shape)

    def read(self) -> NDArray[Any]:
        """A copy, once the commands enqueued so far have written it. Raises their error."""
        self._wait_for_users(writing=False)
        return self.view().copy()

    def write(self, data: Any) -> None:
        """Replace the content, once the commands enqueued so far are done with it."""
        array = host_array(data)
        self._check_transfer(array)
        self._wait_for_users(writing=True)
        self._put(array)

    def sub_buffer(
        self,
        offset: int,
        nbytes: int | None = None,
        *,
        dtype: DTypeLike | None = None,
        access: Access | None = None,
    ) -> "Buffer":
        """Some of these bytes, as a flat buffer. It keeps this one's dtype where that fits."""
        offset = operator.index(offset)
        nbytes = self.nbytes - offset if nbytes is None else operator.index(nbytes)
        if offset < 0 or nbytes < 0 or offset + nbytes > self.nbytes:
            raise ValueError(f"bytes {offset} to {offset + nbytes} leave a buffer of {self.nbytes}")
        if access not in (None, self.access) and self.access != "read_write":
            raise ValueError(f"a sub-buffer of a {self.access} buffer cannot be {access}")
        fits = not (offset % self.dtype.itemsize or nbytes % self.dtype.itemsize)
        element = (self.dtype if fits else BYTE) if dtype is None else np.dtype(dtype)
        check_numeric(element)
        if nbytes % element.itemsize:
            raise ValueError(f"{nbytes} bytes are no whole number of {element}")
        shape, start = (nbytes // element.itemsize,), self._start + offset
        return Buffer(self.context, self._allocation, element, shape, access or self.access, start)

    def rect(
        self, origin: Sequence[int], region: Sequence[int], row_pitch: int = 0, slice_pitch: int = 0
    ) -> Region:
        """A rectangle for a queue's transfers, as in OpenCL: (bytes, rows, slices), x first.

        A pitch of 0 means that rows, or slices, follow each other without a gap.
        """
        offset, shape, strides = rect_layout(origin, region, row_pitch, slice_pitch, self.nbytes)
        raw = np.ndarray(shape, BYTE, self._bytes, offset, strides)
        return Region(self.context, self._allocation, self._start + offset, raw, self.dtype)

    def export(self) -> int:
        """A file descriptor that ``import_buffer`` takes, in any process. The caller closes it."""
        if not 0 < self.nbytes == self._allocation.size:
            raise ValueError("only a whole buffer that is not empty can be exported")
        self._wait_for_users(writing=True)
        return self._allocation.export()

    def _span(self, size: int) -> Span:
        allocation = self._allocation
        offset, writable = allocation.offset + self._start, self.access != "read_only"
        return Span(self.address, size, allocation.segment, offset, writable)


def rect_layout(
    origin: Sequence[int],
    region: Sequence[int],
    row_pitch: int,
    slice_pitch: int,
    limit: int | None,
) -> tuple[int, tuple[int, int, int], tuple[int, int, int]]:
    """The offset, shape and strides of a rectangle that must end within ``limit`` bytes."""
    if not (0 < len(origin) <= 3 and 0 < len(region) <= 3 and min(origin) >= 0 < min(region)):
        raise ValueError(f"origin {origin} and region {region} need 1 to 3 axes, and some bytes")
    (x, y, z), (width, rows, slices) = (*origin, 0, 0)[:3], (*region, 1, 1)[:3]
    row_pitch = row_pitch or width
    slice_pitch = slice_pitch or rows * row_pitch
    if row_pitch < width or slice_pitch < rows * row_pitch:
        raise ValueError(f"pitches {row_pitch} and {slice_pitch} are too small for region {region}")
    offset = z * slice_pitch + y * row_pitch + x
    end = offset + (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width
    if limit is not None and end > limit:
        raise ValueError(f"the rectangle ends at byte {end}, but the buffer has {limit}")
    return offset, (slices, rows, width), (slice_pitch, row_pitch, 1)
