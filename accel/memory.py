"""Device memory: one sparse file per process, which every simulator maps."""

import collections
import ctypes
import fcntl
import mmap
import os
import stat
import threading
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from accel_sim import shared
from accel_sim.shared import Segment

from .event import Ledger

FIRST_ADDRESS = 0x10_0000_0000
"""Above 4 GiB, so that a pointer cut to 32 bits hits nothing."""
GUARD_BYTES = 1 << 20
"""The least distance between two buffers' addresses."""
WARM_BYTES = 256 << 20
"""Freed memory that is kept, since faulting pages in again costs more than copying into them."""

_MAP_FIXED = 0x10
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]


class OutOfDeviceMemory(MemoryError, ValueError):
    """A request beyond the device's stated memory."""


@cache
def capacity() -> int:
    """Half of what this process may use, which leaves room for the host's copy."""
    physical = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
    cgroup = Path("/sys/fs/cgroup/memory.max")
    allowed = cgroup.read_text().strip() if cgroup.exists() else ""
    return min(physical, int(allowed) if allowed.isdigit() else physical) // 2 >> 20 << 20


def check_room(size: int, used: int = 0) -> None:
    if size + used > capacity():
        raise OutOfDeviceMemory(
            f"{size:,} bytes were asked for, but the device has {capacity():,}, of which "
            f"{used:,} are in use"
        )


class _Block(NamedTuple):
    """A power of two of bytes. Only pages that were touched take memory."""

    offset: int
    size: int
    address: int
    dirty: int = 0


class _Arena:
    def __init__(self) -> None:
        # A block is never split, so each size needs address space of its own.
        self.segment, self.pages = shared.anonymous("accel-memory", 64 * capacity())
        self.owner = os.getpid()
        self._lock = threading.Lock()
        self._used = self._warm_bytes = self._end = 0
        self._next_address = FIRST_ADDRESS
        self._warm: dict[int, list[_Block]] = collections.defaultdict(list)
        self._cold: dict[int, list[_Block]] = collections.defaultdict(list)
        self._returned: collections.deque[tuple[_Block, int]] = collections.deque()

    def take(self, size: int) -> _Block:
        rounded = max(mmap.PAGESIZE, 1 << (size - 1).bit_length())
        with self._lock:
            self._settle()
            check_room(size, self._used)
            if self._warm[rounded]:
                block = self._warm[rounded].pop()
                self._warm_bytes -= block.dirty
            else:
                block = self._cold[rounded].pop() if self._cold[rounded] else self._grow(rounded)
            self._used += size
            return block

    def _grow(self, size: int) -> _Block:
        if self._end + size > self.segment.size:
            raise OutOfDeviceMemory(f"no address space is left for {size:,} bytes")
        block = _Block(self._end, size, self._next_address)
        self._end += size
        self._next_address += size + GUARD_BYTES
        return block

    def give_back(self, block: _Block, size: int) -> None:
        # A finalizer can interrupt this very thread inside the lock, so it must not wait for it.
        self._returned.append((block, size))
        if self._lock.acquire(blocking=False):
            try:
                self._settle()
            finally:
                self._lock.release()

    def _settle(self) -> None:
        while self._returned:
            block, size = self._returned.popleft()
            self._used -= size
            dirty = max(block.dirty, size, mmap.PAGESIZE)
            if self._warm_bytes + dirty <= WARM_BYTES:
                self._warm_bytes += dirty
                self._warm[block.size].append(block._replace(dirty=dirty))
            else:
                self.discard(block)
                self._cold[block.size].append(block._replace(dirty=0))

    def discard(self, block: _Block) -> None:
        self.pages.madvise(mmap.MADV_REMOVE, block.offset, block.size)


_arena: _Arena | None = None
_arena_lock = threading.Lock()


def _own_arena() -> _Arena:
    global _arena
    with _arena_lock:
        _arena = _arena or _Arena()
        return _arena


def _forget_arena() -> None:
    global _arena, _arena_lock
    _arena, _arena_lock = None, threading.Lock()


os.register_at_fork(after_in_child=_forget_arena)


def _map_at(pointer: int, size: int, descriptor: int, offset: int) -> None:
    protection, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED
    if _libc.mmap(pointer, size, protection, flags, descriptor, offset) != pointer:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


class Allocation:
    """Bytes of device memory. numpy views hold on to it, so they outlive buffers and devices."""

    _block: _Block | None = None

    def __init__(self, size: int, *, zeroed: bool) -> None:
        arena = self._arena = _own_arena()
        block = self._block = arena.take(size)
        self.size, self.address = size, block.address
        self.segment, self.offset = arena.segment, block.offset
        self.pointer = arena.segment.pointer + block.offset
        self.identity: object = self.pointer
        """Equal for allocations that are the same bytes."""
        self.users = Ledger()
        if zeroed and block.dirty:
            ctypes.memset(self.pointer, 0, min(size, block.dirty))

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": (self.size,),
            "typestr": "|u1",
            "data": (self.pointer, False),
        }

    def export(self) -> int:
        """A new descriptor. The bytes move to a file of their own, at the same pointer."""
        if self.segment.lasting:
            descriptor = os.memfd_create("accel-buffer", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
            with os.fdopen(descriptor, "wb") as file:
                file.write((ctypes.c_char * self.size).from_address(self.pointer))
                file.flush()
                # Were another process to shrink it, the next access here would be a SIGBUS.
                fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
                self._adopt(descriptor)
        return os.dup(self.segment.descriptor)

    @classmethod
    def imported(cls, descriptor: int) -> "Allocation":
        try:
            status = os.fstat(descriptor)
            writable = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR
        except OSError as error:
            raise ValueError(f"cannot import descriptor {descriptor}: {error.strerror}") from None
        if not (stat.S_ISREG(status.st_mode) and status.st_size and writable):
            raise ValueError(f"descriptor {descriptor} is not a non-empty file open for update")
        allocation = cls(status.st_size, zeroed=False)
        allocation._adopt(descriptor)
        return allocation

    def _adopt(self, descriptor: int) -> None:
        status = os.fstat(descriptor)
        segment = Segment(os.dup(descriptor), self.size, self.pointer, lasting=False)
        _map_at(self.pointer, self.size, descriptor, 0)
        self.segment, self.offset, self.identity = segment, 0, (status.st_dev, status.st_ino)

    def __del__(self, getpid: Any = os.getpid) -> None:
        # A forked child shares these pages with their owner, and must leave them alone.
        if self._block is None or self._arena.owner != getpid():
            return
        if not self.segment.lasting:
            _map_at(self.pointer, self.size, self._arena.segment.descriptor, self._block.offset)
        self._arena.give_back(self._block, self.size)
