"""Pipes: byte streams between launches, and between a launch and the host."""

import collections
import itertools
import operator
import os
import threading
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import memory
from .buffer import BYTE, check_numeric, host_array

if TYPE_CHECKING:
    from .connection import Connection
    from .context import Context
    from .event import Event

DEFAULT_DEPTH = 4096
WORTHWHILE_BYTES = 1 << 16
"""Simulating fewer takes about as long as the pause between two runs."""
_numbers = itertools.count(1)


class _Network:
    """One lock guards all pipes, so that a deadlock among any of them can be seen whole."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.connections: set[Connection] = set()


network = _Network()
os.register_at_fork(after_in_child=network.__init__)


class Channel:
    """A pipe's content and its two ends. Running kernels hold this, and users the :class:`Pipe`."""

    def __init__(self, name: str, capacity: int) -> None:
        self.name, self.capacity = name, capacity
        self.share = max(WORTHWHILE_BYTES, capacity // 2)
        """What a launch takes on at a time, so that both ends of a deep pipe run side by side."""
        self.batch = min(WORTHWHILE_BYTES, capacity // 2)
        """What it would rather wait for, than run on less."""
        self.data = bytearray()
        self.consumed = 0
        self.boundaries: collections.deque[int] = collections.deque()
        """Where each TLAST lies, counted from the first byte ever."""
        self.ends: dict[bool, Connection] = {}
        """Who has each end. True is the writer's."""
        self.latest: dict[bool, Event] = {}
        """The launch enqueued last at each end, which the next one there waits for."""
        self.released = False
        self.last_failure = ""

    def __str__(self) -> str:
        return f"pipe {self.name!r}"

    def append(self, data: bytes, *, last: bool) -> None:
        with network.lock:
            memory.check_room(len(data), len(self.data))
            self.data += data
            if last and self.data:
                self.boundaries.append(self.consumed + len(self.data))
            self.wake(writer=False)

    def drop(self, count: int) -> None:
        with network.lock:
            del self.data[:count]
            self.consumed += count
            while self.boundaries and self.boundaries[0] <= self.consumed:
                self.boundaries.popleft()
            self.wake(writer=True)

    def wake(self, *, writer: bool) -> None:
        if connection := self.ends.get(writer):
            connection.wake()

    def release(self) -> None:
        with network.lock:
            self.released = True
            self.wake(writer=False)


class Pipe:
    """Made by ``device.pipe``. A simulated kernel stalls on it when it is full or empty.

    The host and the numpy device never wait for room: for them it grows.
    """

    def __init__(self, context: "Context", depth: int, packet_size: int, name: str | None) -> None:
        self.context, self.depth = context, operator.index(depth)
        self.packet_size = operator.index(packet_size)
        if min(self.depth, self.packet_size) < 1:
            raise ValueError(
                f"a pipe needs room, but has depth {depth} and packets of {packet_size}"
            )
        memory.check_room(self.depth * self.packet_size)
        self.name = name or f"pipe{next(_numbers)}"
        self._channel = Channel(self.name, self.depth * self.packet_size)
        weakref.finalize(self, self._channel.release).atexit = False

    def __repr__(self) -> str:
        return f"<Pipe {self.name}: {self.nbytes} of {self._channel.capacity} bytes>"

    @property
    def nbytes(self) -> int:
        """How many wait in it now."""
        return len(self._channel.data)

    def write(self, data: Any) -> None:
        """Append the bytes of an array, with TLAST on the final packet."""
        array = host_array(data)
        self._channel.append(
            array.astype(array.dtype.newbyteorder("="), copy=False).tobytes(), last=True
        )

    def read(self, count: int, dtype: DTypeLike = BYTE) -> NDArray[Any]:
        """Wait for ``count`` elements and take them. Raises if nothing is left to write them."""
        from .connection import Connection

        element = np.dtype(dtype)
        check_numeric(element)
        if operator.index(count) < 0:
            raise ValueError(f"cannot read {count} elements")
        with Connection(
            "the host", {"data": (self, False, count * element.itemsize)}, by_host=True
        ) as host:
            return np.frombuffer(host.read_all()["data"], element.newbyteorder("="))
