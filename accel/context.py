"""Contexts: the devices that share buffers."""

import math
import operator
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .buffer import BYTE, Access, Buffer, check_numeric, host_array
from .memory import Allocation
from .pipe import DEFAULT_DEPTH, Pipe
from .user_event import UserEvent

if TYPE_CHECKING:
    from .device import Device


class Context:
    """Devices join one with ``accel.open(context=...)``; otherwise they share a default one."""

    def __init__(self) -> None:
        self._devices: weakref.WeakKeyDictionary[Device, None] = weakref.WeakKeyDictionary()

    @property
    def devices(self) -> list["Device"]:
        """Those that are open, oldest first."""
        return list(self._devices)

    def buffer(
        self,
        data: Any = None,
        *,
        shape: int | Sequence[int] | None = None,
        dtype: DTypeLike = BYTE,
        access: Access = "read_write",
    ) -> Buffer:
        """A copy of an array; or zeros, for a number of bytes or for ``shape`` and ``dtype``."""
        if (data is None) == (shape is None):
            raise TypeError("a buffer takes an array, a number of bytes or a shape: one of them")
        if isinstance(data, int | np.integer):
            if np.dtype(dtype) != BYTE:
                raise TypeError(f"{data} is a number of bytes; for elements, pass shape={data}")
            data, shape = None, int(data)
        if shape is None:
            array = host_array(data)
            buffer = self._allocate(
                array.dtype.newbyteorder("="), array.shape, access, zeroed=False
            )
            buffer._put(array)
            return buffer
        axes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
        if min(axes, default=0) < 0:
            raise ValueError(f"a buffer cannot have shape {axes}")
        check_numeric(np.dtype(dtype))
        return self._allocate(np.dtype(dtype).newbyteorder("="), axes, access, zeroed=True)

    def _allocate(
        self, dtype: np.dtype[Any], shape: tuple[int, ...], access: Access, *, zeroed: bool
    ) -> Buffer:
        allocation = Allocation(math.prod(shape) * dtype.itemsize, zeroed=zeroed)
        return Buffer(self, allocation, dtype, shape, access)

    def import_buffer(
        self, descriptor: int, *, dtype: DTypeLike = BYTE, access: Access = "read_write"
    ) -> Buffer:
        """The memory behind a descriptor from ``Buffer.export``. The caller still owns that."""
        allocation = Allocation.imported(descriptor)
        return Buffer(self, allocation, BYTE, (allocation.size,), access).sub_buffer(0, dtype=dtype)

    def pipe(
        self, depth: int = DEFAULT_DEPTH, *, packet_size: int = 64, name: str | None = None
    ) -> Pipe:
        """A pipe for ``depth`` packets of ``packet_size`` bytes. Reports use its ``name``."""
        return Pipe(self, depth, packet_size, name)

    def user_event(self) -> UserEvent:
        return UserEvent()


DEFAULT_CONTEXT = Context()
