"""Memory that the host shares with simulators."""

import ctypes
import mmap
import os
import weakref
from typing import NamedTuple


class Segment:
    """A file's pages, mapped at ``pointer`` in this process. It owns the descriptor.

    A simulator keeps a ``lasting`` segment mapped from one launch to the next.
    """

    def __init__(self, descriptor: int, size: int, pointer: int, *, lasting: bool) -> None:
        self.descriptor, self.size, self.pointer, self.lasting = descriptor, size, pointer, lasting
        weakref.finalize(self, os.close, descriptor).atexit = False


def pointer_to(pages: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(pages))


def anonymous(name: str, size: int) -> tuple[Segment, mmap.mmap]:
    """Zeroed, sparse memory with no name in any folder, so a crash cannot leave it behind."""
    descriptor = os.memfd_create(name)
    os.ftruncate(descriptor, size)
    pages = mmap.mmap(descriptor, size)
    return Segment(descriptor, size, pointer_to(pages), lasting=True), pages


class Span(NamedTuple):
    """The bytes of one argument. ``address`` and ``offset`` agree modulo the page size."""

    address: int
    """As the kernel sees it."""
    size: int
    segment: Segment
    offset: int
    writable: bool = True

    @property
    def content(self) -> "ctypes.Array[ctypes.c_char]":
        return (ctypes.c_char * self.size).from_address(self.segment.pointer + self.offset)
